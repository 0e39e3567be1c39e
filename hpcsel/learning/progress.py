"""When each run improved, and the measures that follow: best values, hitting times, ERT and AOCC.

Lower values are better, so those of a maximised function are negated. A *precision* is a value
minus its problem's reference. `spent` is always the evaluations that went before the run, such as
those of the features: one number, or one per problem.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.kernels.jit import kernel

AOCC_BOUNDS = (1e-8, 1e2)
PENALTY = 10  # a failure's relative ERT, in units of the table's largest finite one


@dataclass(frozen=True, eq=False)
class Progress:
    """The improvements of all runs, one run after another in `times` and `values`.

    A run has `counts` of them from `starts` on, with rising times and falling values. These two
    arrays and `lengths` are (problems, algorithms, runs).
    """

    times: Ints  # the evaluation, counted from 1
    values: Floats
    starts: Ints
    counts: Ints
    lengths: Floats  # the evaluations that a run used; NaN for a missing run
    budgets: Floats  # per problem
    references: Floats  # per problem: the optimum or, if that is unknown, the best value of any run

    @classmethod
    def from_log(
        cls,
        counts: ArrayLike,
        times: ArrayLike,
        values: ArrayLike,
        lengths: ArrayLike,
        *,
        starts: ArrayLike | None = None,
        optima: ArrayLike = math.nan,
        budgets: ArrayLike | None = None,
    ) -> Self:
        """From logged lines. Those that are not finite or improve nothing are dropped.

        Args:
            counts: (problems, algorithms, runs), how many lines each run has.
            times: each line's evaluation, counted from 1. Within a run they must not fall.
            values: each line's value, either the current one or the best so far.
            lengths: the evaluations that each run used; NaN for a missing run.
            starts: each run's first line. By default the runs follow in the order of `counts`.
            optima: one per problem, NaN if unknown; 0 if `values` are precisions.
            budgets: one per problem. By default, the length of its longest run.

        >>> progress = Progress.from_log([[[2, 1]]], [1, 40, 1], [9, 0, 7], [[[99, 60]]], optima=0)
        >>> ert(progress, target=1).tolist()
        [[100.0]]
        """
        kept, used = np.array(counts, np.int64, order="C"), np.array(lengths, float, order="C")
        when, best = np.array(times, np.int64), np.array(values, float)
        if starts is None:
            starts = (kept.cumsum() - kept.ravel()).reshape(kept.shape)
        first = np.array(starts, np.int64, order="C")
        if not (kept.ndim == 3 and kept.shape == used.shape == first.shape):
            raise InputError("counts, starts and lengths must be (problems, algorithms, runs)")
        if when.shape != best.shape or (first < 0).any() or (first + kept > len(when)).any():
            raise InputError("times and values must have one entry for each line of each run")
        if not _keep_improvements(when, best, first.ravel(), kept.reshape(-1)):
            raise InputError("a run's evaluations must be counted from 1, and must not fall")
        if budgets is None:
            budgets = np.fmax.reduce(used, axis=(1, 2), initial=0)
        per_problem = (np.full(len(used), given, float) for given in (budgets, optima))
        return cls(when, best, first, kept, used, *per_problem).with_references()

    def with_references(self) -> Self:
        """With the best value of any run in the place of each reference that is NaN."""
        if not (unknown := np.isnan(self.references)).any():
            return self
        found = best_values(self, math.inf)
        return replace(self, references=np.where(unknown, best_found(found), self.references))

    def only(self, problems: Bools | Ints | slice, algorithms: Bools | Ints | None = None) -> Self:
        """The progress of some problems and algorithms. The references stay."""
        columns = slice(None) if algorithms is None else algorithms
        return replace(
            self,
            starts=self.starts[problems][:, columns],
            counts=self.counts[problems][:, columns],
            lengths=self.lengths[problems][:, columns],
            budgets=self.budgets[problems],
            references=self.references[problems],
        )

    def until(self, budgets: ArrayLike) -> Self:
        """As if each run had had this budget: one number, or one per problem."""
        limits = np.full(len(self.budgets), budgets, float)
        return replace(
            self,
            counts=_leading(self, self.times, 1, limits[:, None], 0)[..., 0],
            lengths=np.minimum(self.lengths, limits[:, None, None]),
            budgets=limits,
        )


def best_found(values: Floats) -> Floats:
    """Each problem's best of `values` (problems, algorithms, runs); 0 if none is finite."""
    best = np.fmin.reduce(values, axis=(1, 2), initial=np.inf)
    return np.where(np.isfinite(best), best, 0)


