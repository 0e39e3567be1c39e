"""Generated functions: random expressions over randomly transformed variables."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats
from hpcsel.problems.generated.draws import Draws
from hpcsel.problems.generated.program import Op, run_program
from hpcsel.problems.interpreter import Interpreted, step

REVISION = 1  # raise it when any value changes
MAX_DIM = 100
MAX_NUMBER = 2**31 - 1
_GAUGE_POINTS = 32

Code = list[Floats]


class Generated(Interpreted):
    """One instance of a generated function. Build it with `generated`.

    `traits` names the ingredients that were drawn for it.
    """

    interpreter = staticmethod(run_program)

    def __init__(self, function: int, instance: int, dim: int) -> None:
        recipe = _FunctionDraws(function, instance, dim)
        name = generated_name(function, instance, dim)
        super().__init__(name, recipe.function(), recipe.x_opt, recipe.f_opt)
        self.traits = frozenset(recipe.traits)


def generated(function: int, instance: int = 1, dim: int = 5) -> Generated:
    """Generate a function from random parts, on [-5, 5], to train models on.

    Args:
        function: a number from 1, which decides its structure.
        instance: a number from 1, which decides its optimum, rotations and phases.
        dim: the number of variables, from 1 to 100.

    Returns:
        A compiled problem with a known optimum. Its `traits` name the parts that were drawn.

    Example:
        >>> problem = hpcsel.generated(12, dim=3)
        >>> print(problem(problem.lower) > problem.f_opt)
        True
    """
    return Generated(
        whole_number("function", function, 1, MAX_NUMBER),
        whole_number("instance", instance, 1, MAX_NUMBER),
        whole_number("dim", dim, 1, MAX_DIM),
    )


def generated_name(function: int, instance: int, dim: int) -> str:
    return f"g{function}_i{instance}_d{dim}"


def _op(kind: Op, *operands: ArrayLike) -> Code:
    return [step(kind, *operands)]


class _FunctionDraws(Draws):
    def __init__(self, function: int, instance: int, dim: int) -> None:
        super().__init__("generated", function, instance, dim)
        self._gauge = self._numbers(-5, 5, dim, _GAUGE_POINTS)
        self.x_opt = self._numbers(-4.5, 4.5, dim) * self._one_of((1, 7), (0.3, 2), (0, 1))
        bounded = self._numbers(0, 1, dim) < self._between(0.2, 1.2)
        if self._has("optimum on a bound", 0.08):
            self.x_opt[bounded] = np.copysign(5.0, self.x_opt[bounded])
        self._height = self._log_between(0.3, 1e4)
        offset = self._log_between(0.1, 1000) * self._numbers(-1, 1, 1)[0]
        self.f_opt = round(float(offset), 2) if self._chance(0.4) else 0.0
        self._aligned = self._has("aligned with the axes", 0.35)

    def function(self) -> Code:
        code = self._tree(self.x_opt, self._one_of((1, 9), (2, 9), (3, 2)))
        if self._has("second funnel", 0.15):
            decoy = self._tree(self._numbers(-4, 4, self.dim), 1)
            raised = _op(Op.AFFINE, self._log_between(0.2, 2), self._log_between(0.002, 0.2))
            code += decoy + raised + _op(Op.LOWER)
        if self._has("terraces", 0.03):
            code += _op(Op.STAIRS, self._log_between(1e-5, 0.03))
        return code + _op(Op.AFFINE, self._height, self.f_opt)

    def _tree(self, centre: Floats, leaves: int) -> Code:
        if leaves == 1:
            return self._leaf(centre)
        first, second = self._tree(centre, leaves - 1), self._leaf(centre)
        kind = self._one_of((Op.ADD, 9), (Op.MULTIPLY, 9), (Op.HIGHER, 1), (Op.LOWER, 1))
        if kind == Op.MULTIPLY:
            self.traits.add("product")
            share, total = self._between(0.15, 0.85), self._one_of((1, 4), (2, 1))
            first += _op(Op.POWER, total * share)
            second += _op(Op.POWER, total * (1 - share))
        else:
            second += _op(Op.AFFINE, self._log_between(0.01 if kind == Op.ADD else 0.3, 3), 0)
        return self._gauged(first + second + _op(kind))

    def _leaf(self, centre: Floats) -> Code:
        """A bowl or another global shape, perhaps roughened, with a typical value of 1."""
        frame = self._frame(centre)
        shapes = (self._bowl, 12), (self._basins, 2.5), (self._fit, 1.5), (self._holes, 1)
        shape: Callable[[], Code] = self._one_of(*shapes, (self._waves, 1.5))
        code = self._gauged(frame + shape())
        if self._has("rings", 0.08):
            added = self._log_between(0.01, 1) if self._chance(0.6) else 0.0
            code += _op(Op.RINGS, self._log_between(2, 40), added, self._between(0, 1))
        if self._has("ripples", 0.3):
            own = frame if self._chance(0.7) else self._frame(centre)
            ripples = self._gauged(own + self._one_of((self._waves, 5), (self._lattice, 1))())
            if self._chance(0.65):
                code += ripples + _op(Op.AFFINE, self._log_between(0.003, 2), 0) + _op(Op.ADD)
            else:
                code += ripples + _op(Op.AFFINE, self._log_between(0.1, 5), 1) + _op(Op.MULTIPLY)
        if self._has("noise", 0.04):
            noise = _op(Op.LATTICE, self._numbers(1e7, 1e8, self.dim))
            code += noise + _op(Op.AFFINE, self._log_between(0.05, 5), 1) + _op(Op.MULTIPLY)
        if self._chance(0.25):
            code += _op(Op.POWER, self._log_between(0.3, 2.5))
        if self._has("flat outskirts", 0.12):
            code += _op(Op.SATURATE, self._log_between(0.003, 1))
        return self._gauged(code)

    def _frame(self, centre: Floats) -> Code:
        """The variables as a leaf sees them."""
        dim, code = self.dim, _op(Op.CENTRE, centre)
        if self._has("plateaus", 0.05):
            snapped = self._numbers(0, 1, dim) < self._between(0.3, 2)
            code += _op(Op.SNAP, self._log_between(0.02, 1) * snapped)
        if not self._aligned:
            mixing = self._one_of(
                ("none", 2), ("full", 9), ("pairs", 2), ("slight", 2), ("chain", 3)
            )
            if mixing != "none":
                code += _op(Op.MIX, np.column_stack([np.zeros(dim), self._matrix(mixing)]))
            if self._has("curved valleys", 0.25):
                square, wavy = self._log_between(0.05, 1.5), self._chance(0.3)
                bent = self._numbers(0, 1, dim) < self._between(0.4, 2)
                curves = self._numbers(0.5, 1, dim, 3) * (square * (not wavy), wavy, 0.7)
                code += _op(Op.BEND, curves * bent[:, None])
        if self._has("asymmetry", 0.15):
            factors = self._log_between(1.5, 100) ** self._numbers(-0.5, 0.5, dim)
            code += _op(Op.STRETCH, factors, 1 / factors)
        return code

    def _matrix(self, mixing: str) -> Floats:
        dim, matrix = self.dim, np.eye(self.dim)
        if mixing == "chain":
            link = self._between(0.4, 1.3) * self._one_of((-1, 2), (1, 1))
            return matrix + link * (np.tri(dim, k=-1) if link > 0 else np.eye(dim, k=-1))
        turn = self._log_between(0.01, 0.3) if mixing == "slight" else math.pi
        pairs = [(i, j) for i in range(dim) for j in range(i)]
        for i, j in [(i, i - 1) for i in range(1, dim, 2)] if mixing == "pairs" else pairs:
            angle = turn * (2 * self._detail() - 1)
            c, s = math.cos(angle), math.sin(angle)
            matrix[i], matrix[j] = c * matrix[i] - s * matrix[j], s * matrix[i] + c * matrix[j]
        return matrix

    def _stretch(self, most: float) -> Code:
        """Axes of lengths that differ by up to `most`: evenly, or a few against the rest."""
        ratio = self._log_between(1, most) if self._chance(0.75) else 1.0
        if ratio > 30:
            self.traits.add("ill-conditioned")
        places = np.linspace(0, 1, self.dim)
        places = self._one_of((places, 3), (places > 0, 1), (places == 1, 1), (places > 0.5, 1))
        factors = ratio ** (places - 0.5)
        return _op(Op.STRETCH, factors, factors)

    def _bowl(self) -> Code:
        stretch, ones = self._stretch(2000), np.ones(self.dim)
        exponents = np.linspace(self._log_between(0.5, 3), self._log_between(1, 6), self.dim)
        bowls = _op(Op.POWERS, ones), _op(Op.POWERS, exponents), _op(Op.LARGEST)
        if self._has("not quadratic", 0.4):
            return stretch + self._one_of(*zip(bowls, (3, 5, 1), strict=True))
        return stretch + _op(Op.SQUARES, ones)

    def _basins(self) -> Code:
        self.traits.add("scattered basins")
        count, deepest = round(self._log_between(2, 40)), self._log_between(0.2, 3)
        depths = deepest * self._numbers(1, 6, count)
        steepness = self._numbers(0.4, 1.6, count) ** 2 * 2 / self.dim
        centres = self._numbers(-4.5, 4.5, count, self.dim) - self._numbers(-2, 2, self.dim)
        depths[0] = centres[0] = 0
        return _op(Op.BASINS, np.column_stack([depths, steepness, centres]))

    def _fit(self) -> Code:
        self.traits.add("least squares")
        count = math.ceil(self.dim * self._between(1, 2.5))
        reach = self._log_between(0.03, 0.6) / math.sqrt(self.dim)
        phases = self._numbers(-0.5, 0.5, count)
        directions = self._numbers(-reach, reach, count, self.dim)
        return self._stretch(10) + _op(Op.RESIDUALS, np.column_stack([phases, directions]))

    def _holes(self) -> Code:
        self.traits.add("flat outskirts")
        return _op(Op.HOLES, self._log_between(0.3, 100) * self._numbers(0.3, 1.7, self.dim))

    def _waves(self) -> Code:
        """In each variable a few waves, whose frequencies rise as their heights fall."""
        self.traits.add("ripples")
        count = self._one_of((1, 5), (2, 3), (3, 1), (6, 1.5))
        lowest = self._log_between(0.12, 3 if count < 3 else 0.8)
        rise, fall = self._between(1.3, 3 + count / 2), self._between(0.25, 0.9)
        octaves = np.arange(count)[:, None]
        heights = fall**octaves * self._numbers(0.5, 1.5, count, self.dim)
        frequencies = lowest * rise**octaves * self._numbers(0.7, 1.3, count, self.dim)
        return _op(Op.WAVES, self._chance(0.25), np.stack([heights, frequencies], axis=-1))

    def _lattice(self) -> Code:
        return _op(Op.LATTICE, self._log_between(0.1, 10) * self._numbers(0.4, 1.6, self.dim))

    def _gauged(self, code: Code) -> Code:
        """`code`, scaled to a median of about 1 over the box."""
        values = np.empty(_GAUGE_POINTS)
        run_program(np.concatenate(code), self._gauge, _GAUGE_POINTS, values)
        typical = float(f"{np.sort(values)[_GAUGE_POINTS // 2]:.3g}")
        return code + _op(Op.AFFINE, 1 / typical if typical > 1e-12 else 1.0, 0)
