"""The 55 features beside pflacco and orivex, and Latin hypercubes beside SciPy."""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import orivex
from scipy.stats import qmc

from benchmarks.harness import Row, cpu_seconds
from hpcsel.core.types import Floats
from hpcsel.features.ela import FEATURE_NAMES, ela
from hpcsel.kernels.sampling import lhs
from hpcsel.problems.bbob import bbob

# pflacco pins old libraries, so it has an environment of its own.
PFLACCO_PYTHON = Path(__file__).parents[1] / ".venv-pflacco" / "bin" / "python"
PFLACCO_TIMER = """
import sys, time, numpy as np
from pflacco import classical_ela_features as p

def seconds(X, y):
    start = time.process_time()
    p.calculate_information_content(X, y, ic_nn_start=0)
    for group in "dispersion ela_distribution ela_level ela_meta nbc pca".split():
        getattr(p, "calculate_" + group)(X, y)
    return time.process_time() - start

table = np.load(sys.argv[1])
seconds(table[:200, :-1], table[:200, -1])  # warm up
print(seconds(table[:, :-1], table[:, -1]))
"""
SHARED_WITH_ORIVEX = ("ela_distr", "ela_meta", "ic", "nbc")


def pflacco_seconds(X: Floats, y: Floats) -> float | None:
    if not PFLACCO_PYTHON.exists():
        print(f"pflacco is not timed: {PFLACCO_PYTHON} is missing", file=sys.stderr)
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.npy"
        np.save(path, np.column_stack([X, y]))
        return float(subprocess.check_output([PFLACCO_PYTHON, "-c", PFLACCO_TIMER, path]))


def sample(dim: int, n: int) -> tuple[Floats, Floats]:
    function = bbob(15, instance=1, dim=dim)
    X = lhs(n, function.lower, function.upper)
    return X, function(X)


def against_pflacco(dim: int, n: int, *targets: float) -> Row:
    X, y = sample(dim, n)
    ours, peer = 1e3 * cpu_seconds(partial(ela, X, y), repeats=20), pflacco_seconds(X, y)
    part = f"55 features, D = {dim}, n = {n:,}"
    return Row(part, ours, "ms", 1e3 * peer, "pflacco", *targets) if peer else Row(part, ours, "ms")


def with_ties(dim: int, n: int) -> Iterator[Row]:
    """How many times as long tied values and repeated points take as a smooth function."""
    X, y = sample(dim, n)
    twice, few = np.arange(n) // 2, np.arange(n) % 100
    cases = {
        "99 % of the points tie for the best": (X, np.maximum(y, np.quantile(y, 0.99))),
        "half of the points tie for the best": (X, np.maximum(y, np.median(y))),
        "ten steps of tied values": (X, y.argsort().argsort() * 10 // n),
        "every point twice": (X[twice], y[twice]),
        "100 distinct points": (X[few], y[few]),
    }
    smooth = cpu_seconds(partial(ela, X, y), repeats=2)
    for name, case in cases.items():
        ratio = cpu_seconds(partial(ela, *case), repeats=2, warm_up=False) / smooth
        yield Row(f"55 features, D = {dim}, n = {n:,}: {name}", ratio, "times as long", required=2)


def memory(dim: int, n: int) -> Row:
    """The kernels allocate nothing, so all memory is NumPy's, which tracemalloc sees."""
    X, y = sample(dim, n)
    tracemalloc.start()
    ela(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Row(f"their peak memory, D = {dim}, n = {n:,}", peak / 1e6, "MB", required=200)


def against_orivex(dim: int, n: int) -> Row:
    X, y = sample(dim, n)
    names = [feature.name for feature in orivex.list_features() if feature.name in FEATURE_NAMES]
    theirs = orivex.LandscapeSample(X, y, lower=[-5.0] * dim, upper=[5.0] * dim)
    peer = cpu_seconds(lambda: orivex.compute(theirs, names, y_normalization=None))
    ours = cpu_seconds(partial(ela, X, y, groups=SHARED_WITH_ORIVEX), repeats=20)
    part = f"the groups of orivex's {len(names)} features, D = {dim}, n = {n:,}"
    return Row(part, 1e3 * ours, "ms", 1e3 * peer, "orivex")


def against_scipy(dim: int, n: int) -> Row:
    lower, upper, sampler = np.full(dim, -5.0), np.full(dim, 5.0), qmc.LatinHypercube(dim, seed=0)
    peer = cpu_seconds(lambda: qmc.scale(sampler.random(n), lower, upper), repeats=50)
    ours = cpu_seconds(partial(lhs, n, lower, upper), repeats=50)
    return Row(f"Latin hypercube, D = {dim}, n = {n:,}", 1e3 * ours, "ms", 1e3 * peer, "SciPy")


def measure() -> Iterator[Row]:
    yield against_pflacco(5, 250)
    yield against_pflacco(5, 5_000, 500, 1000)
    yield against_pflacco(10, 10_000, 60, 120)
    yield memory(10, 10_000)
    yield from with_ties(5, 50_000)
    yield against_orivex(5, 5_000)
    yield against_scipy(5, 5_000)
