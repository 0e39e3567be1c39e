"""Generated problems of the kinds that users bring: fits of models to data, and designs."""

import math

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats
from hpcsel.problems.generated import MAX_DIM, MAX_NUMBER
from hpcsel.problems.generated.applied_program import TERMS, Family, Loss, model_values, run_program
from hpcsel.problems.generated.draws import Draws
from hpcsel.problems.interpreter import Interpreted

REVISION = 1  # raise it when any value changes


class Applied(Interpreted):
    """One instance of an applied problem. Build it with `applied`.

    `family` is "design" or the kind of model, and `traits` names what else was drawn for it.
    """

    interpreter = staticmethod(run_program)

    def __init__(self, function: int, instance: int, dim: int) -> None:
        recipe = _AppliedDraws("applied", function, instance, dim)
        super().__init__(applied_name(function, instance, dim), *recipe.problem())
        self.family, self.traits = recipe.family.name.lower(), frozenset(recipe.traits)


def applied(function: int, instance: int = 1, dim: int = 5) -> Applied:
    """Generate a curve fit, or a design whose constraints are penalties, on [-5, 5].

    Args:
        function: a number from 1, which decides its family and traits.
        instance: a number from 1, which decides its data and its optimum.
        dim: the number of variables, from 1 to 100.

    Returns:
        A compiled problem with a known optimum. Its `family` and `traits` say what was drawn.

    Example:
        >>> problem = hpcsel.applied(1, dim=3)
        >>> print(problem(problem.x_opt) == problem.f_opt)
        True
    """
    return Applied(
        whole_number("function", function, 1, MAX_NUMBER),
        whole_number("instance", instance, 1, MAX_NUMBER),
        whole_number("dim", dim, 1, MAX_DIM),
    )


def applied_name(function: int, instance: int, dim: int) -> str:
    return f"a{function}_i{instance}_d{dim}"


class _AppliedDraws(Draws):
    def problem(self) -> tuple[list[Floats], Floats, float]:
        """The program, the optimum and its value."""
        dim = self.dim
        self.family = self._one_of(*((kind, 3 if kind == Family.DESIGN else 1) for kind in Family))
        is_design = self.family == Family.DESIGN
        truth = np.ones(dim) if is_design else self._numbers(0.7, 1.3, dim)
        x_opt, scales = self._ranges(truth)
        loss = self._one_of(*zip(Loss, (14, 2, 3, 1), strict=True))
        self.traits.add("kinks" if is_design or loss in (Loss.ABSOLUTE, Loss.LARGEST) else "smooth")
        if not is_design:
            self.traits.add("least squares" if loss == Loss.SQUARES else "robust loss")
        weight, height = self._log_between(1.5, 1000), self._log_between(1e-3, 1e5)
        f_opt = height * (1.0 if is_design else self._log_between(1e-5, 0.1) * self._chance(0.8))
        resolution = self._log_between(1e-9, 1e-3) * self._has("plateaus", 0.08)
        margin = self._log_between(0.01, 2)
        margin = margin if self._has("failing region", 0.12) else math.inf
        normal = self._numbers(-1, 1, dim)
        header = np.array([self.family, loss, weight, height, f_opt, resolution, margin])
        variables = np.column_stack([x_opt, truth, scales, normal / math.hypot(*normal)])
        rows = self._design() if is_design else self._data(truth)
        return [header, variables.ravel(), rows.ravel()], x_opt, f_opt

    def _ranges(self, truth: Floats) -> tuple[Floats, Floats]:
        """Where each true parameter lies in the box, and its change per unit of its variable."""
        widest = self._log_between(10, 300)
        widest = widest if self._has("badly scaled", 0.35) else 3.0
        below = truth * self._numbers(0.3, 0.98, self.dim)
        above = truth * 0.5 * widest ** self._numbers(0, 1, self.dim)
        bounded = self._numbers(0, 1, self.dim) < self._between(0.2, 0.7)
        if self._has("optimum on a bound", 0.15):
            below[bounded] = 0.0
        return 10 * below / (below + above) - 5, (below + above) / 10

    def _data(self, truth: Floats) -> Floats:
        times = np.linspace(0.02, 1, 2 * self.dim + 6)
        return np.column_stack([times, model_values(int(self.family), truth, times)])

    def _design(self) -> Floats:
        """Exponents. All constraints are active at the optimum, and balance the cost's slope there.

        In the logarithms of the parameters the problem is convex, so that optimum is global.
        """
        dim, count = self.dim, math.ceil(self.dim * self._between(0.1, 1.1))
        used = self._numbers(0, 1, count + 1, TERMS, dim) < 2.5 / dim
        exponents = self._numbers(-2, 2, count + 1, TERMS, dim) * used
        multipliers = self._numbers(0.2, 1, count, 1, 1) / math.sqrt(count)
        exponents[0] -= exponents[0].mean(axis=0) + (multipliers * exponents[1:]).sum(0).mean(0)
        return exponents
