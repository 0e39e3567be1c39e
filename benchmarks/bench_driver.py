"""The driver: its share of a study's time, its balance, and how quickly commands start."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import Usage, hpcsel, preset
from benchmarks.harness import Row
from hpcsel.archive.store import Store

TINY = """
name = "tiny"
runs = 1
budget = 200
algorithms = ["DE", "PSO"]
[features]
samples_per_dim = 50
[[problems]]
suite = "bbob"
dim = 2
functions = "1-4"
[evaluation]
models = ["mean"]
"""
SMALL = """
name = "small"
runs = 5
budget = 2000
algorithms = ["GA", "PSO", "DE", "ES", "CMA-ES"]
[features]
samples_per_dim = 100
[[problems]]
suite = "bbob"
dim = 2
functions = "1-6"
[[problems]]
set = "test"
suite = "affine"
dim = 2
pairs = [[22, 1]]
alphas = [0, 0.5, 1]
[evaluation]
models = ["xgboost", "mean", "random"]
"""
# Units from under a millisecond to half a second.
UNEVEN = """
name = "uneven"
budget_per_dim = 2000
algorithms = ["GA", "PSO", "DE", "ES", "CMA-ES"]
[features]
samples_per_dim = 250
[[problems]]
suite = "bbob"
dim = [2, 5]
instances = "1-6"
[[problems]]
suite = "bbob"
dim = 20
[evaluation]
models = ["mean"]
"""


def _compute(study: Path, *options: object, ranks: int = 1) -> tuple[Usage, float]:
    """A run into a fresh store, and the seconds that its units took."""
    with tempfile.TemporaryDirectory() as store:
        usage = hpcsel("run", study, "--no-evaluate", "--store", store, *options, ranks=ranks)
        blocks = Store(store, study.stem).blocks(values=False)
        return usage, sum(float(np.sum(block.ids["seconds"], dtype=float)) for block in blocks)


def _share(folder: Path) -> Row:
    """Between two sizes of the quickstart, so that starting up does not count.

    On one rank: with both cores busy, the driver's work would hide inside the units' own time.
    """
    study = preset("quickstart", folder)
    text = study.read_text()
    study.write_text(
        text.replace('"1-5"', "1").replace("[6, 7]", "6").replace("alphas = [", "alphas = 0.5 #")
    )
    small, small_units = _compute(study)
    study.write_text(text.replace("[6, 7]", "6").replace('"1-5"', "1"))
    large, large_units = _compute(study)
    share = 1 - (large_units - small_units) / (large.cpu - small.cpu)
    return Row("driver and store, as a share of CPU time", 100 * share, "%", None, "", 5, 2)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiny, small, uneven = (folder / f"{name}.toml" for name in ("tiny", "small", "uneven"))
        tiny.write_text(TINY)
        small.write_text(SMALL)
        uneven.write_text(UNEVEN)
        yield Row(
            "`hpcsel --help`", min(hpcsel("--help").wall for _ in range(5)), "s", required=0.3
        )
        for ranks, how in (1, "on one rank"), (4, "under `mpirun -n 4`"):
            wall = min(_compute(tiny, ranks=ranks)[0].wall for _ in range(5))
            yield Row(f"a tiny study (8 runs, 4 feature vectors, no report) {how}", wall, "s")
        stores = (("--store", folder / str(i)) for i in range(5))
        cold = hpcsel("run", small, *next(stores), HPCSEL_CACHE_DIR=folder / "cache").wall
        warm = min(hpcsel("run", small, *store).wall for store in stores)
        yield Row("a small `run` with its report, warm cache", warm, "s", required=3)
        yield Row("the same, compiling from cold", cold, "s", required=60)
        yield _share(folder)
        rounds = [[_compute(uneven, ranks=n)[0].wall for n in (1, 2, 4)] for _ in range(3)]
        one, two, four = np.min(rounds, axis=0)
        yield Row("uneven work on 2 ranks", two, "s", one, "1 rank", 1.8, 2)
        workers = min(_compute(uneven, "-j", 2)[0].wall for _ in range(3))
        yield Row("uneven work with `-j 2`, without MPI", workers, "s", one, "1 rank", 1.8, 2)
        yield Row(
            "4 ranks on two cores: time beyond 2 ranks'", 100 * (four / two - 1), "%", required=15
        )
