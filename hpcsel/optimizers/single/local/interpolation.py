"""A quadratic model that interpolates points, changing its Hessian as little as it can.

This is Powell's scheme from NEWUOA and BOBYQA, with a set that may grow. The model lives in
coordinates z = metric @ (x - base). The matrix `inverse` is that of the interpolation's linear
system: its rows are the constant, the `dim` slopes, and then one per point. A point's row holds
the coefficients of its Lagrange function, which is 1 there and 0 at the other points.
"""

import math
from typing import NamedTuple

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.runs import Shared
from hpcsel.optimizers.single.local.algebra import add, combine, copy, dot, fill, squared_distance
from hpcsel.optimizers.single.local.base import Status

MODEL_FLOATS = "radius agreement spread "  # the radius is in z; for the others see `rate_memory`
MODEL_INTEGERS = "count centre "  # the number of points, and the slot of the best


class Quadratic(NamedTuple):
    status: Status
    points: Floats  # in the unit box; one spare row lets a design be listed with its base
    values: Floats  # +inf for a stand-in: a point that only keeps the system regular
    z: Floats
    inverse: Floats
    gradient: Floats  # at z = 0
    hessian: Floats  # the model's is this plus the sum of weight * z zᵀ over the points
    weights: Floats
    metric: Floats
    axes: Floats  # rows: the step in x for each unit step in z
    base: Floats
    column: Shared[Floats]  # a new point's column of the system
    solved: Shared[Floats]  # `inverse @ column`, which holds the Lagrange functions' values there
    old_row: Shared[Floats]


@helper(inline=False)
def add_curvature(z: Floats, weights: Floats, vector: Floats, out: Floats) -> None:
    for j in range(len(weights)):
        add(out, weights[j] * dot(z[j], vector), z[j])


@helper
def times_hessian(model: Quadratic, vector: Floats, out: Floats) -> None:
    combine(vector, model.hessian, out)
    add_curvature(model.z, model.weights[: model.status.count], vector, out)


@helper
def to_z(model: Quadratic, x: Floats, out: Floats) -> None:
    for i in range(len(x)):
        total = 0.0
        for d in range(i, len(x)):
            total += model.metric[i, d] * (x[d] - model.base[d])
        out[i] = total


@helper
def make_explicit(model: Quadratic, slot: int) -> None:
    """Move a point's part of the Hessian into the matrix, so that the point can go."""
    if model.weights[slot] != 0.0:
        z = model.z[slot]
        for d in range(len(z)):
            add(model.hessian[d], model.weights[slot] * z[d], z)
        model.weights[slot] = 0.0


@helper
def begin_set(model: Quadratic, value: float) -> None:
    """A set of the base, and a stand-in one unit along each axis."""
    dim, inverse = len(model.base), model.inverse
    first = dim + 1
    for i in range(2 * first):
        fill(inverse[i, : 2 * first], 0.0)
    for slot in range(first):
        fill(model.z[slot], 0.0)
        model.values[slot] = math.inf
        inverse[slot, first + slot] = inverse[first + slot, slot] = 1.0
        if slot:
            model.z[slot, slot - 1] = 1.0
            inverse[slot, first] = inverse[first, slot] = -1.0
            inverse[slot, slot] = -0.5
    copy(model.base, model.points[0])
    model.values[0], model.status.count, model.status.centre = value, first, 0


@helper(inline=False)
def solve_for(model: Quadratic, z: Floats) -> float:
    """Set `solved` for a new point. Returns its novelty, Powell's beta: 0 if it adds nothing."""
    first, count = len(z) + 1, model.status.count
    column, solved = model.column[: first + count], model.solved[: first + count]
    column[0] = 1.0
    copy(z, column[1:first])
    for j in range(count):
        column[first + j] = 0.5 * dot(model.z[j], z) ** 2
    combine(column, model.inverse, solved)
    return 0.5 * dot(z, z) ** 2 - dot(column, solved)


