"""The table of the benchmarks: each one's kernel, settings and box."""

import math
from collections.abc import Callable
from typing import NamedTuple

from hpcsel.core.types import Floats
from hpcsel.problems.cmop import kernels, mw, terms


class Definition(NamedTuple):
    suite: str
    kernel: Callable[[Floats, Floats, int, Floats], None]
    settings: tuple[float, ...]  # what the kernel needs to know
    n_constraints: int
    # A pair is the bound of the first variable, and that of all the others.
    lower: float | tuple[float, float] = 0.0
    upper: float | tuple[float, float] = 1.0
    # The least distance g, and one beyond all of the front; None if the problem does not scale.
    distances: tuple[float, float] | None = None


def _mw(number: int, distance: int, n_constraints: int, upper: float = 1.0) -> Definition:
    return Definition("MW", mw.mw, (distance, number), n_constraints, 0.0, upper, (1, 2.5))


_DTLZ = {
    "DTLZ1": (terms.STEEP_RIPPLES, kernels.LINE),
    "DTLZ2": (terms.SPHERE, kernels.CIRCLE),
    "DTLZ3": (terms.STEEP_RIPPLES, kernels.CIRCLE),
    "DTLZ4": (terms.SPHERE, kernels.BIASED_CIRCLE),
    "DTLZ5": (terms.SPHERE, kernels.CIRCLE),  # with two objectives, it is DTLZ2
    "DTLZ6": (terms.ROOTS, kernels.CIRCLE),
}


def _dtlz(suite: str, form: tuple[int, int], constraints: int, count: int) -> Definition:
    # DC3's constraint on y keeps g from about 1, and its constraint on g from more.
    distances = (1, 2) if constraints == kernels.DC3 else (0, 1.5)
    return Definition(suite, kernels.dtlz, (*form, constraints), count, distances=distances)


def _zdt(suite: str, number: int, distance: int, low: float = 0, high: float = 1) -> Definition:
    return Definition(suite, kernels.zdt, (distance, number), 0, (0, low), (1, high), (1, 2))


def _das_cmop(number: int) -> Definition:
    settings = terms.LINKED if number <= 3 else terms.RIPPLES, number
    return Definition("DAS-CMOP", kernels.das_cmop, settings, 11, distances=(0, 4))


def _ctp(*waves: tuple[float, ...]) -> Definition:
    """Each wave is a constraint's (theta / pi, a, b, c, d, e); CTP1 has none."""
    settings: list[float] = [terms.RASTRIGIN]
    for turns, *others in waves:
        settings += math.sin(turns * math.pi), math.cos(turns * math.pi), *others
    return Definition("CTP", kernels.ctp, tuple(settings), len(waves) or 2, (0, -5), (1, 5), (1, 6))


_CTP6 = (0.1, 40, 0.5, 1, 2, -2)
IN_THE_PAPER = {
    "MW3": _mw(3, terms.MW_CHAIN, 2),
    "MW6": _mw(6, terms.MW_WELLS, 1, 1.1),
    "MW7": _mw(7, terms.MW_CHAIN, 2),
    "MW8": _mw(8, terms.MW_WELLS, 1),
    "MW10": _mw(10, terms.MW_WELLS, 3),
    "MW11": _mw(11, terms.MW_CHAIN, 4, math.sqrt(2)),
    "MW13": _mw(13, terms.MW_WELLS, 2, 1.5),
    "MW14": _mw(14, terms.MW_CHAIN, 1, 1.5),
    "C1-DTLZ1": _dtlz("C-DTLZ", _DTLZ["DTLZ1"], kernels.C1, 1),
    "C1-DTLZ3": _dtlz("C-DTLZ", _DTLZ["DTLZ3"], kernels.C1, 1),
    "C2-DTLZ2": _dtlz("C-DTLZ", _DTLZ["DTLZ2"], kernels.C2, 1),
    "Convex-C2-DTLZ2": _dtlz("C-DTLZ", (terms.SPHERE, kernels.CONVEX), kernels.C2, 1),
    "C3-DTLZ1": _dtlz("C-DTLZ", _DTLZ["DTLZ1"], kernels.C3, 2),
    "CTP1": _ctp(),
    "CTP2": _ctp((-0.2, 0.2, 10, 1, 6, 1)),
    "CTP3": _ctp((-0.2, 0.1, 10, 1, 0.5, 1)),
    "CTP4": _ctp((-0.2, 0.75, 10, 1, 0.5, 1)),
    "CTP5": _ctp((-0.2, 0.1, 10, 2, 0.5, 1)),
    "CTP6": _ctp(_CTP6),
    "CTP7": _ctp((-0.05, 40, 5, 1, 6, 0)),
    "CTP8": _ctp(_CTP6, (-0.05, 40, 2, 1, 6, 0)),
    **{f"DAS-CMOP{k}": _das_cmop(k) for k in range(1, 7)},
    **{
        f"DC{k}-{base}": _dtlz("DC-DTLZ", _DTLZ[base], constraints, k)
        for k, constraints in enumerate((kernels.DC1, kernels.DC2, kernels.DC3), 1)
        for base in ("DTLZ1", "DTLZ3")
    },
    "BNH": Definition("BNH", kernels.classic, (kernels.BNH,), 2, 0.0, (5, 3)),
    "SRN": Definition("SRN", kernels.classic, (kernels.SRN,), 2, -20.0, 20.0),
    "TNK": Definition("TNK", kernels.classic, (kernels.TNK,), 2, 0.0, math.pi),
}
DEFINITIONS = IN_THE_PAPER | {
    "MW1": _mw(1, terms.MW_POWERS, 1),
    "MW2": _mw(2, terms.MW_WELLS, 1),
    "MW4": _mw(4, terms.MW_POWERS, 1),
    "MW5": _mw(5, terms.MW_POWERS, 3),
    "MW9": _mw(9, terms.MW_POWERS, 1),
    "MW12": _mw(12, terms.MW_POWERS, 2),
    "C3-DTLZ4": _dtlz("C-DTLZ", _DTLZ["DTLZ4"], kernels.C3, 2),
    **{f"ZDT{k}": _zdt("ZDT", k, terms.MEAN) for k in (1, 2, 3)},
    "ZDT4": _zdt("ZDT", 4, terms.FINE_RASTRIGIN, -5, 5),
    "ZDT6": _zdt("ZDT", 6, terms.ROOT_OF_MEAN),
    **{name: _dtlz("DTLZ", form, kernels.FREE, 0) for name, form in _DTLZ.items()},
    "DTLZ7": _zdt("DTLZ", 7, terms.MEAN),
}
# In two variables, the second has no effect on these MW problems, and C3-DTLZ4 is infeasible.
DEGENERATE_IN_TWO = frozenset({"MW1", "MW4", "MW5", "MW9", "MW12", "C3-DTLZ4"})
LEFT_OUT = {"ZDT5": "has binary variables"} | {
    f"DAS-CMOP{k}": "has three objectives" for k in (7, 8, 9)
}
