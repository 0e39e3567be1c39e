"""MOEA/D-IEpsilon (Fan et al., 2019) for two objectives.

A child may replace members before the next is made, so a batch is one child of each run.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import fill_uniform, integer
from hpcsel.kernels.simd import (
    LANES,
    aligned_zeros,
    gather,
    lane,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.multi.breeding import deal
from hpcsel.optimizers.multi.pool import (
    VARIABLES,
    VIOLATION,
    Generation,
    PoolParameters,
    PoolSearches,
    judge,
)
from hpcsel.optimizers.operators.lanes import list_lanes
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import clip, polynomial_mutation
from hpcsel.optimizers.parameters import Count, Mutation, Probability
from hpcsel.optimizers.searches import Batch
from hpcsel.problems.constrained import Constrained

_LEAST_WEIGHT = 1e-4  # stands for 0
# Rows of `state`, one column per run. Rows 0 and 1 are the ideal point.
_SCALE_1, _SCALE_2, _WORST_VIOLATION, _EPSILON, _MATES_START, _MATES_STOP = range(2, 8)
# Elements of `recipe`.
_NEIGHBOURS, _DELTA, _REPLACEMENTS, _F, _CR, _MUTATION, _RATE, _ETA = range(8)


class _Subproblems(NamedTuple):
    """A call for every child makes each field count, so they are few."""

    pool: Floats
    state: Floats
    streams: Seeds
    visits: Ints  # the order in which each run's members get a child
    origins: Ints  # which of this generation's children each member is; the last row is scratch
    weights: Floats
    recipe: Floats
    box: Floats
    columns: Floats
    values: Floats


class EveryChildMutation(Mutation):
    """With no `prob_var`, a variable mutates with probability 1/dim."""

    prob: Probability = 1.0


class MOEADParameters(PoolParameters):
    always_keyed = (
        "archive pop_size n_neighbors prob_neighbor_mating n_replacements F CR mutation "
        "tau alpha Tc theta"
    )
    n_neighbors: Annotated[Count, Field(ge=2)] = 30  # T; at most the whole population
    prob_neighbor_mating: Probability = 0.9  # delta
    n_replacements: Count = 2  # nr
    F: Annotated[float, Field(ge=0, le=2)] = 0.5
    CR: Probability = 1.0
    mutation: EveryChildMutation = EveryChildMutation()
    tau: Probability = 0.1
    alpha: Probability = 0.95
    Tc: Probability = 0.8  # as a share of the generations
    theta: Probability = 0.05  # as a share of the population


@kernel(allocates=False)
def _shuffle(streams: Seeds, draws: Floats, deck: Ints, visits: Ints) -> None:
    for run in range(visits.shape[0]):
        fill_uniform(streams, run, draws)
        deal(draws, deck, deck.size, visits[run])


@kernel(allocates=False)
def _mark_survivors(origins: Ints, survived: Bools) -> None:
    for run in range(len(survived)):
        survived[run] = False
        for origin in origins[run]:
            survived[run, origin] = True


@helper
def _make_child(moead: _Subproblems, child: int) -> None:
    pool, state, streams, visits, _, _, recipe, box, columns, _ = moead
    runs, rows, slots = pool.shape
    size, dim, neighbours = visits.shape[1], box.shape[1], recipe[_NEIGHBOURS]
    for i in range(0, runs, LANES):
        run = minimum(lane_numbers() + i, runs - 1)
        own = gather(visits, run * size + child)
        nearby, eligible, stream = draw_two(load(streams, i))
        # With two objectives, the nearest weights are a range.
        start = minimum(maximum(to_float(own) - neighbours // 2, 0.0), size - neighbours)
        start = where(nearby < recipe[_DELTA], start, 0.0)
        mates = where(nearby < recipe[_DELTA], neighbours, float(size))
        store(state, (_MATES_START, i), start)
        store(state, (_MATES_STOP, i), start + mates)
        u, v, stream = draw_two(stream)
        a, b = to_int(start + u * mates), to_int(start + v * (mates - 1.0))
        b += where(b >= a, 1, 0)
        forced = lane_numbers()
        if recipe[_CR] < 1:
            u, _, stream = draw_two(stream)
            forced = to_int(u * float(dim))
        for d in range(dim):
            lower, upper = box[0, d], box[1, d]
            base = (run * rows + (VARIABLES + d)) * slots + slots // 3
            x = gather(pool, base + own)
            step = recipe[_F] * (gather(pool, base + a) - gather(pool, base + b))
            if recipe[_CR] < 1:
                u, _, stream = draw_two(stream)
                step = where((u < recipe[_CR]) | (forced == d), step, 0.0)
            x = clip(x + step, lower, upper)
            chance, u, stream = draw_two(stream)
            mutated = (eligible < recipe[_MUTATION]) & (chance < recipe[_RATE])
            if lane_bits(mutated):
                x = where(mutated, polynomial_mutation(x, lower, upper, u, recipe[_ETA]), x)
            store(columns, (d, i), x)
        store(streams, i, stream)


@helper
def _list_beaten(
    members: Floats, child: int, state: Floats, run: int, weights: Floats, beaten: Ints
) -> int:
    """List the members of the child's mating pool that it beats, and count them."""
    width = members.shape[1] // 3
    low1, low2, epsilon = state[0, run], state[1, run], state[_EPSILON, run]
    first, second = members[0, child] - low1, members[1, child] - low2
    violation, stop = members[VIOLATION, child], int(state[_MATES_STOP, run])
    tolerated = epsilon if violation <= epsilon else -1.0
    scale1, scale2, count = state[_SCALE_1, run], state[_SCALE_2, run], 0
    for j in range(int(state[_MATES_START, run]), stop, LANES):
        w1, w2 = load(weights, (0, j)) * scale1, load(weights, (1, j)) * scale2
        theirs = maximum(
            w1 * (load(members, (0, width + j)) - low1), w2 * (load(members, (1, width + j)) - low2)
        )
        other = load(members, (VIOLATION, width + j))
        by_value = (other <= tolerated) | (other == violation)
        wins = (by_value & (maximum(w1 * first, w2 * second) < theirs)) | (
            ~by_value & (other > violation)
        )
        wins &= lane_numbers() < stop - j
        count += list_lanes(beaten, count, wins, j)
    return count


