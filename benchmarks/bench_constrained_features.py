"""Feature vectors and images of constrained problems, with their evaluations, and the network."""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.commands import hpcsel, preset
from benchmarks.harness import Row, cpu_seconds
from hpcsel.features.constrained.images import sample_image
from hpcsel.features.constrained.landscape import constrained_features
from hpcsel.problems.cmop import NAMES, cmop
from hpcsel.problems.constrained import Constrained, ConstrainedProblem

REPEATS = 5


def _milliseconds(work: partial) -> float:
    return 1e3 / REPEATS * cpu_seconds(lambda: [work(seed) for seed in range(REPEATS)])


def _vector(problem: Constrained) -> float:
    nadir = problem.front and problem.front.nadir
    return _milliseconds(partial(constrained_features, problem, nadir=nadir))


def _two_bowls(x: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    return [(x**2).sum(axis=1), ((x - 1) ** 2).sum(axis=1)], x[:, :2] - 0.5


def _epoch() -> float:
    from hpcsel.learning.classification.network import trainer

    rng = np.random.default_rng(0)
    images, labels = rng.random((7000, 32, 32, 3), np.float32), rng.integers(0, 5, (7000, 1))
    return cpu_seconds(partial(trainer(1, 1e-4, 10).fit, images, labels, 1, 1000), repeats=2)


def _whole_paper() -> float:
    with tempfile.TemporaryDirectory() as folder:
        study = preset("cmop-prediction", Path(folder))
        study.write_text(study.read_text().replace(', "dnn"]', "]"))
        return hpcsel("run", study, "--no-evaluate", "--store", folder).cpu


def measure() -> Iterator[Row]:
    problems = [cmop(name) for name in NAMES]
    times = [_vector(problem) for problem in problems]
    yield Row(
        "80 constrained features, mean of 36 problems", mean(times), "ms", required=20, goal=2
    )
    yield Row("80 constrained features, slowest problem", max(times), "ms", required=20)
    wide = ConstrainedProblem(_two_bowls, -1, 2, dim=10, vectorized=True)
    yield Row("80 constrained features, a NumPy problem with D=10", _vector(wide), "ms")
    images = [_milliseconds(partial(sample_image, problem)) for problem in problems]
    yield Row("Sample image, mean of 36 problems", mean(images), "ms")
    yield Row(
        "The constrained paper's fronts, runs, features and images",
        _whole_paper(),
        "s",
        required=600,
    )
    if find_spec("tensorflow"):
        yield Row("The network, one epoch of 7,000 images", _epoch(), "s")
