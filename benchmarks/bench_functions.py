"""The Python functions on arrays, warm. Nothing was tuned to these inputs."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pymoo.problems import get_problem

import hpcsel
from benchmarks.harness import Sizes, cpu_seconds, wall_seconds
from benchmarks.inputs import BUDGETS, CALLS, PROGRAM, SAME
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.optimizers.registry import COMPILED

Work = Callable[[], object]
POINTS, RUNS, DIMS = (1, 10_000, 100_000), (1, 10, 100), (2, 4, 40)
MULTI = [name for name, module in COMPILED.items() if module.startswith("multi.")]
SINGLE = [*(name for name in COMPILED if name not in MULTI), "scipy:Powell"]
WITH_MATRICES = "CMA-ES", "BIPOP-CMA-ES", "lq-CMA-ES", "BFGS", "trust-region", "auto"
_BRIEF = 0.05  # seconds; only briefer calls are worth repeating


def _once(work: Work) -> float:
    return cpu_seconds(work, repeats=1, warm_up=False)


def timed(
    part: str,
    inputs: str,
    sizes: Sequence[int],
    job: Callable[[int], Work],
    clock: Callable[[Work], float] = _once,
) -> Sizes:
    def seconds(work: Work) -> float:
        first = clock(work)
        return min(first, clock(work), clock(work)) if first < _BRIEF else first

    job(sizes[0])()  # loads the kernels
    return Sizes(part, inputs, tuple(seconds(job(size)) for size in sizes))


def mixture(dim: int):
    return hpcsel.affine(hpcsel.bbob(17, 83, dim), hpcsel.bbob(11, 83, dim), 0.65)


def sample(n: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    X = hpcsel.lhs(n, [-5] * dim, 5)
    return X, mixture(dim)(X)


def called(f, points: int) -> Work:
    return partial(f, hpcsel.lhs(points, f.lower, f.upper))


def problems() -> Iterator[Sizes]:
    given = "1, 10,000, 100,000 points at D = 6"
    yield timed("`lhs`", given, POINTS, lambda n: partial(hpcsel.lhs, n, [-5] * 6, 5))
    for name, f in {
        "bbob": hpcsel.bbob(23, 83, 6),
        "affine": mixture(6),
        "many_affine": hpcsel.many_affine(83, 6),
        "generated": hpcsel.generated(83, dim=6),
        "Problem": hpcsel.Problem(lambda x: x @ x, -5, 5, dim=6),
        "cmop": hpcsel.cmop("MW11", dim=6),
        "generated_cmop": hpcsel.generated_cmop(83, dim=6),
        "ConstrainedProblem": hpcsel.ConstrainedProblem(lambda x: (x[:2], x[2:3]), [0] * 6, 1),
    }.items():
        yield timed(f"`{name}`, called", SAME, POINTS, partial(called, f))


def features() -> Iterator[Sizes]:
    given, sizes = "20, 2,000, 20,000 points", (20, 2000, 20_000)
    yield timed("`ela`", f"{given} at D = 6", sizes, lambda n: partial(hpcsel.ela, *sample(n, 6)))
    by_dim = "2,000 points at D = 2, 4, 40"
    yield timed("`ela`", by_dim, DIMS, lambda d: partial(hpcsel.ela, *sample(2000, d)))
    compute = partial(hpcsel.constrained_features, hpcsel.cmop("MW11"))
    part = "`constrained_features`"
    yield timed(part, given, sizes, lambda n: partial(compute, samples_per_dim=n // 2))
    given = "a mixture at D = 2, 4, 40"
    yield timed("`recommend`", given, DIMS, lambda d: partial(hpcsel.recommend, mixture(d)))


def optimizers() -> Iterator[Sizes]:
    def by_runs(name: str, runs: int) -> Work:
        return partial(hpcsel.optimize, mixture(6), name, 1500, runs)

    def by_dim(name: str, dim: int) -> Work:
        return partial(hpcsel.optimize, mixture(dim), name, 1500, 1)

    def constrained(name: str, runs: int) -> Work:
        return partial(hpcsel.optimize, problem, name, 12_000, runs)

    problem = hpcsel.cmop("MW11")
    for names, given, sizes, job in (
        (SINGLE, "1, 10, 100 runs of 1,500 evaluations at D = 6", RUNS, by_runs),
        (WITH_MATRICES, "one such run at D = 2, 4, 40", DIMS, by_dim),
        (MULTI, "1, 10, 100 runs of 12,000 evaluations on MW11", RUNS, constrained),
    ):
        for number, name in enumerate(names):
            yield timed(f"`optimize`, {name}", SAME if number else given, sizes, partial(job, name))


def fronts() -> Iterator[Sizes]:
    dtlz = get_problem("dtlz4", n_var=6, n_obj=3)
    three = hpcsel.ConstrainedProblem(
        lambda X: (dtlz.evaluate(X), X[:, :1] - 0.9), [0] * 6, 1, objectives=3, vectorized=True
    )
    given, efforts = "1,000, 10,000, 100,000 evaluations", (1000, 10_000, 100_000)
    for part, problem in ("MW11", hpcsel.cmop("MW11")), ("three objectives", three):
        job = partial(partial, estimate_front, problem)
        yield timed(f"`estimate_front`, {part}", given, efforts, job)
    three.front = estimate_front(three, 5000)
    job = partial(partial, hpcsel.optimize, three, "pymoo:NSGA3", runs=1)
    given = "one run of 200, 2,000, 20,000 evaluations"
    yield timed("`optimize`, three objectives", given, (200, 2000, 20_000), job)


def loss(x: np.ndarray) -> float:
    return abs(x - 0.7).sum() + x[0] ** 4


def searches() -> Iterator[Sizes]:
    bounds, awk = [(-1, 2)] * 6, hpcsel.command(["awk", "--", PROGRAM])

    def minimize(f: Callable, **options: object) -> Callable[[int], Work]:
        return partial(partial, hpcsel.minimize, f, bounds, progress=False, **options)

    def with_journal(budget: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            minimize(loss, journal=Path(folder, "journal"))(budget)()

    def ask_and_tell(budget: int) -> None:
        search = hpcsel.Search(bounds, budget)
        while not search.done:
            X = search.ask()
            search.tell(X, [loss(x) for x in X])

    given = "20, 2,000, 20,000 calls of a Python function at D = 6"
    yield timed("`minimize`", given, BUDGETS, minimize(loss))
    for part, job in {
        "`minimize(integer=...)`": minimize(loss, integer=[True] * 3 + [False] * 3),
        "`minimize(noisy=True)`": minimize(lambda x, rng: loss(x) + rng.normal(), noisy=True),
        "`Search`": partial(partial, ask_and_tell),
    }.items():
        yield timed(part, SAME, BUDGETS, job)
    for part, given, sizes, job in (
        ("journal=...", SAME, BUDGETS, partial(partial, with_journal)),
        ("workers=2", SAME, BUDGETS, minimize(loss, workers=2)),
        ("command(...)", "10, 100, 1,000 calls of awk", CALLS, minimize(awk)),
    ):
        yield timed(f"`minimize({part})`", f"{given}, by the wall clock", sizes, job, wall_seconds)


def measure() -> Iterator[Sizes]:
    for rows in problems, features, optimizers, fronts, searches:
        yield from rows()
