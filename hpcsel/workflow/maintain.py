"""Looking after a store: merge, verify, prune."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcsel.archive import merge as merging
from hpcsel.archive.store import Store
from hpcsel.cluster.signals import Stop, catching_signals
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.records import Block
from hpcsel.core.types import Bools
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.stored_study import PathLike, StoredStudy, open_store, open_study


@dataclass(frozen=True)
class Verified:
    rows: int  # intact results, of any study
    damage: dict[Path, list[str]]


def merge(
    study: PathLike,
    store: PathLike = "store",
    *,
    sources: Sequence[PathLike] = (),
    observer: Observer | None = None,
) -> merging.Merged:
    """Fold the segments into the archive, with those of other stores, folders or archives."""
    opened = open_study(study, store)
    others = [_source(expanded(source), opened.manifest.name) for source in sources]
    if not others:
        _require_content(opened.store)
    with catching_signals() as stop:
        return merge_opened(opened, observer or Observer(), stop, others=others)


def prune(
    study: PathLike,
    store: PathLike = "store",
    *,
    dry_run: bool = False,
    partial: bool = False,
    observer: Observer | None = None,
) -> int:
    """Remove the results that are no part of the study as it is now, and give their number.

    Unless `partial`, the study must be complete: after a slip in an edit, all could be lost.
    """
    opened = open_study(study, store)
    _require_content(opened.store)

    def keep(block: Block) -> Bools:
        task = opened.manifest.by_key.get(block.table.task)
        return (
            opened.manifest.locate(task, block.ids)[0] if task else np.zeros(len(block.ids), bool)
        )

    others = sum(int((~keep(block)).sum()) for block in opened.store.blocks(values=False))
    if dry_run:
        return others
    if others and not partial and not (ledger := opened.ledger()).complete:
        raise InputError(
            f"this would remove {others:,} results while {ledger.describe_missing()}. "
            "Run the study first, or give --partial"
        )
    with catching_signals() as stop:
        merge_opened(opened, observer or Observer(), stop)
        return merge_opened(opened, observer or Observer(), stop, pruning=lambda _: keep).removed


def verify(study: PathLike, store: PathLike = "store") -> Verified:
    """Check every byte of the archive and the segments. Nothing is changed."""
    files = open_store(study, store)
    _require_content(files)
    return Verified(files.verify(), files.damage)


def merge_opened(
    opened: StoredStudy, observer: Observer, stop: Stop, **options: Any
) -> merging.Merged:
    store = opened.store
    merged = merging.merge(store, opened.manifest.document(), check=stop.check, **options)
    for path, damage in merged.damage.items():
        ours = path == store.archive or path.parent == store.parts
        aside = f"; the file is set aside in {store.damaged}" if ours else ""
        observer.note(f"{path}: {damage[-1]}. What was intact is kept{aside}")
    return merged


def _source(path: Path, name: str) -> Store:
    store = Store(path.parent, path.stem) if path.suffix == ".h5" else Store(path, name)
    _require_content(store)
    return store


def _require_content(store: Store) -> None:
    # In this order, since a merge may move the segments into a first archive meanwhile.
    if not store.segments() and not store.archive.exists():
        raise InputError(f"there are no results of {store.name!r} in {store.folder}")
