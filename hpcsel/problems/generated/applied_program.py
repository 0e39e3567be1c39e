"""The kernel that evaluates applied problems, one point at a time.

A program is a header, then per variable its parameter's scale and the normal of the failing
region, and then the rows of a fit's data or of a design's terms.
"""

import math
from enum import IntEnum, auto

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper, kernel

HEADER = 7
FAMILY, LOSS, WEIGHT, HEIGHT, F_OPT, RESOLUTION, FAILS_FROM = range(HEADER)
TERMS = 3  # of a design's cost, and of each of its constraints


class Family(IntEnum):
    """A fit's model is a sum of terms, each of which takes up to three parameters."""

    POLYNOMIAL = auto()
    RATIONAL = auto()
    DECAYS = auto()
    POWERS = auto()
    PEAKS = auto()
    SIGMOIDS = auto()
    WAVES = auto()
    DESIGN = auto()


class Loss(IntEnum):
    SQUARES = auto()
    ABSOLUTE = auto()
    CAUCHY = auto()
    LARGEST = auto()


@helper
def _term(family: int, k: int, count: int, a: float, b: float, c: float, t: float) -> float:
    if family == Family.PEAKS:
        return a * math.exp(-(((t - b * (k + 1) / (count + 1)) * 4 * count / c) ** 2))
    if family == Family.SIGMOIDS:
        return a / (1.0 + math.exp(6 * count * c * (b * (k + 1) / (count + 1) - t)))
    return a * math.sin(4 * (k + 1) * b * t + c)


@helper
def _model(family: int, p: Floats, t: float) -> float:
    """Parameters are about 1 at the optimum."""
    dim, total = len(p), 0.0
    if family <= Family.RATIONAL:
        below, split = 0.0, dim if family == Family.POLYNOMIAL else (dim + 1) // 2
        for d in range(split):
            total = p[d] - total * t
        for d in range(split, dim):
            below = (below + p[d]) * 3 * t
        return total / (1.0 + below)
    if family <= Family.POWERS:
        for d in range(1, dim, 2):
            rate = d * d * t if family == Family.DECAYS else -0.5 * d * math.log(t)
            total += p[d - 1] * math.exp(-rate * p[d])
        return total + dim % 2 * p[dim - 1]
    for d in range(0, dim, 3):
        b, c = p[d + 1] if d + 1 < dim else 1.0, p[d + 2] if d + 2 < dim else 1.0
        total += _term(family, d // 3, (dim + 2) // 3, p[d], b, c, t)
    return total


@helper
def _misfit(family: int, loss: int, p: Floats, data: Floats) -> float:
    total = 0.0
    for row in range(0, len(data), 2):
        residual = abs(_model(family, p, data[row]) - data[row + 1])
        if loss == Loss.SQUARES:
            total += residual * residual
        elif loss == Loss.ABSOLUTE:
            total += residual
        elif loss == Loss.CAUCHY:
            total += math.log1p(100 * residual * residual)
        elif not residual <= total:
            total = residual
    return total


@helper
def _penalised_cost(weight: float, logs: Floats, exponents: Floats) -> float:
    """The cost and each constraint are means of products of powers, less 1."""
    dim, total = len(logs), 0.0
    for first in range(0, len(exponents), TERMS * dim):
        excess = 0.0
        for term in range(first, first + TERMS * dim, dim):
            power = 0.0
            for d in range(dim):
                power += exponents[term + d] * logs[d]
            excess += math.expm1(power) / TERMS
        total += weight * max(excess, 0.0) if first else excess
    return max(total, 0.0)


@kernel
def run_program(program: Floats, columns: Floats, count: int, values: Floats) -> None:
    dim, family = len(columns), int(program[FAMILY])
    p, rows = np.empty(dim), program[HEADER + 4 * dim :]
    for i in range(count):
        side = 0.0
        for d in range(dim):
            at = HEADER + 4 * d
            offset = columns[d, i] - program[at]
            p[d] = program[at + 1] + program[at + 2] * offset
            side += program[at + 3] * offset
            if family == Family.DESIGN:
                p[d] = math.log(p[d])
        if family == Family.DESIGN:
            value = _penalised_cost(program[WEIGHT], p, rows)
        else:
            value = _misfit(family, int(program[LOSS]), p, rows)
        if program[RESOLUTION]:
            value = np.floor(value / program[RESOLUTION]) * program[RESOLUTION]
        fails = side > program[FAILS_FROM]
        values[i] = math.nan if fails else program[F_OPT] + program[HEIGHT] * value


@kernel
def model_values(family: int, p: Floats, times: Floats) -> Floats:
    values = np.empty(len(times))
    for i in range(len(times)):
        values[i] = _model(family, p, times[i])
    return values
