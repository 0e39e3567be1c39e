"""The store on two FUSE clients that cache look-ups and attributes for a minute, as NFS may."""

import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from hpcsel.archive import lock
from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from tests.archive import campaign
from tests.archive.rows import STUDY, block, commit_and_merge, results


@pytest.fixture
def clients(tmp_path):
    server = tmp_path / "server"
    server.mkdir()
    with ExitStack() as mounts:
        try:
            folders = [
                mounts.enter_context(campaign.caching_client(server, tmp_path / c)) for c in "ab"
            ]
        except campaign.NoFuseError as error:
            pytest.skip(str(error))
        yield [Store(folder, "s") for folder in folders]


def test_a_client_that_saw_no_archive_or_an_older_one_keeps_the_others_results(clients):
    for turn in range(4):
        assert [len(results(client)) for client in clients] == [50 * turn] * 2
        commit_and_merge(clients[turn % 2], [turn])
    assert [client.verify() for client in clients] == [200, 200]
    assert not any(client.damage for client in clients)


def test_a_reader_outlives_the_replacement_of_the_archive(clients):
    a, b = clients
    a.commit([block(1, 20_000)], {})
    merge(a, STUDY)
    reading = b.blocks()
    numbers = set(next(reading).ids["number"].tolist())
    a.commit([block(1, 9000, first=20_000), block(2, 3000, "00")], {})
    merge(a, STUDY)
    assert b.verify() == 32_000  # the same client sees the new file while the old is open
    numbers.update(number for part in reading for number in part.ids["number"].tolist())
    assert numbers >= set(range(20_000)) and not b.damage


@pytest.mark.slow
def test_a_merge_waits_for_a_live_merge_on_the_other_client(clients, monkeypatch):
    monkeypatch.setattr(lock, "_HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(lock, "STALE_AFTER_SECONDS", 2.0)
    a, b = clients
    deadline = time.monotonic() + 3

    def give_up_in_time():
        if time.monotonic() > deadline:
            raise KeyboardInterrupt

    with lock.exclusive(a.lock, lambda: None), pytest.raises(KeyboardInterrupt):
        merge(b, STUDY, check=give_up_in_time)
    assert merge(b, STUDY).rewritten


@pytest.mark.slow
@pytest.mark.usefixtures("clients")  # for its skip
def test_random_interleavings_lose_no_committed_result():
    seeds = ["16", "18", "25", "38", "49", "53"]  # with these, version 0.2.0 lost results
    command = [sys.executable, campaign.__file__, "--seeds", *seeds]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
