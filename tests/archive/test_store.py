import multiprocessing
import os
import resource
import shutil
import signal

import h5py
import numpy as np
import pytest

from hpcsel.archive import lock
from hpcsel.archive.fits import FitCache
from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.core.errors import StoreError
from tests.archive.rows import STUDY, block, commit_and_merge, results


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


@pytest.mark.slow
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


def test_a_draft_that_does_not_read_back_is_not_published(store, monkeypatch):
    store.commit([block(1, 20_000)], {})
    expected, flush = results(store), os.fsync

    def flush_badly(descriptor):
        os.pwrite(descriptor, bytes(100), os.fstat(descriptor).st_size // 4)
        flush(descriptor)

    monkeypatch.setattr(os, "fsync", flush_badly)
    with pytest.raises(StoreError, match="did not read back whole"):
        merge(store, STUDY)
    assert results(store) == expected
    assert not store.has_archive() and not store.merge_drafts()


def test_a_damaged_first_copy_gives_way_to_an_intact_one(store):
    for _ in range(2):
        store.commit([block(1, 5000)], {})
    first = store.segments()[0]
    content = first.read_bytes()
    first.write_bytes(content.replace(block(1, 1).values.tobytes(), bytes(128)))
    merged = merge(store, STUDY)
    assert merged.rows == len(results(store)) == 5000
    assert list(merged.damage) == [first]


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


def hdf5_file(path, **attributes):
    with h5py.File(path, "w") as file:
        file["measured"] = [1, 2]
        file.attrs.update(attributes)


@pytest.mark.parametrize(
    "make",
    [lambda path: path.write_text("notes"), hdf5_file, lambda p: hdf5_file(p, format_version=1)],
)
@pytest.mark.parametrize("during_the_merge", [False, True])
def test_a_users_own_file_is_never_replaced(store, make, during_the_merge):
    store.commit([block(1, 5)], {})
    own = store.folder / "own"
    make(own)
    content = own.read_bytes()

    def arrive():
        if own.exists():
            own.rename(store.archive)

    if not during_the_merge:
        arrive()
    with pytest.raises(StoreError, match="is not hpcsel's"):
        merge(store, STUDY, check=arrive)
    assert store.archive.read_bytes() == content
    assert len(store.segments()) == 1


@pytest.mark.parametrize("name", ["s.lock", "s.latest"])
def test_a_users_own_folder_is_left_alone(store, name):
    own = store.folder / name / "notes.txt"
    own.parent.mkdir()
    own.touch()
    with pytest.raises(StoreError, match="is not hpcsel's"):
        merge(store, STUDY)
    assert own.exists()


def test_the_archive_can_be_moved_away_put_back_or_copied_over(store, tmp_path):
    commit_and_merge(store, [1])
    store.archive.rename(tmp_path / "backup.h5")
    commit_and_merge(store, [2])
    assert len(results(store)) == 50 == len(results(Store(tmp_path, "backup")))
    (tmp_path / "backup.h5").rename(store.archive)
    commit_and_merge(store, [3])
    assert {problem for _, problem, _ in results(store)} == {1, 3}
    other = Store(tmp_path / "other", "s")
    commit_and_merge(other, [4])
    shutil.copytree(other.folder, store.folder, dirs_exist_ok=True)
    commit_and_merge(store, [5])
    assert {problem for _, problem, _ in results(store)} == {4, 5}
    assert len(list(store.latest.iterdir())) == 1
    assert not list(store.parts.iterdir())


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
