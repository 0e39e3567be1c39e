import math
import os

import numpy as np
import pytest

import hpcsel
from hpcsel.cluster.packing import Packer, Unpacker
from hpcsel.cluster.pool import local_pool
from hpcsel.cluster.schedule import Work
from tests.support import ROOT, SMALL, SMALL_TOTAL, exported, undisturbed, write


def entry(_):
    def prepare(job, first, size):
        def compute():
            if first == job["dies_at"]:
                os._exit(3)
            return os.getpid(), len(job["load"])

        return compute

    return prepare


def test_local_workers_share_the_items_and_a_new_worker_gets_the_long_job_too(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    job = {"load": bytes(20_000_000), "dies_at": 4}
    one = np.ones(1, int)
    work = Work(0 * one, 40 * one, 0 * one, np.array([math.inf]), one, lambda _: job)
    with local_pool("tests.cluster.test_pool:entry", 3) as pool:
        outcomes = {u.first: o for done in pool.compute(work, 1e-9) for u, o in done}
    assert outcomes.pop(4).error == "its process exited with status 3"
    assert sorted(outcomes) == [item for item in range(40) if item != 4]
    assert {outcome.value[1] for outcome in outcomes.values()} == {20_000_000}
    assert len({outcomes[item].value[0] for item in range(3)}) == 3


def test_a_long_value_travels_once():
    packer, unpacker = Packer(), Unpacker()
    code, text = os.urandom(100_000), "text" * 1000
    messages = [(code, 1), [text, code, "short"], {"both": (code, text)}]
    packed = [packer.pack(message) for message in messages]
    unpacked = [unpacker.unpack(message) for message in packed]
    assert unpacked == messages and unpacked[0][0] is unpacked[1][1]
    assert len(packed[1]) < len(text) + 200 and len(packed[2]) < 200


@pytest.mark.slow
def test_workers_change_no_bit(tmp_path):
    study = write(tmp_path / "s.toml", SMALL)
    assert hpcsel.run(study, tmp_path / "store", workers=2, evaluate=False).computed == SMALL_TOTAL
    assert exported(study, tmp_path / "store") == undisturbed(study)


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2", 10**6])
def test_a_bad_number_of_workers_is_refused(tmp_path, workers):
    with pytest.raises(hpcsel.InputError, match="workers"):
        hpcsel.run(tmp_path / "s.toml", workers=workers)
