"""Every command, start-up included, on inputs that nothing was tuned to."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

import hpcsel as api
from benchmarks.commands import hpcsel
from benchmarks.harness import Sizes

STUDY = """
name = "s"
runs = {runs}
budget = 1500
algorithms = ["GA", "PSO", "DE", "ES", "CMA-ES"]
[features]
samples_per_dim = 200
[[problems]]
suite = "many-affine"
dim = 4
instances = "1-{train}"
[[problems]]
set = "test"
suite = "many-affine"
dim = 4
instances = "5001-{last}"
[evaluation]
models = ["xgboost", "mean", "random"]
"""
CONSTRAINED = """
name = "c"
runs = {runs}
budget = 12000
algorithms = ["NSGA-III", "MOEA/D-IEpsilon", "C-TAEA"]
[features]
repeats = {runs}
[[problems]]
suite = "cmop"
names = ["MW7", "CTP6", "SRN"]
"""
STUDIES = "4, 200 and 2,000 problems with 1, 15 and 15 runs"


def measure() -> Iterator[Sizes]:
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, size) for size in ("tiny", "usual", "large")]
        sizes = zip(
            folders, (2, 100, 1000), (1, 15, 15), (20, 2000, 20_000), (1, 10, 100), strict=True
        )
        for folder, half, runs, points, constrained_runs in sizes:
            folder.mkdir()
            (folder / "s.toml").write_text(STUDY.format(runs=runs, train=half, last=5000 + half))
            (folder / "c.toml").write_text(CONSTRAINED.format(runs=constrained_runs))
            (folder / "f.py").write_text("def f(x):\n    return abs(x - 0.3).max() + x[0] ** 2\n")
            X = api.lhs(points, [-5] * 7, 5)
            np.savetxt(folder / "sample.csv", np.c_[X, api.bbob(17, 3, 7)(X)], delimiter=",")

        def timed(part: str, inputs: str, arguments: Callable[[Path], Sequence[object]]) -> Sizes:
            usages = [hpcsel(*arguments(folder)) for folder in folders]
            return Sizes(f"`{part}`", inputs, tuple(u.wall for u in usages), usages[-1].megabytes)

        def on_study(
            command: str, inputs: str = "the same", study: str = "s", store: str = "a"
        ) -> Sizes:
            def arguments(folder: Path) -> list[object]:
                out = ["--out", folder / "out"] * command.startswith("export")
                return [*command.split(), folder / f"{study}.toml", "--store", folder / store, *out]

            return timed(command, inputs, arguments)

        for study in "sc":  # fills the cache
            hpcsel("run", folders[0] / f"{study}.toml", "--store", Path(name, "warm"))
        yield on_study("run --no-evaluate", STUDIES)
        yield on_study("run --shard 0/1 -j 2", store="b")
        yield on_study("merge", store="b")
        for command in ("status", "verify", "prune", "evaluate"):
            yield on_study(command)
        for kind in ("aslib", "ioh", "csv"):
            yield on_study(f"export --format {kind}")
        yield on_study("submit --shards 4 --dry-run", store="c")
        yield timed(
            "evaluate --features --performance",
            "their exports",
            lambda f: [
                *("evaluate", "--features", f / "out/features.csv"),
                *("--performance", f / "out/runs.csv", "--out", f / "tables"),
            ],
        )
        yield on_study(
            "run --no-evaluate", "3 constrained problems; 1, 10, 100 runs and repeats", "c"
        )
        yield on_study("evaluate", study="c")
        yield timed(
            "features", "20, 2,000, 20,000 rows at D = 7", lambda f: ["features", f / "sample.csv"]
        )
        dims = dict(zip(folders, (2, 4, 40), strict=True))
        yield timed(
            "recommend",
            "a scalar Python function at D = 2, 4, 40",
            lambda f: ["recommend", f"{f}/f.py:f", "--lower=-1", "--upper=2", "--dim", dims[f]],
        )
