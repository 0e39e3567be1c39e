"""Random interleavings of run, merge, status and SIGKILL on two caching clients of one folder.

    python tests/archive/campaign.py 200

Two bindfs mounts stand in for two NFS clients. Every commit is logged, and must be in the store
at the end. A seed fixes the commands, their clients and where they are killed or held up; how
they interleave is left to the scheduler. All processes are forked, to save their imports.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import hpcsel
import hpcsel.study.units
from hpcsel.archive import lock
from hpcsel.archive.store import Store
from hpcsel.cluster import worker
from hpcsel.core.errors import InputError

CACHING = "attr_timeout=60,entry_timeout=60,negative_timeout=60"
ALGORITHMS = ("DE", "GA", "PSO")
STUDY = """
name = "s"
runs = {runs}
budget = 100
algorithms = ["{algorithm}"]
features = {{ samples_per_dim = 30 }}
evaluation = {{ models = ["mean"] }}
problems = [{{ suite = "bbob", dim = 2, functions = [1, 2], instances = [1] }}]
"""
FORK = multiprocessing.get_context("fork")


class NoFuseError(Exception):
    pass


@contextmanager
def caching_client(server, mount):
    mount.mkdir()
    if not shutil.which("bindfs"):
        raise NoFuseError("bindfs is not installed")
    mounted = subprocess.run(["bindfs", "-o", CACHING, server, mount], capture_output=True)
    if mounted.returncode:
        raise NoFuseError(f"FUSE is not allowed here: {mounted.stderr.decode()}")
    try:
        yield mount
    finally:
        subprocess.run([shutil.which("fusermount3") or "fusermount", "-uz", mount], check=True)


class ForkedWorker:
    """Stands in for the Popen of a worker."""

    def __init__(self, command, **_):
        self.returncode, self.pid = None, os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                pipe = int(command[3])
                os.closerange(3, pipe)
                os.closerange(pipe + 1, 256)
                worker.main(pipe, command[4])
            finally:
                os._exit(0)
        os.setpgid(self.pid, self.pid)

    def poll(self, options=os.WNOHANG):
        if self.returncode is None and (ended := os.waitpid(self.pid, options))[0]:
            self.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.returncode

    def wait(self):
        return self.poll(0)


def rows_of(blocks):
    return {
        f"{table.task} {row['problem']} {row['number']}" for table, ids, *_ in blocks for row in ids
    }


def log_commits(log):
    commit = Store.commit

    def logged(store, blocks, documents):
        commit(store, blocks, documents)
        with log.open("a") as file:
            file.write("".join(f"{row}\n" for row in rows_of(blocks)))

    Store.commit = logged


def at_change(number, event):
    """Call `event` just before the `number`th rename, link or deletion in a store."""
    counter = itertools.count()

    def audit(name, arguments):
        is_change = name in ("os.rename", "os.link", "os.remove") and "/store/" in str(arguments[0])
        if is_change and not Path(arguments[0]).is_dir() and next(counter) == number:
            event()

    sys.addaudithook(audit)


def perform(command, study, store, log, fate, change):
    subprocess.Popen = ForkedWorker
    log_commits(log)
    if fate == "killed at a change":
        at_change(change, lambda: os.kill(os.getpid(), signal.SIGKILL))
    elif fate == "held up":  # with its heartbeat, as in a suspended job
        lock._HEARTBEAT_SECONDS = 60
        at_change(change, lambda: time.sleep(2 * lock.STALE_AFTER_SECONDS))
    try:
        if command == "status":
            damaged = hpcsel.status(study, store).damaged_files
            assert not damaged, damaged
        elif command == "merge":
            hpcsel.merge(study, store)
        else:
            shard = "0/1" if command == "shard" else None
            hpcsel.run(study, store, shard=shard, evaluate=False, commit_every=0)
    except Exception as error:
        if not (isinstance(error, InputError) and "there are no results" in str(error)):
            traceback.print_exc()
            os._exit(1)
    os._exit(0)


def interleave(seed, root, clients):
    dice, counts = random.Random(seed), Counter()
    log, server = root / f"{seed}.log", root / "server" / str(seed)
    log.touch()
    server.mkdir()
    started = []
    for step in range(8):
        command = dice.choice(["run", "run", "shard", "merge", "merge", "status"])
        fate = dice.choice([None, None, None, "killed at a change", "killed", "held up"])
        study = root / f"{dice.choice(ALGORITHMS)}-{step + 1}.toml"
        store = dice.choice(clients) / str(seed) / "store"
        process = FORK.Process(
            target=perform, args=(command, study, store, log, fate, dice.randrange(10))
        )
        process.start()
        started.append(process)
        pause, alone = dice.uniform(0, 0.15), dice.random() < 0.3
        process.join(120 if alone and fate != "killed" else pause)
        if fate == "killed":
            process.kill()
            process.join()
    deadline = time.monotonic() + 240
    while multiprocessing.active_children() and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in started:
        counts[{0: "finished", -signal.SIGKILL: "killed"}.get(process.exitcode, "failed")] += 1
        process.kill()
    committed = set(log.read_text().split("\n")[:-1])
    store = Store(server / "store", "s")
    lost = committed - rows_of(store.blocks())
    if committed:  # one more merge must bring it all into the archive
        hpcsel.merge(study, store.folder)
        lost |= committed - rows_of(b for f in store.open_each([store.archive]) for b in f.blocks())
    counts.update(committed=len(committed), lost=len(lost), damaged=store.damaged.exists())
    shutil.rmtree(server, ignore_errors=True)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interleavings", type=int, nargs="?", default=200)
    parser.add_argument("--seeds", type=int, nargs="+", help="these, instead of 0, 1, 2, ...")
    options, totals = parser.parse_args(), Counter()
    seeds = options.seeds or range(options.interleavings)
    lock.STALE_AFTER_SECONDS, lock._HEARTBEAT_SECONDS = 0.3, 0.1
    with tempfile.TemporaryDirectory() as folder, ExitStack() as mounts:
        root = Path(folder)
        (root / "server").mkdir()
        clients = [mounts.enter_context(caching_client(root / "server", root / c)) for c in "ab"]
        for algorithm in ALGORITHMS:
            for runs in range(1, 9):
                study = root / f"{algorithm}-{runs}.toml"
                study.write_text(STUDY.format(algorithm=algorithm, runs=runs))
            hpcsel.optimize(hpcsel.bbob(1, 1, 2), algorithm, budget=100, runs=1)
            hpcsel.run(study, root / "warm-up", evaluate=False)
            hpcsel.status(study, root / "warm-up")
        for seed in seeds:
            counts = interleave(seed, root, clients)
            totals += counts + Counter({"interleavings with a loss": counts["lost"] > 0})
            if counts["lost"] or counts["failed"] or counts["damaged"]:
                print(f"seed {seed}: {dict(counts)}", flush=True)
    print(f"{len(seeds)} interleavings: {dict(totals)}")
    return bool(totals["lost"] or totals["failed"] or totals["damaged"] or not totals["committed"])


if __name__ == "__main__":
    sys.exit(main())
