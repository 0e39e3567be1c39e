"""Merges under mocks of what NFS may do, with a kill or a rival before every change in turn."""

import errno
import gc
import io
import itertools
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path

import pytest

from hpcsel.archive import lock, reader, writer
from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.archive.trial import try_from_two_nodes
from hpcsel.core.errors import StoreError
from tests.archive.rows import STUDY, block, commit_and_merge, results

CHANGES = ("replace", "rename", "link", "unlink", "mkdir", "rmdir")
STARTS = ("no archive", "merged", "released", "put back")


@pytest.fixture(autouse=True)
def no_flushing(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture(params=["hard links", "no hard links"])
def either_file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def prepared(folder, start):
    """A store with the results of problems 1 and 2, the latter in a segment."""
    store = Store(folder, "s")
    store.commit([block(1, 50)], {})
    if start != "no archive":
        merge(store, STUDY)
    if start == "released":
        shutil.rmtree(store.latest)
    if start == "put back":
        backup = store.archive.read_bytes()
        commit_and_merge(store, [9])
        store.archive.write_bytes(backup)
    store.commit([block(2, 50)], {})
    return store


def problems(store):
    found = set(results(Store(store.folder, store.name)))
    numbers = {problem for _, problem, _ in found}
    assert len(found) == 50 * len(numbers)
    return numbers


def wrap_changes(patch, wrapper):
    """Route each call that changes a folder through `wrapper(call)`."""

    def wrapped(real):
        def change(path, *more, **options):
            if real.__name__ == "link" and Path(path).is_dir():  # only refreshes a cache
                return real(path, *more, **options)
            return wrapper(lambda: real(path, *more, **options))

        return change

    for name in CHANGES:
        patch.setattr(os, name, wrapped(getattr(os, name)))


def before_change(patch, number, event):
    counter = itertools.count()

    def wrapper(call):
        if next(counter) == number:
            event()
        return call()

    wrap_changes(patch, wrapper)


def in_child(work, *arguments):
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.slow
@pytest.mark.parametrize("start", STARTS)
@pytest.mark.usefixtures("either_file_system")
def test_sigkill_before_each_change_loses_nothing(tmp_path, monkeypatch, start):
    def merge_until_killed(store, step):
        before_change(monkeypatch, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
        merge(store, STUDY)

    original = prepared(tmp_path / "original", start)
    for step in itertools.count():
        store = Store(shutil.copytree(original.folder, tmp_path / str(step)), "s")
        status = in_child(merge_until_killed, store, step)
        assert problems(store) == {1, 2}
        assert store.verify() >= 100 and not store.damage
        commit_and_merge(store, [3])
        assert problems(store) == {1, 2, 3}
        assert not store.segments() and not list(store.parts.glob(".merge-*"))
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 8


@pytest.mark.slow
@pytest.mark.parametrize("start", STARTS)
@pytest.mark.usefixtures("either_file_system")
def test_a_rival_that_breaks_the_lock_before_each_change_loses_nothing(
    tmp_path, monkeypatch, start
):
    monkeypatch.setattr(lock, "STALE_AFTER_SECONDS", -1.0)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    original = prepared(tmp_path / "original", start)
    for step in itertools.count():
        store = Store(shutil.copytree(original.folder, tmp_path / str(step)), "s")
        rivals = [3]
        with monkeypatch.context() as patch:
            before_change(patch, step, lambda s=store, r=rivals: commit_and_merge(s, [r.pop()]))
            merge(store, STUDY)
        if rivals:
            break
        assert problems(store) == {1, 2, 3}
    assert step > 8


@pytest.mark.parametrize("start", STARTS)
def test_every_call_may_be_replayed(tmp_path, monkeypatch, start):
    store = prepared(tmp_path / "store", start)
    wrap_changes(monkeypatch, lambda call: (call(), call())[1])
    store.commit([block(3, 50)], {})
    assert merge(store, STUDY).rows == 150
    assert problems(store) == {1, 2, 3}
    assert not store.segments() and not store.lock.exists()


def see_instead(patch, name, substitute, until=lambda: False):
    """Opening `name` gives `substitute`, as under a cached look-up."""

    def seen(path):
        return substitute if path == name and not until() else path

    real_open, real_init = Path.open, reader._PaddedFile.__init__
    patch.setattr(Path, "open", lambda path, *a, **k: real_open(seen(path), *a, **k))
    patch.setattr(reader._PaddedFile, "__init__", lambda file, path: real_init(file, seen(path)))


@pytest.mark.slow
@pytest.mark.parametrize("cached", ["absent", "older", "older with its token"])
@pytest.mark.usefixtures("either_file_system")
def test_a_cached_archive_is_never_published_over(tmp_path, monkeypatch, cached):
    store, old = prepared(tmp_path / "store", "merged"), tmp_path / "old.h5"
    if cached != "absent":
        shutil.copy(store.archive, old)
    tokens, real_listdir = [path.name for path in store.latest.iterdir()], os.listdir
    merge(store, STUDY)
    store.commit([block(3, 50)], {})
    pauses = []
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", pauses.append)
        see_instead(patch, store.archive, old, until=lambda: len(pauses) > 50)
        if cached == "older with its token":
            patch.setattr(
                os,
                "listdir",
                lambda p: tokens if p == store.latest and len(pauses) <= 50 else real_listdir(p),
            )
        merge(store, STUDY)
    assert problems(store) == {1, 2, 3}


def test_a_view_that_stays_out_of_date_gives_an_error(tmp_path, monkeypatch):
    store = prepared(tmp_path, "released")
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", lambda _: None)
        see_instead(patch, store.archive, tmp_path / "absent")
        with pytest.raises(StoreError, match="Nothing is lost"):
            merge(store, STUDY)
    assert problems(store) == {1, 2}


def test_a_listed_segment_that_seems_absent_is_not_deleted(tmp_path, monkeypatch):
    store = prepared(tmp_path, "merged")
    with monkeypatch.context() as patch:
        see_instead(patch, store.segments()[0], tmp_path / "absent")
        assert merge(store, STUDY).segments == 0
    assert problems(store) == {1, 2}


def going_stale(patch, module, name, number, event=lambda: None):
    """At the `number`th read or write of any such file, that file's handle goes stale for good."""
    counter, real = itertools.count(), getattr(module, name)

    class Handle(io.FileIO):
        gone = False

    def failing(method):
        def call(self, *arguments):
            if next(counter) == number:
                self.gone = True
                event()
            if self.gone:
                raise OSError(errno.ESTALE, "Stale file handle")
            return getattr(io.FileIO, method)(self, *arguments)

        return call

    for method in ("read", "readinto", "write"):
        setattr(Handle, method, failing(method))
    patch.setattr(module, name, type(name, (real, Handle), {}))
    return lambda: next(counter) <= number  # whether it never came to that


@pytest.mark.slow
def test_a_reader_reopens_at_whichever_read_the_handle_goes_stale(tmp_path, monkeypatch):
    original = prepared(tmp_path / "original", "merged")
    for step in itertools.count():
        store = Store(shutil.copytree(original.folder, tmp_path / str(step)), "s")
        with monkeypatch.context() as patch:
            never = going_stale(patch, reader, "_PaddedFile", step, lambda s=store: merge(s, STUDY))
            assert len(set(results(store))) == 100 <= store.verify()
            assert not store.damage
            if never():
                break
    assert step > 40
    gc.collect()  # a file that HDF5 still holds would crash Python's exit
    files = [file for file in gc.get_objects() if issubclass(type(file), io.FileIO)]
    assert not any(getattr(file, "gone", False) for file in files)


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name"), [(reader, "_PaddedFile"), (writer, "_DeferringFile")])
def test_commits_and_merges_start_again_after_a_stale_handle(tmp_path, monkeypatch, module, name):
    original = prepared(tmp_path / "original", "merged")
    for step in itertools.count(step=5):
        store = Store(shutil.copytree(original.folder, tmp_path / str(step)), "s")
        with monkeypatch.context() as patch:
            never = going_stale(patch, module, name, step)
            commit_and_merge(store, [3])
        assert problems(store) == {1, 2, 3}
        assert not store.segments() and not store.damaged.exists()
        if never():
            break
    assert step > 20


def test_a_commit_outlives_the_removal_of_its_draft(tmp_path, monkeypatch):
    store, real = Store(tmp_path, "s"), Path.replace

    def removed_first(draft, path):
        monkeypatch.setattr(Path, "replace", real)
        draft.unlink()
        return real(draft, path)

    monkeypatch.setattr(Path, "replace", removed_first)
    store.commit([block(1, 50)], {})
    assert problems(store) == {1}


def test_drafts_age_by_the_servers_clock(tmp_path, monkeypatch):
    store = prepared(tmp_path, "merged")
    fresh, old = store.parts / ".fresh.tmp", store.parts / ".old.tmp"
    fresh.touch()
    old.touch()
    os.utime(old, (0, time.time() - 7200))
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    merge(store, STUDY)
    assert list(store.parts.iterdir()) == [fresh]


def test_a_cached_listing_cannot_break_a_live_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "STALE_AFTER_SECONDS", -1.0)
    monkeypatch.setattr(lock, "claims_in", lambda *_: ["other-node@1@ab@7"])
    held = tmp_path / "s.lock" / "other-node@1@ab@8"
    held.parent.mkdir()
    held.touch()
    with (
        pytest.raises(IndexError),  # after three rounds of waiting
        lock.exclusive(held.parent, [1, 2, 3].pop),
    ):
        pass
    assert held.exists()


def test_a_prune_is_not_undone_by_a_merge_that_read_before_it(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "STALE_AFTER_SECONDS", -1.0)
    store = prepared(tmp_path, "merged")

    def prune():
        merge(store, STUDY)
        merge(store, STUDY, pruning=lambda _: lambda block: block.ids["problem"] == 2)

    rivals = [prune, lambda: None]
    merge(store, STUDY, check=lambda: rivals and rivals.pop()())
    assert not rivals and problems(store) == {2}


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as two users needs root")
@pytest.mark.parametrize("mode", [0o2770, 0o770], ids=oct)
def test_a_group_shares_a_store_whatever_its_members_umasks(monkeypatch, mode):
    def work(user, problem, killed):
        os.setgroups([60_000])
        os.setgid(user)
        os.setuid(user)
        os.umask(0o077)
        store.commit([block(problem, 50)], {})
        merge(store, STUDY, check=lambda: killed and os.kill(os.getpid(), signal.SIGKILL))

    with tempfile.TemporaryDirectory() as folder:
        prepared(Path(folder, "warm-up"), "merged")  # the users may not be able to import
        os.chown(folder, -1, 60_000)
        Path(folder).chmod(mode)
        store = Store(folder, "s")
        statuses = [in_child(work, 60_001 + i % 2, i, i == 2) for i in range(4)]
        assert statuses == [0, 0, -signal.SIGKILL, 0]
        assert problems(store) == {0, 1, 2, 3} and not store.segments()


@pytest.mark.parametrize("shared", [True, False])
def test_the_trial_tells_whether_two_nodes_share_a_folder(tmp_path, monkeypatch, shared):
    monkeypatch.setattr("hpcsel.archive.trial._PATIENCE_SECONDS", 0)
    barrier, found = threading.Barrier(2), []

    def node(side):
        try:
            folder = tmp_path / str(0 if shared else side)
            found.append(try_from_two_nodes(folder, side, barrier.wait))
        except StoreError as error:
            found.append(str(error))

    nodes = [threading.Thread(target=node, args=(side,)) for side in (0, 1)]
    for thread in nodes:
        thread.start()
    for thread in nodes:
        thread.join()
    assert [("merge in turns" if shared else "all nodes share") in x for x in found] == [True] * 2
