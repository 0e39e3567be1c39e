"""Studies and files in three sizes. Nothing was tuned to them: renew them after tuning."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import hpcsel

# `_SIZES` has three values for each word in braces.
_STUDIES = {
    "classic": """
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
""",
    "portfolio": """
runs = 2
budget = 200
algorithms = [
    "IPOP-CMA-ES", "BIPOP-CMA-ES", "lq-CMA-ES", "L-SHADE", "jSO", "BFGS", "Nelder-Mead",
    "trust-region", "Brent-STEP", "random-search", "auto", "scipy:Powell",
]
[features]
samples_per_dim = 25
[[problems]]
suite = "bbob"
dim = 2
functions = "{functions}"
instances = "31-{last_instance}"
[evaluation]
measure = "aocc"
models = ["cost-aware"]
""",
    "noisy": """
runs = 1
budget = 1000
algorithms = ["BIPOP-CMA-ES", "L-SHADE"]
[features]
repeats = 0
[[problems]]
suite = "bbob-noisy"
dim = 4
noise = "gaussian"
functions = "{functions}"
instances = "31-{last_instance}"
""",
    "program": """
runs = 1
budget = {calls}
algorithms = ["Nelder-Mead"]
[features]
repeats = 0
[[problems]]
suite = "command"
command = "awk -f f.awk --"
lower = [-1, -1]
upper = [2, 2]
""",
    "two": """
runs = {repeats}
budget = 12000
algorithms = ["NSGA-III", "NSGA-II", "GDE3"]
[features]
repeats = {repeats}
[[problems]]
suite = "cmop"
names = ["MW8", "CTP4", "BNH"]
""",
    "three": """
runs = {few_runs}
budget = 1000
front_evaluations = 5000
algorithms = ["pymoo:NSGA2", "pymoo:NSGA3"]
[[problems]]
suite = "pymoo"
names = ["dtlz4", "c2dtlz2"]
dim = 6
parameters = {{ n_obj = 3 }}
""",
}
_SIZES = {
    "runs": (1, 15, 15),
    "last_train": (7002, 7100, 8000),
    "last_test": (9002, 9100, 10_000),
    "functions": ("21-22", "1-24", "1-24"),
    "last_instance": (32, 32, 50),
    "calls": (10, 100, 1000),
    "repeats": (1, 10, 100),
    "few_runs": (1, 2, 20),
}
INPUTS = {
    "classic": "the five classic algorithms; 4, 200, 2,000 problems with 1, 15, 15 runs",
    "portfolio": "the ten with restarts, `auto` and `scipy:Powell`; 4, 48, 480 problems",
    "noisy": "`bbob-noisy`; 4, 48, 480 problems with 2 runs",
    "program": "the suite `command`; 10, 100, 1,000 calls of awk",
    "two": "NSGA-III, NSGA-II and GDE3; 3 problems with 1, 10, 100 runs and feature repeats",
    "three": "three objectives, two of pymoo's algorithms; 2 problems with 1, 2, 20 runs",
}
SAME = "the same"
LOGS = {"coco": "COCO logs", "ioh": "IOHprofiler logs", "aslib": "ASlib scenario"}
SAMPLES = "20, 2,000, 20,000 rows at D = 6"
BUDGETS, CALLS = (20, 2000, 20_000), _SIZES["calls"]
_FUNCTIONS = """
def f(x):
    return abs(x - 0.7).sum() + x[0] ** 4

def noisy(x, rng):
    return f(x) + rng.normal()
"""
PROGRAM = "BEGIN { print (ARGV[1] - 0.7) ^ 2 + (ARGV[1] - ARGV[2]) ^ 4 }"


@contextmanager
def folders() -> Iterator[list[Path]]:
    """A folder per size, with NAME.toml for each of `INPUTS`, f.py, f.awk and sample.csv."""
    with tempfile.TemporaryDirectory() as root:
        made = [Path(root, name) for name in ("tiny", "usual", "large")]
        for size, (folder, points) in enumerate(zip(made, (20, 2000, 20_000), strict=True)):
            folder.mkdir()
            values = {word: three[size] for word, three in _SIZES.items()}
            for name, study in _STUDIES.items():
                (folder / f"{name}.toml").write_text(f'name = "{name}"{study.format(**values)}')
            (folder / "f.py").write_text(_FUNCTIONS)
            (folder / "f.awk").write_text(PROGRAM)
            X = hpcsel.lhs(points, [-5] * 6, 5)
            np.savetxt(folder / "sample.csv", np.c_[X, hpcsel.bbob(19, 4, 6)(X)], delimiter=",")
        yield made
