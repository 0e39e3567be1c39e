import json

import pytest

from tests.support import cli, write

BOX = "--lower", "-1,0", "--upper", "2,5"
MODEL = """
import os, signal
calls = 0

def bowl(x):
    print("solver output")
    return (x[0] - 0.5) ** 2 + (x[1] - 2) ** 2

def interrupted(x):
    global calls
    if (calls := calls + 1) == 30:
        os.kill(os.getpid(), signal.SIGINT)
    return bowl(x)

def failing(x):
    global calls
    return bowl(x) / ((calls := calls + 1) < 30 or {}["mesh"])
"""

pytestmark = pytest.mark.slow


def test_prints_the_best_point(tmp_path):
    write(tmp_path / "m.py", MODEL)
    done = cli(tmp_path, "minimize", "m.py:bowl", *BOX, "--budget", 100, "--json")
    result = json.loads(done.stdout)
    assert result["x"] == pytest.approx([0.5, 2])
    assert (result["nfev"], result["fun"]) == (100, pytest.approx(0))


@pytest.mark.parametrize(
    ("name", "status", "message"), [("interrupted", 75, "SIGINT"), ("failing", 1, "mesh")]
)
def test_an_early_end_gives_the_best_so_far(tmp_path, name, status, message):
    write(tmp_path / "m.py", MODEL)
    done = cli(tmp_path, "minimize", f"m.py:{name}", *BOX, status=status)
    assert "29 evaluations; stopped before the budget was spent\nfun = " in done.stdout
    assert message in done.stderr


def test_integers_log_scales_and_noise(tmp_path):
    write(tmp_path / "m.py", "def f(x, rng): return rng.normal((x[0] - 2.2) ** 2 + x[1], 0.01)")
    options = "--lower", "0,1e-3", "--upper", "5", "--integer", "1", "--log-scale", "2", "--noisy"
    done = cli(tmp_path, "minimize", "m.py:f", *options, "--budget", 200, "--json")
    result = json.loads(done.stdout)
    assert (result["x"][0], result["nfev"], result["fun_samples"]) == (2, 200, 14)
    assert 0 < result["fun_error"] < 0.01
