import multiprocessing
import resource
import signal

import h5py
import numpy as np
import pytest

from hpcsel.archive import lock
from hpcsel.archive.fits import FitCache
from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.core.errors import StoreError
from hpcsel.core.records import INDEX, Block, ResultTable

VALUES = np.dtype([("best", "<f8"), ("trace", "<f8", (15,))])
STUDY = {"name": "s"}


def block(problem, count, task="aa", first=0):
    ids, values = np.zeros(count, INDEX), np.zeros(count, VALUES)
    ids["problem"], ids["number"] = problem, np.arange(first, first + count)
    values["best"] = problem + ids["number"] / 1e6 + 1
    values["trace"] = values["best"][:, None]
    return Block(ResultTable(task, "{}"), ids, values)


def results(store):
    """Every row that the store gives, each checked against what was written."""
    found = []
    for table, ids, values in store.blocks():
        expected = ids["problem"] + ids["number"] / 1e6 + 1
        assert (values["best"] == expected).all()
        assert (values["trace"] == expected[:, None]).all()
        found += [(table.task, *row) for row in ids[["problem", "number"]].tolist()]
    return sorted(found)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, "s")


def test_merge_keeps_each_result_once_and_plain_h5py_reads_it(store):
    store.commit([block(1, 5000), block(2, 3, "bb")], {"provenance-1": {"cpu": "x"}})
    store.commit([block(1, 3000, first=4000)], {})
    expected = sorted(set(results(store)))
    assert merge(store, STUDY).rows == len(expected) == 7003
    assert results(store) == expected
    assert store.segments() == []
    assert not merge(store, STUDY).rewritten
    with h5py.File(store.archive) as file:
        assert file.attrs["format_version"] == 1
        assert bytes(file["documents/provenance-1"][:]) == b'{"cpu": "x"}'
        values = next(iter(file["results"].values()))["values"]
        assert values.fletcher32
        assert len(values["best"]) == 7000


@pytest.mark.parametrize("harm", ["flip", "zero", "cut"])
def test_any_damage_is_found_and_never_read(store, harm):
    store.commit([block(1, 40), block(2, 40, "bb")], {"note": [1]})
    (segment,) = store.segments()
    whole = segment.read_bytes()
    random = np.random.default_rng(0)
    for position in random.integers(len(whole), size=120):
        content = bytearray(whole)
        if harm == "flip":
            content[position] ^= 1 << random.integers(8)
        elif harm == "zero":
            content[position : position + 600] = bytes(len(content[position : position + 600]))
        else:
            del content[position:]
        segment.write_bytes(content)
        fresh = Store(store.folder, "s")
        assert fresh.verify() == len(results(fresh))
        assert bool(fresh.damage) == (content != whole)


@pytest.mark.parametrize("harm", ["zero", "cut"])
def test_damage_costs_only_its_blocks_and_is_set_aside(store, harm):
    store.commit([block(1, 40_000)], {})
    merge(store, STUDY)
    content = bytearray(store.archive.read_bytes())
    if harm == "zero":
        content[len(content) // 2 : len(content) // 2 + 100] = bytes(100)
    else:
        del content[-400_000:]
    store.archive.write_bytes(content)
    merged = merge(store, STUDY)
    assert 35_000 < merged.rows == len(results(store)) < 40_000
    assert list(merged.damage) == [store.archive]
    assert [path.read_bytes() for path in store.damaged.iterdir()] == [content]
    fresh = Store(store.folder, "s")
    fresh.verify()
    assert not fresh.damage


@pytest.mark.parametrize("room", [0, 3000, 100_000, 1_000_000])
def test_no_room_gives_a_clear_error_and_harms_nothing(store, room):
    store.commit([block(1, 10_000)], {})
    before = results(store)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StoreError, match="cannot write to the store"):
            store.commit([block(2, 10_000)], {})
        with pytest.raises(StoreError, match="unharmed"):
            merge(store, STUDY)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert results(store) == before
    assert sorted(store.folder.rglob("*")) == [store.parts, *store.segments()]


def test_a_newer_format_is_refused_not_set_aside(store):
    merge(store, STUDY)
    with h5py.File(store.archive, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(StoreError, match="upgrade hpcsel"):
        merge(store, STUDY)
    assert not store.damaged.exists()


def commit_and_merge(store, problems):
    for problem in problems:
        store.commit([block(problem, 50)], {})
        merge(store, STUDY)


def test_concurrent_merges_and_readers_lose_nothing(store):
    context = multiprocessing.get_context("fork")
    writers = [
        context.Process(target=commit_and_merge, args=(store, range(i, 24, 3))) for i in range(3)
    ]
    for writer in writers:
        writer.start()
    seen = set()
    while any(writer.is_alive() for writer in writers):
        now = set(results(store))
        assert now >= seen
        seen = now
    assert [writer.exitcode for writer in writers] == [0, 0, 0]
    assert len(results(store)) == 24 * 50


def test_a_merge_taken_for_dead_cannot_publish_over_its_successor(store, monkeypatch):
    monkeypatch.setattr(lock, "STALE_AFTER_SECONDS", 0.0)
    store.commit([block(1, 5)], {})
    rivals = [lambda: commit_and_merge(store, [2])]
    merge(store, STUDY, check=lambda: rivals and rivals.pop()())
    assert len(results(store)) == 55


def test_a_damaged_fit_counts_as_absent(store):
    cache = FitCache(store)
    cache.put("key", np.arange(5))
    assert cache.get("key").tolist() == [0, 1, 2, 3, 4]
    (path,) = store.fits.iterdir()
    path.write_bytes(path.read_bytes().replace(b"\x04\0", b"\x05\0"))
    assert cache.get("key") is None
