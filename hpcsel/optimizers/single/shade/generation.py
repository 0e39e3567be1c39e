"""One generation: selection, learning from it, a smaller population, and the next trials.

Loops take one run at a time. A vector holds eight variables of a point, or one number of each of
eight members.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, across_lanes, integer, scramble, uniform
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from hpcsel.kernels.vmath import sin_pi, whole_part
from hpcsel.optimizers.operators.lanes import upto
from hpcsel.optimizers.operators.variates import draw, draw_normals, draw_two
from hpcsel.optimizers.single.loops import Requests

COUNTS = 5
(
    SIZE,  # of the population; 0 until the first one has been evaluated
    ARCHIVED,
    CELL,  # of the memory, which is written next
    BUDGET,  # of this search
    FLAT,  # generations in a row in which all members had one value
) = range(COUNTS)
F, CR, BELOW_ZERO = range(3)  # the last is the chance that a cell's Cauchy variate is negative
BEST, FIRST, SECOND, FORCED = range(4)  # a trial's donors, and the variable that surely changes

_SPREAD = 0.1  # of F and CR around a cell of the memory
_NO_CROSSOVER = -1.0  # a cell's CR, from which every draw is clipped to 0
_MOST_FLAT = 20
_SAME_VALUE, _SAME_POINT = 1e-14, 1e-13  # as shares of the value and of the ranges


class ShadeState(NamedTuple):
    points: Floats  # (runs, rows, padded dim): the members and, from `first_size` on, the archive
    members: Ints  # their rows, best first
    fitness: Floats  # in the same order
    tried: Floats  # (runs, F and CR, members)
    memory: Floats  # (runs, F, CR and BELOW_ZERO, cells)
    counts: Ints
    left: Ints
    whole: Ints  # scratch
    real: Floats  # scratch
    first_size: int
    last_size: int
    archive_rate: float
    best_share: float
    is_jso: bool


@helper
def _remember(memory: Floats, cell: int, f: float, cr: float) -> None:
    memory[F, cell], memory[CR, cell] = f, cr
    memory[BELOW_ZERO, cell] = 0.5 - math.atan(f / _SPREAD) / math.pi


@kernel(allocates=False)
def begin(requests: Requests, state: ShadeState, runs: Ints, region: Floats, new: int) -> None:
    """Ask for `new` uniform points of `region`."""
    for run in runs:
        memory = state.memory[run]
        f, cr = (0.3, 0.8) if state.is_jso else (0.5, 0.5)
        for cell in range(memory.shape[1]):
            is_fixed = state.is_jso and cell == memory.shape[1] - 1
            _remember(memory, cell, 0.9 if is_fixed else f, 0.9 if is_fixed else cr)
        state.counts[run] = 0
        state.counts[run, BUDGET], requests.asked[run] = state.left[run], new
        for i in range(state.first_size):
            state.members[run, i] = i
        for i in upto(new):
            for d in upto(region.shape[1]):
                share = uniform(requests.streams, run)
                requests.points[run, i, d] = region[0, d] + share * (region[1, d] - region[0, d])


@helper
def _copy(target: Floats, to: Any, source: Floats, row: Any, dim: int) -> None:
    for d in range(0, dim, LANES):
        store(target, (to, d), load(source, (row, d)))


@helper
def _select(requests: Requests, state: ShadeState, run: int) -> None:
    """Trials replace parents that are no better, and the memory learns from those that gained."""
    points, trials, counts = state.points[run], requests.points[run], state.counts[run]
    fitness, found, dim = state.fitness[run], requests.fitness[run], trials.shape[1]
    room, archived, winners = round(state.archive_rate * counts[SIZE]), counts[ARCHIVED], 0
    for i in upto(counts[SIZE]):  # listed first, since a branch on each would be a guess
        state.whole[0, np.uint64(winners)] = i
        winners += found[i] <= fitness[i]
    f_sum = f_squares = cr_sum = cr_squares = 0.0
    for winner in upto(winners):
        i = np.uint64(state.whole[0, winner])
        member, gain = state.members[run, i], fitness[i] - found[i]
        if gain > 0 and room:
            place = archived if archived < room else integer(requests.streams, run, room)
            _copy(points, state.first_size + place, points, member, dim)
            archived += archived < room
        if gain < math.inf:  # nothing is learnt from a parent that was invalid
            f, cr = state.tried[run, F, i], state.tried[run, CR, i]
            f_sum, f_squares = f_sum + gain * f, f_squares + gain * f * f
            cr_sum, cr_squares = cr_sum + gain * cr, cr_squares + gain * cr * cr
        _copy(points, member, trials, i, dim)
        fitness[i] = found[i]
    counts[ARCHIVED] = archived
    if f_squares > 0 and f_sum + cr_sum < math.inf:
        memory, cell = state.memory[run], counts[CELL]
        f, cr = f_squares / f_sum, cr_squares / cr_sum if cr_sum else _NO_CROSSOVER
        if state.is_jso:
            f, cr = (f + memory[F, cell]) / 2, (cr + memory[CR, cell]) / 2
        _remember(memory, cell, f, cr)
        counts[CELL] = cell + 1 if cell + 1 < memory.shape[1] - state.is_jso else 0


@helper
def _sort(members: Ints, fitness: Floats, size: int, whole: Ints, real: Floats) -> None:
    """A member's place is the number of better ones. Counting them needs no branch."""
    for at in range(0, size, LANES):
        own, better = load(fitness, at), splat(0)
        for other in upto(size):
            better = where(own > fitness[other], better + 1, better)
        store(whole, (0, at), better)
        store(whole, (1, at), splat(0))
        store(whole, (2, at), load(members, at))
        store(real, at, own)
    for i in upto(size):
        rank = np.uint64(whole[0, i])
        place = rank + np.uint64(whole[1, rank])  # behind earlier members of the same value
        whole[1, rank] += 1
        members[place], fitness[place] = whole[2, i], real[i]


