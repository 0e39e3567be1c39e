"""The stack machine that evaluates generated functions.

Every expression is at least 0, and is 0 where the transformed point z is 0. Each operation keeps
that so, which is how a random function comes to have a known optimum.
"""

import math
from enum import IntEnum, auto

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    WIDE,
    Lanes,
    floor,
    fma,
    load_wide,
    maximum,
    minimum,
    rint,
    splat_wide,
    sqrt,
    store,
    where,
)
from hpcsel.kernels.vmath import exp, log_of_normal, sin_pi, sin_pi_squared
from hpcsel.problems import landscapes, transforms
from hpcsel.problems.interpreter import coordinate, step_at, store_block, work_memory

STACK_DEPTH = 8


class Op(IntEnum):
    """Operands are in brackets; "each" means once a variable."""

    # The point
    CENTRE = auto()  # (centre): z = x - centre
    MIX = auto()  # (each: 0, a row of a matrix)
    STRETCH = auto()  # (factors above 0, factors below 0)
    BEND = auto()  # (each: square, height, frequency): adds a curve in the variable before
    SNAP = auto()  # (each: grid step, or 0)
    # Expressions, which are pushed
    SQUARES = auto()  # (weights)
    POWERS = auto()  # (each: exponent)
    LARGEST = auto()
    HOLES = auto()  # (each: 1 / width ** 2): flat but for a trench along each axis
    WAVES = auto()  # (cusped, then rows of each: height, frequency)
    LATTICE = auto()  # (each: frequency): 1 less a product of waves
    RESIDUALS = auto()  # (rows of: phase, a direction): a fit of sines
    BASINS = auto()  # (rows of: depth, steepness, centre): the lowest of many bowls
    # Changes of the top expression
    AFFINE = auto()  # (factor, offset)
    POWER = auto()  # (exponent)
    SATURATE = auto()  # (half height)
    RINGS = auto()  # (frequency, added, multiplied)
    STAIRS = auto()  # (step)
    # The top two expressions become one
    ADD = auto()
    MULTIPLY = auto()
    LOWER = auto()
    HIGHER = auto()


@helper(inline=False)
def _power(x: Lanes, exponent: float) -> Lanes:
    return where(x > 0.0, exp(exponent * log_of_normal(x)), 0.0)


@helper
def _bend(z: Floats, dim: int, operands: Floats) -> None:
    for i in range(dim - 1, 0, -1):
        before = load_wide(z, (i - 1) * WIDE)
        curve = operands[3 * i] * before * before
        if operands[3 * i + 1] != 0.0:
            curve += operands[3 * i + 1] * sin_pi(operands[3 * i + 2] * before)
        store(z, i * WIDE, load_wide(z, i * WIDE) + curve)


@helper
def _waves(z: Floats, dim: int, operands: Floats) -> Lanes:
    total = splat_wide(0.0)
    for k in range((operands.size - 1) // 2):
        wave = sin_pi_squared(load_wide(z, k % dim * WIDE) * operands[2 * k + 2])
        total = fma(sqrt(wave) if operands[0] else wave, operands[2 * k + 1], total)
    return total


@helper
def _residuals(z: Floats, dim: int, rows: Floats) -> Lanes:
    total = splat_wide(0.0)
    for row in range(0, rows.size, dim + 1):
        phase = splat_wide(rows[row])
        for j in range(dim):
            phase = fma(load_wide(z, j * WIDE), rows[row + 1 + j], phase)
        residual = sin_pi(phase) - sin_pi(splat_wide(rows[row]))
        total = fma(residual, residual, total)
    return total


@helper
def _basins(z: Floats, dim: int, rows: Floats) -> Lanes:
    least = splat_wide(math.inf)
    for row in range(0, rows.size, dim + 2):
        square = splat_wide(0.0)
        for j in range(dim):
            distance = load_wide(z, j * WIDE) - rows[row + 2 + j]
            square = fma(distance, distance, square)
        least = minimum(least, fma(square, rows[row + 1], rows[row]))
    return least


@helper
def _expression(kind: int, z: Floats, dim: int, operands: Floats) -> Lanes:
    if kind == Op.SQUARES:
        return landscapes.squares(z, dim, operands)
    if kind == Op.WAVES:
        return _waves(z, dim, operands)
    if kind == Op.RESIDUALS:
        return _residuals(z, dim, operands)
    if kind == Op.BASINS:
        return _basins(z, dim, operands)
    total = splat_wide(0.0)
    for i in range(dim):
        v = abs(load_wide(z, i * WIDE))
        if kind == Op.POWERS:
            total += v if operands[i] == 1.0 else _power(v, operands[i])
        elif kind == Op.LARGEST:
            total = maximum(total, v)
        elif kind == Op.HOLES:
            v *= v * operands[i]
            total += v / (1.0 + v)
        else:
            total = fma(sin_pi_squared(v * operands[i]), 1.0 - total, total)
    return total


@helper
def _changed(kind: int, value: Lanes, operands: Floats) -> Lanes:
    if kind == Op.AFFINE:
        return value * operands[0] + operands[1]
    if kind == Op.POWER:
        return _power(value, operands[0])
    if kind == Op.SATURATE:
        return value / (value + operands[0])
    if kind == Op.RINGS:
        wave = sin_pi_squared(sqrt(value) * operands[0])
        return fma(wave, fma(value, operands[2], operands[1]), value)
    return floor(value / operands[0]) * operands[0]


@helper
def _joined(kind: int, first: Lanes, second: Lanes) -> Lanes:
    if kind == Op.ADD:
        return first + second
    if kind == Op.MULTIPLY:
        return first * second
    return minimum(first, second) if kind == Op.LOWER else maximum(first, second)


@helper
def _run_blocks(program: Floats, columns: Floats, count: int, values: Floats, work: Floats) -> None:
    dim = columns.shape[0]
    z, spare, stack = work, work[dim * WIDE :], work[2 * dim * WIDE :]
    for first in range(0, count, WIDE):
        allow_interrupt(first // WIDE, 8 * program.size)
        at, top = 0, -WIDE
        while at < program.size:
            kind, operands, at = step_at(program, at)
            if kind == Op.CENTRE:
                for i in range(dim):
                    for k in range(0, WIDE, LANES):
                        x = coordinate(columns, count, i, first + k)
                        store(z, i * WIDE + k, x - operands[i])
            elif kind == Op.MIX:
                transforms.rotate(z, dim, operands, spare)
                z, spare = spare, z
            elif kind == Op.STRETCH:
                transforms.scale(z, dim, operands)
            elif kind == Op.BEND:
                _bend(z, dim, operands)
            elif kind == Op.SNAP:
                for i in range(dim):
                    if operands[i] > 0.0:
                        store(z, i * WIDE, rint(load_wide(z, i * WIDE) / operands[i]) * operands[i])
            elif kind < Op.AFFINE:
                top += WIDE
                store(stack, top, _expression(kind, z, dim, operands))
            elif kind < Op.ADD:
                store(stack, top, _changed(kind, load_wide(stack, top), operands))
            else:
                top -= WIDE
                joined = _joined(kind, load_wide(stack, top), load_wide(stack, top + WIDE))
                store(stack, top, joined)
        store_block(values, count, first, stack)


@kernel
def run_program(program: Floats, columns: Floats, count: int, values: Floats) -> None:
    _run_blocks(program, columns, count, values, work_memory(2 * columns.shape[0] + STACK_DEPTH))
