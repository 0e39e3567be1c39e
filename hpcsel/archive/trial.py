"""Trying a file system out with a throw-away store, from two nodes."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.core.errors import HpcselError, StoreError
from hpcsel.core.records import INDEX, Block, ResultTable

_TURNS = 3
_PATIENCE_SECONDS = 70.0  # NFS caches for up to 60 s by default


def try_from_two_nodes(folder: Path, side: int, meet: Callable[[], None]) -> str:
    """Commit and merge in turns, and see that both nodes then read every result.

    Call it on both nodes with the same throw-away `folder`, and with `side` 0 on one and 1 on
    the other. `meet` is a barrier, which both pass equally often even after a fault.
    """
    store, faults = Store(folder, "trial"), []
    for turn in range(_TURNS):
        try:
            store.verify()  # fills this node's cache with what the other is about to change
        except HpcselError as error:
            faults.append(error)
        meet()
        try:
            if turn % 2 == side:
                add_result(store, turn)
        except HpcselError as error:
            faults.append(error)
        meet()
    if faults:
        raise faults[0]
    start = time.monotonic()
    while (rows := store.verify()) < _TURNS and time.monotonic() - start < _PATIENCE_SECONDS:
        time.sleep(0.5)
    if rows < _TURNS or store.damage:
        raise StoreError(
            f"two nodes wrote {_TURNS} results to {folder.parent}, and one reads {rows} intact; "
            "the store must be on a file system that all nodes share"
        )
    delay = time.monotonic() - start
    return f"two nodes commit and merge in turns, and see the other's results after {delay:.1f} s"


def add_result(store: Store, number: int) -> None:
    """Commit one made-up result, and merge it."""
    ids = np.array([(0, number, 0)], INDEX)
    store.commit([Block(ResultTable("0", "{}"), ids, np.zeros(1, [("x", float)]))], {})
    merge(store, {})