@helper
def _shrink(requests: Requests, state: ShadeState, run: int, progress: float) -> None:
    """Drop the worst members, and random points of the archive."""
    counts, points, first = state.counts[run], state.points[run], state.first_size
    counts[SIZE] = round(first + progress * (state.last_size - first))
    while counts[ARCHIVED] > round(state.archive_rate * counts[SIZE]):
        dropped = integer(requests.streams, run, counts[ARCHIVED])
        counts[ARCHIVED] -= 1
        _copy(points, first + dropped, points, first + counts[ARCHIVED], points.shape[1])


@helper
def _has_converged(state: ShadeState, run: int, dim: int) -> bool:
    """Whether the members have had one value for long, or are one point."""
    counts, points, members = state.counts[run], state.points[run], state.members[run]
    best, worst = state.fitness[run, 0], state.fitness[run, counts[SIZE] - 1]
    counts[FLAT] = 0 if worst - best > _SAME_VALUE * abs(best) else counts[FLAT] + 1
    for i in range(1, counts[SIZE]):
        for d in range(dim):
            if abs(points[members[i], d] - points[members[0], d]) > _SAME_POINT:
                return counts[FLAT] >= _MOST_FLAT
    return True


@helper
def _draw_controls(state: ShadeState, run: int, dim: int, progress: float, stream: Lanes) -> Lanes:
    """Each trial's F and CR, in `tried`, and its donors' rows, in `whole`."""
    size, archived, memory = state.counts[run, SIZE], state.counts[run, ARCHIVED], state.memory[run]
    share, least_cr, most_f, members = state.best_share, 0.0, 1.0, state.members[run]
    if state.is_jso:
        share *= 1 - progress / 2
        least_cr = 0.7 if progress < 0.25 else 0.6 if progress < 0.5 else 0.0
        most_f = 0.7 if progress < 0.6 else 1.0
    leaders = max(2, round(share * size))
    for at in range(0, size, LANES):
        for_cell, for_f, stream = draw_two(stream)
        for_best, for_forced, stream = draw_two(stream)
        for_first, for_second, stream = draw_two(stream)
        normal, _, stream = draw_normals(stream)
        cell = whole_part(for_cell * memory.shape[1])
        # Inverting the Cauchy distribution above zero spares drawing again.
        turn = 0.5 - (for_f + 2.0**-33) * (1.0 - gather(memory[BELOW_ZERO], cell))
        f = gather(memory[F], cell) + _SPREAD * sin_pi(turn) / sin_pi(0.5 - turn)
        cr = gather(memory[CR], cell) + _SPREAD * normal
        store(state.tried, (run, F, at), minimum(f, most_f))
        store(state.tried, (run, CR, at), minimum(maximum(cr, least_cr), 1.0))
        # The two donors of the difference are neither the parent nor each other.
        own, first = lane_numbers() + at, whole_part(for_first * (size - 1))
        first = where(first >= own, first + 1, first)
        second = whole_part(for_second * (size + archived - 2))
        second = where(second >= minimum(own, first), second + 1, second)
        second = where(second >= maximum(own, first), second + 1, second)
        living, kept = (
            gather(members, minimum(second, size - 1)),
            second + (state.first_size - size),
        )
        store(state.whole, (BEST, at), gather(members, whole_part(for_best * leaders)))
        store(state.whole, (FIRST, at), gather(members, first))
        store(state.whole, (SECOND, at), where(second < size, living, kept))
        store(state.whole, (FORCED, at), whole_part(for_forced * dim))
    return stream


