"""`minimize` with a journal and with workers."""

import json
import math
import os
import time

import numpy as np
import pytest

import hpcsel
from tests.support import BIN, cli, write

BOX = [(-2, 2), (-1, 3)]


def valley(x):
    return math.nan if x[0] > 1.5 else 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2


def counted(calls, most=math.inf):
    def f(x):
        if len(calls) >= most:
            raise KeyboardInterrupt
        calls.append(x)
        return valley(x)

    return f


def essence(result):
    return result["fun"], list(result["x"]), result["nfev"]


def in_rounds(size, budget):
    search = hpcsel.Search(BOX, budget)
    while not search.done:
        search.tell(points := search.ask(size), [valley(x) for x in points])
    return essence(search.result)


def test_a_journal_resumes_and_goes_on_with_a_larger_budget(tmp_path):
    journal, calls = tmp_path / "new/journal", []
    with pytest.raises(KeyboardInterrupt):
        hpcsel.minimize(counted(calls, 37), BOX, 100, journal=journal)
    for resumes, budget in (1, 100), (2, 300):
        result = hpcsel.minimize(counted(calls), BOX, budget, journal=journal)
        assert essence(result) == essence(hpcsel.minimize(valley, BOX, budget))
        assert len(calls) == budget + 2 * resumes


@pytest.mark.parametrize("kept", [0, 9, 60, -1, -2, -30])
def test_a_torn_journal_costs_only_what_is_missing(tmp_path, kept):
    journal, calls = tmp_path / "journal", []
    whole = essence(hpcsel.minimize(valley, BOX, 30, journal=journal))
    journal.write_bytes(journal.read_bytes()[:kept])
    assert essence(hpcsel.minimize(counted(calls), BOX, 30, journal=journal)) == whole
    assert len(calls) == {-1: 2, -2: 3, -30: 3}.get(kept, 30)
    assert essence(hpcsel.minimize(counted([], 2), BOX, 30, journal=journal)) == whole


@pytest.mark.parametrize(
    "other",
    [
        {"f": lambda x: valley(x) * 1.001},
        {"bounds": [(-2, 2), (-1, 4)]},
        {"bounds": [(0, 1)] * 3},
        {"maximize": True},
        {"integer": [True, False]},
        {"noisy": True},
    ],
)
def test_a_journal_of_another_problem_is_refused(tmp_path, other):
    arguments = {"f": valley, "bounds": BOX, "budget": 30, "journal": tmp_path / "journal"}
    hpcsel.minimize(**arguments)
    before = arguments["journal"].read_bytes()
    with pytest.raises(hpcsel.InputError, match="journal of another problem"):
        hpcsel.minimize(**arguments | other)
    assert arguments["journal"].read_bytes() == before


@pytest.mark.parametrize("content", [b"my thesis", b"a,b\n1,2\n", b'{"a": 1}\n', b"\xff\0\n"])
def test_a_file_that_is_no_journal_is_refused(tmp_path, content):
    (file := tmp_path / "file").write_bytes(content)
    with pytest.raises(hpcsel.InputError, match="not a journal"):
        hpcsel.minimize(valley, BOX, 30, journal=file)
    assert file.read_bytes() == content


def test_a_noisy_search_resumes_with_the_same_bits(tmp_path):
    def solved(f, **options):
        return hpcsel.minimize(lambda x, rng: f(x) + rng.normal(), BOX, 80, noisy=True, **options)

    calls = []
    with pytest.raises(KeyboardInterrupt):
        solved(counted(calls, 37), journal=tmp_path / "journal")
    assert essence(solved(counted(calls), journal=tmp_path / "journal")) == essence(solved(valley))
    assert len(calls) == 80


def test_another_seed_is_warned_of(tmp_path):
    hpcsel.minimize(valley, BOX, 30, journal=tmp_path / "journal")
    with pytest.warns(UserWarning, match="begun with seed=0"):
        result = hpcsel.minimize(valley, BOX, 30, seed=1, journal=tmp_path / "journal")
    assert essence(result) == essence(hpcsel.minimize(valley, BOX, 30, seed=1))


@pytest.mark.slow
def test_workers_pass_on_an_exception_and_their_timing_changes_nothing(tmp_path):
    class DivergedError(Exception):
        def __init__(self, step, why):
            super().__init__(f"{why} at step {step}")
            self.step = step

    def f(x):
        with (tmp_path / "calls").open("a") as calls:
            print(os.getpid(), file=calls)
        if (tmp_path / "calls").read_text().count("\n") > 20 and (tmp_path / "fail").exists():
            raise DivergedError(7, "NaN")
        time.sleep(np.random.default_rng().uniform(0, 0.02))
        return math.nan if x[0] > 1.5 else 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2

    options = {"workers": 3, "journal": tmp_path / "journal"}
    (tmp_path / "fail").touch()
    with pytest.raises(DivergedError) as raised:
        hpcsel.minimize(f, BOX, 50, **options)
    assert (str(raised.value), raised.value.step) == ("NaN at step 7", 7)
    (tmp_path / "fail").unlink()
    assert essence(hpcsel.minimize(f, BOX, 50, **options)) == in_rounds(3, 50)
    callers = (tmp_path / "calls").read_text().split()
    assert len(set(callers)) == 6
    assert len(callers) <= 50 + 2 + 3


@pytest.mark.slow
def test_ranks_give_the_result_of_as_many_workers(tmp_path):
    write(tmp_path / "sim.sh", 'echo "${1#-}"')
    box = "--lower=-1", "--upper=2", "--dim=2", "--budget=30", "--json", "--timeout=10m"
    launched = "-j", 2, "--launcher", BIN / "mpiexec"
    ran = cli(tmp_path, "minimize", "--command", "sh sim.sh", *box, *launched)
    search = hpcsel.Search([(-1, 2)] * 2, 30)
    while not search.done:
        search.tell(points := search.ask(2), abs(points[:, 0]))
    assert essence(json.loads(ran.stdout)) == essence(search.result)
