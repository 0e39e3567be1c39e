"""With NUMBA_DISABLE_JIT=1, kernels are plain Python that gives the compiled values."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import hpcsel
from hpcsel.optimizers.registry import COMPILED, make_optimizer
from hpcsel.problems.constrained import Front
from tests.support import ROOT


def values():
    X = hpcsel.lhs(40, -5, 5, dim=3)
    found = {f"f{k}": hpcsel.bbob(k, 1, 3)(X[:2]) for k in range(1, 25)}
    found["generated"] = [hpcsel.generated(k, 1, 3)(X[0]) for k in range(1, 5)]
    found["ela"] = [*hpcsel.ela(X, np.sin(X).sum(axis=1)).values()]
    problems = {1: hpcsel.bbob(8, 1, 2), 2: hpcsel.cmop("MW3")}
    problems[2].front = Front(np.zeros(2), np.ones(2), 0.5, 0.5, np.zeros((0, 2)))
    found["constrained"] = [*hpcsel.constrained_features(problems[2], samples_per_dim=30).values()]
    for name in COMPILED:
        objectives = min(make_optimizer(name, {}, ROOT).objectives)
        small = {"pop_size": 30} if objectives == 2 else {}
        found[name] = hpcsel.optimize(problems[objectives], name, 150, runs=1, **small).trace[0]
    return {name: list(map(float, numbers)) for name, numbers in found.items()}


@pytest.mark.slow
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 turns sums with a uint64 into floats")
def test_kernels_give_the_same_values_with_the_jit_off():
    program = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['values']()))"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=environment, stdout=subprocess.PIPE
    )
    plain = json.loads(ran.stdout)
    for name, compiled in values().items():
        np.testing.assert_allclose(plain[name], compiled, rtol=1e-9, atol=1e-12, err_msg=name)
