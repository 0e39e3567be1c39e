"""The checks of a user's function: before a study, after each unit of work, and after a probe."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import BoxProblem
from hpcsel.study.behaviour import (
    FINGERPRINT_POINTS,
    Comparer,
    Evaluated,
    InconsistentError,
    Mismatch,
    Tolerance,
    finite_rows,
    fixed_points,
    is_checked,
    require_success,
    take_fingerprint,
    values_at,
    values_or_nan,
    within,
)
from hpcsel.study.manifest import Job

if TYPE_CHECKING:  # it imports the optimisers, which reading an archive need not wait for
    from hpcsel.study.tasks import Computed

STORED_POINTS = 5  # how many are evaluated again, per version
_REPEATED = 3  # points of a new fingerprint
_WATCHED, _OF_FINGERPRINT = 4, 2  # points evaluated again after a unit
CALLS_AT_START = FINGERPRINT_POINTS + _REPEATED + STORED_POINTS
CALLS_PER_RESULT = 1 + _WATCHED + _OF_FINGERPRINT  # at most, as a unit may hold many results
CALLS_FOR_NOISE = 3


class StoredImage(NamedTuple):
    """The only points of a problem with two objectives that can be found from its results."""

    seed: int  # the study's
    repeat: int
    pixels: NDArray[np.float32]


class Version(NamedTuple):
    """What a store knows of one form of a function."""

    fingerprint: Floats | None  # None for results of hpcsel 0.2.0
    evaluated: Evaluated | None
    image: StoredImage | None
    excluded: bool  # whether it is known to differ from the first version in its list


class Examination(NamedTuple):
    """A worker's job: to compare a function with each of its stored versions."""

    job: Job
    versions: list[Version]


class Findings(NamedTuple):
    fingerprint: Floats
    agrees: list[bool]  # per version
    mismatches: list[Mismatch | None]  # per version: what shows that it differs, if anything


def examine(problem: BoxProblem, versions: list[Version]) -> Findings:
    if not is_checked(problem):
        require_success(problem)
        return Findings(np.empty((0, 1)), [True] * len(versions), [None] * len(versions))
    fingerprint = take_fingerprint(problem)
    comparer, points = Comparer(problem, fingerprint), fixed_points(problem, len(fingerprint))
    # Hidden state shows best in the first call, and noise in the least values.
    for i in [0, *1 + np.argsort(np.abs(fingerprint[1:, 0]))[: _REPEATED - 1]]:
        comparer.require_repeat(points[i], fingerprint[i])

    def mismatch_with(version: Version) -> Mismatch | None:
        if version.fingerprint is not None:
            shared = slice(min(len(fingerprint), len(version.fingerprint)))
            before = Evaluated(points[shared], version.fingerprint[shared])
            if found := comparer.mismatch(before, fingerprint[shared], chosen=False):
                return found
        elif version.image is not None:
            return _image_mismatch(problem, version.image)
        if version.evaluated is None:
            return None
        now = values_or_nan(problem, version.evaluated.points)
        return comparer.mismatch(version.evaluated, now)

    found = Findings(fingerprint, [], [])
    for version in versions:
        evidence = version.fingerprint, version.evaluated, version.image
        is_open = not (version.excluded and found.agrees[0])
        is_open &= any(part is not None for part in evidence)
        found.mismatches.append(mismatch_with(version) if is_open else None)
        found.agrees.append(is_open and found.mismatches[-1] is None)
    return found