def best_values(
    progress: Progress, budgets: ArrayLike | None = None, spent: ArrayLike = 0
) -> Floats:
    """Each run's best value within a budget, of which `spent` is gone before it starts.

    `budgets` is a number or (problems,), which gives (problems, algorithms, runs), or it is
    (problems or 1, k), which adds an axis. A run has +inf before its first value, NaN if missing.
    """
    limits = np.asarray(progress.budgets if budgets is None else budgets, float)
    within = _leading(progress, progress.times, 1, _columns(limits) - _columns(spent), 0)
    best = _picked(progress, progress.values, within - 1)
    return best if limits.ndim == 2 else best[..., 0]


def hitting_times(progress: Progress, targets: ArrayLike, spent: ArrayLike = 0) -> Floats:
    """The evaluation at which each run's precision first is at most a target, plus `spent`.

    `targets` and the result are shaped as in `best_values`. It is +inf for never, NaN if missing.
    """
    wanted = np.asarray(targets, float)
    # A precision misses a target if its negative is at most the next number below the target's.
    limits = np.nextafter(-_columns(wanted), -np.inf)
    missed = _leading(progress, progress.values, -1, limits, progress.references)
    times = _picked(progress, progress.times, missed) + _columns(spent)[:, None, None]
    return times if wanted.ndim == 2 else times[..., 0]


def ert(
    progress: Progress, target: ArrayLike, spent: ArrayLike = 0, pools: Ints | None = None
) -> Floats:
    """The expected running time (problems, algorithms): +inf without a success, NaN without runs.

    It is the evaluations of all runs, each up to its hit, per success. `spent` is added once, as a
    restart needs no new features. Targets (problems or 1, k) add an axis. `pools` numbers the
    problems' pools from 0, and gives a row per pool. In a pool each problem weighs the same,
    however many runs it has, as in COCO.
    """
    hits = hitting_times(progress, target if np.ndim(target) == 2 else _columns(target))
    reached = np.isfinite(hits)
    used = np.where(reached, hits, np.nan_to_num(progress.lengths)[..., None])
    runs = (~np.isnan(hits)).sum(axis=2)
    has_runs = runs > 0
    cost, successes = (part.sum(axis=2) / np.maximum(runs, 1) for part in (used, reached))
    parts = [cost, successes, has_runs * _columns(spent)[:, None], has_runs]
    if pools is not None:
        parts = [_pooled(part, pools) for part in parts]
    cost, successes, before, problems = parts
    with np.errstate(divide="ignore", invalid="ignore"):
        times = np.where(successes > 0, cost / successes, np.inf) + before / problems
    return times if np.ndim(target) == 2 else times[..., 0]


def relative_ert(times: Floats, spent: ArrayLike = 0) -> Floats:
    """A table of ERT, with nothing spent yet, over the least of each row.

    A failure counts as `PENALTY` times the largest finite ratio of the table. `spent`, a number or
    one per row, is added to every ERT but the divisor. A row without a success is NaN.
    """
    least = np.fmin.reduce(times, axis=1, keepdims=True)
    least[np.isinf(least)] = np.nan
    ratios = times / least
    ratios[np.isinf(ratios)] = PENALTY * ratios.max(where=np.isfinite(ratios), initial=1)
    return ratios + _columns(spent) / least


def aocc(
    progress: Progress, bounds: tuple[float, float] = AOCC_BOUNDS, spent: ArrayLike = 0
) -> Floats:
    """Each run's area over the convergence curve, from 0 to 1; higher is better. NaN if missing.

    A precision scores 0 at the upper bound and 1 at the lower, linearly in its logarithm. As in
    IOHinspector, it is credited from its evaluation to the end of the budget, and a run's first
    value for its own evaluation too. What was `spent` comes out of the budget and scores 0.
    """
    lower, upper = map(float, bounds)
    if not 0 < lower < upper < math.inf:
        raise InputError(f"AOCC needs bounds with 0 < lower < upper, not {lower:g} and {upper:g}")
    left = progress.budgets - np.asarray(spent, float)
    starts, counts = _by_problem(progress.starts), _by_problem(progress.counts)
    areas = _areas(
        progress.times, progress.values, starts, counts, progress.references, left, lower, upper
    )
    shares = (areas / np.maximum(progress.budgets, 1)[:, None]).reshape(progress.lengths.shape)
    return np.where(np.isnan(progress.lengths), np.nan, shares)


