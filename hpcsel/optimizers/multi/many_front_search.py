"""The search for a constrained Pareto front with three or more objectives, and its description.

Points are the slots of a pool: arrays of shape (rows, n).
"""

import copy
from collections.abc import Callable

import numpy as np
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.core.population import Population
from scipy.spatial import KDTree

from hpcsel.core.types import Floats, Ints, Json
from hpcsel.indicators.many import distinct_nondominated, volume
from hpcsel.kernels.global_generators import seeded_default_rng, seeded_globals
from hpcsel.optimizers.adapters.pymoo_base import ForPymoo, reference_directions
from hpcsel.optimizers.multi.front_search import FrontSearch, normalised
from hpcsel.optimizers.multi.pool import HUGE, objective_scales
from hpcsel.problems.constrained import Constrained

# A point is no part of the front if it gains less than this share of what it loses. Without the
# rule, a point that is far away but has one tiny objective would set the nadir.
_TRADE_OFF = 1e-3
_MEMBERS = 120
_FEWEST_ROUNDS, _MOST_CHILDREN = 100, 480  # of a local search, if they can be had; and per round
_MEASURED = {3: 40_000, 4: 8000, 5: 2500, 6: 800}  # points whose hypervolume takes about a second


def proper(objectives: Floats) -> Ints:
    """The points of (objectives, n) that no other dominates, even by a steep trade-off."""
    kept = np.flatnonzero(distinct_nondominated(objectives.T))
    while kept.size:  # each removal can shrink the units
        unit, _ = normalised(objectives[:, kept])
        stays = distinct_nondominated((unit + _TRADE_OFF * unit.sum(axis=0)).T)
        if stays.all():
            break
        kept = kept[stays]
    return kept


def whole_volume(unit: Floats) -> float:
    """The hypervolume of the surface on which the points (n, objectives) lie, in no order.

    Points lose volume in proportion to their spacing, and one in 2^(objectives - 1) of them have
    twice the spacing. Without this step, a long run would beat the front.
    """
    unit, step = unit[: _MEASURED[unit.shape[1]]], 2 ** (unit.shape[1] - 1)
    found = volume(unit)
    if len(unit) < 10 * step:  # a few separate points, and no surface
        return found
    sparse = np.mean([volume(unit[first::step]) for first in range(step)])
    return min(2 * found - float(sparse), 1.0)