@kernel(allocates=False)
def _step(moead: _Subproblems, count: int, child: int) -> None:
    """Place the evaluated `child` of each run (none if -1), and make the next of `count`."""
    pool, state, streams, _, origins, weights, recipe, box, columns, values = moead
    runs, width, beaten = pool.shape[0], pool.shape[2] // 3, origins[-1]
    for i in range(0, runs if child >= 0 else 0, LANES):
        first, second, violation = judge(values, i)
        store(state, (0, i), minimum(load(state, (0, i)), first))
        store(state, (1, i), minimum(load(state, (1, i)), second))
        valid, worst = violation < math.inf, load(state, (_WORST_VIOLATION, i))
        store(state, (_WORST_VIOLATION, i), where(valid, maximum(worst, violation), worst))
        for run in range(i, min(i + LANES, runs)):
            members = pool[run]
            members[0, child], members[1, child] = lane(first, run - i), lane(second, run - i)
            members[VIOLATION, child] = lane(violation, run - i)
            # Going through the pool in random order comes to a random choice among the beaten.
            losers = _list_beaten(members, child, state, run, weights, beaten)
            for k in range(min(losers, int(recipe[_REPLACEMENTS]))):
                choice = k + integer(streams, run, losers - k)
                loser, beaten[choice] = beaten[choice], beaten[k]
                origins[run, loser] = child
                for row in range(VARIABLES):
                    members[row, width + loser] = members[row, child]
                for d in range(box.shape[1]):
                    members[VARIABLES + d, width + loser] = columns[d, run]
    if child + 1 < count:
        _make_child(moead, child + 1)


class MOEADIEpsilon(PoolSearches):
    model = MOEADParameters

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        size, mutation, shares = self.size, parameters.mutation, np.linspace(0, 1, self.size)
        weights = np.pad([shares, 1 - shares], [(0, 0), (0, LANES)])
        recipe = [
            *(min(parameters.n_neighbors, size), parameters.prob_neighbor_mating),
            *(parameters.n_replacements, parameters.F, parameters.CR, mutation.prob),
            *(1 / self.dim if mutation.prob_var is None else mutation.prob_var, mutation.eta),
        ]
        self._children = Batch(problem, self.runs)  # one of each run
        self._moead = _Subproblems(
            pool=self.pool,
            state=aligned_zeros(_MATES_STOP + 1, len(left)),
            streams=np.zeros(len(left), dtype=np.uint64),
            visits=np.zeros((self.runs, size), dtype=np.int64),
            origins=np.zeros((self.runs + 1, size + LANES), dtype=np.int64),
            weights=np.where(weights == 0, _LEAST_WEIGHT, weights),
            recipe=np.array(recipe),
            box=self.box,
            columns=self._children.columns,
            values=self._children.values,
        )
        self._state = self._moead.state[:, : self.runs]
        self._step = bound(_step, self._moead, then=(0, 0))
        self._child = self.count = 0  # how many of the generation's children are placed

    def survive(self, count: int, held: int) -> None:
        """For the first generation only; later children take their places one by one."""
        members, state = self.pool[:, :, :count], self._state
        self.pool[:, :, self.width : self.width + count] = members
        self._moead.streams[:], self._child = np.resize(self.streams, len(self.left)), count
        state[:2] = members[:, :2].min(axis=2).T
        violations = np.sort(np.nan_to_num(members[:, VIOLATION], posinf=0))
        state[_WORST_VIOLATION] = violations[:, -1]
        state[_EPSILON] = violations[:, -max(1, round(self.parameters.theta * count))]

    def _update_epsilon(self) -> None:
        parameters, state = self.parameters, self._state
        if self.used // self.size >= round(parameters.Tc * math.ceil(self.budget / self.size), 9):
            state[_EPSILON] = 0
            return
        scarce = (self.population[:, VIOLATION] == 0).sum(axis=1) / self.size < parameters.alpha
        tighter, looser = state[_EPSILON] * (1 - parameters.tau), state[_WORST_VIOLATION]
        state[_EPSILON] = np.where(scarce, tighter, looser * (1 + parameters.tau))

    def breed(self, count: int) -> Batch:
        moead, self._child = self._moead, 0
        self._update_epsilon()
        self._state[_SCALE_1 : _SCALE_2 + 1] = self.scales.T
        _shuffle(moead.streams, np.empty(self.size), np.empty_like(moead.visits[0]), moead.visits)
        moead.origins[:] = self.width  # no child
        self._step(count, -1)
        return self._children

    # These two run for every child, and `super()` anywhere in a method slows each call of it.
    def ask(self) -> Batch | None:
        return self._children if self._child < self.count else PoolSearches.ask(self)

    def tell(self) -> Generation | None:
        if not self.used:
            return PoolSearches.tell(self)
        child, count = self._child, self.count
        self._step(count, child)
        self._child = child = child + 1
        if child < count:
            return None
        _mark_survivors(self._moead.origins, self.survived)
        return self.end_generation()
