"""The runs of COCO's and IOHprofiler's logs as a dataset."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.core.wording import examples
from hpcsel.formats.logs.runs import NO_VALUE, LoggedProblem, LoggedRun
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.progress import Progress, best_values

MAX_CELLS = 100_000_000  # problems times algorithms times the most runs on one problem
_NEGLIGIBLE = 1e-8  # rounding may take a precision this far below 0


def logs_dataset(runs: list[LoggedRun]) -> tuple[Dataset, list[str]]:
    """The dataset, without features, and notes on what had to be assumed.

    Unless a log names the budget, a problem's is the longest run in its suite and dimension.
    """
    if not runs:
        raise InputError("its logs list no run")
    notes: list[str] = []
    described = {run.problem for run in runs}
    problems = pd.DataFrame(
        sorted(described, key=lambda p: p.problem), columns=LoggedProblem._fields
    )
    if (twice := problems["problem"].duplicated()).any():
        raise InputError(f"two different problems are called {problems['problem'][twice].iloc[0]}")
    rows = pd.Index(problems["problem"]).get_indexer([run.problem.problem for run in runs])
    columns, algorithms = pd.factorize(np.array(_labels(runs, notes), object), sort=True)
    cells = rows * len(algorithms) + columns
    where = rows, columns, pd.Series(cells).groupby(cells).cumcount().to_numpy()
    shape = len(problems), len(algorithms), int(where[2].max()) + 1
    if np.prod(shape) > MAX_CELLS:
        raise InputError(f"its table of {shape} runs passes the limit of {MAX_CELLS:,}")

    sizes = np.array([len(run.times) for run in runs])
    times, values = _lines(runs, sizes)
    values[np.repeat(problems["maximize"].to_numpy()[rows], sizes)] *= -1
    counts, starts, lengths = np.zeros(shape, int), np.zeros(shape, int), np.full(shape, np.nan)
    counts[where], starts[where] = sizes, sizes.cumsum() - sizes
    lengths[where] = [run.length for run in runs]

    lowest = np.full(len(problems), np.inf)
    np.fmin.at(lowest, rows, np.fmin.reduceat(values, starts[where]))
    longest = pd.Series([max(run.length, run.budget) for run in runs]).groupby(rows).max()
    problems = problems.assign(
        alpha=problems["alpha"].astype(float),
        budget=longest.groupby([problems["suite"], problems["dim"]]).transform("max"),
        optimum=_optima(problems, lowest, notes),
    ).drop(columns="is_precision")
    problems.insert(1, "set", "train")
    progress = Progress.from_log(
        counts,
        times,
        values,
        lengths,
        starts=starts,
        optima=problems["optimum"],
        budgets=problems["budget"],
    )
    finals = best_values(progress, np.inf)
    return Dataset(problems, list(algorithms), finals, {}, lambda: progress), notes


def distinct(labels: list[str]) -> list[str]:
    """With a number after each repeat of a label."""
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(label if seen[label] == 1 else f"{label} {seen[label]}")
    return numbered if numbered == labels else distinct(numbered)


def _labels(runs: list[LoggedRun], notes: list[str]) -> list[str]:
    """Origins of one name are batches of one algorithm, unless they ran the same problems."""
    covered: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        covered[run.algorithm][run.origin].add(run.problem.problem)
    labels: dict[tuple[str, str], str] = {}
    for name, origins in covered.items():
        are_batches = sum(map(len, origins.values())) == len(set().union(*origins.values()))
        own = {(name, one): name if are_batches else f"{name} ({one})" for one in origins}
        if not are_batches:
            notes.append(f"Algorithms of one name are kept apart: {examples([*own.values()])}.")
        labels |= own
    return [labels[run.algorithm, run.origin] for run in runs]


def _lines(runs: list[LoggedRun], sizes: Ints) -> tuple[Floats, Floats]:
    """All runs' times and values, each run's in the order of time."""
    times = np.maximum(np.concatenate([run.times for run in runs]), 1)  # some loggers count from 0
    values = np.concatenate([run.values for run in runs])
    values[values == NO_VALUE] = np.nan
    # NumPy sorts complex numbers by the real part first, and is quick where they are nearly sorted.
    order = np.argsort(np.repeat(np.arange(len(runs)), sizes) + 1j * times, kind="stable")
    return times[order], values[order]


def _optima(problems: pd.DataFrame, lowest: Floats, notes: list[str]) -> Floats:
    """0 where the values are precisions, else NaN.

    IOHprofiler logs precisions if it knows the optimum, but does not say whether it did. As its
    own tools do, values are taken for precisions, unless the function has some below 0.
    """
    unsaid = problems["is_precision"].isna().to_numpy()
    functions = problems["function"]
    negative = functions.isin(functions[unsaid & (lowest < -_NEGLIGIBLE)]).to_numpy()
    if len(assumed := functions[unsaid & ~negative].unique()):
        notes.append(
            f"The values of {examples([*assumed])} are taken as distances from the optimum."
        )
    return np.where(np.where(unsaid, ~negative, problems["is_precision"].eq(True)), 0.0, np.nan)
