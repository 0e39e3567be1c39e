"""Evaluated points, as the feature groups take them."""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.jit import kernel
from hpcsel.problems.constrained import Constrained
from hpcsel.problems.fixed import free_part


class Sample(NamedTuple):
    """The last axis counts points. In a walk the last two count a block's members and the steps."""

    variables: Floats  # (dim, ...)
    objectives: Floats  # (2, ...)
    violation: Floats  # the Euclidean norm of the constraints' positive parts
    total: Floats  # their sum, which orders infeasible points

    def finite(self) -> Bools:
        return np.isfinite(self.objectives).all(axis=0) & np.isfinite(self.total)

    def keeping(self, wanted: Bools) -> "Sample":
        """The part that `wanted` marks along the last axis."""
        return self if wanted.all() else Sample(*(a.compress(wanted, axis=-1) for a in self))


@kernel(allocates=False)
def _violations(constraints: Floats, norms: Floats, totals: Floats) -> None:
    for i in range(totals.size):
        total = 0.0
        for c in range(constraints.shape[0]):
            total += 0.0 if constraints[c, i] <= 0.0 else constraints[c, i]  # NaN stays
        squares = 0.0
        if total > 0.0:
            for c in range(constraints.shape[0]):
                squares += (max(constraints[c, i], 0.0) / total) ** 2  # cannot overflow
        norms[i], totals[i] = total * math.sqrt(squares), total


def evaluated(problem: Constrained, variables: Floats) -> Sample:
    """The sample at `variables`, of shape (dim, ...)."""
    shape, count = variables.shape[1:], variables[0].size
    values = np.ascontiguousarray(problem.values_at(variables.reshape(problem.dim, count).T))
    norms, totals = np.empty((2, count))
    _violations(values[2:], norms, totals)
    return Sample(
        np.ascontiguousarray(variables),
        values[:2].copy().reshape(2, *shape),
        norms.reshape(shape),
        totals.reshape(shape),
    )


def landscape_of(problem: object) -> Constrained:
    """The problem that features describe: the given one, less its fixed variables."""
    if not isinstance(problem, Constrained):
        raise InputError(
            f"expected a constrained problem, such as hpcsel.cmop('MW3'), not {problem!r}"
        )
    return free_part(problem)
