"""Reading COCO's logs beside cocopp, and writing logs.

cocopp is no dependency: set COCOPP_PYTHON to a Python that has `cocopp` and `six`. It calls its
server when it is imported, so it runs without a network.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hpcsel
from benchmarks.harness import Row, cpu_seconds

TARGETS = [10 ** (k / 5) for k in range(10, -41, -1)]
_PEER = f"""
import json, sys, time, cocopp
start = time.process_time()
sets = cocopp.pproc.DataSetList(sys.argv[1])
times = sorted((one.funcId, one.dim, one.detERT({TARGETS})) for one in sets)
print(json.dumps([time.process_time() - start, [ert for *_, ert in times]]))
"""


def by_cocopp(packed: Path) -> tuple[float, list[list[float]]]:
    """Its CPU time without its import, and ERT by function and dimension, and by target."""
    python = os.environ.get("COCOPP_PYTHON", sys.executable)
    command = ["unshare", "-n", "-r", python, "-c", _PEER, packed.name]
    done = subprocess.run(command, cwd=packed.parent, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\n{__doc__}")
    return json.loads(done.stdout.splitlines()[-1])


def measure() -> Iterator[Row]:
    study = hpcsel.Study(
        name="logs",
        runs=1,
        budget_per_dim=2000,
        algorithms="DE",
        problems=[{"suite": "bbob", "dim": [2, 3, 5, 10, 20], "instances": "1-5,71-80"}],
        features={"repeats": 0},
    )
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        archive = hpcsel.run(study, root / "store", evaluate=False).archive
        for form in "coco", "ioh":
            seconds = cpu_seconds(lambda f=form: hpcsel.export(archive, root / f, format=f))
            yield Row(f"Exporting 1,800 runs, `--format {form}`", seconds, "s")
        packed = Path(shutil.make_archive(str(root / "DE"), "gztar", root / "coco", "DE"))
        packed = packed.rename(root / "DE.tgz")
        peer, expected = by_cocopp(packed)
        for results in hpcsel.load(archive), hpcsel.load(packed):
            ours = [results.performance("ert", target=t, pool=True)["DE"] for t in TARGETS]
            np.testing.assert_allclose(np.transpose(ours), expected, rtol=1e-12)
        seconds = cpu_seconds(lambda: hpcsel.load(packed).performance("ert", pool=True))
        yield Row("From their COCO logs, as a .tgz, to ERT", seconds, "s", peer, "cocopp", 5)