@helper
def _pivot(model: Quadratic, slot: int, novelty: float) -> float:
    """By how much the system's determinant grows if the new point takes this slot."""
    row = len(model.base) + 1 + slot
    return model.inverse[row, row] * max(novelty, 0.0) + model.solved[row] ** 2


@helper
def free_slot(model: Quadratic, z: Floats, novelty: float) -> int:
    """A stand-in's slot or a new one, if the system stays regular with the point there; or -1."""
    status, square = model.status, dot(z, z)
    chosen, most = -1, 0.03 * min(square, 1.0)
    for slot in range(status.count):
        if model.values[slot] == math.inf and _pivot(model, slot, novelty) > most:
            chosen, most = slot, _pivot(model, slot, novelty)
    is_new = novelty > 1e-5 * square * (square + status.radius**2)
    return status.count if chosen < 0 and is_new and status.count < len(model.z) else chosen


@helper
def slot_to_evict(model: Quadratic, centre: Floats, novelty: float) -> int:
    """That of a point far from `centre`, which the others and the new one can do without; or -1."""
    status, chosen, most = model.status, -1, 0.0
    for slot in range(status.count):
        pivot = _pivot(model, slot, novelty)
        remoteness = max(squared_distance(model.z[slot], centre) / status.radius**2, 1.0) ** 6
        if slot != status.centre and pivot > 1e-12 and pivot * remoteness > most:
            chosen, most = slot, pivot * remoteness
    return chosen


@helper(inline=False)
def insert(model: Quadratic, slot: int, x: Floats, z: Floats, value: float, novelty: float) -> None:
    """Put the point of the last `solve_for` in the set. The model stays as it is."""
    row = len(z) + 1 + slot
    if slot == model.status.count:  # as if it replaced a point that has no tie to the others
        for i in range(row):
            model.inverse[row, i] = model.inverse[i, row] = 0.0
        model.inverse[row, row], model.solved[row] = 1.0, 0.0
        model.status.count += 1
    make_explicit(model, slot)
    _exchange(model, row, novelty)
    copy(x, model.points[slot])
    copy(z, model.z[slot])
    model.values[slot] = value


@helper
def rate_memory(model: Quadratic, value: float, error: float) -> None:
    """Compare the model's `error` at the last `solve_for` with that of one without a past.

    That is the interpolant with the least Hessian. Over some points, `agreement / spread` is the
    share of the remembered Hessian that would have predicted best.
    """
    status, lowest = model.status, model.values[model.status.centre]
    plain_error = value - lowest
    for slot in range(status.count):
        plain_error -= (model.values[slot] - lowest) * model.solved[len(model.base) + 1 + slot]
    size = max(abs(error), abs(plain_error))
    if abs(plain_error) < math.inf and size > 0.0:  # no stand-in is left
        status.agreement += (plain_error / size) * ((plain_error - error) / size)
        status.spread += ((plain_error - error) / size) ** 2


@helper
def _exchange(model: Quadratic, row: int, novelty: float) -> None:
    """Powell's rank-two update of `inverse`, for a new point in that row."""
    size = len(model.base) + 1 + model.status.count
    solved, old = model.solved[:size], model.old_row[:size]
    copy(model.inverse[row], old)
    alpha, tau = old[row], solved[row]
    pivot = alpha * novelty + tau * tau
    solved[row] -= 1.0
    for i in range(size):
        a = (alpha * solved[i] - tau * old[i]) / pivot
        b = (novelty * old[i] + tau * solved[i]) / pivot
        out = model.inverse[i]
        for j in range(size):
            out[j] += a * solved[j] - b * old[j]


@helper
def correct(model: Quadratic, slot: int, error: float) -> None:
    """Raise the model by `error` at one point, and keep its values at the others."""
    first = len(model.base) + 1
    lagrange = model.inverse[first + slot]
    add(model.gradient, error, lagrange[1:])
    add(model.weights[: model.status.count], error, lagrange[first:])
