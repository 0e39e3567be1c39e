"""The problems of the experiment. A set is a seeded sequence, so any prefix is a fair sample."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import hpcsel
from hpcsel.problems.generated import generated

ALGORITHMS = ("GA", "PSO", "DE", "CMA-ES", "ES")
DEFAULTS = {name: (name, {}) for name in ALGORITHMS}
PAPER = {
    "GA": ("GA", {"sampling": "lhs"}),
    "PSO": ("PSO", {"sampling": "lhs"}),
    "DE": ("DE", {"sampling": "lhs", "CR": 0.1}),
    "CMA-ES": ("CMA-ES", {}),
    "ES": ("ES", {"n_offsprings": 200}),
}
# Training sets that serve both portfolios run GA and PSO once, from a random first population.
BOTH = DEFAULTS | {"paper DE": PAPER["DE"], "paper ES": PAPER["ES"]}

MIDDLE = (0.3, 0.4, 0.5, 0.6, 0.7)
INNER = (0.1, 0.2, *MIDDLE, 0.8, 0.9)
OUTER = (0.0, 0.1, 0.2, 0.8, 0.9, 1.0)
_DIMS = {2: 27, 3: 22, 4: 8, 7: 13, 10: 17, 14: 6, 20: 7}  # with their shares, in per cent


class Case(NamedTuple):
    """A problem, and the row that describes it to a split."""

    build: Callable[[], Any]
    function: str
    second: str
    alpha: float
    dim: int


class ProblemSet(NamedTuple):
    case: Callable[[int], Case]
    size: int
    portfolio: dict[str, tuple[str, dict[str, Any]]]
    runs: int


def _mixture(name: str, number: int, instances: range, alphas: tuple, dim: int = 5) -> Case:
    rng = random.Random(f"{name} {number}")
    first, second = rng.sample(range(1, 25), 2)
    instance, alpha = rng.choice(instances), rng.choice(alphas)

    def build() -> Any:
        return hpcsel.affine(*(hpcsel.bbob(f, instance, dim) for f in (first, second)), alpha)

    return Case(build, f"f{first}", f"f{second}", alpha, dim)


def _mixtures(name: str, instances: range, alphas: tuple) -> Callable[[int], Case]:
    return lambda number: _mixture(name, number, instances, alphas)


def _generated(function: int, dim: int = 5) -> Case:
    return Case(lambda: generated(function, 1, dim), f"g{function}", "", float("nan"), dim)


def _other_dimension(number: int) -> Case:
    rng = random.Random(f"dimension {number}")
    (dim,) = rng.choices(list(_DIMS), list(_DIMS.values()))
    if rng.random() < 0.75:
        return _generated(100_001 + number, dim)
    return _mixture("other", number, range(1, 6), (0.0, 0.0, 1.0, 1.0, *INNER), dim)


def _classic(number: int) -> Case:
    from experiments.generalisation.classic import CASES, classic

    name, dim = CASES[number]
    return Case(lambda: classic(name, dim), name, "", float("nan"), dim)


SETS = {
    "ends": ProblemSet(_mixtures("ends", range(1, 6), (0.0, 1.0)), 800, BOTH, 8),
    "mixtures": ProblemSet(_mixtures("mixtures", range(1, 6), INNER), 4000, BOTH, 8),
    "generated": ProblemSet(lambda number: _generated(number + 1), 4000, BOTH, 8),
    "dimensions": ProblemSet(_other_dimension, 3000, DEFAULTS, 8),
    "validation": ProblemSet(_mixtures("validation", range(11, 16), MIDDLE), 600, PAPER, 16),
    "test": ProblemSet(_mixtures("test", range(6, 11), MIDDLE), 1500, PAPER, 30),
    "test-outer": ProblemSet(_mixtures("outer", range(6, 11), OUTER), 1200, PAPER, 30),
    "classic": ProblemSet(_classic, 150, DEFAULTS, 30),
}
