"""What the interpreters of BBOB and of generated functions have in common.

A program is a flat array of steps. It runs on one block of points at a time (see `transforms`).
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, WIDE, Lanes, load, store
from hpcsel.problems.base import SingleObjective


def step(kind: IntEnum, *operands: ArrayLike) -> Floats:
    """One step of a program: its kind, its length, then its operands."""
    code = np.concatenate([(kind, 0.0), *operands], axis=None, dtype=np.float64)
    code[1] = code.size
    return code


@helper
def step_at(program: Floats, at: int) -> tuple[int, Floats, int]:
    """The kind and the operands of the step that starts at `at`, and where the next starts."""
    end = at + int(program[at + 1])
    return int(program[at]), program[at + 2 : end], end


@helper(allocates=True)
def work_memory(rows: int) -> Floats:
    """Room for `rows` numbers of each point of a block, from the start of a cache line."""
    memory = np.empty(rows * WIDE + LANES)
    return memory[-np.int64(memory.ctypes.data) // 8 % LANES :]


@helper
def coordinate(columns: Floats, count: int, i: int, first: int) -> Lanes:
    """Coordinate `i` of a vector of points. Past `count`, the last vector is repeated."""
    return load(columns, (i, min(first, (count - 1) // LANES * LANES)))


@helper
def store_block(values: Floats, count: int, first: int, block: Floats) -> None:
    for k in range(0, min(WIDE, count - first), LANES):
        store(values, first + k, load(block, k))


class Interpreted(SingleObjective):
    """A program on [-5, 5] in each variable, with a known optimum."""

    compiled = True
    interpreter: Any  # the kernel (program, columns, count, values)
    x_opt: Floats
    f_opt: float

    def __init__(self, name: str, steps: list[Floats], x_opt: Floats, f_opt: float) -> None:
        self.name, self.x_opt, self.f_opt = name, x_opt.copy(), f_opt
        self.lower, self.upper = np.full(x_opt.size, -5.0), np.full(x_opt.size, 5.0)
        self.program = np.concatenate(steps)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        self.interpreter(self.program, columns, count, values)