@helper
def _breed(requests: Requests, state: ShadeState, run: int, progress: float) -> None:
    """Current-to-pbest mutation and binomial crossover."""
    points, trials, donors = state.points[run], requests.points[run], state.whole
    dim, pull = trials.shape[1], 1.0
    if state.is_jso:
        pull = 0.7 if progress < 0.2 else 0.8 if progress < 0.4 else 1.2
    # Each lane gets a stream of its own for this generation, seeded from the run's.
    stream = scramble(across_lanes(requests.streams[run] + STEP))
    requests.streams[run] += STEP * np.uint64(LANES)
    stream = _draw_controls(state, run, dim, progress, stream)
    for i in upto(state.counts[run, SIZE]):
        f, cr, member = state.tried[run, F, i], state.tried[run, CR, i], state.members[run, i]
        best, first, second = donors[BEST, i], donors[FIRST, i], donors[SECOND, i]
        for d in range(0, dim, LANES):
            parent = load(points, (member, d))
            difference = load(points, (first, d)) - load(points, (second, d))
            x = parent + f * (pull * (load(points, (best, d)) - parent) + difference)
            x = where(x < 0.0, 0.5 * parent, where(x > 1.0, 0.5 * parent + 0.5, x))
            chance, stream = draw(stream)
            crossed = (chance < cr) | (lane_numbers() + d == donors[FORCED, i])
            store(trials, (i, d), where(crossed, x, parent))  # the next trial overwrites the excess


@kernel(allocates=False)
def step(requests: Requests, state: ShadeState) -> None:
    dim = requests.points.shape[2]
    for run in range(len(requests.asked)):
        if not requests.asked[run]:
            continue
        counts = state.counts[run]
        if counts[SIZE]:
            _select(requests, state, run)
        else:
            counts[SIZE] = state.first_size
            for i in range(requests.asked[run]):
                _copy(state.points[run], i, requests.points[run], i, dim)
                state.fitness[run, i] = requests.fitness[run, i]
        progress = 1 - state.left[run] / counts[BUDGET]
        _sort(state.members[run], state.fitness[run], counts[SIZE], state.whole, state.real)
        _shrink(requests, state, run, progress)
        requests.asked[run] = 0 if _has_converged(state, run, dim) else counts[SIZE]
        _breed(requests, state, run, progress)
