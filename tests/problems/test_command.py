"""Programs as functions."""

import math
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import hpcsel
from hpcsel.core.object_revision import Walk
from hpcsel.problems.command import PATIENCE
from tests.support import wait_until, write

HOSTILE = ["$(touch a)", "`touch b`", "*", "; ls", "'c\"", "|", ">x", "~", "$HOME", "", "é\nz", "."]


def script(folder, text, *arguments, **options):
    write(folder / "sim.sh", text)
    return hpcsel.command(["sh", "sim.sh", *arguments], folder=folder, **options)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def test_arguments_stay_text_and_numbers_are_exact(tmp_path):
    folder = tmp_path / "a b's $x"
    write(folder / "sim.sh", f"printf '%s\\0' \"$@\" > {tmp_path}/seen; echo 1")
    (folder / "fine").mkdir()
    words = [*HOSTILE, "fine", "x" * 5000, "/", "--out=/tmp"]
    f = hpcsel.command(f"sh sim.sh {shlex.join(words)}", folder=folder)
    assert f([3.0, -0.0, -1e-5, 0.1 + 0.2, 1e-300]) == 1
    numbers = ["3", "0", "-0.00001", "0.30000000000000004", "1e-300"]
    assert (tmp_path / "seen").read_text().split("\0")[:-1] == words + numbers


def test_each_call_has_a_fresh_folder_that_is_removed(tmp_path):
    f = script(tmp_path, f"pwd >> {tmp_path}/seen; ls -A | wc -l; touch left")
    assert [f([1]), f([1])] == [0, 0]
    folders = set((tmp_path / "seen").read_text().split())
    assert len(folders) == 2
    assert not any(Path(folder).exists() for folder in folders)


@pytest.mark.parametrize(("word", "target"), [("out.txt", "$1"), ("case/", "$1/out.txt")])
def test_a_program_may_not_write_to_the_files_that_all_calls_share(tmp_path, word, target):
    write(tmp_path / "case/mesh.txt", "1")
    os.utime(write(tmp_path / "out.txt", "7"), (0, 0))  # left by a call by hand
    f = script(tmp_path, f'echo "$2" > "{target}"; cat "{target}"', word)
    with pytest.raises(hpcsel.HpcselError, match=r"out\.txt was changed during a call"):
        f([1])


def test_named_files_are_found_and_count_as_code(tmp_path):
    files = [write(tmp_path / name, "1") for name in ("a.txt", "b.txt", "case/c.txt", "helper.py")]
    write(tmp_path / "d.py", "import helper")
    text = 'echo $(($(cat "$1") + $(cat "${2#--in=}") + $(cat "$3/c.txt")))'
    f = script(tmp_path, text, "a.txt", "--in=b.txt", "case/", "d.py")
    revisions = {Walk(f, into_modules=True).revision}
    assert f([0]) == pickle.loads(pickle.dumps(f))([0]) == 3
    assert Walk(f, into_modules=True).revision in revisions
    for file in files:
        file.write_text("2")
        revisions.add(Walk(f, into_modules=True).revision)
    assert len(revisions) == 5
    assert hpcsel.command([sys.executable, "d.py"], folder=tmp_path).files()[0].name == "d.py"


@pytest.mark.parametrize("printed", [r"step 1\n 150 \r\n\n", r"\377\n1.5D+02", r"1%%\r+1.5e2"])
def test_the_last_line_is_the_value(tmp_path, printed):
    assert script(tmp_path, f"seq 5000; printf '{printed}'; echo 7 >&2")([0]) == 150


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("echo 1; exit 3", "status 3"),
        ("echo 1; kill -SEGV $$", "signal 11"),
        ("echo 1,5", "no finite number"),
        ("true", "no finite number"),
    ],
)
def test_a_failure_is_nan_and_is_reported(tmp_path, caplog, ending, cause):
    assert math.isnan(script(tmp_path, f"echo the mesh is torn >&2; {ending}")([0.5]))
    assert all(part in caplog.text for part in (cause, "the mesh is torn", "given 0.5"))


@pytest.mark.slow
def test_a_time_out_ends_the_children_too(tmp_path, caplog):
    text = f"for s in '' setsid; do $s sleep 600 & echo $! >> {tmp_path}/pids; done; wait"
    assert math.isnan(script(tmp_path, text, timeout=1)([0]))
    assert "timed out after 1 s" in caplog.text
    wait_until(lambda: all(map(has_ended, (tmp_path / "pids").read_text().split())), 30)


def test_the_program_ends_when_its_caller_is_killed(tmp_path):
    seen = tmp_path / "seen"
    write(tmp_path / "sim.sh", f"sleep 600 & echo $$ $! $PWD > {seen}; wait")
    code = "from hpcsel.problems.program_call import call_program as c; c(['sh', %r], None)"
    with subprocess.Popen([sys.executable, "-c", code % str(tmp_path / "sim.sh")]) as caller:
        *pids, folder = wait_until(lambda: seen.exists() and seen.read_text().split())
        caller.kill()
    wait_until(lambda: all(map(has_ended, pids)), 30)
    assert not Path(folder).exists()


def test_only_a_program_that_never_succeeds_stops_a_search(tmp_path):
    f = script(tmp_path, f"echo >> {tmp_path}/calls; echo no licence >&2; exit 1")
    with pytest.raises(hpcsel.HpcselError, match=r"not succeeded once.*no licence"):
        hpcsel.minimize(f, [(0, 1)] * 2, 1000)
    assert len((tmp_path / "calls").read_text()) == PATIENCE
    f = script(tmp_path, '[ "$1" = 0.25 ] && echo 4')
    result = hpcsel.minimize(f, [(0, 1)] * 2, 40, x0=[0.25, 0], algorithm="random-search")
    assert (result.fun, result.invalid) == (4, 39)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-program"], "no program 'no-such-program'"),
        (["sim.sh"], "not executable"),
        (["sh 'sim.sh"], "cannot be split"),
        ([" "], "a program and its arguments"),
        ([3], "a program and its arguments"),
        (["sh sim.sh", 0], "timeout"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, message):
    write(tmp_path / "sim.sh", "echo 1")
    with pytest.raises(hpcsel.InputError, match=message):
        hpcsel.command(*arguments, folder=tmp_path)
