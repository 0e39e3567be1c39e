"""The 24 noiseless BBOB functions, as steps of a program.

They follow Hansen, Finck, Ros and Auger (2009), "Real-Parameter Black-Box Optimization
Benchmarking 2009: Noiseless Functions Definitions", and COCO where the two differ.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.types import Floats
from hpcsel.problems.bbob import instance_random
from hpcsel.problems.bbob.program import Step
from hpcsel.problems.interpreter import step
from hpcsel.problems.landscapes import SCHWEFEL_DEPTH

Steps = list[Floats]

_SHARED_SEEDS = {4: 3, 18: 17}
_SECOND_STREAM = 1_000_000


class Instance:
    """One function's optimum and steps. The steps start from z = x - `centre`.

    `as_ioh` follows ioh where it departs from cocoex, in f13 and f20.
    """

    def __init__(self, function: int, instance: int, dim: int, as_ioh: bool) -> None:
        self.dim, self.as_ioh = dim, as_ioh
        self.seed = _SHARED_SEEDS.get(function, function) + 10_000 * instance
        self.f_opt = offset = instance_random.optimal_value(self.seed)
        self.place(instance_random.optimal_point(dim, self.seed))
        steps = _FUNCTIONS[function - 1](self)
        self.steps = np.concatenate([*steps, step(Step.FINISH, offset)])

    def place(self, x_opt: Floats, centred: bool = True) -> None:
        self.x_opt = x_opt
        self.centre = x_opt if centred else np.zeros(self.dim)

    @cached_property
    def r(self) -> Floats:
        return instance_random.rotation(self.dim, self.seed + _SECOND_STREAM)

    @cached_property
    def q(self) -> Floats:
        return instance_random.rotation(self.dim, self.seed)

    def ramp(self, top: float) -> Floats:
        """From 1 to `top` in equal ratios."""
        return np.array([top ** (i / (self.dim - 1)) for i in range(self.dim)])

    def stretched_q(self, condition: float) -> Floats:
        """Lambda Q."""
        return self.ramp(math.sqrt(condition))[:, None] * self.q

    def conditioning(self, condition: float) -> Floats:
        """The step z = R Lambda Q z."""
        stretched_r = self.r * self.ramp(math.sqrt(condition))
        return _rotate(
            np.array([instance_random.ordered_sum(row * self.q.T) for row in stretched_r])
        )

    def asymmetry(self, beta: float) -> Floats:
        return step(Step.BREAK_SYMMETRY, beta * np.arange(self.dim) / (self.dim - 1))

    def squares(self, first: float = 1.0, others: float = 1.0) -> Floats:
        return step(Step.SQUARES, first, np.full(self.dim - 1, others))


def _rotate(matrix: Floats, offset: float = 0.0) -> Floats:
    return step(Step.ROTATE, np.column_stack([np.full(len(matrix), offset), matrix]))


def _scale(factors: ArrayLike) -> Floats:
    return step(Step.SCALE, factors, factors)


def _sphere(p: Instance) -> Steps:
    return [p.squares()]


def _ellipsoid(p: Instance) -> Steps:
    return [step(Step.OSCILLATE), step(Step.SQUARES, p.ramp(1e6))]


def _rastrigin(p: Instance) -> Steps:
    stretch = _scale(p.ramp(math.sqrt(10)))
    return [step(Step.OSCILLATE), p.asymmetry(0.2), stretch, step(Step.RIPPLES), p.squares()]


def _bueche_rastrigin(p: Instance) -> Steps:
    skewed = np.arange(p.dim) % 2 == 0
    p.place(np.where(skewed, abs(p.x_opt), p.x_opt))
    scales = p.ramp(math.sqrt(10))
    skew = step(Step.SCALE, np.where(skewed, 10 * scales, scales), scales)
    return [step(Step.OSCILLATE), skew, step(Step.RIPPLES), p.squares(), step(Step.PENALTY, 100)]


def _linear_slope(p: Instance) -> Steps:
    signs = np.sign(p.x_opt)
    p.place(5 * signs, centred=False)
    return [_scale(signs), step(Step.SLOPE, p.ramp(10.0))]


def _attractive_sector(p: Instance) -> Steps:
    sector = step(Step.SCALE, np.where(p.x_opt > 0, 100, 1), np.where(p.x_opt < 0, 100, 1))
    flatten = [step(Step.OSCILLATE_VALUE), step(Step.POWER, 0.9)]
    return [p.conditioning(10), sector, p.squares(), *flatten]


def _step_ellipsoid(p: Instance) -> Steps:
    plateaus = [_rotate(p.stretched_q(10)), step(Step.ROUND), _rotate(p.r)]
    return [*plateaus, step(Step.AT_LEAST_SQUARES, 0.1, p.ramp(100.0)), step(Step.PENALTY, 1)]


def _rosenbrock_scale(dim: int) -> float:
    return max(1.0, math.sqrt(dim) / 8)


def _rosenbrock(p: Instance) -> Steps:
    p.place(0.75 * p.x_opt)
    return [_scale(np.full(p.dim, _rosenbrock_scale(p.dim))), step(Step.ROSENBROCK, 1.0)]


def _rotated_valley(p: Instance) -> Floats:
    """The matrix M of f9 and f19, whose optimum is where M x + 1/2 is one."""
    scale = _rosenbrock_scale(p.dim)
    p.place(instance_random.ordered_sum(p.q.T) / (2 * scale), centred=False)
    return scale * p.q


def _rotated_rosenbrock(p: Instance) -> Steps:
    return [_rotate(_rotated_valley(p), 0.5), step(Step.ROSENBROCK, 0.0)]


def _rotated_ellipsoid(p: Instance) -> Steps:
    return [_rotate(p.r), *_ellipsoid(p)]


def _discus(p: Instance) -> Steps:
    return [_rotate(p.r), step(Step.OSCILLATE), p.squares(first=1e6)]


def _bent_cigar(p: Instance) -> Steps:
    p.place(instance_random.optimal_point(p.dim, p.seed + _SECOND_STREAM))
    return [_rotate(p.r), p.asymmetry(0.5), _rotate(p.r), p.squares(others=1e6)]


def _sharp_ridge(p: Instance) -> Steps:
    axes = math.ceil(p.dim / 40) if p.as_ioh else 1
    along = np.arange(p.dim) < axes
    across = [step(Step.SQUARES, ~along / axes), step(Step.ROOT, 100)]
    return [p.conditioning(10), *across, step(Step.SQUARES, along / axes)]


def _different_powers(p: Instance) -> Steps:
    return [_rotate(p.r), step(Step.POWERS), step(Step.ROOT, 1)]


def _rotated_rastrigin(p: Instance) -> Steps:
    distort = [_rotate(p.r), step(Step.OSCILLATE), p.asymmetry(0.2), p.conditioning(10)]
    return [*distort, step(Step.RIPPLES), p.squares()]


def _weierstrass(p: Instance) -> Steps:
    distort = [_rotate(p.r), step(Step.OSCILLATE), p.conditioning(0.01)]
    return [*distort, step(Step.WEIERSTRASS), step(Step.PENALTY, 10 / p.dim)]


def _schaffers(p: Instance, condition: float) -> Steps:
    distort = [_rotate(p.r), p.asymmetry(0.5), _rotate(p.stretched_q(condition))]
    return [*distort, step(Step.SCHAFFERS), step(Step.PENALTY, 10)]


def _griewank_rosenbrock(p: Instance) -> Steps:
    return [_rotate(_rotated_valley(p)), step(Step.GRIEWANK_ROSENBROCK)]


def _schwefel(p: Instance) -> Steps:
    signs = np.where(instance_random.uniform(p.dim, p.seed) < 0.5, -1.0, 1.0)
    centre = 4.2096874637
    p.place(signs * centre / 2)
    if not p.as_ioh:
        # COCO reports a point 2e-10 from the centre, and a value with its rounding error.
        p.x_opt, best = signs * 4.2096874633 / 2, 420.96874633
        total = instance_random.ordered_sum(np.full(p.dim, best * math.sin(math.sqrt(best))))
        p.f_opt += 0.01 * (SCHWEFEL_DEPTH - float(total) / p.dim)
    return [_scale(2 * signs), step(Step.SCHWEFEL, centre, p.ramp(math.sqrt(10)))]


def _gallagher(p: Instance, peaks: int, reach: float, best_condition: float) -> Steps:
    def order(count: int, seed: int) -> list[int]:
        return instance_random.uniform(count, seed).argsort().tolist()

    tops = 2 * reach * instance_random.uniform(peaks * p.dim, p.seed).reshape(peaks, p.dim) - reach
    tops[0] *= 0.8
    p.place(tops[0], centred=False)
    heights = [10.0, *np.linspace(1.1, 9.1, peaks - 1)]
    conditions = [best_condition, *(1000 ** (k / (peaks - 2)) for k in order(peaks - 1, p.seed))]
    rows: list[ArrayLike] = []
    for peak in [0, *range(peaks - 1, 0, -1)]:  # the highest first
        exponents = (k / (p.dim - 1) - 0.5 for k in order(p.dim, p.seed + 1000 * peak))
        widths = np.sqrt([conditions[peak] ** e / (2 * p.dim) for e in exponents])
        offsets = -widths * instance_random.ordered_sum(p.q * tops[peak])
        rows += [math.log(10 / heights[peak]), np.column_stack([widths, offsets])]
    sharpen = [step(Step.OSCILLATE_VALUE), step(Step.SQUARE)]
    return [_rotate(p.q), step(Step.PEAKS, *rows), *sharpen, step(Step.PENALTY, 1)]


def _katsuura(p: Instance) -> Steps:
    return [p.conditioning(100), step(Step.KATSUURA, 10 / p.dim**1.2), step(Step.PENALTY, 1)]


def _lunacek(p: Instance) -> Steps:
    near, steepness = 2.5, 1 - 0.5 / (math.sqrt(p.dim + 20) - 4.1)
    far = -math.sqrt((near**2 - 1) / steepness)
    signs = np.where(instance_random.normal(p.dim, p.seed) < 0, -1.0, 1.0)
    p.place(signs * near / 2)
    bowls = [_scale(2 * signs), step(Step.FUNNELS, near - far, steepness)]
    return [*bowls, p.conditioning(100), step(Step.RIPPLES), step(Step.PENALTY, 1e4)]


_FUNCTIONS: tuple[Callable[[Instance], Steps], ...] = (
    _sphere,
    _ellipsoid,
    _rastrigin,
    _bueche_rastrigin,
    _linear_slope,
    _attractive_sector,
    _step_ellipsoid,
    _rosenbrock,
    _rotated_rosenbrock,
    _rotated_ellipsoid,
    _discus,
    _bent_cigar,
    _sharp_ridge,
    _different_powers,
    _rotated_rastrigin,
    _weierstrass,
    partial(_schaffers, condition=10),
    partial(_schaffers, condition=1000),
    _griewank_rosenbrock,
    _schwefel,
    partial(_gallagher, peaks=101, reach=5.0, best_condition=math.sqrt(1000)),
    partial(_gallagher, peaks=21, reach=4.9, best_condition=1000.0),
    _katsuura,
    _lunacek,
)
FUNCTION_COUNT = len(_FUNCTIONS)
