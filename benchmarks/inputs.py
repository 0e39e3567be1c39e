"""Studies and files in three sizes. Nothing was tuned to them: renew them after tuning."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import hpcsel

_STUDY = """
name = "s"
runs = {runs}
budget = 1800
algorithms = ["GA", "PSO", "DE", "ES", "CMA-ES"]
[features]
samples_per_dim = 250
[[problems]]
suite = "many-affine"
dim = 3
instances = "7001-{last_train}"
[[problems]]
set = "test"
suite = "many-affine"
dim = 3
instances = "9001-{last_test}"
[evaluation]
models = ["xgboost", "mean", "random"]
"""
_CONSTRAINED = """
name = "c"
runs = {runs}
budget = 12000
algorithms = ["NSGA-III", "MOEA/D-IEpsilon", "C-TAEA"]
[features]
repeats = {runs}
[[problems]]
suite = "cmop"
names = ["MW8", "CTP4", "BNH"]
"""
STUDIES = "4, 200 and 2,000 problems with 1, 15 and 15 runs"
CONSTRAINED_STUDIES = "3 constrained problems; 1, 10, 100 runs and repeats"
SAMPLES = "20, 2,000, 20,000 rows at D = 6"


@contextmanager
def folders() -> Iterator[list[Path]]:
    """Three folders, each with the studies s.toml and c.toml, f.py and sample.csv."""
    sizes = {"tiny": (2, 1, 1, 20), "usual": (100, 15, 10, 2000), "large": (1000, 15, 100, 20_000)}
    with tempfile.TemporaryDirectory() as root:
        for name, (half, runs, constrained_runs, points) in sizes.items():
            folder = Path(root, name)
            folder.mkdir()
            study = _STUDY.format(runs=runs, last_train=7000 + half, last_test=9000 + half)
            (folder / "s.toml").write_text(study)
            (folder / "c.toml").write_text(_CONSTRAINED.format(runs=constrained_runs))
            (folder / "f.py").write_text("def f(x):\n    return abs(x - 0.7).sum() + x[0] ** 4\n")
            X = hpcsel.lhs(points, [-5] * 6, 5)
            np.savetxt(folder / "sample.csv", np.c_[X, hpcsel.bbob(19, 4, 6)(X)], delimiter=",")
        yield [Path(root, name) for name in sizes]
