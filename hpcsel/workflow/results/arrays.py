"""Reading chosen problems and algorithms of a study into arrays, one block at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.errors import StoreError
from hpcsel.core.records import TAIL_BYTES, Block, Bytes
from hpcsel.core.types import Bools, Floats, Ints, Rows
from hpcsel.study.manifest import FEATURES, FRONT, RUNS, TaskEntry
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.stored_study import StoredStudy

Column = Callable[[TaskEntry, Rows], NDArray[Any]]


def minimised(values: Floats, rows: Rows) -> Floats:
    return np.where(rows["maximize"], -values, values)


def stored(name: str) -> Column:
    return lambda _, rows: rows[name]


def precision(best: Floats, rows: Rows) -> Floats:
    """The distance from the optimum, or NaN where that is unknown."""
    return np.where(rows["maximize"], rows["optimum"] - best, best - rows["optimum"])


def trace_at(checkpoints: Sequence[int]) -> Column:
    """The best value within each number of evaluations; NaN where a task did not record it."""

    def column(task: TaskEntry, rows: Rows) -> Floats:
        _, wanted, own = np.intersect1d(checkpoints, task.identity["checkpoints"], True, True)
        values = np.full((len(rows), len(checkpoints)), np.nan)
        values[:, wanted] = rows["trace"][:, own]
        return values

    return column


class ResultArrays:
    """Problems are sorted by name, so their order in the study file is no matter."""

    def __init__(
        self,
        opened: StoredStudy,
        problems: Bools | None = None,
        algorithms: Sequence[str] | None = None,
        *,
        partial: bool = False,
    ) -> None:
        self.manifest, self._store, self._partial = opened.manifest, opened.store, partial
        order = np.argsort(self.manifest.columns["problem"])
        self.positions = order if problems is None else order[problems[order]]
        self.algorithms = list(self.manifest.algorithms if algorithms is None else algorithms)
        self._row_of = np.full(len(order), -1)
        self._row_of[self.positions] = np.arange(len(self.positions))

    def column(self, name: str) -> NDArray[Any]:
        """A column of the problems table."""
        return self.manifest.columns[name][self.positions]

    @cached_property
    def standard_units(self) -> Bools:
        """Per problem. An early archive lacks this column, and all its benchmarks have them."""
        return self.manifest.columns.get("standard_units", ~self.manifest.users_own)[self.positions]

    def tasks(self, kind: str) -> list[TaskEntry]:
        dims = set(self.column("dim").tolist())
        tasks = [task for task in self.manifest.of_kind(kind) if task.dim in dims]
        return [task for task in tasks if kind != RUNS or task.label in self.algorithms]

    @property
    def checkpoints(self) -> list[int]:
        return sorted({n for task in self.tasks(RUNS) for n in task.identity["checkpoints"]})

    def budgets(self, at_budget: Budget | None = None) -> Floats:
        """Each problem's evaluations per run: the study's, or `at_budget`."""
        by_dim = {task.dim: task.identity["budget"] for task in self.tasks(RUNS)}
        own = np.array([by_dim.get(dim, 0) for dim in self.column("dim").tolist()], float)
        return own if at_budget is None else at_budget.within(own, self.column("dim"))

    def runs(self, columns: Mapping[str, Column]) -> tuple[dict[str, NDArray[Any]], Bools]:
        """Arrays of (problems, algorithms, runs, ...), and which of those runs are stored."""
        return self._read_runs(columns, None)

    def tails(self, columns: Mapping[str, Column]) -> tuple[Bytes, dict[str, NDArray[Any]], Bools]:
        """The runs' tails, and as `runs`, with each tail's `start` and `tail_bytes` too.

        A run without a tail has 0 bytes, and none of the columns.
        """
        tails = bytearray()
        arrays, present = self._read_runs(columns, tails)
        for name in ("start", TAIL_BYTES):
            arrays.setdefault(name, np.zeros(present.shape, np.int64))
        return np.frombuffer(tails, np.uint8), arrays, present

    def _read_runs(
        self, columns: Mapping[str, Column], tails: bytearray | None
    ) -> tuple[dict[str, NDArray[Any]], Bools]:
        shape = len(self.positions), len(self.algorithms), self.manifest.study["runs"]
        arrays: dict[str, NDArray[Any]] = {}
        present, with_tail = np.zeros((2, *shape), bool)
        for task, block, problems, numbers in self._pieces(RUNS):
            algorithm = self.algorithms.index(task.label)
            if block.tails is None:  # as in a merge, it gives way to a row with a tail
                alone = ~with_tail[problems, algorithm, numbers]
                block, problems, numbers = block.only(alone), problems[alone], numbers[alone]
            where = problems, algorithm, numbers
            present[where], with_tail[where] = True, block.tails is not None
            if tails is not None:
                if block.tails is None:
                    continue
                sizes = block.values[TAIL_BYTES].astype(np.int64)
                _scatter(arrays, TAIL_BYTES, shape, where, sizes)
                _scatter(arrays, "start", shape, where, len(tails) + sizes.cumsum() - sizes)
                tails += block.tails.data
            for name, column in columns.items():
                _scatter(arrays, name, shape, where, column(task, block.values))
        for name in columns.keys() - arrays.keys():
            arrays[name] = np.full(shape, np.nan)
        return arrays, self._checked(present)

    def features(self, kind: str = FEATURES) -> tuple[Floats, list[str], Bools]:
        """(problems, repeats, features), their names, and which repeats are stored."""
        pieces: dict[tuple[str, ...], list[tuple[Ints, Ints, Floats]]] = {}
        for _, (table, _, rows, _), problems, numbers in self._pieces(kind):
            own = tuple(json.loads(table.description)["names"])
            pieces.setdefault(own, []).append(
                (problems, numbers, rows["values"][:, : len(own)].copy())
            )
        # Users' features may differ between problems; the order must not depend on the store's.
        in_order = sorted(pieces, key=lambda own: (-len(own), own))
        place = {
            name: i for i, name in enumerate(dict.fromkeys(n for own in in_order for n in own))
        }
        present = np.zeros(self._feature_shape, bool)
        values = np.full((*present.shape, len(place)), np.nan)
        for own, parts in pieces.items():
            for problems, numbers, part in parts:
                values[problems[:, None], numbers[:, None], [place[name] for name in own]] = part
                present[problems, numbers] = True
        return values, list(place), self._checked(present)

    def images(self) -> NDArray[np.float32] | None:
        """(problems, repeats, 32, 32, 3), raw, if the study has any."""
        arrays: dict[str, NDArray[Any]] = {}
        for _, (_, _, rows, _), problems, numbers in self._pieces(FEATURES):
            if "image" in rows.dtype.fields:
                _scatter(arrays, "image", self._feature_shape, (problems, numbers), rows["image"])
        return arrays.get("image")

    def fronts(self, field: str) -> Floats:
        """A number of each problem's front."""
        values = np.full(len(self.positions), np.nan)
        for _, block, problems, _ in self._pieces(FRONT):
            values[problems] = block.values[field]
        self._checked(~np.isnan(values))
        return values

    @property
    def _feature_shape(self) -> tuple[int, int]:
        return len(self.positions), self.manifest.study["features"]["repeats"]

    def _pieces(self, kind: str) -> Iterator[tuple[TaskEntry, Block, Ints, Ints]]:
        for block in self._store.blocks({task.key for task in self.tasks(kind)}):
            task = self.manifest.by_key[block.table.task]
            ours, places, numbers = self.manifest.locate(task, block.ids)
            problems = self._row_of[self.manifest.members(task)[places]]
            chosen = problems >= 0
            ours[ours] = chosen
            if chosen.any():
                yield task, block.only(ours), problems[chosen], numbers[chosen]

    def _checked(self, present: Bools) -> Bools:
        if not self._partial and not present.all():
            raise StoreError(
                "results vanished from the store while it was read; run the study again"
            )
        return present


def _scatter(
    arrays: dict[str, NDArray[Any]], name: str, shape: tuple[int, ...], where: Any, part: Any
) -> None:
    if name not in arrays:
        blank = np.nan if part.dtype.kind == "f" else 0
        arrays[name] = np.full(shape + part.shape[1:], blank, part.dtype)
    arrays[name][where] = part
