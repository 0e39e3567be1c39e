"""The problems of the experiment. A set is a seeded sequence, so any prefix is a fair sample."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import hpcsel
from experiments.generalisation.classic import CASES, classic
from experiments.size import sized
from hpcsel.problems.generated import generated

ALGORITHMS = (
    *("GA", "PSO", "DE", "CMA-ES", "ES"),
    *("IPOP-CMA-ES", "BIPOP-CMA-ES", "lq-CMA-ES", "L-SHADE", "jSO"),
    *("BFGS", "Nelder-Mead", "trust-region", "Brent-STEP", "random-search"),
)
DEFAULTS = {name: (name, {}) for name in ALGORITHMS}
PAPER = {
    "GA": ("GA", {"sampling": "lhs"}),
    "PSO": ("PSO", {"sampling": "lhs"}),
    "DE": ("DE", {"sampling": "lhs", "CR": 0.1}),
    "CMA-ES": ("CMA-ES", {}),
    "ES": ("ES", {"n_offsprings": 200}),
}
# In training, GA and PSO start from a random population.
PAPER_TRAINING = PAPER | {name: DEFAULTS[name] for name in ("GA", "PSO")}

MIDDLE = (0.3, 0.4, 0.5, 0.6, 0.7)
INNER = (0.1, 0.2, *MIDDLE, 0.8, 0.9)
OUTER = (0.0, 0.1, 0.2, 0.8, 0.9, 1.0)
# With their shares, in per cent. The time of lq-CMA-ES and trust-region keeps the high ones rare.
_DIMS = {2: 29, 3: 26, 4: 10, 5: 19, 7: 7, 10: 6.5, 14: 1.5, 20: 1}


class Case(NamedTuple):
    """A problem, and the row that describes it to a split."""

    build: Callable[[], Any]
    function: str
    second: str
    alpha: float
    dim: int


class ProblemSet(NamedTuple):
    case: Callable[[int], Case]
    full_size: int
    tiny_size: int
    portfolio: dict[str, tuple[str, dict[str, Any]]]
    full_runs: int

    @property
    def size(self) -> int:
        return sized(self.full_size, self.tiny_size)

    @property
    def runs(self) -> int:
        return sized(self.full_runs, 1)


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


def _varied(number: int) -> Case:
    rng = random.Random(f"varied {number}")
    (dim,) = rng.choices(list(_DIMS), list(_DIMS.values()))
    dim = sized(dim, 2)
    function, kind = 100_001 + number, rng.random()
    if kind < 0.45:
        return _generated(function, dim)
    if kind < 0.65:
        return Case(lambda: hpcsel.applied(function, 1, dim), f"a{function}", "", float("nan"), dim)
    return _mixture("other", number, range(1, 6), (0.0, 0.0, 0.0, 1.0, 1.0, 1.0, *INNER), dim)


def _classic(number: int) -> Case:
    name, dim = CASES[number]
    dim = sized(dim, 2)
    return Case(lambda: classic(name, dim), name, "", float("nan"), dim)


SETS = {
    "ends": ProblemSet(_mixtures("ends", range(1, 6), (0.0, 1.0)), 800, 6, PAPER_TRAINING, 8),
    "mixtures": ProblemSet(_mixtures("mixtures", range(1, 6), INNER), 4000, 12, PAPER_TRAINING, 8),
    "generated": ProblemSet(lambda number: _generated(number + 1), 4000, 12, PAPER_TRAINING, 8),
    "test": ProblemSet(_mixtures("test", range(6, 11), MIDDLE), 1500, 3, PAPER, 30),
    "test-outer": ProblemSet(_mixtures("outer", range(6, 11), OUTER), 1200, 2, PAPER, 30),
    "varied": ProblemSet(_varied, 1500, 3, DEFAULTS, 1),
    "classic": ProblemSet(_classic, 150, 2, DEFAULTS, 2),
}
