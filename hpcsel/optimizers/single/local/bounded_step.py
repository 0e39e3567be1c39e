"""A quasi-Newton step within the unit box, from the inverse Hessian alone."""

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.optimizers.single.local.algebra import add, copy, fill, scale
from hpcsel.optimizers.single.local.base import advance_to_bound


@helper(inline=False)
def hold(inverse: Floats, held: int) -> None:
    """Make an inverse Hessian that of the other variables, by its Schur complement."""
    for d in range(len(inverse)):
        if d != held and inverse[d, held] != 0.0 and inverse[held, held] > 0.0:
            add(inverse[d], -inverse[d, held] / inverse[held, held], inverse[held])
        inverse[d, held] = 0.0
    fill(inverse[held], 0.0)


@helper
def bend_at_bounds(x: Floats, step: Floats, inverse: Floats, out: Floats) -> None:
    """Follow `step` from `x`, holding each variable that meets a bound while the others adapt.

    `out` is the whole move. It uses up `step`, and reduces `inverse`.
    """
    copy(x, out)
    for turn in range(len(x)):
        allow_interrupt(turn, inverse.size)
        share, met = advance_to_bound(out, step, 1.0)
        if met < 0 or not inverse[met, met] > 0.0:
            break
        scale(step, 1.0 - share)
        add(step, -step[met] / inverse[met, met], inverse[met])
        step[met] = 0.0
        hold(inverse, met)
    add(out, -1.0, x)
