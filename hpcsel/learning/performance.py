"""From a dataset to a table of problems by algorithms, in one of the field's measures."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats, Ints
from hpcsel.learning import progress as anytime
from hpcsel.learning.dataset import Dataset, NoProgressError
from hpcsel.learning.progress import AOCC_BOUNDS, Progress
from hpcsel.learning.ranks import mean_ranks
from hpcsel.learning.settings import FLOOR, TARGET

NAMES = ("rank", "precision", "ert", "relative-ert", "aocc")


def performance(
    data: Dataset,
    measure: str,
    *,
    target: float = TARGET,
    bounds: tuple[float, float] = AOCC_BOUNDS,
    floor: float = FLOOR,
    pools: Ints | None = None,
    spent: ArrayLike = 0,
) -> Floats:
    """(problems or pools, algorithms). Lower is better, but for AOCC. NaN is a lack of runs.

    `target` is for ERT, `bounds` for AOCC and `floor` for ranks. `spent` is the evaluations that
    go before each run, one number or one per problem. Ranks take no notice of it.
    """
    match measure:
        case "rank":
            return anytime.mean_of_runs(_ranks(data, floor)[..., None], pools)
        case "precision":
            return anytime.mean_of_runs(precisions(data, spent), pools)
        case "aocc":
            return anytime.mean_of_runs(anytime.aocc(progress_of(data), bounds, spent), pools)
        case "ert":
            return anytime.ert(progress_of(data), target, spent, pools)
        case "relative-ert":
            each = np.full((len(data.problems), 1, 1), np.reshape(spent, (-1, 1, 1)), float)
            times = anytime.ert(progress_of(data), target, 0, pools)
            return anytime.relative_ert(times, anytime.mean_of_runs(each, pools))
    raise InputError(unknown("measure", measure, NAMES))


def performance_table(
    data: Dataset,
    measure: str,
    *,
    target: float | None = None,
    bounds: tuple[float, float] | None = None,
    relative: bool = False,
    pool: bool = False,
) -> pd.DataFrame:
    """`performance` for users, with their arguments checked. See `Results.performance`."""
    if measure not in NAMES:
        raise InputError(unknown("measure", str(measure), NAMES))
    is_ert = measure.endswith("ert")
    if (target is not None or relative) and not is_ert:
        raise InputError(f'target and relative are for the measure "ert", not for "{measure}"')
    if bounds is not None and measure != "aocc":
        raise InputError(f'bounds are for the measure "aocc", not for "{measure}"')
    target, bounds = TARGET if target is None else target, AOCC_BOUNDS if bounds is None else bounds
    if not _is_number(target):
        raise InputError(f"target must be a precision such as 1e-2, not {target!r}")
    if np.shape(bounds) != (2,) or not all(map(_is_number, bounds)):
        raise InputError(f"bounds must be two precisions such as (1e-8, 1e2), not {bounds!r}")
    pools, index = None, pd.Index(data.names, name="problem")
    if pool:
        pools, keys = pools_of(data)
        index = keys.set_index(list(keys)).index
    name = "relative-ert" if relative else measure
    table = performance(data, name, target=target, bounds=bounds, pools=pools)
    if data.maximize and measure == "precision":
        table = -table
    return pd.DataFrame(table, index, pd.Index(list(data.algorithms), name="algorithm"))


def progress_of(data: Dataset) -> Progress:
    if data.progress is None:
        raise NoProgressError(
            "this measure needs the progress of the runs, and this source has only their results; "
            'use "rank" or "precision"'
        )
    return data.progress()


def cut_at(data: Dataset, budgets: Floats) -> Dataset:
    """The runs as they stood after these evaluations, one number per problem."""
    optima = data.column("optimum", np.nan)
    progress = replace(progress_of(data).until(budgets), references=optima).with_references()
    problems, values = data.problems.assign(budget=budgets), anytime.best_values(progress)
    return replace(data, problems=problems, values=values, progress=lambda: progress)


def precisions(data: Dataset, spent: ArrayLike = 0) -> Floats:
    """Each run's distance from the optimum or, where that is unknown, from the best run's value.

    What was `spent` comes out of the budget. A table's own measure is taken as it is.
    """
    if data.is_table:
        return data.values
    if np.any(spent):
        progress = progress_of(data)
        return anytime.best_values(progress, spent=spent) - progress.references[:, None, None]
    optima = data.column("optimum", np.nan)
    references = np.where(np.isnan(optima), anytime.best_found(data.values), optima)
    return data.values - references[:, None, None]


def compared_values(data: Dataset, floor: float) -> Floats:
    """What is ranked. Only where the units are standard can a precision be too small to matter."""
    optima = data.column("optimum", np.nan)
    standard = (data.column("standard_units", False) & ~np.isnan(optima))[:, None, None]
    values = data.values - np.where(standard, optima[:, None, None], 0)
    values[standard & (np.abs(values) < floor)] = floor  # what beats the optimum by more stays
    return values


def pools_of(data: Dataset) -> tuple[Ints, pd.DataFrame]:
    """Each problem's pool of instances, and a row per pool with what its problems share.

    That is `function` and `dim`, and also `suite`, `second` and `alpha` if they vary.
    """
    problems = data.problems
    if "function" not in problems or "dim" not in problems:
        raise InputError("this source names no functions and dimensions, so it cannot be pooled")
    further = [name for name in ("second", "alpha", "suite") if name in problems]
    varying = [name for name in further if problems[name].nunique(dropna=False) > 1]
    keys = problems[["function", "dim", *varying]].astype({"dim": int})
    for name in {"function", "second"} & set(keys):
        numbers = keys[name].astype(str).str.extract(r"^f?(\d{1,9})$")[0]
        if numbers.notna().all():
            keys[name] = numbers.astype(int)
    groups = keys.groupby(list(keys), dropna=False)
    return groups.ngroup().to_numpy(), groups.size().index.to_frame(index=False)


def _ranks(data: Dataset, floor: float) -> Floats:
    """An algorithm without any result has none, and the others are ranked among themselves."""
    ranks = np.full(data.values.shape[:2], np.nan)
    if (has_results := ~np.isnan(data.values).all(axis=(0, 2))).any():
        ranks[:, has_results] = mean_ranks(compared_values(data, floor)[:, has_results])
    return ranks


def _is_number(given: object) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool) and 0 <= float(given) < math.inf
