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