def _image_mismatch(problem: BoxProblem, stored: StoredImage) -> Mismatch | None:
    """Draw the image again, but call the function for a few pixels only."""
    from hpcsel.features.constrained.images import sample_image
    from hpcsel.problems.constrained import ConstrainedProblem
    from hpcsel.study.tasks import sample_seeds

    before = stored.pixels.reshape(-1, 3).astype(float)
    chosen = spread_evenly(np.argsort(before[:, 0]), STORED_POINTS)  # the NaN come last
    points = np.empty((len(chosen), problem.dim))

    def sparse(pixels: Floats) -> tuple[Floats, Floats]:
        values = np.zeros((len(pixels), 2 + problem.n_constraints))
        if len(pixels) == len(before):
            points[:] = pixels[chosen]
            values[chosen] = values_or_nan(problem, points)
        return values[:, :2], values[:, 2:]

    stand_in = ConstrainedProblem(sparse, problem.lower, problem.upper, vectorized=True)
    (seed,) = sample_seeds(stored.seed, problem, stored.repeat, 1)
    old, new = before[chosen], sample_image(stand_in, seed).reshape(-1, 3)[chosen].astype(float)
    differs = ~within(old, new, Tolerance(before).most(old)).all(axis=1)
    if not differs.any():
        return None
    first = differs.argmax()
    return Mismatch(points[first].tolist(), old[first].tolist(), new[first].tolist())


def spread_evenly(items: NDArray[Any], count: int) -> NDArray[Any]:
    """Up to `count` of `items`: the middles of equal stretches."""
    count = min(count, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count or 1)]


class Watch:
    """Keeps a few of the values that `problem` gives, from evenly spaced moments."""

    def __init__(self, watched: Any) -> None:
        self._watched = watched
        self.problem = copy.copy(watched)
        self.problem.evaluate = self._evaluate
        self._kept: list[tuple[Floats, Floats]] = []
        self._seen = self._next = 0
        self._stride = 1

    def _evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        self._watched.evaluate(columns, count, wanted, values)
        first = self._seen
        self._seen += count
        while self._next < self._seen and (asked := np.flatnonzero(wanted[:count])).size:
            i = asked[max(self._next - first, 0) * asked.size // count]
            self._kept.append((columns[:, i].copy(), np.array(values[..., i], ndmin=1)))
            if len(self._kept) > 4 * _WATCHED:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
            self._next += self._stride

    def kept(self) -> Evaluated:
        width = self._watched.objectives + self._watched.n_constraints
        points = np.reshape([point for point, _ in self._kept], (-1, self._watched.dim))
        values = np.reshape([values for _, values in self._kept], (-1, width))
        return Evaluated(points, -values if getattr(self._watched, "maximize", False) else values)


class Guard:
    """Passes on a unit's results only if the function still gives the values behind them."""

    def __init__(self, problem: BoxProblem, fingerprint: Floats) -> None:
        self._problem, self._comparer = problem, Comparer(problem, fingerprint)
        usable = finite_rows(fingerprint)
        points = fixed_points(problem, len(fingerprint))
        self._fingerprint = Evaluated(points[usable], fingerprint[usable])
        self._turn = 0

    def computed(self, compute: Callable[[BoxProblem], list[Computed]]) -> list[Computed]:
        watch = Watch(self._problem)
        results = compute(watch.problem)
        self._turn += _OF_FINGERPRINT
        parts = [
            [np.roll(rows, self._turn, axis=0)[:_OF_FINGERPRINT] for rows in self._fingerprint],
            [spread_evenly(rows, _WATCHED) for rows in watch.kept()],
        ]
        for _, rows, _ in results:
            if "x" in (rows.dtype.names or ()):
                runs = rows[np.isfinite(rows["best"])]
                parts.append([runs["x"], runs["best"][:, None]])
        before = Evaluated(*map(np.concatenate, zip(*parts, strict=True)))
        if mismatch := self._comparer.mismatch(before, values_at(self._problem, before.points)):
            raise InconsistentError(self._problem.name, mismatch)
        return results


def noise_in(problem: BoxProblem, seen: Evaluated, best: Floats) -> Mismatch | None:
    """Noise in proportion to the value shows at an early point, and any other at the best."""
    tolerance, early = Tolerance(seen.values), finite_rows(seen.values).argmax()
    point, before = seen.points[early], seen.values[early]
    again, first, second = (values_at(problem, x[None])[0] for x in (point, best, best))
    for x, old, new, allowed in (
        (point, before, again, tolerance.most(before)),
        (best, first, second, tolerance.between_equal_calls(first)),
    ):
        if not within(old, new, allowed).all():
            return Mismatch(x.tolist(), old.tolist(), new.tolist())
    return None
