"""The linear or quadratic model of lq-CMA-ES (Hansen, 2019), for one search.

It is a weighted least-squares fit to the better of the latest points, in coordinates in which
those are uncorrelated. New points are taken into its QR factorisation, at a cost of the square
of the coefficients. Old points leave, and the weights follow the ranks, when it is made anew.
"""

import math
from typing import NamedTuple

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, fma, load, splat, store, where
from hpcsel.optimizers.single.cmaes.restarted.algebra import (
    absorb,
    add_rows,
    cholesky,
    clear,
    dot,
    rank,
    set_diagonal,
    solve,
    solve_transposed,
)

COUNTS = 6
(
    CAPACITY,  # of the archive, which is a ring
    ADDED,  # how many points it was ever given,
    FITTED,  # how many of those the fit has seen,
    RENEWED,  # and how many it had seen when it was last made anew
    TERMS,  # the model's coefficients
    MOST_TERMS,
) = range(COUNTS)
ROWS_AT_ONCE = 16

_KEPT = 0.75  # the share of the archive that is fitted
_POINTS_PER_TERM = 1.1
_BEST_WEIGHT = 20.0  # and 1 for the worst that is fitted
_RENEWALS = 8  # per as many new points as the model has terms
_RIDGE = 1e-10  # decides only what the points leave open


class Model(NamedTuple):
    counts: Ints
    points: Floats  # the archive, in the unit box
    values: Floats
    centre: Floats  # the best point at the last renewal,
    units: Floats  # its value, and the spread of the fitted values
    frame: Floats  # U, such that a point is centre + U'u
    triangle: Floats  # R, followed by a column for the values
    coefficients: Floats  # of 1, each u, each square, and each product
    ranks: Ints  # scratch, as are the rest
    terms: Floats  # (terms, LANES)
    rows: Floats  # (ROWS_AT_ONCE, terms + 1)
    squares: Floats  # (2, dim, dim)
    vectors: Floats  # (3, dim)


@helper
def full_terms(dim: int) -> int:
    return (dim + 1) * (dim + 2) // 2


@helper
def archived(counts: Ints) -> int:
    return min(counts[ADDED], counts[CAPACITY])


@helper(inline=False)
def _expand(
    points: Floats, first: int, centre: Floats, frame: Floats, terms: Floats, count: int
) -> None:
    """`count` terms of the LANES points from `first` on, which wrap around."""
    dim, row = len(frame), first % len(points)
    for i in range(LANES):
        for d in range(dim):
            terms[1 + d, i] = centre[d] - points[row, d]
        row = row + 1 if row + 1 < len(points) else 0
    store(terms, (0, 0), splat(1.0))
    for d in range(dim):
        earlier = d if count > 2 * dim + 1 else 0
        u = add_rows(load(terms, (1 + d, 0)), frame[:, d], terms[1:], earlier, 0)
        u = u * (-1.0 / frame[d, d])
        store(terms, (1 + d, 0), u)
        store(terms, (1 + dim + d, 0), u * u)
        for j in range(earlier):
            store(terms, (1 + 2 * dim + d * (d - 1) // 2 + j, 0), u * load(terms, (1 + j, 0)))


@helper
def predict(model: Model, points: Floats, first: int, count: int, out: Floats) -> None:
    """The model's values, in its own units, of `count` points from `first` on."""
    terms = model.counts[TERMS]
    for at in range(0, count, LANES):
        _expand(points, first + at, model.centre, model.frame, model.terms, terms)
        value = add_rows(splat(0.0), model.coefficients, model.terms, terms, 0)
        store(out, at, where(abs(value) < 1e300, value, 1e300))


@helper
def _renew(model: Model, size: int, kept: int) -> None:
    """Start an empty fit around the best point."""
    points, values, centre, frame = model.points, model.values, model.centre, model.frame
    dim, terms, offset = len(frame), model.counts[TERMS], model.vectors[0]
    best = worst = 0
    for k in range(size):
        best = k if model.ranks[k] == 0 else best
        worst = k if model.ranks[k] == kept - 1 else worst
    spread = values[worst] - values[best]
    model.units[0], model.units[1] = values[best], spread if 0.0 < spread < math.inf else 1.0
    set_diagonal(frame, 1e-32)
    clear(offset)
    for k in range(size):
        if model.ranks[k] < kept:
            for d in range(dim):
                centre[d] = points[best, d]
                offset[d] = points[k, d] - centre[d]
            for d in range(dim):
                if terms <= 2 * dim + 1:  # squares alone must be those of the variables
                    frame[d, d] += offset[d] ** 2 / kept
                    continue
                for at in range(0, dim, LANES):
                    entry = fma(offset[d] / kept, load(offset, at), load(frame, (d, at)))
                    store(frame, (d, at), entry)
    for d in range(dim):
        frame[d, d] *= 1.0 + 1e-13
    cholesky(frame)
    set_diagonal(model.triangle[:terms], _RIDGE)


@helper
def fit(model: Model) -> None:
    """Bring the fit up to date with the archive."""
    counts, ranks, rows, dim = model.counts, model.ranks, model.rows, len(model.frame)
    size, added, terms = archived(counts), counts[ADDED], dim + 1
    if added == counts[FITTED]:
        return
    for richer in (2 * dim + 1, counts[MOST_TERMS]):
        terms = richer if _KEPT * size >= _POINTS_PER_TERM * richer else terms
    kept, first = min(size, max(terms + 2, int(_KEPT * (size + 1)))), counts[FITTED]
    rank(model.values, size, ranks)
    if terms != counts[TERMS] or (added - counts[RENEWED]) * _RENEWALS >= min(terms, size):
        counts[TERMS], counts[RENEWED], first = terms, added, added - size
        _renew(model, size, kept)
    triangle, waiting = model.triangle[:terms], 0
    for number in range(first, added):
        k, i = number % size, (number - first) % LANES
        if i == 0:
            _expand(model.points[:size], k, model.centre, model.frame, model.terms, terms)
        if ranks[k] < kept:
            weight = _BEST_WEIGHT - (_BEST_WEIGHT - 1.0) * ranks[k] / max(kept - 1, 1)
            clear(rows[waiting])
            for term in range(terms):
                rows[waiting, term] = weight * model.terms[term, i]
            rows[waiting, terms] = weight * (model.values[k] - model.units[0]) / model.units[1]
            waiting += 1
        if waiting == ROWS_AT_ONCE or (waiting and number == added - 1):
            absorb(triangle, rows[:waiting], terms + 1)
            waiting = 0
    solve(triangle, triangle[:, terms], model.coefficients)
    counts[FITTED] = added


@helper
def _write_hessian(coefficients: Floats, terms: int, hessian: Floats) -> None:
    dim = len(hessian)
    set_diagonal(hessian, 0.0)
    for d in range(dim if terms > dim + 1 else 0):
        hessian[d, d] = 2.0 * coefficients[1 + dim + d]
        for j in range(d if terms > 2 * dim + 1 else 0):
            hessian[j, d] = coefficients[1 + 2 * dim + d * (d - 1) // 2 + j]


@helper
def optimum(model: Model, reach: float, x: Floats) -> bool:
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
