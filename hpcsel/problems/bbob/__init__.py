"""The BBOB suite on compiled kernels."""

from functools import lru_cache

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats
from hpcsel.problems.bbob.functions import FUNCTION_COUNT, Instance
from hpcsel.problems.bbob.program import ProgramProblem, Step
from hpcsel.problems.interpreter import step

REVISION = 1  # raise it when any value changes
MAX_DIM = 1000  # building a rotation costs dim ** 3
MAX_INSTANCE = 2**31 - 1

_instance = lru_cache(maxsize=512)(Instance)


class Bbob(ProgramProblem):
    """One instance of a BBOB function. Build it with `bbob`."""

    def __init__(self, function: int, instance: int, dim: int, as_ioh: bool = False) -> None:
        self.function, self.instance = function, instance
        definition = _instance(function, instance, dim, as_ioh)
        self._centre, self._steps = definition.centre, definition.steps
        name = f"f{function}_i{instance}_d{dim}"
        super().__init__(name, self.steps(), definition.x_opt, definition.f_opt)

    def steps(self, moves: tuple[Floats, Floats] | None = None) -> list[Floats]:
        """The steps that compute f(x), or f(x + moves[0] + moves[1])."""
        added = np.zeros(2 * self._centre.size) if moves is None else moves
        return [step(Step.START, added, self._centre), self._steps]


def bbob(function: int, instance: int = 1, dim: int = 5) -> Bbob:
    """Make one of the 24 BBOB test functions, on [-5, 5]. Its values are those of cocoex.

    Args:
        function: its number, from 1 to 24.
        instance: the number of its shifted and rotated copy, from 1. It is the true id, as in
            `cocoex.BareProblem`, and not the position in a `cocoex.Suite`.
        dim: the number of variables, from 2 to 1,000.

    Returns:
        A compiled problem with a known optimum.

    Example:
        >>> f = hpcsel.bbob(1, instance=1, dim=5)
        >>> print(f.name, f(f.x_opt))
        f1_i1_d5 79.48
    """
    return Bbob(
        whole_number("function", function, 1, FUNCTION_COUNT),
        whole_number("instance", instance, 1, MAX_INSTANCE),
        whole_number("dim", dim, 2, MAX_DIM),
    )
