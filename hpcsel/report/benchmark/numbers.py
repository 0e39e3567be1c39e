"""The numbers behind the curves and the table of running times."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.dataset import Dataset, NoProgressError
from hpcsel.learning.performance import progress_of
from hpcsel.learning.progress import Progress, best_values, ert, hitting_times, mean_of_runs
from hpcsel.report.benchmark.sample import pools

TARGETS = 10 ** (2 - np.arange(51) / 5)  # COCO's
INDICATOR_TARGETS = 10 ** (-np.arange(51) / 10)  # for two objectives
ERT_TARGETS = (1e1, 1e0, 1e-1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-8)
QUARTILES = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75}
MOST_PANELS = 24
_POINTS = 50  # of a curve


@dataclass(frozen=True)
class ShownRuns:
    data: Dataset
    progress: Progress
    pool_of: Ints
    pools: pd.DataFrame
    evaluations: dict[int, Ints]  # by dimension, where the curves have their points
    targets: Floats  # (problems, 51), falling
    is_scaled: bool  # some problems have no standard units, so their targets follow their values
    is_exact: bool  # else the runs are known only at their checkpoints

    def precisions(self, rows: Ints, algorithm: int, dim: int) -> Floats:
        """(rows, runs, evaluations); +inf before a run's first value, and NaN if it is missing."""
        own = self.progress.only(rows, np.array([algorithm]))
        return best_values(own, self.evaluations[dim][None])[:, 0] - own.references[:, None, None]


def runs_of(data: Dataset, two_objectives: bool) -> ShownRuns:
    dims, points = data.column("dim", 1), {}
    try:
        progress, checkpoints = progress_of(data), None
    except NoProgressError:
        if data.traces is None:
            raise
        checkpoints, values = data.traces()
        progress = _from_checkpoints(data, checkpoints, values)
    for dim in np.unique(dims).tolist():
        budget = max(1, progress.budgets[dims == dim].max())
        wanted = np.geomspace(np.clip(budget / 10, 1, dim), budget, _POINTS).round()
        if checkpoints is not None:  # those of other dimensions only repeat the last value
            own = values[dims == dim]
            moved = (own[..., 1:] < own[..., :-1]).any(axis=(0, 1, 2))
            wanted = np.append(
                checkpoints[np.append(np.isfinite(own[..., 0]).any(), moved)], budget
            )
        points[dim] = np.unique(wanted).astype(np.int64)
    standard = data.column("standard_units", False) | two_objectives
    targets = INDICATOR_TARGETS if two_objectives else TARGETS
    scales = 1.0 if standard.all() else np.where(standard, 1, _first_gaps(progress) / targets[0])
    targets = np.full((len(dims), 1), np.reshape(scales, (-1, 1))) * targets
    is_scaled, is_exact = not standard.all(), checkpoints is None
    return ShownRuns(data, progress, *pools(data), points, targets, is_scaled, is_exact)


def _from_checkpoints(data: Dataset, checkpoints: Ints, values: Floats) -> Progress:
    budgets = data.column("budget", checkpoints[-1])
    return Progress.from_log(
        np.full(data.values.shape, len(checkpoints)),
        np.tile(checkpoints, data.values.size),
        values.ravel(),
        np.where(np.isnan(data.values), np.nan, budgets[:, None, None]),
        optima=data.column("optimum", np.nan),
        budgets=budgets,
    )


def _first_gaps(progress: Progress) -> Floats:
    """Each problem's median precision at its runs' first values; 1 if none fell short."""
    firsts = np.zeros(progress.counts.shape)
    started = progress.counts > 0
    firsts[started] = progress.values[progress.starts[started]]
    gaps = np.where(started, firsts - progress.references[:, None, None], 0)
    medians = np.ma.median(np.ma.masked_less_equal(gaps.reshape(len(gaps), -1), 0), axis=1)
    return np.ma.filled(medians, 1)


