"""What macOS lacks or does otherwise, imitated on Linux. Nothing here has run on macOS."""

import json
import os
import select
import signal
import socket
import sys
import threading

import pytest

from hpcsel.cluster.supervisor import Supervisor, Unit
from hpcsel.problems import program_call
from tests.support import cli, with_own_function, write

# For every process of a command, its workers included.
WITHOUT_LINUX = """
import os, select, signal, sys

for module, prefixes in (
    (os, "sched_getaff sched_setaff pidfd_ posix_fa POSIX_FADV O_TMPFILE O_PATH"),
    (os, "waitid fdatasync pipe2 memfd_ eventfd copy_file_range splice getxattr getrandom"),
    (signal, "SIGRTM SIGPWR sigtimedwait sigwaitinfo pidfd_"),
    (select, "epoll EPOLL POLLRDHUP"),
):
    for name in dir(module):
        if name.startswith(tuple(prefixes.split())):
            delattr(module, name)

def hide_proc(event, details):
    if event in ("open", "os.listdir", "os.scandir") and str(details[0]).startswith("/proc"):
        if details[0] != "/proc/self/maps":  # threadpoolctl reads it, and has another way on macOS
            raise FileNotFoundError(2, "No such file or directory", details[0])

sys.addaudithook(hide_proc)
sys.modules["psutil"] = None  # joblib uses it if it is there, and its build for Linux reads /proc
"""


@pytest.fixture
def like_macos(tmp_path):
    """A folder and an environment. As on macOS, a symbolic link leads to temporary folders."""
    (tmp_path / "private").mkdir()
    (folder := tmp_path / "tmp").symlink_to("private")
    site = write(tmp_path / "site/sitecustomize.py", WITHOUT_LINUX).parent
    return folder, {"PYTHONPATH": str(site), "TMPDIR": str(folder), "PWD": str(folder)}


@pytest.mark.slow
def test_a_study_needs_nothing_that_only_linux_has(like_macos):
    folder, env = like_macos
    study = with_own_function(folder, "def f(X):\n return X[:, 0] ** 2")
    store = "--store", folder / "store"
    assert "Report:" in cli(folder, "run", study, "-j", 2, *store, env=env).stdout
    assert "Removed 0" in cli(folder, "prune", study, *store, env=env).stdout
    assert "no damage" in cli(folder, "verify", study, *store, env=env).stdout


@pytest.mark.slow
def test_nor_does_a_search_with_workers_a_program_and_a_journal(like_macos):
    folder, env = like_macos
    write(folder / "echo.sh", '#!/bin/sh\necho "$1"\n').chmod(0o755)
    search = "minimize", "--command=./echo.sh", "--timeout=60", "--lower=0,0", "--upper=1,1"
    options = "--budget=20", "-j", 2, "--journal", folder / "calls.csv", "--json"
    result = json.loads(cli(folder, *search, *options, env=env).stdout)
    assert result["nfev"] == 20 and result["fun"] == result["x"][0] < 0.5


@pytest.mark.slow
def test_xgboost_without_openmp_says_what_to_install(tmp_path):
    cause = "XGBoost Library could not be loaded.\nRun `brew install libomp` to install OpenMP.\n"
    site = write(tmp_path / "site/xgboost.py", f"raise ValueError({cause!r})").parent
    study = with_own_function(tmp_path, "def f(X):\n return X[:, 0]")
    write(study, study.read_text().replace('"random"', '"xgboost"'))
    ran = cli(tmp_path, "run", study, env={"PYTHONPATH": str(site)}, status=2)
    assert "brew install libomp" in ran.stderr


def test_without_proc_a_time_limit_ends_a_child_that_left_the_group(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(program_call, "Path", None)
    os.mkfifo(fifo := tmp_path / "fifo")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    script = f"exec 3>'{fifo}'; setsid sleep 60 & wait"
    assert program_call.call_program(["/bin/sh", "-c", script], 0.5).status is None
    poll = select.poll()
    poll.register(reader, select.POLLHUP)  # when no writer is left
    assert poll.poll(20_000)
    os.close(reader)


def test_a_small_default_socket_does_not_make_a_rank_wait_for_a_hung_worker(monkeypatch):
    def small_pair(usual=socket.socketpair):
        for end in (pair := usual()):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        return pair

    monkeypatch.setattr(socket, "socketpair", small_pair)
    supervisor = Supervisor("tests.cluster.test_pool:start", None)
    supervisor.start()
    supervisor._process.send_signal(signal.SIGSTOP)
    sending = threading.Thread(target=supervisor.submit, args=([Unit(0, 0, 1, bytes(90_000), 1)],))
    sending.start()
    sending.join(10)
    waited = sending.is_alive()
    supervisor.drop_work()
    assert not waited
