"""A learned policy for the moves of `auto`. It is not in the product: see `ablation`.

Runs on the development suites choose their moves partly at random. A Poisson regression then
predicts each move's gain in targets per evaluation. The later batches of runs follow what the
earlier ones have taught.
"""

import functools
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from experiments.minimize.development import SUITES, Task, run, task
from experiments.minimize.features import Observing
from experiments.size import sized
from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.course import Course, Steps
from hpcsel.optimizers.auto.moves import MOVES, Origin

BATCHES, _BATCH_SIZE, _BATCHES_PER_FIT = 24, 56, 8
_FIRST_NUMBER = 10_000  # of a training problem; those below are for comparisons
_TARGETS, _RIDGE = 50, 50.0
# The columns of a move's row. The cost is in evaluations per variable.
SUITE, MOVE, COST, GAIN, FEATURES = range(5)


class Learned(Observing):
    """A move's share of the budget is in proportion to the square of its predicted gain."""

    def __init__(self, course: Course, weights: Floats) -> None:
        super().__init__(course)
        self._weights = weights

    def choose(self) -> int:
        return self.furthest_behind(np.exp(2 * self.promises(self._weights)))


class Exploring(Observing):
    def __init__(
        self, course: Course, weights: Floats | None, suite: int, task: Task, rows: list[Floats]
    ) -> None:
        super().__init__(course)
        self._weights, self._suite, self._task, self._rows = weights, suite, task, rows
        self._row: Floats | None = None

    def choose(self) -> int:
        scores = self.course.generator.gumbel(size=len(MOVES))
        if self._weights is None:
            scores += [2 * (move.origin is Origin.PAUSE) for move in MOVES]
        else:
            scores += 1.5 * self.promises(self._weights)
        index = self.furthest_behind(np.exp(scores))
        self._row = np.r_[self._suite, index, 0, 0, self.features()[index]]
        self._rows.append(self._row)
        return index

    def next_move(self) -> Steps:
        self.close()
        self._before = self.course.spent, self._task.share(self.course.best_value)
        return super().next_move()

    def close(self) -> None:
        """Complete the row of the last move."""
        if self._row is not None:
            self._row[COST] = (self.course.spent - self._before[0]) / self.course.dim
            self._row[GAIN] = self._task.share(self.course.best_value) - self._before[1]
            self._row = None


def _batch(batch: int, weights: Floats | None) -> Floats:
    rows: list[Floats] = []
    size = sized(_BATCH_SIZE, 1)
    for number in range(batch * size, (batch + 1) * size):
        for index, suite in enumerate(SUITES):
            own = task.__wrapped__(suite, _FIRST_NUMBER + number)
            schedule = functools.partial(
                Exploring, weights=weights, suite=index, task=own, rows=rows
            )
            run(own, schedule, sized(2000 if own.problem.dim <= 5 else 500, 300)).schedule.close()
    return np.array(rows)


def collected(out: Path, batches: int | None = None) -> Floats:
    """The rows of all moves. `out` keeps the batches, so that a second call resumes."""
    out.mkdir(parents=True, exist_ok=True)
    parts: list[Floats] = []
    for batch in range(batches or sized(BATCHES, 2)):
        if not (file := out / f"moves-{batch}.npy").exists():
            known = batch - batch % sized(_BATCHES_PER_FIT, 1)
            np.save(file, _batch(batch, _fit_to_first(out, known) if known else None))
        parts.append(np.load(file))
    return np.concatenate(parts)


@functools.cache
def _fit_to_first(out: Path, batches: int) -> Floats:
    return fit(collected(out, batches))


def _with_credit(rows: Floats) -> Floats:
    """A move that finds a better basin also gets the gains and costs of those that go down it."""
    credited, opener = rows.copy(), None
    explores = [move.origin in (Origin.ANYWHERE, Origin.NEAR) for move in MOVES]
    spent = rows[:, FEATURES + 1]  # the second feature
    is_new_run = np.r_[True, (np.diff(rows[:, SUITE]) != 0) | (np.diff(spent) < 0)]
    for index, row in enumerate(rows):
        if explores[int(row[MOVE])]:
            opener = index if row[GAIN] > 1e-4 else None
        elif is_new_run[index]:
            opener = None
        elif opener is not None:
            credited[opener, COST : GAIN + 1] += row[COST : GAIN + 1]
    return credited


def fit(rows: Floats) -> Floats:
    """Each move's weights of 1 and of the features. They are drawn towards their mean."""
    rows = _with_credit(rows)
    inputs = np.column_stack([np.ones(len(rows)), rows[:, FEATURES:]])
    chosen = [rows[:, MOVE] == move for move in range(len(MOVES))]
    parts = [(inputs[own], rows[own, COST] + 1, rows[own, GAIN] * _TARGETS) for own in chosen]
    penalty = np.r_[0.01, np.ones(inputs.shape[1] - 1)] * _RIDGE

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(len(MOVES), -1)
        own = weights - 0.8 * weights.mean(axis=0)
        total, slope = (penalty * own**2).sum() / 2, penalty * (own - 0.8 * own.mean(axis=0))
        for move, (x, exposure, counts) in enumerate(parts):
            logs = x @ weights[move] - 3
            expected = exposure * np.exp(logs)
            total += expected.sum() - counts @ logs
            slope[move] += (expected - counts) @ x
        return total, slope.ravel()

    start = np.zeros(len(MOVES) * inputs.shape[1])
    options = {"maxiter": sized(300, 20)}
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    return weights.reshape(len(MOVES), -1)
