"""The linear or quadratic model of lq-CMA-ES (Hansen, 2019), for one search.

It is a weighted least-squares fit to the better of the latest points, in coordinates in which
those are uncorrelated. New points are taken into its QR factorisation, at a cost of the square
of the coefficients. Old points leave, and the weights follow the ranks, when it is made anew.
"""

import math
from typing import NamedTuple

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.runs import Shared
from hpcsel.kernels.simd import LANES, fma, load, splat, store, where
from hpcsel.optimizers.single.cmaes.restarted import warps
from hpcsel.optimizers.single.cmaes.restarted.algebra import (
    absorb,
    add_rows,
    cholesky,
    clear,
    rank,
    set_diagonal,
    solve,
    vector_of,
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
_RENEWALS = 16  # per as many new points as the model has terms
_RIDGE = 1e-10  # decides only what the points leave open


class Surrogate(NamedTuple):
    counts: Ints
    points: Floats  # the archive, in the unit box
    values: Floats
    centre: Floats  # the best point at the last renewal,
    units: Floats  # its value, and the spread of the fitted values
    frame: Floats  # U, such that a point is centre + U'u
    triangle: Floats  # R, followed by a vector of columns for the warped values
    evidence: Floats  # for each warp
    coefficients: Floats  # of 1, each u, each square, and each product
    ranks: Shared[Ints]  # scratch, as are the rest
    terms: Shared[Floats]  # (terms, LANES)
    rows: Shared[Floats]  # that wait to be taken into `triangle`
    squares: Shared[Floats]  # (2, dim, dim)
    vectors: Shared[Floats]  # (3, dim)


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
def predict(model: Surrogate, points: Floats, first: int, count: int, out: Floats) -> None:
    """The model's values, in its own units, of `count` points from `first` on."""
    terms = model.counts[TERMS]
    for at in range(0, count, LANES):
        allow_interrupt(at // LANES, 2 * terms)
        _expand(points, first + at, model.centre, model.frame, model.terms, terms)
        value = add_rows(splat(0.0), model.coefficients, model.terms, terms, 0)
        store(out, at, where(abs(value) < 1e300, value, 1e300))


@helper
def _renew(model: Surrogate, size: int, kept: int) -> None:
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
                for at in range(vector_of(d), dim, LANES):
                    entry = fma(offset[d] / kept, load(offset, at), load(frame, (d, at)))
                    store(frame, (d, at), entry)
    for d in range(dim):
        frame[d, d] *= 1.0 + 1e-13
    cholesky(frame)
    set_diagonal(model.triangle[:terms], _RIDGE)
    for row in range(warps.EVIDENCE):
        clear(model.evidence[row])


@helper
def fit(model: Surrogate) -> None:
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
    triangle, right, waiting = model.triangle[:terms], vector_of(terms + LANES - 1), 0
    for number in range(first, added):
        allow_interrupt(number, triangle.size // LANES)
        k, i = number % size, (number - first) % LANES
        if i == 0:
            _expand(model.points[:size], k, model.centre, model.frame, model.terms, terms)
        if ranks[k] < kept:
            weight = _BEST_WEIGHT - (_BEST_WEIGHT - 1.0) * ranks[k] / max(kept - 1, 1)
            clear(rows[waiting])
            for term in range(terms):
                rows[waiting, term] = weight * model.terms[term, i]
            value = (model.values[k] - model.units[0]) / model.units[1]
            store(rows, (waiting, right), weight * warps.warp(value, model.evidence))
            waiting += 1
        if waiting == ROWS_AT_ONCE or (waiting and number == added - 1):
            absorb(triangle, rows[:waiting], right + LANES)
            for row in range(waiting):
                warps.add_residual(load(rows, (row, right)), model.evidence)
            waiting = 0
    right += warps.likeliest(model.evidence, terms, model.vectors[0])
    solve(triangle, triangle[:, right], model.coefficients)
    counts[FITTED] = added
