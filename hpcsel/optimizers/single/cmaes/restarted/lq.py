"""lq-CMA-ES: IPOP-CMA-ES that evaluates a generation only until a model ranks points well."""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import call, helper, kernel
from hpcsel.kernels.runs import of_run
from hpcsel.kernels.simd import LANES, aligned_zeros, padded
from hpcsel.optimizers.binding import Handle, bound, handle
from hpcsel.optimizers.single.cmaes.restarted import surrogate, warps
from hpcsel.optimizers.single.cmaes.restarted.algebra import rank
from hpcsel.optimizers.single.cmaes.restarted.optimum import optimum
from hpcsel.optimizers.single.cmaes.restarted.state import INJECTED, PROPOSAL, REACH, SIZE
from hpcsel.optimizers.single.cmaes.restarted.strategies import IPOP, with_rows
from hpcsel.optimizers.single.cmaes.restarted.surrogate import ADDED, CAPACITY, Surrogate, archived
from hpcsel.optimizers.single.loops import Requests

_MOST_VARIABLES = 50  # for a model with all products
_ARCHIVE = 1.8  # points per term of the richest model
_LEAST_TAU, _TAU_POINTS = 0.85, 15


class Screening(NamedTuple):
    """Per run, how far the evaluation of its generation has come."""

    known: Floats  # each member's value, or NaN
    chosen: Ints  # the members that were asked for
    done: Ints  # how many are known
    reach: Floats  # how far the model's optimum is trusted
    numbers: Floats  # the search's,
    vectors: Floats  # as are these
    workers: Ints
    guesses: Floats  # scratch


def _most_terms(parameters: Any, dim: int) -> int:
    squares_only = parameters.diagonal or dim > _MOST_VARIABLES
    return 2 * dim + 1 if squares_only else surrogate.full_terms(dim)


class LQ(IPOP):
    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.workers = np.ones(1, dtype=np.int64)  # it asks for multiples of so many points
        runs, dim, terms = self.runs, self.dim, _most_terms(parameters, self.dim)
        width, columns = padded(dim), padded(terms) + LANES
        self._terms, self._whole = terms, self.requests._replace(asked=self.requests.asked.copy())
        self.models = Surrogate(
            counts=np.zeros((runs, surrogate.COUNTS), dtype=np.int64),
            points=np.zeros((runs, 0, dim)),
            values=np.zeros((runs, 0)),
            centre=aligned_zeros(runs, width),
            units=np.zeros((runs, 2)),
            frame=aligned_zeros(runs, dim, width),
            triangle=aligned_zeros(runs, terms, columns),
            evidence=aligned_zeros(runs, warps.EVIDENCE, LANES),
            coefficients=aligned_zeros(runs, columns),
            ranks=np.zeros(0, dtype=np.int64),
            terms=aligned_zeros(terms, LANES),
            rows=aligned_zeros(surrogate.ROWS_AT_ONCE, columns),
            squares=aligned_zeros(2, dim, width),
            vectors=aligned_zeros(3, width),
        )
        self._screening = Screening(
            known=np.zeros((runs, 0)),
            chosen=np.zeros((runs, 0), dtype=np.int64),
            done=np.zeros(runs, dtype=np.int64),
            reach=np.ones(runs),
            numbers=self.cma.numbers,
            vectors=self.cma.vectors,
            workers=self.workers,
            guesses=np.zeros(0),
        )

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return max(super().numbers_per_run(parameters, dim), 2 * _most_terms(parameters, dim) ** 2)

    def make_room(self, rows: int) -> None:
        whole, models, screening = self._whole, self.models, self._screening
        capacity = padded(self._capacity(rows))
        self._whole = whole = whole._replace(
            points=with_rows(whole.points, rows), fitness=with_rows(whole.fitness, rows)
        )
        self.models = models = models._replace(
            points=with_rows(models.points, capacity),
            values=with_rows(models.values, capacity),
            ranks=np.zeros(capacity, dtype=np.int64),
        )
        self._screening = screening = screening._replace(
            known=with_rows(screening.known, rows),
            chosen=with_rows(screening.chosen, rows).astype(np.int64),
            guesses=np.zeros(capacity),
        )
        super().make_room(rows)
        self._screen = bound(_screen, self.requests, whole, screening, models, then=(True,))
        screen, advance = self._screen, self.step
        if handle(advance):
            self.step = bound(_step, handle(screen), handle(advance))
        else:  # the JIT is off
            self.step = lambda: (screen(True), advance(), screen(False))

    def _capacity(self, pop_size: int) -> int:
        return max(pop_size, math.ceil(_ARCHIVE * self._terms))

    def _generations(self) -> Requests:
        return self._whole

    def _first_generation(self, run: int, points: Floats, values: Floats) -> None:
        models, capacity = self.models, self._capacity(int(self.cma.numbers[run, SIZE]))
        counts, count = models.counts[run], min(len(values), capacity)
        counts[:] = models.coefficients[run] = 0
        counts[[CAPACITY, ADDED, surrogate.MOST_TERMS]] = capacity, count, self._terms
        if count:  # the best are the last to leave
            models.points[run, :count] = points[:count][::-1]
            models.values[run, :count] = values[:count][::-1]
        self._screening.done[run], self._screening.reach[run] = 0, 1.0
        super()._first_generation(run, points, values)
        self._screen(False)


