"""What a store knows of the versions of users' functions. Nothing here calls one."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hpcsel.archive.store import Store
from hpcsel.core.keys import key_of
from hpcsel.core.records import Block
from hpcsel.core.types import Floats, Json
from hpcsel.study.behaviour import Evaluated, fingerprints_agree
from hpcsel.study.behaviour_checks import STORED_POINTS, StoredImage, spread_evenly
from hpcsel.study.manifest import RUNS

_PREFIX = "verdicts-"

Table = list[list[float | None]]  # JSON has no NaN


class CheckRecord(NamedTuple):
    """What one check found of one function."""

    problem: int
    time: int
    fingerprint: Table
    versions: list[int]  # the keys of those that the function agreed with
    apart: list[int]  # and of the others
    points: Table  # where it differed from those others, and its values there
    values: Table


def as_table(rows: Any) -> Table:
    return [[float(value) if math.isfinite(value) else None for value in row] for row in rows]


def as_document(verdicts: Sequence[CheckRecord]) -> Json:
    content = [verdict._asdict() for verdict in verdicts]
    return {f"{_PREFIX}{key_of(content):016x}": content}


@dataclass
class History:
    """The verdicts on one problem, oldest first."""

    problem: int
    verdicts: list[CheckRecord] = field(default_factory=list)

    def known(self) -> list[int]:
        """The keys of all its versions."""
        return list(dict.fromkeys(key for v in self.verdicts for key in v.versions + v.apart))

    def apart(self) -> list[int]:
        return self.verdicts[-1].apart if self.verdicts else []

    def counting(self) -> list[int]:
        """The versions of the last verdict, and those of shards beside it that look the same."""
        if not self.verdicts:
            return [self.problem]  # where hpcsel 0.2.0 stored its results
        last = self.verdicts[-1]
        return last.versions + [
            key
            for key in self.known()
            if key not in last.versions + last.apart
            and (own := self.fingerprint(key)) is not None
            and fingerprints_agree(np.array(last.fingerprint, float), own)
        ]

    def fingerprint(self, key: int) -> Floats | None:
        """As it was first seen, so that small steps cannot add up to a change."""
        return next((np.array(v.fingerprint, float) for v in self._of(key)), None)

    def telling_points(self, key: int) -> Iterator[Evaluated]:
        """Those that told this version from others with the same fingerprint."""
        for verdict in self._of(key):
            if verdict.points:
                yield Evaluated(np.array(verdict.points, float), np.array(verdict.values, float))

    def _of(self, key: int) -> Iterator[CheckRecord]:
        return (verdict for verdict in self.verdicts if key in verdict.versions)


def read_histories(stores: Iterable[Store], problems: Iterable[int]) -> dict[int, History]:
    documents: dict[str, Any] = {}
    for file in (file for store in stores for file in store.files()):
        for name in file.document_names():
            if name.startswith(_PREFIX) and not documents.get(name):
                documents[name] = file.document(name) or []
    histories = {key: History(key) for key in problems}
    verdicts = [CheckRecord(**fields) for content in documents.values() for fields in content]
    for verdict in sorted(verdicts, key=lambda verdict: verdict.time):
        if verdict.problem in histories:
            histories[verdict.problem].verdicts.append(verdict)
    return histories


class StoredPoints:
    """Points with their values, from the results that one store holds under some keys."""

    def __init__(self, store: Store, keys: Collection[int], *, every_file: bool) -> None:
        """Unless `every_file`, one block per task is read: array tasks must not all read all."""
        self.results: Counter[int] = Counter()
        self.unmerged: set[int] = set()
        self.images: dict[int, StoredImage] = {}
        self._runs: dict[int, list[Any]] = defaultdict(list)
        wanted, seen = np.fromiter(keys, np.uint64), set[tuple[str, int]]()

        def found_in(block: Block) -> list[int]:
            return block.ids["problem"][np.isin(block.ids["problem"], wanted)].tolist()

        def needs_values(block: Block) -> bool:
            fresh = {(block.table.task, key) for key in found_in(block)} - seen
            seen.update(fresh)
            about = json.loads(block.table.description) if fresh else {}
            return "images" in about or (about.get("kind") == RUNS and "front" not in about)

        for file in store.files():
            if every_file:
                seen.clear()
            for block in file.blocks(values=needs_values):
                found = found_in(block)
                self.results.update(found)
                if file.path != store.archive:
                    self.unmerged.update(found)
                if block.values is not None:
                    for key in set(found):
                        self._take(key, block)

    def _take(self, key: int, block: Block) -> None:
        own = block.ids["problem"] == key
        rows = block.values[own]
        if "image" in rows.dtype.fields:
            seed, repeat = json.loads(block.table.description)["seed"], block.ids["number"][own][0]
            self.images[key] = StoredImage(seed, int(repeat), rows["image"][0].copy())
        elif "x" in rows.dtype.fields:
            runs = spread_evenly(rows[np.isfinite(rows["best"])], STORED_POINTS)
            self._runs[key] += [(block.table.task, run) for run in runs]

    def best_points(self, key: int) -> Iterator[Evaluated]:
        """Of a few runs, spread over the algorithms and the files."""
        runs = [run for _, run in sorted(self._runs[key], key=lambda pair: pair[0])]
        for i in spread_evenly(np.arange(len(runs)), STORED_POINTS):
            yield Evaluated(runs[i]["x"][None], np.array([[runs[i]["best"]]]))
