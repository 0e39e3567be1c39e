"""The formulas of the generated constrained problems."""

from hpcsel.core.types import Floats
from hpcsel.kernels import vmath
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, Lanes, load, maximum, splat, store

# Places in a shaped problem's `recipe`. A constraint whose weight is 0 is left out.
WIDTH, BIAS, TURNS, HEIGHT, POWER, RIPPLE, RIPPLES = range(7)
ARC, CURVE, WAVE, WAVES = range(7, 11)
SHIFT, STRETCH, SCALE, OFFSET = range(11, 19, 2)  # each has a place for either objective
FLOOR, LIFT, BUMP, BUMPS, BUMP_PHASE, SHARPNESS = range(19, 25)
GAP, GAPS, GAP_PHASE, GAP_LEVEL = range(25, 29)
CEILING, ROOM, BARRIER = range(29, 32)
PERIOD, BARRIER_LEVEL, WALLS = range(32, 35)
SIZE = 35
# Rows of its `axes`, which have a column for each distance variable.
CENTRE, BEND, PHASE, MIRROR, WEIGHT = range(5)
# Columns of a pair's `cuts`, which have a row for each constraint. Two vectors follow them.
MARGIN, CURVATURE, SWELL, SWELL_PHASE, FACTOR, VECTORS = range(6)


@helper(inline=False)
def _power(x: Lanes, exponent: float) -> Lanes:
    if exponent == 1.0:
        return x
    if exponent == 2.0:
        return x * x
    return vmath.power(maximum(x, 0.0), splat(exponent))


@helper(inline=False)
def _sin_pi(x: Lanes) -> Lanes:
    return vmath.sin_pi(x)


@helper
def _offset(recipe: Floats, axes: Floats, columns: Floats, d: int, i: int) -> Lanes:
    """How far distance variable `d` is from its best value, as a share of the box."""
    offset = load(columns, (d + 1, i)) / recipe[WIDTH] - axes[CENTRE, d]
    if axes[BEND, d] != 0.0:
        turns = load(columns, (0, i)) * (recipe[TURNS] / recipe[WIDTH])
        offset -= axes[BEND, d] * _sin_pi(turns + axes[PHASE, d])
    return offset


@kernel(allocates=False)
def coordinates(recipe: Floats, axes: Floats, columns: Floats, count: int, out: Floats) -> None:
    """Each point's position t and distance g, into the first two rows of `out`."""
    for i in range(0, count, LANES):
        along, total = splat(0.0), splat(0.0)
        for d in range(axes.shape[1]):
            if axes[MIRROR, d] != 0.0:
                along += axes[MIRROR, d] * _offset(recipe, axes, columns, d, i)
        for d in range(axes.shape[1]):
            z = _offset(recipe, axes, columns, d, i) - 2.0 * axes[MIRROR, d] * along
            ripple = recipe[RIPPLE] * vmath.sin_pi_squared(recipe[RIPPLES] * z)
            total += axes[WEIGHT, d] * (4.0 * z * z + ripple)
        store(out, (0, i), _power(load(columns, (0, i)) / recipe[WIDTH], recipe[BIAS]))
        store(out, (1, i), recipe[HEIGHT] * _power(total, recipe[POWER]))


@helper
def _shape(recipe: Floats, t: Lanes) -> tuple[Lanes, Lanes]:
    if recipe[ARC] != 0.0:
        first = _power(_sin_pi(0.5 * t), recipe[CURVE])
        second = _power(_sin_pi(0.5 - 0.5 * t), recipe[CURVE])
    else:
        first, second = t, 1.0 - _power(t, recipe[CURVE])
    return first, second + recipe[WAVE] * vmath.sin_pi_squared(recipe[WAVES] * t)


@kernel(allocates=False)
def outcomes(recipe: Floats, count: int, values: Floats) -> None:
    """Replace t and g, the first two rows of `values`, by the objectives and the constraints."""
    for i in range(0, count, LANES):
        t, g = load(values, (0, i)), load(values, (1, i))
        shape = _shape(recipe, t)
        for k in range(2):
            value = shape[k] + g * (recipe[SHIFT + k] + recipe[STRETCH + k] * shape[k])
            store(values, (k, i), recipe[OFFSET + k] + recipe[SCALE + k] * value)
        row = 2
        if recipe[FLOOR] != 0.0:
            bump = abs(_sin_pi(recipe[BUMPS] * t + recipe[BUMP_PHASE]))
            floor = recipe[LIFT] + recipe[BUMP] * _power(bump, recipe[SHARPNESS])
            store(values, (row, i), recipe[FLOOR] * (floor - g))
            g = maximum(g - maximum(floor, 0.0), 0.0)  # the other constraints count from here
            row += 1
        if recipe[GAP] != 0.0:
            wave = vmath.sin_pi_squared(recipe[GAPS] * t + recipe[GAP_PHASE])
            store(values, (row, i), recipe[GAP] * (wave - recipe[GAP_LEVEL]))
            row += 1
        if recipe[CEILING] != 0.0:
            store(values, (row, i), recipe[CEILING] * (g - recipe[ROOM]))
            row += 1
        if recipe[BARRIER] != 0.0:
            turns = g / recipe[PERIOD]
            wave = vmath.sin_pi_squared(turns - maximum(turns - recipe[WALLS], 0.0))
            store(values, (row, i), recipe[BARRIER] * (wave - recipe[BARRIER_LEVEL]))


@kernel(allocates=False)
def finish_pair(
    scaling: Floats, anchor: Floats, cuts: Floats, columns: Floats, count: int, values: Floats
) -> None:
    """Shift and scale the two objectives in `values`, and add the constraints."""
    dim = anchor.size
    for i in range(0, count, LANES):
        for k in range(2):
            store(values, (k, i), (load(values, (k, i)) - scaling[0, k]) * scaling[1, k])
        for c in range(cuts.shape[0]):
            value, turns = splat(-cuts[c, MARGIN]), splat(cuts[c, SWELL_PHASE])
            for d in range(dim):
                z = load(columns, (d, i)) - anchor[d]
                value += z * (cuts[c, VECTORS + d] + cuts[c, CURVATURE] * z)
                turns += z * cuts[c, VECTORS + dim + d]
            if cuts[c, SWELL] != 0.0:
                value += cuts[c, SWELL] * _sin_pi(turns)
            store(values, (2 + c, i), cuts[c, FACTOR] * value)