class ManyFrontSearch(FrontSearch):
    """`front` is in no order. It sets the frame, and the points of `covering` only the volume."""

    def __init__(self, problem: Constrained) -> None:
        super().__init__(problem)
        self._count = problem.objectives
        self._x = slice(self._count + 1, None)

    def _non_dominated(self, points: Floats) -> Floats:
        return points[:, proper(points[: self._count])]

    def evolve_from(self, sample: Floats, evaluations: int) -> None:
        """Three runs of pymoo's NSGA-III, the last of which goes on from the others.

        The first ignores the constraints, and so crosses their barriers.
        """
        scales = objective_scales(sample[None], np.ones((1, self._count)))
        if self.problem.standard_units:
            scales[:] = 1
        if self._thin:  # runs would end on a small part of so thin a region
            evaluations //= 2
            self._add(self._tried(sample[self._x, : 1 + evaluations // self.cost_of_a_try]))
        size = min(_MEMBERS, max(2 * self._count, evaluations // 200))
        firsts = [self._run(scales, size, evaluations // 4, heeds) for heeds in (False, True)]
        self._run(scales, size, evaluations // 2 - 2 * size, True, np.vstack(firsts))

    def _run(
        self, scales: Floats, size: int, budget: int, heeds: bool, start: Floats | None = None
    ) -> Floats:
        """Gives the final population's variables, as pymoo sees them."""

        def outputs(x: Floats) -> Json:
            slots = self._evaluate(x.T).T
            found = {"F": np.clip(slots[:, : self._count] * scales, -HUGE, HUGE), "slot": slots}
            violation = heeds * np.minimum(slots[:, self._count, None], HUGE)
            return found | ({"G": violation} if self.problem.n_constraints else {})

        seed, directions = int(self.rng.integers(2**31)), reference_directions(self._count, size)
        given = {} if start is None else {"sampling": Population.new(X=start)}
        with seeded_globals(seed), seeded_default_rng(seed):
            algorithm = copy.deepcopy(NSGA3(directions, size, eliminate_duplicates=False, **given))
            limit = "n_gen", max(1, budget // size)
            algorithm.setup(ForPymoo(self.problem, outputs), termination=limit, seed=seed).run()
        members = algorithm.pop.get("slot").T
        self._add(self._tried(members[self._x]) if self._thin else members)
        return algorithm.pop.get("X")

    def _tried(self, x: Floats) -> Floats:
        return self._evaluate(self._repaired(x) if self._thin else x)

    def _spread_out(self, count: int) -> Floats:
        """Up to `count` points of the front, each as far as can be from those before it."""
        unit, _ = normalised(self.front[: self._count])
        chosen, gaps = [int(unit.sum(axis=0).argmin())], np.full(unit.shape[1], np.inf)
        while len(chosen) < min(count, gaps.size):
            gaps = np.minimum(gaps, np.square(unit - unit[:, chosen[-1:]]).sum(axis=0))
            chosen.append(int(gaps.argmax()))
        return self.front[:, chosen]

    def polish(self, evaluations: int) -> None:
        """Local searches: some look for the corners, and the others move points straight ahead.

        A corner has the least of one objective, or of all but one.
        """
        if not self.front.size:
            return
        unit, _ = normalised(self.front[: self._count])
        weights = np.vstack([np.eye(self._count), 1 - np.eye(self._count)]) + _TRADE_OFF
        corners = self._improved(
            self.front[:, (weights @ unit).argmin(axis=1)],
            lambda steps: np.einsum("jcm,mj->cm", steps, weights),
            evaluations // 3,
        )
        self.front = self._improved(
            self._spread_out(_MEMBERS),
            lambda steps: steps.max(axis=0) + _TRADE_OFF * steps.sum(axis=0),
            evaluations - evaluations // 3,
        )
        self._add(corners)

    def _improved(
        self, members: Floats, change: Callable[[Floats], Floats], evaluations: int
    ) -> Floats:
        """Replace each member by its best feasible child, round after round.

        `change` judges the normalised steps (objectives, children, members). Below 0 is a gain.
        """
        count, rng, size = self._count, self.rng, members.shape[1]
        tries, span = evaluations // self.cost_of_a_try, normalised(self.front[:count])[1]
        brood = min(max(tries // (_FEWEST_ROUNDS * size), 1), _MOST_CHILDREN // size)
        owners, places = np.tile(np.arange(size), brood), np.arange(size)
        for _ in range(tries // owners.size):
            x, kind = np.hstack([members, self.front])[self._x], rng.random(owners.size)
            a, b = x[:, rng.integers(x.shape[1], size=(2, owners.size))].swapaxes(0, 1)
            some = rng.random(a.shape) * len(x) < rng.choice([1.0, len(x) / 2], owners.size)
            # A mate's values spread what it has found, and a difference follows valleys.
            children = np.where(some & (kind < 0.25), a, x[:, owners])
            children += self._noise(owners.size, 1e-6, 1) * some * (kind >= 0.25) * (kind < 0.75)
            children += (a - b) * 10 ** rng.uniform(-3, 0, owners.size) * (kind >= 0.75)
            tried = self._tried(children).reshape(-1, brood, size)
            changes = change((tried[:count] - members[:count, None]) / span[:, None, None])
            changes[tried[count] > 0] = np.inf
            best = changes.argmin(axis=0)
            members = np.where(changes[best, places] < 0, tried[:, best, places], members)
        return members

    def covering(self, evaluations: int) -> Floats:
        """The objectives (n, objectives) of non-dominated points between those of the front."""
        count, known = self._count, self.front
        low, span = known[:count].min(axis=1), normalised(known[:count])[1]
        most = min(evaluations // self.cost_of_a_try, 2 * _MEASURED[count])
        for size in (most // 16, most // 4, most - most // 4 - most // 16):
            unit = (known[:count].T - low) / span
            # Evenly over the front, so that its sparse parts fill up.
            spots = self.rng.dirichlet(np.ones(count), size)
            own = KDTree(unit / np.maximum(unit.sum(axis=1, keepdims=True), 1e-9)).query(spots)[1]
            own[::2] = self.rng.integers(len(unit), size=own[::2].size)
            reach = min(3 * count, len(unit))
            near = KDTree(unit).query(unit[own], range(1, reach + 1))[1]
            mates = np.take_along_axis(near, self.rng.integers(reach, size=(size, 2)), axis=1)
            mates[::3] = self.rng.integers(len(unit), size=mates[::3].shape)  # across any holes
            x, shares = known[self._x], self.rng.uniform(-0.5, 1, (size, 2))
            children = x[:, own] + ((x[:, mates] - x[:, own, None]) * shares).sum(axis=2)
            tried = self._tried(children) if size else known[:, :0]
            known = np.hstack([known, tried[:, tried[count] == 0]])
            known = known[:, distinct_nondominated(known[:count].T)]
        return known[:count].T