def runtime_ecdf(runs: ShownRuns) -> pd.DataFrame:
    """`dim`, `algorithm`, `evaluations`, and the `share` of pairs of a run and a target reached."""
    parts = []
    for dim, evaluations in runs.evaluations.items():
        rows = np.flatnonzero(runs.data.column("dim", 1) == dim)
        _, pool_of, sizes = np.unique(runs.pool_of[rows], return_inverse=True, return_counts=True)
        for algorithm, name in enumerate(runs.data.algorithms):
            precisions = runs.precisions(rows, algorithm, dim)
            pairs = zip(runs.targets[rows], precisions, strict=True)
            missed = np.array([np.searchsorted(targets[::-1], own) for targets, own in pairs])
            reached = np.where(np.isnan(precisions), np.nan, 1 - missed / runs.targets.shape[1])
            # In COCO's logs the algorithms may have run different instances of a function.
            shares = sizes @ mean_of_runs(reached.transpose(0, 2, 1), pool_of) / len(rows)
            columns = {"dim": dim, "algorithm": name, "evaluations": evaluations, "share": shares}
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def featured_pools(runs: ShownRuns) -> pd.DataFrame:
    """All if they are few. Else those of one dimension: the highest with the most functions."""
    table = runs.pools
    if len(table) > MOST_PANELS:
        table = table if table["mixed"].all() else table[~table["mixed"]]
    if len(table) > MOST_PANELS:
        table = table[table["dim"] == table.groupby("dim").size().iloc[::-1].idxmax()]
    places = np.linspace(0, len(table) - 1, min(len(table), MOST_PANELS)).round().astype(int)
    return table.iloc[places]


def convergence(runs: ShownRuns, shown: pd.DataFrame) -> pd.DataFrame:
    """`function`, `dim`, `algorithm`, `evaluations`, and the quartiles of the precision."""
    return pd.DataFrame(
        _quartiles(runs, shown), columns=["function", "dim", "algorithm", "evaluations", *QUARTILES]
    )


def _quartiles(runs: ShownRuns, shown: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    for pool, function, dim in shown[["function", "dim"]].itertuples():
        rows, evaluations = np.flatnonzero(runs.pool_of == pool), runs.evaluations[dim]
        floors = runs.targets[rows, -1, None, None]
        for algorithm, name in enumerate(runs.data.algorithms):
            precisions = np.maximum(runs.precisions(rows, algorithm, dim), floors)
            present = precisions[~np.isnan(precisions[..., 0])]
            ordered = np.sort(present, axis=0)
            # NumPy's quantiles interpolate, which gives NaN beside an infinite precision.
            places = len(ordered) * np.array([*QUARTILES.values()])
            found = (ordered[np.ceil(places).astype(int) - 1] + ordered[places.astype(int)]) / 2
            yield from ((function, dim, name, *at) for at in zip(evaluations, *found, strict=True))


def running_times(runs: ShownRuns, targets: list[float]) -> pd.DataFrame:
    """`function`, `dim`, `algorithm`, `target`, `ert`, `successes` and `runs`, in that order."""
    wanted, names = np.array([targets]), list(runs.data.algorithms)
    hits = hitting_times(runs.progress, wanted)
    table = pd.MultiIndex.from_product([runs.pools.index, names, targets]).to_frame(
        index=False, name=["pool", "algorithm", "target"]
    )
    table["ert"] = ert(runs.progress, wanted, pools=runs.pool_of).ravel()
    for name, counted in ("successes", np.isfinite(hits)), ("runs", ~np.isnan(hits)):
        by_problem = pd.DataFrame(counted.sum(axis=2).reshape(len(hits), -1))
        table[name] = by_problem.groupby(runs.pool_of).sum().to_numpy().ravel()
    return runs.pools[["function", "dim"]].join(table.set_index("pool")).reset_index(drop=True)


def telling_target(times: pd.DataFrame) -> float:
    """The hardest target that at least half of the table's cells reach, or else the easiest."""
    reached = (times["successes"] > 0).groupby(times["target"]).mean()
    return float(min(reached.index[reached >= 0.5], default=reached.index.max()))
