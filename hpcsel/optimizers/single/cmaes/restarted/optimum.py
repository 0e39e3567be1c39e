"""The least point of the surrogate, which joins the next generation."""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, load, store
from hpcsel.optimizers.single.cmaes.restarted.algebra import (
    add_rows,
    cholesky,
    clear,
    dot,
    set_diagonal,
    solve,
    solve_transposed,
)
from hpcsel.optimizers.single.cmaes.restarted.surrogate import TERMS, Surrogate


@helper
def _write_hessian(coefficients: Floats, terms: int, hessian: Floats) -> None:
    dim = len(hessian)
    set_diagonal(hessian, 0.0)
    for d in range(dim if terms > dim + 1 else 0):
        hessian[d, d] = 2.0 * coefficients[1 + dim + d]
        for j in range(d if terms > 2 * dim + 1 else 0):
            hessian[j, d] = coefficients[1 + 2 * dim + d * (d - 1) // 2 + j]


@helper
def optimum(model: Surrogate, reach: float, x: Floats) -> bool:
    """Write the model's least point in the box to x. False if it has none to offer.

    A model that is not convex is made so, for a step that grows with `reach`. A variable that
    passes a bound is held there by a stiff spring, and the others are solved for again.
    """
    frame, hessian, factor = model.frame, model.squares[0], model.squares[1]
    dim, downhill, work, u = len(frame), model.vectors[0], model.vectors[1], model.vectors[2]
    _write_hessian(model.coefficients, model.counts[TERMS], hessian)
    clear(downhill)
    for d in range(dim):
        downhill[d] = -model.coefficients[1 + d]
    slope = math.sqrt(dot(downhill, downhill, 0, dim))
    if not 0.0 < slope < math.inf:
        return False
    shift, passes = 0.0, 0
    for _ in range(40):
        for d in range(dim):
            for at in range(0, dim, LANES):
                store(factor, (d, at), load(hessian, (d, at)))
                store(work, at, load(downhill, at))
            factor[d, d] += shift
        if not cholesky(factor):
            shift = max(4.0 * shift, slope / (2.0 * reach * math.sqrt(dim)))
            continue
        solve_transposed(factor, work)
        solve(factor, work, u)
        for at in range(0, dim, LANES):
            store(x, at, add_rows(load(model.centre, at), u, frame, dim, at))
        inside, passes = True, passes + 1
        for d in range(dim):
            if math.isnan(x[d]):
                return False
            bound = min(max(x[d], 0.0), 1.0)
            if abs(x[d] - bound) > 1e-6 * frame[d, d]:
                inside = False
                _hold(frame[:, d], bound - model.centre[d], 1e8 * (1.0 + slope), hessian, downhill)
            x[d] = bound
        if inside or passes == 3:
            return True
    return False


@helper
def _hold(row: Floats, target: float, stiffness: float, hessian: Floats, downhill: Floats) -> None:
    """Add a penalty on the distance of row . u from `target`."""
    squares = 0.0
    for i in range(len(row)):
        squares += row[i] ** 2
    for i in range(len(row)):
        if row[i]:
            pull = stiffness * row[i] / squares
            downhill[i] += pull * target
            for j in range(i, len(row)):
                hessian[i, j] += pull * row[j]
