"""MOEA/D-IEpsilon (Fan et al., 2019) for two objectives.

A child may replace members before the next is made, so a batch is one child of each run.
"""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel, specialised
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
    padded,
    store,
    to_float,
    to_int,
    where,
)
from hpcsel.optimizers.multi.base import MultiOptimizer, MultiSettings
from hpcsel.optimizers.multi.breeding import deal
from hpcsel.optimizers.multi.search import VARIABLES, VIOLATION, Search, judge
from hpcsel.optimizers.operators.lanes import count_lanes
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import clip, polynomial_mutation
from hpcsel.optimizers.settings import Count, Mutation, Probability
from hpcsel.problems.constrained import Constrained

_LEAST_WEIGHT = 1e-4  # stands for 0
# For each mask of lanes: the lanes that are set, then the others.
_SET_LANES = np.argsort(-(np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1), kind="stable")

# A call for every child makes each argument count, so state is packed into few arrays.
# Rows of `state`, one column a run. Rows 0 and 1 are the ideal point.
_WORST_VIOLATION, _EPSILON, _INVALID, _MATES_START, _MATES_STOP = range(2, 7)
# Elements of `recipe`.
_NEIGHBOURS, _DELTA, _REPLACEMENTS, _F, _CR, _MUTATION, _RATE, _ETA = range(8)


class EveryChildMutation(Mutation):
    """With no `prob_var`, a variable mutates with probability 1/dim."""

    prob: Probability = 1.0


class MOEADSettings(MultiSettings):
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


@helper
def _ask(
    child: int,
    pool: Floats,
    state: Floats,
    streams: Seeds,
    visits: Ints,
    recipe: Floats,
    box: Floats,
    columns: Floats,
) -> None:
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
    count = 0
    for j in range(int(state[_MATES_START, run]), stop, LANES):
        w1, w2 = load(weights, (0, j)), load(weights, (1, j))
        theirs = maximum(
            w1 * (load(members, (0, width + j)) - low1), w2 * (load(members, (1, width + j)) - low2)
        )
        other = load(members, (VIOLATION, width + j))
        by_value = (other <= tolerated) | (other == violation)
        wins = (by_value & (maximum(w1 * first, w2 * second) < theirs)) | (
            ~by_value & (other > violation)
        )
        wins &= lane_numbers() < stop - j
        store(beaten, count, load(_SET_LANES, (lane_bits(wins), 0)) + j)
        count += count_lanes(wins)
    return count


@kernel(allocates=False)
def _step(
    child: int,
    count: int,
    pool: Floats,
    state: Floats,
    streams: Seeds,
    visits: Ints,
    owners: Ints,
    weights: Floats,
    recipe: Floats,
    box: Floats,
    columns: Floats,
    values: Floats,
) -> None:
    """Place the evaluated `child` of each run (none if -1), and make the next of `count`.

    `owners` says which of this generation's children each member is; its last row is scratch.
    """
    runs, width, beaten = pool.shape[0], pool.shape[2] // 3, owners[-1]
    for i in range(0, runs if child >= 0 else 0, LANES):
        first, second, violation = judge(values, i)
        store(state, (0, i), minimum(load(state, (0, i)), first))
        store(state, (1, i), minimum(load(state, (1, i)), second))
        valid, worst = violation < math.inf, load(state, (_WORST_VIOLATION, i))
        store(state, (_WORST_VIOLATION, i), where(valid, maximum(worst, violation), worst))
        store(state, (_INVALID, i), load(state, (_INVALID, i)) + where(valid, 0.0, 1.0))
        for run in range(i, min(i + LANES, runs)):
            members = pool[run]
            members[0, child], members[1, child] = lane(first, run - i), lane(second, run - i)
            members[VIOLATION, child] = lane(violation, run - i)
            # Going through the pool in random order comes to a random choice among the beaten.
            losers = _list_beaten(members, child, state, run, weights, beaten)
            for k in range(min(losers, int(recipe[_REPLACEMENTS]))):
                choice = k + integer(streams, run, losers - k)
                loser, beaten[choice] = beaten[choice], beaten[k]
                owners[run, loser] = child
                for row in range(VARIABLES):
                    members[row, width + loser] = members[row, child]
                for d in range(box.shape[1]):
                    members[VARIABLES + d, width + loser] = columns[d, run]
    if child + 1 < count:
        _ask(child + 1, pool, state, streams, visits, recipe, box, columns)


