"""Results of different functions never share a study."""

import numpy as np
import pytest

import hpcsel
from hpcsel.archive.store import Store
from hpcsel.core.errors import HpcselError, InputError
from tests.support import cli, write

pytestmark = pytest.mark.slow

STUDY = """
name = "s"
runs = 4
budget = 200
algorithms = ["DE", "GA"]
[features]
samples_per_dim = 50
[evaluation]
models = ["mean"]
[[problems]]
suite = "python"
function = "m.py:f"
dim = 2
lower = -5
upper = 5
"""
TWO_OBJECTIVES = (
    STUDY.replace('["DE", "GA"]', '["NSGA-III"]\nfront_evaluations = 1000').replace("mean", "dummy")
    + "objectives = 2"
)
SHIFTED = "import os\ndef f(x): return float(os.environ['SHIFT']) + x @ x"
TOTAL = 9


@pytest.fixture(autouse=True)
def shift(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "s.toml", STUDY)
    write(tmp_path / "m.py", SHIFTED)
    return lambda amount: monkeypatch.setenv("SHIFT", str(amount))


def computed(store="store", **options):
    return hpcsel.run("s.toml", store, evaluate=False, **options).computed


def hundreds(study=-1):
    return set(hpcsel.load("store/s.h5", study=study).runs["best"] // 100)


def test_a_change_is_computed_anew_and_a_change_back_is_not(tmp_path, caplog):
    write(tmp_path / "m.py", "SHIFT = float(open('d.txt').read())\ndef f(x): return SHIFT + x @ x")
    write(tmp_path / "d.txt", "100")
    assert computed() == TOTAL
    write(tmp_path / "d.txt", "0")
    write(tmp_path / "s.toml", STUDY.replace('"GA"', '"GA", "PSO"'))
    assert computed() == TOTAL + 4 == hpcsel.status("s.toml").done
    assert "m.f_d2 has changed: at x = " in caplog.text and "9 earlier results" in caplog.text
    assert (hundreds(), hundreds(study=0)) == ({0}, {1})
    write(tmp_path / "d.txt", "100")
    assert computed() == 4 and hundreds() == {1} and "9 results count again" in caplog.text
    assert hpcsel.prune("s.toml") == TOTAL + 4 and hundreds() == {1}


def test_a_change_near_the_optimum_alone_is_told_apart_both_ways(tmp_path, shift):
    write(tmp_path / "m.py", SHIFTED.replace("+ x @ x", "* (x @ x < 0.5) + x @ x"))
    for amount, expected in (0, TOTAL), (100, TOTAL), (0, 0):
        shift(amount)
        assert computed() == expected
        assert (hpcsel.load("store/s.h5").runs["best"].min() >= 0.5) == bool(amount)


def test_two_objectives_get_a_new_front_too(tmp_path, shift):
    code = "import os\ndef f(x): return [x[0], x @ x], [float(os.environ['SHIFT']) - x[1]]"
    write(tmp_path / "m.py", code), write(tmp_path / "s.toml", TWO_OBJECTIVES)
    optima = []
    for amount, expected in (0, 5), (2, 5), (0, 0):
        shift(amount)
        assert computed() == expected
        optima.append(hpcsel.load("store/s.h5", columns=["optimum"]).runs["optimum"][0])
    assert optima[0] == optima[2] != optima[1]


def test_shards_that_saw_different_functions_are_not_joined(shift):
    shift(100)
    first = computed(shard="0/2")
    shift(0)
    assert computed(shard="1/2") == hpcsel.status("s.toml").done == TOTAL - first
    shift(100)
    with pytest.raises(InputError, match=f"incomplete: {TOTAL - first} of 9"):
        hpcsel.export("s.toml", "out")
    assert hpcsel.status("s.toml").done == first
    assert computed() == TOTAL - first and hundreds() == {1}
    with pytest.warns(UserWarning, match="missing"):
        assert {0} in [hundreds(name) for name in hpcsel.studies("store/s.h5")]


def test_merging_joins_stores_that_round_differently_and_no_others(shift):
    for store, amount, shard in ("store", 100, 0), ("near", 100 + 1e-13, 1), ("far", 0, 2):
        shift(amount)
        left = computed(store, shard=f"{shard}/3")
    shift(100)
    hpcsel.merge("s.toml", sources=["near", "far"])
    assert hpcsel.status("s.toml").done == hpcsel.status("store/s.h5").done == TOTAL - left
    assert computed() == left and hundreds() == {1}


def test_a_file_replaced_in_mid_run_leaves_no_wrong_result(tmp_path):
    code = """
    import itertools, os
    calls = itertools.count()
    def f(x):
        if next(calls) == 900 and os.path.exists("new.txt"):
            os.replace("new.txt", "d.txt")
        return float(open("d.txt").read()) + x @ x
    """
    (
        write(tmp_path / "m.py", code),
        write(tmp_path / "d.txt", "100"),
        write(tmp_path / "new.txt", "0"),
    )
    with pytest.raises(HpcselError, match="changed during the run"):
        computed(commit_every=0)
    write(tmp_path / "d.txt", "100")
    assert computed() > 0 and hundreds() == {1}


def test_workers_that_share_a_scratch_file_store_no_wrong_value(tmp_path):
    code = """
    import time
    def f(x):
        with open("in.txt", "r+") as file:
            file.write("%30.20e" % (x @ x))
        time.sleep(0.001)
        return float(open("in.txt").read())
    """
    write(tmp_path / "m.py", code), write(tmp_path / "in.txt", f"{0:30}")
    try:
        computed(workers=2, commit_every=0)
    except HpcselError as error:  # unless a busy machine never ran the two at once
        assert "scratch file" in str(error)
    computed()
    runs = hpcsel.load("store/s.h5", columns=["best", "x"]).runs
    np.testing.assert_allclose(runs["best"], runs["x1"] ** 2 + runs["x2"] ** 2)


def test_noise_stops_a_study_within_a_few_calls(tmp_path):
    code = """
    import random
    def f(x):
        open("calls", "a").write(".")
        return x @ x + random.random()
    """
    write(tmp_path / "m.py", code)
    assert "noise" in cli(tmp_path, "run", "s.toml", status=1).stderr
    assert len((tmp_path / "calls").read_text()) < 10 and not list(tmp_path.rglob("*.h5"))


def test_a_function_that_cannot_be_called_loses_nothing(shift, monkeypatch, caplog):
    shift(0)
    done = computed(shard="0/2")
    monkeypatch.delenv("SHIFT")
    with pytest.raises(HpcselError, match="KeyError: 'SHIFT'"):
        computed()
    status = hpcsel.status("s.toml")
    assert (status.done, status.failed) == (done, TOTAL - done)
    assert "could not be checked" in caplog.text


def test_a_study_states_its_calls_and_records_its_libraries(tmp_path):
    code = "import pandas\ndef f(x):\n    open('calls', 'a').write('.')\n    return x @ x"
    write(tmp_path / "m.py", code)
    said = cli(tmp_path, "run", "s.toml", "--no-evaluate").stderr
    assert said.startswith("This will make up to 1,777 calls of your function: 1,600 for the runs")
    assert 1700 < len((tmp_path / "calls").read_text()) <= 1777
    for file in Store("store", "s").files():
        (name,) = [name for name in file.document_names() if name.startswith("provenance")]
        assert "pandas" in file.document(name)["versions"]
