"""Deb's bounded SBX and polynomial mutation, on vectors of single variables.

Bounds are scalars or vectors. The callers draw the uniform numbers, and decide which variables
take part. Results are good to eight digits of the step.
"""

from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import Lanes, fma, maximum, minimum, splat, where
from hpcsel.optimizers.operators.variates import rough_exp, rough_log


def mutation_rate(dim: int, prob_var: float | None = None) -> float:
    """The chance that a variable of a mutated individual changes, by default pymoo's."""
    return min(0.5, 1 / dim) if prob_var is None else prob_var


@helper
def clip(x: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(maximum(x, lower), upper)


@helper
def _raised(x: Lanes, exponent: float) -> Lanes:
    """x ** exponent for x in [0, 1], by squaring where the exponent is whole."""
    left = int(exponent)
    if left != exponent:
        return rough_exp(rough_log(x) * exponent)
    result = splat(1.0)
    while left > 1:
        if left & 1:
            result = result * x
        x = x * x
        left >>= 1
    return result * x


@helper
def _spread(gap: Lanes, room: Lanes, uniform: Lanes, eta: float) -> Lanes:
    """SBX's beta, from a distribution that is cut off `room` beyond the nearer parent."""
    mass = uniform * (2.0 - _raised(gap / fma(room, 2.0, gap), eta + 1.0))
    inside = mass <= 1.0
    root = 1.0 / (eta + 1.0)
    return rough_exp(rough_log(where(inside, mass, 2.0 - mass)) * where(inside, root, -root))


@helper
def sbx(
    first: Lanes, second: Lanes, lower: Lanes, upper: Lanes, uniform: Lanes, eta: float
) -> tuple[Lanes, Lanes]:
    """The lower and the higher child. Only lanes whose parents differ have a meaning."""
    low, high = minimum(first, second), maximum(first, second)
    gap, middle = high - low, 0.5 * (low + high)
    below = fma(_spread(gap, low - lower, uniform, eta), -0.5 * gap, middle)
    above = fma(_spread(gap, upper - high, uniform, eta), 0.5 * gap, middle)
    return clip(below, lower, upper), clip(above, lower, upper)


@helper
def _share_behind(x: Lanes, lower: Lanes, upper: Lanes, uniform: Lanes) -> Lanes:
    """The share of the range that the mutation moves away from."""
    return where(uniform <= 0.5, upper - x, x - lower) / (upper - lower)


@helper
def _mutant(x: Lanes, lower: Lanes, upper: Lanes, uniform: Lanes, tail: Lanes, eta: Lanes) -> Lanes:
    mass = 2.0 * minimum(uniform, 1.0 - uniform)
    step = rough_exp(rough_log(fma(1.0 - mass, tail, mass)) * (1.0 / (eta + 1.0))) - 1.0
    return clip(fma(where(uniform <= 0.5, step, -step), upper - lower, x), lower, upper)


@helper
def polynomial_mutation(x: Lanes, lower: Lanes, upper: Lanes, uniform: Lanes, eta: float) -> Lanes:
    tail = _raised(_share_behind(x, lower, upper, uniform), eta + 1.0)
    return _mutant(x, lower, upper, uniform, tail, eta)


@helper
def polynomial_mutation_by_lane(
    x: Lanes, lower: Lanes, upper: Lanes, uniform: Lanes, eta: Lanes
) -> Lanes:
    """The same, with one eta per lane."""
    tail = rough_exp(rough_log(_share_behind(x, lower, upper, uniform)) * (eta + 1.0))
    return _mutant(x, lower, upper, uniform, tail, eta)
