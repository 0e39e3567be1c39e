"""Reading chosen problems and algorithms of a study into arrays, one block at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.errors import StoreError
from hpcsel.core.records import ResultTable
from hpcsel.core.types import Bools, Floats, Ints, Rows
from hpcsel.study.manifest import FEATURES, FRONT, RUNS, TaskEntry
from hpcsel.workflow.stored_study import StoredStudy

Column = Callable[[TaskEntry, Rows], NDArray[Any]]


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

    def tasks(self, kind: str) -> list[TaskEntry]:
        dims = set(self.column("dim").tolist())
        tasks = [task for task in self.manifest.of_kind(kind) if task.dim in dims]
        return [task for task in tasks if kind != RUNS or task.label in self.algorithms]

    @property
    def checkpoints(self) -> list[int]:
        return sorted({n for task in self.tasks(RUNS) for n in task.identity["checkpoints"]})

    def runs(self, columns: Mapping[str, Column]) -> tuple[dict[str, NDArray[Any]], Bools]:
        """Arrays of (problems, algorithms, runs, ...), and which of those runs are stored."""
        shape = len(self.positions), len(self.algorithms), self.manifest.study["runs"]
        arrays: dict[str, NDArray[Any]] = {}
        present = np.zeros(shape, bool)
        for task, _, problems, numbers, rows in self._pieces(RUNS):
            where = problems, self.algorithms.index(task.label), numbers
            present[where] = True
            for name, column in columns.items():
                _scatter(arrays, name, shape, where, column(task, rows))
        for name in columns.keys() - arrays.keys():
            arrays[name] = np.full(shape, np.nan)
        return arrays, self._checked(present)

    def features(self, kind: str = FEATURES) -> tuple[Floats, list[str], Bools]:
        """(problems, repeats, features), their names, and which repeats are stored."""
        pieces: dict[tuple[str, ...], list[tuple[Ints, Ints, Floats]]] = {}
        for _, table, problems, numbers, rows in self._pieces(kind):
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
        for _, _, problems, numbers, rows in self._pieces(FEATURES):
            if "image" in rows.dtype.fields:
                _scatter(arrays, "image", self._feature_shape, (problems, numbers), rows["image"])
        return arrays.get("image")

    def fronts(self, field: str) -> Floats:
        """A number of each problem's front."""
        values = np.full(len(self.positions), np.nan)
        for _, _, problems, _, rows in self._pieces(FRONT):
            values[problems] = rows[field]
        self._checked(~np.isnan(values))
        return values

    @property
    def _feature_shape(self) -> tuple[int, int]:
        return len(self.positions), self.manifest.study["features"]["repeats"]

    def _pieces(self, kind: str) -> Iterator[tuple[TaskEntry, ResultTable, Ints, Ints, Any]]:
        for table, ids, values in self._store.blocks({task.key for task in self.tasks(kind)}):
            task = self.manifest.by_key[table.task]
            ours, places, numbers = self.manifest.locate(task, ids)
            problems = self._row_of[self.manifest.members(task)[places]]
            chosen = problems >= 0
            ours[ours] = chosen
            if chosen.any():
                rows = values if ours.all() else values[ours]
                yield task, table, problems[chosen], numbers[chosen], rows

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
