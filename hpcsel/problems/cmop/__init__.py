"""The 36 constrained bi-objective benchmarks of Andova et al., in two variables."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hpcsel.core.checks import box
from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.cmop import kernels
from hpcsel.problems.constrained import Constrained

REVISION = 1
DEFAULT_DIFFICULTY = (0.25, 0.0, 0.0)


class _Definition(NamedTuple):
    suite: str
    kernel: Callable[[Floats, Floats, int, Floats], None]
    settings: tuple[float, ...]  # what the kernel needs to know
    n_constraints: int
    lower: float | tuple[float, float] = 0.0
    upper: float | tuple[float, float] = 1.0


def _mw(number: int, n_constraints: int, upper: float = 1.0) -> _Definition:
    return _Definition("MW", kernels.mw, (number,), n_constraints, 0.0, upper)


def _dtlz(suite: str, shape: int, constraints: int, count: int) -> _Definition:
    return _Definition(suite, kernels.dtlz, (shape, constraints), count)


def _ctp(*waves: tuple[float, ...]) -> _Definition:
    """Each wave is a constraint's (theta / pi, a, b, c, d, e); CTP1 has none."""
    settings = [
        value
        for turns, *others in waves
        for value in (math.sin(turns * math.pi), math.cos(turns * math.pi), *others)
    ]
    return _Definition("CTP", kernels.ctp, tuple(settings), len(waves) or 2, (0, -5), (1, 5))


_CTP6 = (0.1, 40, 0.5, 1, 2, -2)
_DEFINITIONS = {
    "MW3": _mw(3, 2),
    "MW6": _mw(6, 1, 1.1),
    "MW7": _mw(7, 2),
    "MW8": _mw(8, 1),
    "MW10": _mw(10, 3),
    "MW11": _mw(11, 4, math.sqrt(2)),
    "MW13": _mw(13, 2, 1.5),
    "MW14": _mw(14, 1, 1.5),
    "C1-DTLZ1": _dtlz("C-DTLZ", kernels.DTLZ1, kernels.C1, 1),
    "C1-DTLZ3": _dtlz("C-DTLZ", kernels.DTLZ3, kernels.C1, 1),
    "C2-DTLZ2": _dtlz("C-DTLZ", kernels.DTLZ2, kernels.C2, 1),
    "Convex-C2-DTLZ2": _dtlz("C-DTLZ", kernels.CONVEX_DTLZ2, kernels.C2, 1),
    "C3-DTLZ1": _dtlz("C-DTLZ", kernels.DTLZ1, kernels.C3, 2),
    "CTP1": _ctp(),
    "CTP2": _ctp((-0.2, 0.2, 10, 1, 6, 1)),
    "CTP3": _ctp((-0.2, 0.1, 10, 1, 0.5, 1)),
    "CTP4": _ctp((-0.2, 0.75, 10, 1, 0.5, 1)),
    "CTP5": _ctp((-0.2, 0.1, 10, 2, 0.5, 1)),
    "CTP6": _ctp(_CTP6),
    "CTP7": _ctp((-0.05, 40, 5, 1, 6, 0)),
    "CTP8": _ctp(_CTP6, (-0.05, 40, 2, 1, 6, 0)),
    **{f"DAS-CMOP{k}": _Definition("DAS-CMOP", kernels.das_cmop, (k,), 11) for k in range(1, 7)},
    **{
        f"DC{k}-DTLZ{number}": _dtlz("DC-DTLZ", shape, constraints, k)
        for k, constraints in enumerate((kernels.DC1, kernels.DC2, kernels.DC3), 1)
        for number, shape in ((1, kernels.DTLZ1), (3, kernels.DTLZ3))
    },
    "BNH": _Definition("BNH", kernels.classic, (kernels.BNH,), 2, 0.0, (5, 3)),
    "SRN": _Definition("SRN", kernels.classic, (kernels.SRN,), 2, -20.0, 20.0),
    "TNK": _Definition("TNK", kernels.classic, (kernels.TNK,), 2, 0.0, math.pi),
}
NAMES = tuple(_DEFINITIONS)


def _definition(name: str) -> _Definition:
    if name not in NAMES:
        raise InputError(unknown("constrained problem", name, NAMES))
    return _DEFINITIONS[name]


def suite_of(name: str) -> str:
    """The benchmark suite of one of `NAMES`. BNH, SRN and TNK each stand alone."""
    return _definition(name).suite


def _checked_difficulty(difficulty: Sequence[float]) -> tuple[float, ...]:
    try:
        levels = tuple(float(level) for level in difficulty)
    except (TypeError, ValueError):
        levels = ()
    if len(levels) != 3 or not all(0 <= level <= 1 for level in levels):
        raise InputError(
            f"difficulty must be three numbers from 0 to 1 (eta, zeta, gamma), not {difficulty!r}"
        )
    return levels


class Benchmark(Constrained):
    """One of `NAMES`. `difficulty` is None outside DAS-CMOP."""

    compiled = True

    def __init__(self, name: str, difficulty: Sequence[float] | None = None) -> None:
        definition = _definition(name)
        self.name, self.suite = name, definition.suite
        self.lower, self.upper = box(definition.lower, definition.upper, 2)
        self.n_constraints = definition.n_constraints
        self.difficulty = None
        if self.suite == "DAS-CMOP":
            self.difficulty = _checked_difficulty(
                DEFAULT_DIFFICULTY if difficulty is None else difficulty
            )
        elif difficulty is not None:
            raise InputError(f"{name} has no difficulty; only DAS-CMOP1 to DAS-CMOP6 take one")
        self._kernel = definition.kernel
        self._settings = np.array(definition.settings + (self.difficulty or ()), dtype=np.float64)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        self._kernel(self._settings, columns, count, values)


def cmop(name: str, *, difficulty: Sequence[float] | None = None) -> Benchmark:
    """A benchmark by name: `c(X)` gives objectives (n, 2) and constraints (n, m), met where <= 0.

    `difficulty` is DAS-CMOP's (eta, zeta, gamma), by default (0.25, 0, 0).
    """
    return Benchmark(name, difficulty)