@helper
def _take(requests: Requests, screening: Screening, model: Surrogate, run: int) -> None:
    """Note the values that were asked for, and archive the valid ones."""
    counts = model.counts
    for row in range(requests.asked[run] - 1, -1, -1):
        value, member = requests.fitness[run, row], screening.chosen[run, row]
        screening.known[run, member] = value
        if member == 0 and screening.numbers[run, INJECTED]:
            record = value < math.inf
            for k in range(archived(counts)):
                record &= value < model.values[k]
            screening.reach[run] = min(2.0 * screening.reach[run], 1e6) if record else 1.0
        if value < math.inf:
            k = counts[ADDED] % counts[CAPACITY]
            model.values[k] = value
            for d in range(model.points.shape[1]):
                model.points[k, d] = requests.points[run, row, d]
            counts[ADDED] += 1
    screening.done[run] += requests.asked[run]


@helper
def _ranks_well(model: Surrogate, known: Floats, done: int, guesses: Floats) -> bool:
    """Whether Kendall's tau is high on the latest points. No model foresees an invalid value."""
    size = archived(model.counts)
    count = min(size, int(max(_TAU_POINTS, min(1.2 * done, 0.75 * len(known)))))
    for k in range(len(known)):
        if known[k] == math.inf:
            return False
    if count < 3:
        return False
    first, agreement = (model.counts[ADDED] - count) % size, 0
    surrogate.predict(model, model.points[:size], first, count, guesses)
    values = model.values
    for i in range(count):
        own = values[first + i - size * (first + i >= size)]
        for j in range(i):
            other = values[first + j - size * (first + j >= size)]
            order = int(own > other) - int(own < other)
            agreement += order * (int(guesses[i] > guesses[j]) - int(guesses[i] < guesses[j]))
    return agreement >= _LEAST_TAU * count * (count - 1) / 2


@helper
def _ask_more(
    requests: Requests, screening: Screening, model: Surrogate, members: Floats, run: int
) -> None:
    """Ask for the most promising members not yet known: a few, and then half as many again."""
    size, done, guesses = len(members), screening.done[run], screening.guesses
    first = int(1 + max(0.02 * size, 4 - archived(model.counts)))
    count, workers = (done + 1) // 2 if done else first, screening.workers[0]
    count = min(count + -count % workers, size - done)
    requests.asked[run] = count
    for k in range(size):
        if not math.isnan(screening.known[run, k]):
            guesses[k] = math.inf
    rank(guesses, size, model.ranks)
    for k in range(size):
        row = model.ranks[k]
        if row < count:
            screening.chosen[run, row] = k
            for d in range(members.shape[1]):
                requests.points[run, row, d] = members[k, d]


@helper
def _write_values(known: Floats, guesses: Floats, unit: float, fitness: Floats) -> None:
    """The model's values for a generation, such that the least is the best true one."""
    best = least = math.inf
    for k in range(len(known)):
        best, least = known[k] if known[k] < best else best, min(least, guesses[k])
    for k in range(len(known)):
        fitness[k] = best + (guesses[k] - least) * unit


@kernel(allocates=False)
def _screen(
    requests: Requests, whole: Requests, screening: Screening, models: Surrogate, told: bool
) -> None:
    """Take in the values that runs were `told`, or else the new generations that `whole` asks for.

    A run then asks for more members, or hands its generation to `whole`.
    """
    for run in range(len(requests.asked)):
        if not (requests.asked[run] if told else whole.asked[run]):
            continue
        model, size = of_run(models, run), int(screening.numbers[run, SIZE])
        known, members, guesses = (
            screening.known[run, :size],
            whole.points[run, :size],
            screening.guesses,
        )
        if told:
            _take(requests, screening, model, run)
        else:
            whole.asked[run] = screening.done[run] = 0
            for k in range(size):
                known[k] = math.nan
        surrogate.fit(model)
        done = screening.done[run]
        trusted = 0 < done < size and _ranks_well(model, known, done, guesses)
        if done < size:
            surrogate.predict(model, members, 0, size, guesses)
        if done < size and not trusted:
            _ask_more(requests, screening, model, members, run)
            continue
        if trusted:
            _write_values(known, guesses, model.units[1], whole.fitness[run])
        else:
            for k in range(size):
                whole.fitness[run, k] = known[k]
        if optimum(model, screening.reach[run], screening.vectors[run, PROPOSAL]):
            screening.numbers[run, REACH] = screening.reach[run]
        requests.asked[run], whole.asked[run] = 0, size


@kernel(allocates=False)
def _step(screen: Handle, advance: Handle) -> None:
    call(screen, (True,))
    call(advance, ())
    call(screen, (False,))
