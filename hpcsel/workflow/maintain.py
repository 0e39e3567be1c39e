"""Looking after a store: merge, verify, prune."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hpcsel.archive.merge
from hpcsel.archive.catalogue import NO_FILE, Catalogue
from hpcsel.archive.journals import Journals
from hpcsel.archive.merge import Merged
from hpcsel.archive.store import Store
from hpcsel.cluster.signals import Stop, catching_signals
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.pruning import Selection, origin_of
from hpcsel.workflow.run.checking import checked
from hpcsel.workflow.stored_study import PathLike, StoredStudy, open_store, open_study


@dataclass(frozen=True)
class Verified:
    """What `verify` found.

    Attributes:
        rows: the number of intact results, of any study with this name.
        damage: what is wrong with each damaged file, by its path. It is empty if all is well.
    """

    rows: int
    damage: dict[Path, list[str]]


def merge(
    study: StudyLike,
    store: PathLike = "store",
    *,
    sources: Sequence[PathLike] = (),
    observer: Observer | None = None,
) -> Merged:
    """Fold a study's segments, its files of new results, into its archive.

    `run` does this by itself. Call it after computing shards, or to take in another store.

    Args:
        study: a `Study`, or the path of a study file or of an archive.
        store: the folder where results are kept.
        sources: other stores or archives, whose results are copied in.
        observer: an `Observer`, which is told what is happening. By default that is logged.

    Returns:
        A `Merged`, which counts what was done.

    Example:
        >>> hpcsel.merge("store/mine.h5").segments  # `run` has left none
        0
    """
    others = [_source(expanded(source), open_store(study, store).name) for source in sources]
    opened = open_study(
        study, store, check=functools.partial(checked, observer=observer, sources=others)
    )
    if not others:
        _require_content(opened.store)
    with catching_signals() as stop:
        return merge_opened(opened, observer or Observer(), stop, others=others)


def prune(
    study: StudyLike,
    store: PathLike = "store",
    *,
    dry_run: bool = False,
    partial: bool = False,
    everything: bool = False,
    observer: Observer | None = None,
) -> int:
    """Remove the results that edits of a study's file have outdated.

    Results of other study files with the same name stay. So do those whose file is not known,
    such as those of a `Study` that was made in Python.

    Args:
        study: a `Study`, or the path of a study file or of an archive.
        store: the folder where results are kept.
        dry_run: whether only to count, and remove nothing.
        partial: whether to go on if the study is incomplete. That is otherwise an error, because
            after a slip in an edit all results could be lost.
        everything: whether to remove all that this study does not use, whatever it came from.
        observer: an `Observer`, which is told what is happening. By default that is logged.

    Returns:
        The number of results that were removed, or would be.

    Example:
        >>> hpcsel.prune("store/mine.h5", dry_run=True)
        0
    """
    opened, observer = open_study(study, store), observer or Observer()
    _require_content(opened.store)
    catalogue = Catalogue()
    for file in opened.store.open_each([opened.store.archive]):
        catalogue.take_documents(file)
        catalogue.take_history(file)
    selection = Selection(opened, catalogue, everything)
    doomed = spared = 0
    for block in opened.store.blocks(values=False):
        kept = selection.keep(block)
        doomed += int((~kept).sum())
        spared += int((kept & ~selection.is_current(block)).sum())
    if spared:
        observer.note(_describe_spared(spared, selection.other_origins, opened.store))
    if dry_run:
        return doomed
    if doomed and not partial and not (ledger := opened.ledger()).complete:
        raise InputError(
            f"this would remove {doomed:,} results while {ledger.describe_missing()}. "
            "Run the study first, or give --partial"
        )
    journals = Journals(opened.store)
    if list(journals.read()):
        ledger = opened.ledger()
        journals.remove_files(
            lambda one: ledger.has_finished(one) or not selection.keep(one.results()).any()
        )
    with catching_signals() as stop:
        merge_opened(opened, observer, stop)
        # Chosen again from the archive that is replaced, as another study may have come since.
        return merge_opened(
            opened, observer, stop, pruning=lambda now: Selection(opened, now, everything).keep
        ).removed


def verify(study: StudyLike, store: PathLike = "store") -> Verified:
    """Check every byte of a study's archive and segments. Nothing is changed.

    Args:
        study: a `Study`, or the path of a study file or of an archive.
        store: the folder where results are kept.

    Returns:
        A `Verified`. Damage raises no error, and the next `run` computes what was lost.

    Example:
        >>> hpcsel.verify("store/mine.h5")
        Verified(rows=42, damage={})
    """
    files = open_store(study, store)
    _require_content(files)
    return Verified(files.verify(), files.damage)


def merge_opened(opened: StoredStudy, observer: Observer, stop: Stop, **options: Any) -> Merged:
    store = opened.store
    merged = hpcsel.archive.merge.merge(
        store, opened.manifest.document(), origin=origin_of(opened), check=stop.check, **options
    )
    for path, damage in merged.damage.items():
        ours = path == store.archive or path.parent == store.parts
        aside = f"; the file is set aside in {store.damaged}" if ours else ""
        observer.note(f"{path}: {damage[-1]}. What was intact is kept{aside}")
    return merged


def _describe_spared(count: int, origins: set[str], store: Store) -> str:
    owners = [
        "a study whose file is not recorded"
        if origin == NO_FILE
        else os.path.normpath(store.folder.resolve() / origin)
        for origin in sorted(origins or {NO_FILE})
    ]
    return (
        f"{count:,} results stay, as they may belong to another study called {store.name!r}: "
        f"{', '.join(owners)}. --all (in Python, everything=True) removes them too"
    )


def _source(path: Path, name: str) -> Store:
    store = Store(path.parent, path.stem) if path.suffix == ".h5" else Store(path, name)
    _require_content(store)
    return store


def _require_content(store: Store) -> None:
    # In this order, since a merge may move the segments into a first archive meanwhile.
    if not store.segments() and not store.has_archive():
        raise InputError(f"there are no results of {store.name!r} in {store.folder}")
