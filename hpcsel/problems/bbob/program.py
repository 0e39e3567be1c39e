"""Problems as short lists of steps, and the one kernel that runs them.

A BBOB function is a few transformations and a raw function, and a mixture is several of those in
a row. Written as data, each step is compiled once, and any of them costs one call per batch.
"""

from enum import IntEnum, auto

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    WIDE,
    load_wide,
    maximum,
    minimum,
    splat_wide,
    sqrt,
    store,
)
from hpcsel.kernels.vmath import exp, log
from hpcsel.problems import landscapes, transforms
from hpcsel.problems.interpreter import Interpreted, coordinate, step_at, store_block, work_memory


class Step(IntEnum):
    """Steps act on the point x, its transformed copy z, a value, and a mixture's logarithm."""

    START = auto()  # (a, b, centre): x = point + a + b, z = x - centre, value = 0
    # Transformations of z
    ROTATE = auto()
    SCALE = auto()
    OSCILLATE = auto()
    BREAK_SYMMETRY = auto()
    ROUND = auto()  # also sets the value to the slope on a plateau
    # Terms added to the value
    SQUARES = auto()
    RIPPLES = auto()
    PENALTY = auto()  # (weight), of x
    # Raw functions, which set the value
    SLOPE = auto()
    ROSENBROCK = auto()
    GRIEWANK_ROSENBROCK = auto()
    POWERS = auto()
    WEIERSTRASS = auto()
    SCHAFFERS = auto()
    SCHWEFEL = auto()
    PEAKS = auto()
    KATSUURA = auto()
    FUNNELS = auto()
    # Transformations of the value
    AT_LEAST_SQUARES = auto()  # (factor, weights): factor * max(value, weighted squares)
    OSCILLATE_VALUE = auto()
    ROOT = auto()  # (factor)
    POWER = auto()  # (exponent)
    SQUARE = auto()
    FINISH = auto()  # (offset): the last step of a BBOB function
    CLIP = auto()  # (offset, low, high): value - offset, clipped
    # Mixing
    ADD_LOGARITHM = auto()  # (weight)
    EXPONENTIAL = auto()  # (offset): value = exp(logarithm + offset)


@helper
def _start(columns: Floats, count: int, first: int, moves: Floats, x: Floats, z: Floats) -> None:
    """Fill a block from column `first` on."""
    dim = columns.shape[0]
    for i in range(dim):
        before, after, centre = moves[i], moves[dim + i], moves[2 * dim + i]
        for k in range(0, WIDE, LANES):
            v = coordinate(columns, count, i, first + k) + before + after
            store(x, i * WIDE + k, v)
            store(z, i * WIDE + k, v - centre)


@helper
def _run_blocks(program: Floats, columns: Floats, count: int, values: Floats, work: Floats) -> None:
    dim = columns.shape[0]
    x, z, spare = work, work[dim * WIDE :], work[2 * dim * WIDE :]
    for first in range(0, count, WIDE):
        allow_interrupt(first // WIDE, 8 * program.size)
        value, logarithm, at = splat_wide(0.0), splat_wide(0.0), 0
        while at < program.size:
            kind, operands, at = step_at(program, at)
            if kind == Step.START:
                _start(columns, count, first, operands, x, z)
                value = splat_wide(0.0)
            elif kind == Step.ROTATE:
                transforms.rotate(z, dim, operands, spare)
                z, spare = spare, z
            elif kind == Step.SCALE:
                transforms.scale(z, dim, operands)
            elif kind == Step.OSCILLATE:
                transforms.oscillate(z, dim)
            elif kind == Step.BREAK_SYMMETRY:
                transforms.break_symmetry(z, dim, operands)
            elif kind == Step.ROUND:
                value = transforms.round_to_plateaus(z, dim)
            elif kind == Step.SQUARES:
                value += landscapes.squares(z, dim, operands)
            elif kind == Step.RIPPLES:
                value += landscapes.ripples(z, dim)
            elif kind == Step.PENALTY:
                value += operands[0] * landscapes.penalty(x, dim)
            elif kind == Step.SLOPE:
                value = landscapes.slope(z, dim, operands)
            elif kind == Step.ROSENBROCK:
                value = landscapes.rosenbrock(z, dim, operands[0])
            elif kind == Step.GRIEWANK_ROSENBROCK:
                value = landscapes.griewank_rosenbrock(z, dim)
            elif kind == Step.POWERS:
                value = landscapes.powers(z, dim)
            elif kind == Step.WEIERSTRASS:
                value = landscapes.weierstrass(z, dim)
            elif kind == Step.SCHAFFERS:
                value = landscapes.schaffers(z, dim, spare)
            elif kind == Step.SCHWEFEL:
                value = landscapes.schwefel(z, dim, operands)
            elif kind == Step.PEAKS:
                value = landscapes.peaks(z, dim, operands)
            elif kind == Step.KATSUURA:
                value = landscapes.katsuura(z, dim, operands[0])
            elif kind == Step.FUNNELS:
                value = landscapes.funnels(z, dim, operands[0], operands[1])
            elif kind == Step.AT_LEAST_SQUARES:
                value = operands[0] * maximum(landscapes.squares(z, dim, operands[1:]), value)
            elif kind == Step.OSCILLATE_VALUE:
                store(spare, 0, value)
                transforms.oscillate(spare, np.int64(1))
                value = load_wide(spare, 0)
            elif kind == Step.ROOT:
                value = operands[0] * sqrt(value)
            elif kind == Step.POWER:
                value = exp(operands[0] * log(value))
            elif kind == Step.SQUARE:
                value *= value
            elif kind == Step.FINISH:
                value = landscapes.overflow_to_infinity(value + operands[0], x, dim)
            elif kind == Step.CLIP:
                value = minimum(maximum(value - operands[0], operands[1]), operands[2])
            elif kind == Step.ADD_LOGARITHM:
                logarithm += operands[0] * log(value)
            elif kind == Step.EXPONENTIAL:
                value = exp(logarithm + operands[0])
        store(spare, 0, value)
        store_block(values, count, first, spare)


@kernel
def _run(program: Floats, columns: Floats, count: int, values: Floats) -> None:
    _run_blocks(program, columns, count, values, work_memory(3 * columns.shape[0]))


class ProgramProblem(Interpreted):
    """A problem whose steps are `Step`s."""

    interpreter = staticmethod(_run)
