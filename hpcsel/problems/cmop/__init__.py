"""Benchmarks with two objectives: the 36 of Andova et al., their whole suites, ZDT and DTLZ."""

from collections.abc import Sequence

import numpy as np

from hpcsel.core.checks import box, whole_number
from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.cmop import terms
from hpcsel.problems.cmop.definitions import (
    DEFINITIONS,
    DEGENERATE_IN_TWO,
    IN_THE_PAPER,
    LEFT_OUT,
    Definition,
)
from hpcsel.problems.constrained import Constrained

REVISION = 1
DEFAULT_DIFFICULTY = (0.25, 0.0, 0.0)
MAX_DIM = 1000
NAMES = tuple(IN_THE_PAPER)
SCALABLE = tuple(name for name, definition in DEFINITIONS.items() if definition.distances)
SUITES = tuple(dict.fromkeys(DEFINITIONS[name].suite for name in SCALABLE))
_GROUPS = "all", "scalable", *SUITES
_FEASIBLE_Y = 0.6  # meets DC3's constraint on the second variable


def _definition(name: str, alternatives: Sequence[str] = ()) -> Definition:
    if not isinstance(name, str) or name not in DEFINITIONS.keys() | LEFT_OUT:
        raise InputError(unknown("constrained problem", name, [*DEFINITIONS, *alternatives]))
    if name in LEFT_OUT:
        raise InputError(f"{name} {LEFT_OUT[name]}, so it is not among the benchmarks")
    return DEFINITIONS[name]


def suite_of(name: str) -> str:
    """A benchmark's suite. BNH, SRN and TNK each stand alone."""
    return _definition(name).suite


def names_in(group: str, dim: int = 2) -> list[str]:
    """The benchmarks of a group ("all", "scalable" or a suite), or the one of that name.

    A group leaves out those that are degenerate in `dim` variables.

    >>> names_in("ZDT")
    ['ZDT1', 'ZDT2', 'ZDT3', 'ZDT4', 'ZDT6']
    """
    if group not in _GROUPS:
        _definition(group, _GROUPS)
        return [group]
    if group == "all":
        return list(NAMES)
    members = [name for name in SCALABLE if group in ("scalable", suite_of(name))]
    return [name for name in members if dim > 2 or name not in DEGENERATE_IN_TWO]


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
    """`name` ends in the dimension unless that is 2. `difficulty` is None outside DAS-CMOP."""

    compiled = True

    def __init__(self, name: str, dim: int = 2, difficulty: Sequence[float] | None = None) -> None:
        self._definition = definition = _definition(name)
        dim = whole_number("dim", dim, 2, MAX_DIM)
        if dim != 2 and name not in SCALABLE:
            raise InputError(
                f"{name} has two variables and does not scale to dim = {dim}; "
                f"those that do are in {', '.join(SUITES)} (in a study: 'scalable')"
            )
        self.name, self.suite = name if dim == 2 else f"{name}_d{dim}", definition.suite
        bounds = box(definition.lower, definition.upper, 2)
        self.lower, self.upper = (bound.repeat([1, dim - 1]) for bound in bounds)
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

    def reduced(self) -> Constrained:
        """A problem in two variables with the same front."""
        if self.dim == 2:
            return self
        return _PositionAndDistance(self, self._definition, self._settings)


class _PositionAndDistance(Constrained):
    """A benchmark as a function of its first variable and of a share of its range of g."""

    compiled = True

    def __init__(self, whole: Benchmark, definition: Definition, settings: Floats) -> None:
        self.name, self.n_constraints = whole.name, whole.n_constraints
        self.lower, self.upper = box(0, [whole.upper[0], 1])
        self._kernel, self._settings = definition.kernel, np.append(terms.GIVEN, settings[1:])
        self._kind, self._others = int(settings[0]), whole.dim - 1
        assert definition.distances
        self._least, self._most = definition.distances

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        (x, share), most = columns, self._most
        # Only squared distances to a centre can be so small that the box cuts the front short.
        if self._kind in (terms.SPHERE, terms.LINKED):
            centre = np.sin(np.pi / 2 * x) if self._kind == terms.LINKED else 0.5
            most = np.minimum(most, self._others * np.maximum(centre, 1 - centre) ** 2)
        g = self._least + share * (most - self._least)
        self._kernel(self._settings, np.array([x, np.full_like(x, _FEASIBLE_Y), g]), count, values)


def cmop(name: str, dim: int = 2, *, difficulty: Sequence[float] | None = None) -> Benchmark:
    """Make a constrained benchmark with two objectives. See docs/constrained.md for the list.

    Args:
        name: such as "MW3" or "TNK".
        dim: the number of variables, from 2 to 1,000. BNH, SRN and TNK have only 2.
        difficulty: for a DAS-CMOP problem, its (eta, zeta, gamma). By default (0.25, 0, 0).

    Returns:
        A compiled problem.

    Example:
        >>> objectives, constraints = hpcsel.cmop("TNK")([1.0, 0.5])
        >>> print(objectives, (constraints <= 0).all())
        [1.  0.5] True
    """
    return Benchmark(name, dim, difficulty)