class _Search(Search):
    def __init__(self, problem: Constrained, seeds: Seeds, budget: int, settings: Any) -> None:
        super().__init__(problem, seeds, budget, settings)
        size, lanes, mutation = self.size, padded(self.runs), settings.mutation
        self._state = aligned_zeros(_MATES_STOP + 1, lanes)
        self._visits = np.zeros((self.runs, size), dtype=np.int64)
        self._owners = np.zeros((self.runs + 1, size + LANES), dtype=np.int64)
        shares = np.linspace(0, 1, size)
        self._weights = np.zeros((2, size + LANES))
        self._weights[:, :size] = shares, 1 - shares
        self._weights[self._weights == 0] = _LEAST_WEIGHT
        self._recipe = np.array(
            [
                *(min(settings.n_neighbors, size), settings.prob_neighbor_mating),
                *(settings.n_replacements, settings.F, settings.CR, mutation.prob),
                1 / problem.dim if mutation.prob_var is None else mutation.prob_var,
                mutation.eta,
            ]
        )
        self._columns = aligned_zeros(problem.dim, lanes)
        self._values = aligned_zeros(2 + problem.n_constraints, lanes)

    def start(self, count: int) -> None:
        members = self.pool[:, :, :count]
        self.pool[:, :, self.width : self.width + count] = members
        self.streams = np.resize(self.streams, self._state.shape[1])
        state = self._state[:, : self.runs]
        state[:2] = members[:, :2].min(axis=2).T
        violations = np.sort(np.nan_to_num(members[:, VIOLATION], posinf=0))
        state[_WORST_VIOLATION] = violations[:, -1]
        state[_EPSILON] = violations[:, -max(1, round(self.settings.theta * count))]
        arrays = self.pool, self._state, self.streams, self._visits, self._owners, self._weights
        self._arrays = *arrays, self._recipe, self.box, self._columns, self._values
        self._step = specialised(_step, 0, 0, *self._arrays)

    def _update_epsilon(self) -> None:
        settings, state = self.settings, self._state[:, : self.runs]
        if self.used // self.size >= round(settings.Tc * math.ceil(self.budget / self.size), 9):
            state[_EPSILON] = 0
            return
        scarce = (self.population[:, VIOLATION] == 0).mean(axis=1) < settings.alpha
        tighter, looser = state[_EPSILON] * (1 - settings.tau), state[_WORST_VIOLATION]
        state[_EPSILON] = np.where(scarce, tighter, looser * (1 + settings.tau))

    def generation(self, count: int) -> None:
        self._update_epsilon()
        _shuffle(self.streams, np.empty(self.size), np.empty_like(self._visits[0]), self._visits)
        self._owners[:] = self.width  # no child
        runs, columns, values = self.runs, self._columns, self._values
        step, arguments = self._step, (count, *self._arrays)
        evaluate, wanted = self.problem.evaluate, np.ones(columns.shape[1], dtype=np.bool_)
        step(-1, *arguments)
        for child in range(count):
            evaluate(columns, runs, wanted, values)
            step(child, *arguments)
        self.survived[:] = False
        np.put_along_axis(self.survived, self._owners[:-1], True, axis=1)
        self.batch.invalid += self._state[_INVALID, :runs].astype(np.int64)
        self._state[_INVALID] = 0


class MOEADIEpsilon(MultiOptimizer):
    model, search, revision = MOEADSettings, _Search, 1