def mean_of_runs(values: Floats, pools: Ints | None = None) -> Floats:
    """The mean over the runs that are not NaN, and then over each pool's problems that have any."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means = values.sum(axis=2, where=present) / present.sum(axis=2)
        if pools is None:
            return means
        known = ~np.isnan(means)
        return _pooled(np.where(known, means, 0), pools) / _pooled(known, pools)


def _pooled(values: np.ndarray, pools: Ints) -> Floats:
    sums = np.zeros((pools.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(sums, pools, values.astype(float))
    return sums


def _columns(given: ArrayLike) -> Floats:
    """A number or (problems,) as one column."""
    array = np.asarray(given, float)
    return array if array.ndim == 2 else array.reshape(-1, 1)


def _by_problem(array: Ints) -> Ints:
    return np.ascontiguousarray(array).reshape(len(array), math.prod(array.shape[1:]))


def _leading(
    progress: Progress, entries: np.ndarray, sign: int, limits: Floats, origins: ArrayLike
) -> Ints:
    """For each run and limit, how many of its entries have sign * (entry - origin) <= limit."""
    starts, counts = _by_problem(progress.starts), _by_problem(progress.counts)
    limits = np.full((len(starts), limits.shape[1]), limits)
    found = _bisect(entries, starts, counts, sign, limits, np.full(len(starts), origins, float))
    return found.reshape(*progress.counts.shape, limits.shape[1])


def _picked(progress: Progress, entries: np.ndarray, places: Ints) -> Floats:
    """Each run's entries at `places`: +inf where it has none, and NaN for a missing run."""
    inside = (places >= 0) & (places < progress.counts[..., None])
    picked = np.full(places.shape, np.inf)
    picked[inside] = entries[(progress.starts[..., None] + places)[inside]]
    picked[np.isnan(progress.lengths)] = np.nan
    return picked


@kernel
def _bisect(
    entries: np.ndarray, starts: Ints, counts: Ints, sign: int, limits: Floats, origins: Floats
) -> Ints:
    found = np.empty((starts.shape[0], starts.shape[1], limits.shape[1]), np.int64)
    for problem, run, k in np.ndindex(found.shape):
        low, high = 0, int(counts[problem, run])
        while low < high:
            middle = (low + high) // 2
            entry = entries[starts[problem, run] + middle]
            if sign * (entry - origins[problem]) <= limits[problem, k]:
                low = middle + 1
            else:
                high = middle
        found[problem, run, k] = low
    return found


@kernel
def _areas(
    times: Ints,
    values: Floats,
    starts: Ints,
    counts: Ints,
    references: Floats,
    budgets: Floats,
    lower: float,
    upper: float,
) -> Floats:
    areas = np.zeros(starts.shape)
    for problem, run in np.ndindex(starts.shape):
        first, before = int(starts[problem, run]), 0.0
        for i in range(first, first + counts[problem, run]):
            if times[i] > budgets[problem]:
                break
            height = math.log(upper / min(max(values[i] - references[problem], lower), upper))
            areas[problem, run] += (height - before) * (budgets[problem] - times[i] + (i == first))
            before = height
    return areas / math.log(upper / lower)


@kernel
def _keep_improvements(times: Ints, values: Floats, starts: Ints, counts: Ints) -> bool:
    """Move each run's improvements to its front, and count them. False if times are disordered."""
    for run in range(len(starts)):
        end, best, latest = starts[run], math.inf, 1
        for i in range(starts[run], starts[run] + counts[run]):
            if times[i] < latest:
                return False
            latest = int(times[i])
            if -math.inf < values[i] < best:
                if end > starts[run] and times[end - 1] == latest:
                    end -= 1
                best = values[i]
                times[end], values[end] = latest, best
                end += 1
        counts[run] = end - starts[run]
    return True
