"""The search for a whole constrained Pareto front, far finer than one run finds it.

Points are the slots of a pool: arrays of shape (rows, n).
"""

import copy
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.indicators.dominance import staircase
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.ctaea import CTAEA
from hpcsel.optimizers.multi.nsga3 import NSGA3
from hpcsel.optimizers.multi.pool import VARIABLES, VIOLATION, evaluated
from hpcsel.problems.constrained import Constrained

GAP = 0.005  # a longer step between normalised neighbours separates two pieces of a front
_TRADE_OFF = 1e-6  # a front ends where one objective gains less than this for all of the other
# Blurred by this share of the box, a search for new pieces cannot end on a lone feasible point,
# as MW11 has. With no feasible surroundings, it would put the targets out of any run's reach.
_BLUR = 1e-7
_CLOUD = 16
_CHUNK = 2**15
_THIN = 0.003  # below this feasible share, as under an equality, children are repaired
_NEWTON_STEPS = 4


class _Task(NamedTuple):
    """Minimise a weighted sum of the normalised objectives, among feasible points below `caps`."""

    start: Floats
    leaning: float  # the first objective's weight
    caps: tuple[float, float] = (np.inf, np.inf)
    blur: float = 0.0


def normalised(objectives: Floats) -> tuple[Floats, Floats]:
    """Objectives, a row each, from 0 to 1, and the range of each."""
    low = objectives.min(axis=1, keepdims=True)
    span = objectives.max(axis=1, keepdims=True) - low
    span[span == 0] = 1
    return (objectives - low) / span, span[:, 0]


def step_lengths(unit: Floats) -> Floats:
    return np.sqrt(np.square(np.diff(unit)).sum(axis=0))


def without_tails(front: Floats) -> Floats:
    """A sorted front, less the ends that only rounding errors keep from being dominated."""
    unit, _ = normalised(front[:2])
    start = np.argmin(unit[0] + _TRADE_OFF * unit[1])
    return front[:, start : np.argmin(unit[1] + _TRADE_OFF * unit[0]) + 1]


