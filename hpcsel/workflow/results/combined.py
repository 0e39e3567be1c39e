"""Several sources as one dataset, and the part of it on which a comparison is fair."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError, about
from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.core.wording import examples
from hpcsel.learning.dataset import PROBES, Dataset, FeatureSet
from hpcsel.learning.performance import pools_of, progress_of
from hpcsel.learning.progress import Progress
from hpcsel.learning.settings import FLOOR
from hpcsel.workflow.results.logs import distinct
from hpcsel.workflow.results.sources import Source


def combined(sources: Sequence[Source]) -> Source:
    """All the sources' problems, matched by name, and all their algorithms side by side."""
    if tables := [source.name for source in sources if source.data.is_table]:
        raise InputError(f"the scenario {tables[0]} has its own measure, so give it alone")
    _require_same_problems(sources)
    stacked = pd.concat([source.data.problems for source in sources], ignore_index=True)
    groups = stacked.groupby("problem")
    # Logs hold precisions and archives hold values, so all become precisions where they can.
    has_optimum = (groups["optimum"].count() == groups.size()).to_numpy()
    problems = (
        groups.first()
        .reset_index()
        .assign(
            budget=groups["budget"].max().to_numpy(),
            optimum=np.where(has_optimum, 0.0, np.nan),
            standard_units=groups["standard_units"].all().to_numpy(),
        )
    )
    rows = [pd.Index(problems["problem"]).get_indexer(source.data.names) for source in sources]
    origins = [
        np.where(has_optimum[own], source.data.column("optimum", np.nan), 0)
        for source, own in zip(sources, rows, strict=True)
    ]
    results = [s.data.values - at[:, None, None] for s, at in zip(sources, origins, strict=True)]
    values = _side_by_side(results, rows, len(problems), np.nan)
    progress = functools.cache(lambda: _progress(sources, rows, origins, problems))
    algorithms, notes = _labels(sources)
    data = Dataset(problems, algorithms, values, _features(sources, rows, len(problems)), progress)
    notes += [f"{source.name}: {note}" for source in sources for note in source.notes]
    return Source(" and ".join(source.name for source in sources), data, notes)


def shared_problems(data: Dataset, pool: bool) -> tuple[Bools, list[str]]:
    """The problems that every algorithm ran, and notes on the others.

    With `pool`, algorithms may have run different instances of a function, as is usual in COCO.
    """
    ran = np.asarray(~np.isnan(data.values).all(axis=2))
    notes = []
    if pool:
        pooled = pd.DataFrame(ran).groupby(pools_of(data)[0]).transform("any").to_numpy()
        if (pooled & ~ran)[pooled.all(axis=1)].any():
            notes.append("The algorithms ran different instances, and each is judged on its own.")
        ran = pooled
    shared = np.asarray(ran.all(axis=1))
    if not shared.any():
        covered = (
            f"{name} ran {examples([*data.names[own]])}"
            for name, own in zip(data.algorithms, ran.T, strict=True)
        )
        hint = "" if pool else ". If only the instances differ, --pool compares them by a measure"
        raise InputError(f"no problem has runs of every algorithm: {'; '.join(covered)}{hint}")
    for name, own in zip(data.algorithms, ran.T, strict=True):
        if not own.all():
            notes.append(f"Left out, as {name} has no run there: {examples([*data.names[~own]])}.")
    return shared, notes


def shared_budgets(sources: Sequence[Source], data: Dataset) -> Floats:
    """For each problem of `data`, the least budget that any source gave its runs.

    A log tells nothing of its budget in a dimension where every run stopped at the optimum.
    """
    least = pd.Series(data.column("budget", np.inf), data.names)
    for source in sources:
        own = source.data
        unsolved = ~(own.values - own.column("optimum", np.nan)[:, None, None] <= FLOOR)
        ran_out = pd.Series((unsolved & ~np.isnan(own.values)).any(axis=(1, 2)))
        told = ran_out.groupby(own.problems["dim"]).transform("any") | (source.keys is not None)
        budgets = pd.Series(np.where(told, own.column("budget", np.inf), np.inf), own.names)
        least = np.fmin(least, budgets.reindex(least.index))
    return least.to_numpy()


def _require_same_problems(sources: Sequence[Source]) -> None:
    seen: dict[str, tuple[int, str]] = {}
    for source in (source for source in sources if source.keys is not None):
        for name, key in zip(source.data.names, source.keys or (), strict=True):
            if (first := seen.setdefault(name, (key, source.name)))[0] != key:
                raise InputError(
                    f"{first[1]} and {source.name} have different problems called {name}, so their "
                    "runs cannot be compared"
                )


def _labels(sources: Sequence[Source]) -> tuple[list[str], list[str]]:
    counts = Counter(name for source in sources for name in source.data.algorithms)
    names = distinct([source.name for source in sources])
    labels = [
        label if counts[label] == 1 else f"{label} ({name})"
        for source, name in zip(sources, names, strict=True)
        for label in source.data.algorithms
    ]
    renamed = [label for label in labels if label not in counts]
    note = f"Algorithms of one name are kept apart: {examples(renamed)}."
    return distinct(labels), [note] * bool(renamed)


def _side_by_side(
    parts: list[np.ndarray], rows: list[Ints], count: int, blank: float
) -> np.ndarray:
    """Arrays of (problems, algorithms, runs) as one, with `blank` for the runs that are lacking."""
    widths = np.cumsum([0, *(part.shape[1] for part in parts)])
    whole = np.full((count, widths[-1], max(part.shape[2] for part in parts)), blank)
    for part, own, first, end in zip(parts, rows, widths, widths[1:], strict=False):
        whole[own, first:end, : part.shape[2]] = part
    return whole


def _progress(
    sources: Sequence[Source], rows: list[Ints], origins: list[Floats], problems: pd.DataFrame
) -> Progress:
    times, values, starts, counts, lengths, before = [], [], [], [], [], 0
    for source, origin in zip(sources, origins, strict=True):
        with about(source.name):
            own = progress_of(source.data)
        sizes = own.counts.ravel()
        firsts = sizes.cumsum() - sizes
        lines = np.arange(sizes.sum()) + np.repeat(own.starts.ravel() - firsts, sizes)
        times.append(own.times[lines])
        values.append(own.values[lines] - np.repeat(origin, own.counts.sum(axis=(1, 2))))
        starts.append(before + firsts.reshape(own.counts.shape))
        counts.append(own.counts)
        lengths.append(own.lengths)
        before += len(lines)
    return Progress.from_log(
        _side_by_side(counts, rows, len(problems), 0),
        np.concatenate(times),
        np.concatenate(values),
        _side_by_side(lengths, rows, len(problems), np.nan),
        starts=_side_by_side(starts, rows, len(problems), 0),
        optima=problems["optimum"],
        budgets=problems["budget"],
    )


def _features(sources: Sequence[Source], rows: list[Ints], count: int) -> dict[str, FeatureSet]:
    """Each set from the first source that has it, as two sources' samples may differ in size.

    The probes are left out: their model is saved with the algorithms' recipes, which logs lack.
    """
    sets = {}
    for source, own in zip(sources, rows, strict=True):
        for name, found in source.data.features.items():
            if name not in sets and name != PROBES:
                values = np.full((count, *found.values.shape[1:]), np.nan, found.values.dtype)
                cost = np.zeros(count)
                values[own], cost[own] = found.values, 0 if found.cost is None else found.cost
                sets[name] = found._replace(values=values, cost=cost)
    return sets
