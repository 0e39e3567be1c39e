"""Problems as short lists of steps, and the one kernel that runs them.

A BBOB function is a few transformations and a raw function, and a mixture is several of those in
a row. Written as data, each step is compiled once, and any of them costs one call a batch.
"""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    WIDE,
    load,
    load_wide,
    maximum,
    minimum,
    splat_wide,
    sqrt,
    store,
)
from hpcsel.kernels.vmath import exp, log
from hpcsel.problems import landscapes, transforms
from hpcsel.problems.base import SingleObjective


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


def step(kind: Step, *operands: ArrayLike) -> Floats:
    """One step of a program: its kind, its length, then its operands."""
    code = np.concatenate([(kind, 0.0), *operands], axis=None, dtype=np.float64)
    code[1] = code.size
    return code


@helper
def _start(columns: Floats, first: int, last: int, moves: Floats, x: Floats, z: Floats) -> None:
    """Fill a block from column `first` on. A short block repeats the vector at `last`."""
    dim = columns.shape[0]
    for i in range(dim):
        before, after, centre = moves[i], moves[dim + i], moves[2 * dim + i]
        for k in range(0, WIDE, LANES):
            v = load(columns, (i, min(first + k, last))) + before + after
            store(x, i * WIDE + k, v)
            store(z, i * WIDE + k, v - centre)


@helper
def _run_blocks(program: Floats, columns: Floats, count: int, values: Floats, work: Floats) -> None:
    dim, last = columns.shape[0], (count - 1) // LANES * LANES
    x, z, spare = work, work[dim * WIDE :], work[2 * dim * WIDE :]
    for first in range(0, count, WIDE):
        value, logarithm, at = splat_wide(0.0), splat_wide(0.0), 0
        while at < program.size:
            kind, end = int(program[at]), at + int(program[at + 1])
            operands, at = program[at + 2 : end], end
            if kind == Step.START:
                _start(columns, first, last, operands, x, z)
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
        for k in range(0, min(WIDE, count - first), LANES):
            store(values, first + k, load(spare, k))


@kernel
def _run(program: Floats, columns: Floats, count: int, values: Floats) -> None:
    memory = np.empty(3 * columns.shape[0] * WIDE + LANES)
    to_cache_line = -np.int64(memory.ctypes.data) // 8 % LANES
    _run_blocks(program, columns, count, values, memory[to_cache_line:])


class ProgramProblem(SingleObjective):
    """A compiled problem on [-5, 5] in each variable, with a known optimum."""

    x_opt: Floats
    f_opt: float

    def __init__(self, name: str, steps: list[Floats], x_opt: Floats, f_opt: float) -> None:
        self.name, self.x_opt, self.f_opt = name, x_opt.copy(), f_opt
        self.lower, self.upper = np.full(x_opt.size, -5.0), np.full(x_opt.size, 5.0)
        self._program = np.concatenate(steps)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        _run(self._program, columns, count, values)