class FrontSearch:
    """Each method spends at most the evaluations that it is given, and improves `front`."""

    def __init__(self, problem: Constrained) -> None:
        self.problem, self.rng = problem, np.random.default_rng(0)
        self.lower, self.upper = problem.lower[:, None], problem.upper[:, None]
        self.front = np.empty((problem.objectives + 1 + problem.dim, 0))
        self.nearest = self.front  # until a point is feasible, the one of least violation
        self.spent = 0
        self._thin = False

    def _evaluate(self, x: Floats) -> Floats:
        self.spent += x.shape[1]
        return evaluated(self.problem, np.clip(x, self.lower, self.upper))

    @property
    def cost_of_a_try(self) -> int:
        """The evaluations per child, with its repair if it needs one."""
        return 1 + self._thin * _NEWTON_STEPS * (self.problem.dim + 1)

    def _non_dominated(self, points: Floats) -> Floats:
        """By rising first objective."""
        return points.take(staircase(points[0], points[1]), axis=1)

    def _add(self, points: Floats) -> None:
        violation = self.problem.objectives
        known = np.hstack([self.front, points.compress(points[violation] == 0, axis=1)])
        self.front = self._non_dominated(known)
        if not self.front.size:
            known = np.hstack([self.nearest, points])
            self.nearest = known[:, [known[violation].argmin()]]

    def _noise(self, count: int, least: float, most: float) -> Floats:
        """Steps whose size, as a share of the box, is log-uniform."""
        sizes = np.exp(self.rng.uniform(np.log(least), np.log(most), count))
        return (
            self.rng.uniform(-1, 1, (self.problem.dim, count)) * sizes * (self.upper - self.lower)
        )

    def sample(self, evaluations: int) -> Floats:
        """Try uniform points, some variables on a bound or midway, and give the last of them."""
        feasible = 0
        for done in range(0, evaluations, _CHUNK):
            shape = self.problem.dim, min(_CHUNK, evaluations - done)
            shares = self.rng.uniform(-0.02, 1.02, shape)
            shares[self.rng.random(shape) < 0.02] = 0.5
            points = self._evaluate(self.lower + shares * (self.upper - self.lower))
            self._add(points)
            feasible += int(np.count_nonzero(points[self.problem.objectives] == 0))
        self._thin = self.problem.n_constraints > 0 and feasible < _THIN * evaluations
        return points

    def _repaired(self, x: Floats) -> Floats:
        """Points after Newton steps onto the constraints that they violate."""
        dim, span = self.problem.dim, (self.upper - self.lower)[:, 0]
        points = np.clip(x, self.lower, self.upper).T
        active = np.zeros((len(points), self.problem.n_constraints), dtype=np.bool_)
        for _ in range(_NEWTON_STEPS):
            nudges = np.where(points - self.lower.T < span / 2, 1e-8, -1e-8)  # stay in the box
            probes = points[:, None] + np.eye(dim + 1, dim, -1) * (nudges * span)[:, None]
            self.spent += len(points) * (dim + 1)
            values = self.problem(probes.reshape(-1, dim))[1].reshape(len(points), dim + 1, -1)
            values[~(np.abs(values) < 1e50).all(axis=(1, 2))] = 0
            active |= values[:, 0] > 0
            slopes = (values[:, 1:] - values[:, :1]) / nudges[..., None] * active[:, None]
            excess = np.where(values[:, 0] > 0, 1.001 * values[:, 0] + 1e-12, 0)  # to just inside
            steps = (excess[:, None] @ np.linalg.pinv(slopes, 1e-6))[:, 0]
            points = np.clip(points - steps * span, self.lower.T, self.upper.T)
        return points.T

    def evolve(self, evaluations: int) -> None:
        """Run NSGA-III, which is quick to be feasible, and C-TAEA, which crosses barriers."""
        runs = max(1, min(8, evaluations // (20_000 * self.problem.dim)))
        budget = evaluations // (2 * runs)
        problem = copy.copy(self.problem)
        problem.standard_units = True  # as stored fronts were found; later stages mind no units
        for algorithm in NSGA3, CTAEA:
            size = min(100, max(8, budget // (100 * self.problem.dim)))
            driver = Driver(problem, self.rng.integers(2**64, size=runs, dtype=np.uint64), budget)
            driver.begin(algorithm, algorithm.model(pop_size=size)).finish()
            self.spent += runs * budget
            self._add(np.hstack(list(driver.searches.population)))

    def _leaders(self, cells: int) -> Floats:
        """The front's ends, and its most advanced point in each of `cells` strips."""
        if self.front.shape[1] <= cells:
            return self.front
        front = without_tails(self.front)
        unit, _ = normalised(front[:2])
        strips = ((unit[0] - unit[1] + 1) * (cells / 2)).astype(np.int64)
        starts = np.flatnonzero(np.diff(strips, prepend=-1))
        depth = unit[0] + unit[1]
        least = np.repeat(np.minimum.reduceat(depth, starts), np.diff(starts, append=depth.size))
        chosen = depth == least
        chosen[[0, -1]] = True
        return front.compress(chosen, axis=1)

    def _along(self, parents: Floats, count: int) -> tuple[Ints, Floats]:
        """Evenly spread places on the parents' line: the parent before, and the share beyond it."""
        lengths = np.minimum(step_lengths(normalised(parents[:2])[0]), 4 * GAP)
        arc = np.cumsum(np.append(0, lengths))
        spots = (np.arange(count) + self.rng.random()) * (arc[-1] / count)
        places = np.interp(spots, arc, np.arange(arc.size))
        return places.astype(np.int64), places % 1

    def advance(self, evaluations: int, rounds: int) -> None:
        """Move the front forward, from few parents at first and then from more."""
        sizes, cost = np.geomspace(1, 10, rounds), self.cost_of_a_try
        for count in (sizes / sizes.sum() * evaluations).astype(np.int64):
            if repairs := self._thin * (3 * count // (4 * cost)):
                self._add(self._evaluate(self._repaired(self._children(repairs, 1e-3))))
            if count:
                self._add(self._evaluate(self._children(count - repairs * cost, 1e-6)))

    def _children(self, count: int, least_noise: float) -> Floats:
        dim, rng = self.problem.dim, self.rng
        parents = self._leaders(max(16, count // (4 * dim))) if self.front.size else self.nearest
        x, total = parents[VARIABLES:], parents.shape[1]
        own = self._along(parents, count)[0] + rng.integers(2, size=count)
        reach = np.exp(rng.random(count) * np.log(total + 1))
        a, b = np.rint(own + reach * rng.uniform(-1, 1, (2, count))).astype(np.int64)
        mates, children = x.take(a, axis=1, mode="clip"), x.take(own, axis=1, mode="clip")
        kind = rng.random(count)
        # A difference of neighbours follows valleys; a mate's values spread what it has found.
        shift = (mates - x.take(b, axis=1, mode="clip")) * rng.random(count) * (kind < 0.4)
        children = np.where((kind > 0.9) & (rng.random((dim, count)) < 0.5), mates, children)
        some = rng.random((dim, count)) * dim < rng.choice([1.0, dim], count)
        return children + shift + self._noise(count, least_noise, 1) * some * (kind > 0.3)

    def fill(self, evaluations: int, rounds: int) -> None:
        """Make the front dense, with points between neighbours."""
        sizes = np.geomspace(1, 8, rounds)
        for count in (sizes / sizes.sum() * evaluations).astype(np.int64):
            if not (count and self.front.size):
                continue
            parents = self._leaders(count // 4 + 2)
            before, share = self._along(parents, count)
            one, other = (parents[VARIABLES:].take(before + k, axis=1, mode="clip") for k in (0, 1))
            # The noise is for a front on a curved boundary, whose chords may be infeasible.
            noise = self._noise(count, 1e-9, 1e-4)
            self._add(self._evaluate(one + share * (other - one) + noise))

    def sharpen(self, evaluations: int) -> None:
        """Seek the ends of the front and of its widest gaps, and any point past those ends.

        Ends often lie in corners or cusps of the feasible set, which no sample hits.
        """
        if not self.front.size:
            start = self.nearest[VARIABLES:, 0]
            self._descend([_Task(start, 0.5)], np.ones(2), evaluations // _CLOUD)
            return
        front = without_tails(self.front)
        unit, span = normalised(front[:2])
        x, lengths = front[VARIABLES:].T, step_lengths(unit)
        tasks = [_Task(x[0], 1.0), _Task(x[-1], 0.0)] * 2
        left, bottom = front[0, 0] - 0.02 * span[0], front[1, -1] - 0.02 * span[1]
        for reach in 0.05, 0.15:
            after, before = np.argmax(unit[0] >= reach), np.argmax(unit[1] <= reach)
            tasks.append(_Task(2 * x[0] - x[after], 0.5, (left, np.inf), _BLUR))
            tasks.append(
                _Task(2 * x[-1] - x[max(int(before) - 1, 0)], 0.5, (np.inf, bottom), _BLUR)
            )
        gaps = np.flatnonzero(lengths > GAP)
        for i in gaps[np.argsort(-lengths[gaps], kind="stable")]:
            right = 0.95 * front[0, i + 1] + 0.05 * front[0, i]
            top = 0.95 * front[1, i] + 0.05 * front[1, i + 1]
            tasks.append(_Task(x[i], 0.0, (right, np.inf)))
            tasks.append(_Task(x[i + 1], 1.0, (np.inf, top)))
            tasks.append(_Task((x[i] + x[i + 1]) / 2, 0.5, (right, top), _BLUR))
        generations = min(100 * self.problem.dim, evaluations // (4 * _CLOUD))
        self._descend(tasks[: evaluations // (_CLOUD * generations)], span, generations)

    def _descend(self, tasks: list[_Task], span: Floats, generations: int) -> None:
        """Differential evolution of one small cloud a task, whose shape adapts to a cusp."""
        dim, rng, each = self.problem.dim, self.rng, np.arange(len(tasks))
        starts, leanings, caps, blurs = (np.array(field).T for field in zip(*tasks, strict=True))
        weights = np.maximum([leanings, 1 - leanings], _TRADE_OFF) / span[:, None]
        blurs = blurs * (self.upper - self.lower)[:, None]
        noise = self._noise(_CLOUD * len(tasks), 1e-6, 0.03).reshape(dim, _CLOUD, -1)
        noise[:, 0] = 0
        x = starts[:, None] + noise
        cloud = np.zeros((VARIABLES + dim, _CLOUD, len(tasks)))
        excess, score = np.full((2, _CLOUD, len(tasks)), np.inf)
        for _ in range(generations):
            trial = self._evaluate(x.reshape(dim, -1)).reshape(cloud.shape)
            over = trial[VIOLATION] + np.maximum(trial[:2] - caps[:, None], 0).sum(axis=0)
            value = (trial[:2] * weights[:, None]).sum(axis=0)
            better = (over < excess) | ((over == excess) & (value <= score))
            cloud = np.where(better, trial, cloud)
            excess, score = np.where(better, over, excess), np.where(better, value, score)
            best = np.where(excess == excess.min(axis=0), score, np.inf).argmin(axis=0)
            x, (pull, push) = cloud[VARIABLES:], rng.random((2, _CLOUD, len(tasks)))
            spread = x[:, rng.permutation(_CLOUD)] - x[:, rng.permutation(_CLOUD)]
            x = x + 1.5 * pull * (x[:, None, best, each] - x) + (0.3 + push) * spread
            x += rng.uniform(-1, 1, x.shape) * blurs
        self._add(cloud.reshape(len(cloud), -1))
