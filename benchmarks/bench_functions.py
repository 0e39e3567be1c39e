"""The public Python functions, warm, on inputs that nothing was tuned to.

`run`, `evaluate`, `export` and the like do the work of their commands, and are timed there.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import hpcsel
from benchmarks.bench_commands import STUDY
from benchmarks.harness import Sizes, cpu_seconds


def timed(
    part: str, inputs: str, sizes: Sequence[int], job: Callable[[int], Callable[[], object]]
) -> Sizes:
    seconds = [
        cpu_seconds(job(size), repeats=1 if size == sizes[-1] else 3, warm_up=size == sizes[0])
        for size in sizes
    ]
    return Sizes(part, inputs, tuple(seconds))


def mixture(dim: int):
    return hpcsel.affine(hpcsel.bbob(18, 77, dim), hpcsel.bbob(6, 77, dim), 0.35)


def sample(n: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    X = hpcsel.lhs(n, [-5] * dim, 5)
    return X, mixture(dim)(X)


def measure() -> Iterator[Sizes]:
    points, runs, dims = (1, 10_000, 100_000), (1, 10, 100), (2, 4, 40)
    batches = "1, 10,000, 100,000 points at D = 7"
    bowl = hpcsel.Problem(lambda x: x @ x, -5, 5, dim=7)
    yield timed("`lhs`", batches, points, lambda n: partial(hpcsel.lhs, n, [-5] * 7, 5))
    for part, f in (
        ("`bbob`", hpcsel.bbob(16, 77, 7)),
        ("`affine`", mixture(7)),
        ("`Problem`", bowl),
    ):
        yield timed(
            f"{part}, called", "the same", points, lambda n, f=f: partial(f, sample(n, 7)[0])
        )
    ctp = hpcsel.cmop("CTP8")
    yield timed(
        "`cmop`, called",
        "as many at D = 2",
        points,
        lambda n: partial(ctp, hpcsel.lhs(n, ctp.lower, ctp.upper)),
    )
    yield timed(
        "`ela`",
        "20, 2,000, 20,000 points at D = 7",
        (20, 2000, 20_000),
        lambda n: partial(hpcsel.ela, *sample(n, 7)),
    )
    yield timed(
        "`ela`",
        "2,000 points at D = 2, 4, 40",
        dims,
        lambda d: partial(hpcsel.ela, *sample(2000, d)),
    )
    for name in ("GA", "PSO", "DE", "ES", "CMA-ES"):
        optimize = partial(hpcsel.optimize, algorithm=name, budget=7000)
        yield timed(
            f"`optimize`, {name}",
            "1, 10, 100 runs of 7,000 at D = 7",
            runs,
            lambda r, o=optimize: partial(o, mixture(7), runs=r),
        )
        yield timed(
            "",
            "10 runs at D = 2, 4, 40",
            dims,
            lambda d, o=optimize: partial(o, mixture(d), runs=10),
        )
    for name in ("NSGA-III", "MOEA/D-IEpsilon", "C-TAEA"):
        optimize = partial(hpcsel.optimize, ctp, name, 12_000)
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
        lambda n: partial(hpcsel.constrained_features, ctp, samples_per_dim=n),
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
    with tempfile.TemporaryDirectory() as folder:

        def loading(problems: int) -> Callable[[], object]:
            study = Path(folder, "s.toml")
            text = STUDY.format(runs=15, train=problems // 2, last=5000 + problems // 2)
            study.write_text(text.replace("1500", "50").replace("= 200", "= 10"))
            archive = hpcsel.run(study, Path(folder, str(problems)), evaluate=False).archive
            return lambda: hpcsel.load(archive).runs

        yield timed("`load(...).runs`", "300, 15,000, 150,000 runs", (4, 200, 2000), loading)
