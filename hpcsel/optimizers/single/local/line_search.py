"""A line search by parabolas. It needs the slope at its origin only, since gradients are dear."""

import math

from hpcsel.kernels.jit import helper
from hpcsel.optimizers.single.local.algebra import parabola
from hpcsel.optimizers.single.local.base import Status

# Positions are multiples of the direction, and a rise is a value less the origin's. `low` is the
# best position so far. `near` and `far` are its neighbours; `before` is the one before `near`.
LINE_FLOATS = "slope trial before before_rise near near_rise low low_rise far far_rise"
LINE_INTEGERS = "refinements"


@helper
def begin_line(line: Status, slope: float) -> None:
    line.slope, line.trial, line.refinements = slope, 1.0, 0
    line.near = line.near_rise = line.low = line.low_rise = 0.0
    line.far = line.far_rise = math.inf


@helper
def continue_line(line: Status, rise: float, tolerance: float) -> bool:
    """Take in the rise at `line.trial`, and set the next trial if one is worth its evaluation.

    It is while it promises more than `tolerance` of what the line has gained so far.
    """
    _bracket(line, rise)
    low, far = line.low, line.far
    if low == 0.0:
        share = 0.5 * line.slope * far / (line.slope * far - rise) if rise < math.inf else 0.3
        line.trial = far * min(max(share, 0.02), 0.5)
        return True
    line.refinements += 1
    slope, second = _parabola_at_low(line)
    move = -slope / second if second > 0.0 else math.inf
    move = min(max(move, 0.9 * (line.near - low)), 0.5 * (far - low), 10.0 * low)
    line.trial = low + move
    promise = -move * (slope + 0.5 * second * move)
    most = 20 if far == math.inf else 3
    return promise > -tolerance * line.low_rise and line.refinements <= most


@helper
def _bracket(line: Status, rise: float) -> None:
    trial = line.trial
    if rise < line.low_rise:  # the old best becomes a neighbour
        trial, line.low = line.low, trial
        rise, line.low_rise = line.low_rise, rise
    if trial < line.low:
        line.before, line.before_rise = line.near, line.near_rise
        line.near, line.near_rise = trial, rise
    else:
        line.far, line.far_rise = trial, rise


@helper
def _parabola_at_low(line: Status) -> tuple[float, float]:
    """The slope and second derivative there, from what is known closest to it."""
    low, rise = line.low, line.low_rise
    is_far_close = line.far - low < 2.0 * low and line.far_rise < math.inf
    if line.near == 0.0 and not is_far_close:
        second = 2.0 * (rise / low - line.slope) / low
        return line.slope + second * low, second
    a = line.near - low
    b = (line.far if is_far_close else line.before) - low
    rise_b = line.far_rise if is_far_close else line.before_rise
    return parabola(a, (line.near_rise - rise) / a, b, (rise_b - rise) / b)
