"""The Python functions on arrays, warm. Nothing was tuned to these inputs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import hpcsel
from benchmarks.harness import Sizes, cpu_seconds


def timed(
    part: str, inputs: str, sizes: Sequence[int], job: Callable[[int], Callable[[], object]]
) -> Sizes:
    return Sizes(part, inputs, tuple(cpu_seconds(job(size)) for size in sizes))


def mixture(dim: int):
    return hpcsel.affine(hpcsel.bbob(17, 83, dim), hpcsel.bbob(11, 83, dim), 0.65)


def sample(n: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    X = hpcsel.lhs(n, [-5] * dim, 5)
    return X, mixture(dim)(X)


def measure() -> Iterator[Sizes]:
    points, runs, dims = (1, 10_000, 100_000), (1, 10, 100), (2, 4, 40)
    batches = "1, 10,000, 100,000 points at D = 6"
    bowl = hpcsel.Problem(lambda x: x @ x, -5, 5, dim=6)
    yield timed("`lhs`", batches, points, lambda n: partial(hpcsel.lhs, n, [-5] * 6, 5))
    for part, f in (
        ("`bbob`", hpcsel.bbob(23, 83, 6)),
        ("`affine`", mixture(6)),
        ("`many_affine`", hpcsel.many_affine(83, 6)),
        ("`generated`", hpcsel.generated(83, dim=6)),
        ("`Problem`", bowl),
    ):
        yield timed(
            f"{part}, called", "the same", points, lambda n, f=f: partial(f, sample(n, 6)[0])
        )
    constrained = hpcsel.cmop("MW11")
    own = hpcsel.ConstrainedProblem(lambda x: (x, x[:1] - x[1:]), [0, 0], [1, 1])
    for part, f in (
        ("`cmop`", constrained),
        ("`generated_cmop`", hpcsel.generated_cmop(83)),
        ("`ConstrainedProblem`", own),
    ):
        yield timed(
            f"{part}, called",
            "as many at D = 2",
            points,
            lambda n, f=f: partial(f, hpcsel.lhs(n, f.lower, f.upper)),
        )
    yield timed(
        "`ela`",
        "20, 2,000, 20,000 points at D = 6",
        (20, 2000, 20_000),
        lambda n: partial(hpcsel.ela, *sample(n, 6)),
    )
    yield timed(
        "`ela`",
        "2,000 points at D = 2, 4, 40",
        dims,
        lambda d: partial(hpcsel.ela, *sample(2000, d)),
    )
    for name in ("GA", "PSO", "DE", "ES", "CMA-ES"):
        optimize = partial(hpcsel.optimize, algorithm=name, budget=9000)
        yield timed(
            f"`optimize`, {name}",
            "1, 10, 100 runs of 9,000 at D = 6",
            runs,
            lambda r, o=optimize: partial(o, mixture(6), runs=r),
        )
        yield timed(
            "",
            "10 runs at D = 2, 4, 40",
            dims,
            lambda d, o=optimize: partial(o, mixture(d), runs=10),
        )
    for name in ("NSGA-III", "MOEA/D-IEpsilon", "C-TAEA"):
        optimize = partial(hpcsel.optimize, constrained, name, 12_000)
        yield timed(
            f"`optimize`, {name}",
            "1, 10, 100 runs of 12,000",
            runs,
            lambda r, o=optimize: partial(o, r),
        )
    yield timed(
        "`constrained_features`",
        "20, 2,000, 20,000 points",
        (10, 1000, 10_000),
        lambda n: partial(hpcsel.constrained_features, constrained, samples_per_dim=n),
    )
    yield timed(
        "`pairwise_ranking_error`",
        "2, 10, 100 algorithms",
        (2, 10, 100),
        lambda k: partial(hpcsel.pairwise_ranking_error, np.arange(k), np.arange(k) % 7),
    )
    yield timed(
        "`recommend`",
        "a mixture at D = 2, 4, 40",
        dims,
        lambda d: partial(hpcsel.recommend, mixture(d)),
    )
