"""What the exports to COCO and IOHprofiler share: runs as lines, folders, and function numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from hpcsel.core.types import Floats, Ints
from hpcsel.formats.logs.runs import LoggedProblem

FIRST_FREE_ID = 1001
RUNS_AT_ONCE = 256  # so few that their lines and their text stay in the CPU's cache
# It writes a float's shortest exact digits several times as fast as `repr` and `json` do.
_NUMBERS = TypeAdapter(list[Any], config=ConfigDict(ser_json_inf_nan="constants"))


class ExportedProblem(NamedTuple):
    row: LoggedProblem
    function: str  # the same for all instances and dimensions of a function
    number: int | None  # COCO's own, such as BBOB's 1 to 24
    optimum: float  # NaN if unknown; negated, like the values, if the function is maximised

    @property
    def instance(self) -> int:
        return self.row.instance or 1


class Lines(NamedTuple):
    """Runs one after another. Each has rising times and one line at evaluation 1."""

    runs: Ints
    times: Ints
    values: Floats

    def of(self, runs: Sequence[int]) -> "Lines":
        starts, ends = self.runs.searchsorted(runs), self.runs.searchsorted(runs, "right")
        sizes = ends - starts
        picked = np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return Lines(*(column[picked] for column in self))


@dataclass(frozen=True)
class ExportBatch:
    """All runs of one algorithm in one dimension. Lower values are better, and +inf is none."""

    algorithm: str
    dimension: int
    budget: int
    problems: Sequence[ExportedProblem]  # one per run, like the arrays below
    evaluations: Ints
    best: Floats
    best_x: Floats | None  # (runs, dimension); None where a run has no single best point
    best_evaluation: Ints  # the evaluation that found the best value, from 1
    checkpoints: Ints  # ascending
    trace: Floats  # (runs, checkpoints): the best value within that many evaluations
    # If they were recorded, it gives the improvements of some runs, and numbers these runs from 0.
    # Their values may be rounded, and evaluation 1 may be missing.
    improvements: Callable[[slice], Lines] | None = None
    configuration: str = ""

    def pieces(self) -> Iterator[tuple[Self, Lines]]:
        """A few consecutive runs at a time, with their lines."""
        per_run = "problems", "evaluations", "best", "best_evaluation", "trace"
        for start in range(0, len(self.best), RUNS_AT_ONCE):
            runs = slice(start, start + RUNS_AT_ONCE)
            own = {name: getattr(self, name)[runs] for name in per_run}
            piece = replace(self, **own, best_x=None, improvements=None)
            yield piece, piece._lines(self.improvements(runs) if self.improvements else None)

    def by_function(self) -> list[list[int]]:
        """The runs of each function."""
        runs = defaultdict(list)
        for run, problem in enumerate(self.problems):
            runs[problem.function].append(run)
        return list(runs.values())

    def _lines(self, improvements: Lines | None) -> Lines:
        """Each run's first and last evaluation, and all that is known of when it improved."""
        each = np.arange(len(self.best))
        found = np.maximum(self.best_evaluation, 1)
        runs, times, values = improvements or Lines(each, found, self.best)
        # A rounded value must not be better than the exact one at the next checkpoint.
        exact = np.column_stack([self.trace, self.best])
        values = np.maximum(values, exact[runs, self.checkpoints.searchsorted(times)])
        timed, passed = np.nonzero(self.checkpoints < found[:, None])
        parts = (
            Lines(each, np.ones_like(each), np.full(len(each), np.inf)),
            Lines(runs, times, values),
            Lines(timed, self.checkpoints[passed], self.trace[timed, passed]),
            Lines(each, np.maximum(self.evaluations, 1), self.best),
        )
        runs, times, values = (np.concatenate(column) for column in zip(*parts, strict=True))
        times = times.astype(np.int64)
        keys = runs * (times.max() + 1) + times
        order = np.argsort(keys, kind="stable")
        order = order[np.diff(keys[order], append=-1) != 0]  # at one time, the later part counts
        runs, times, values = runs[order], times[order], values[order]
        kept = (times == 1) | (times == self.evaluations[runs])
        kept[1:] |= values[1:] < values[:-1]
        return Lines(runs[kept], times[kept], values[kept])


def as_texts(times: Ints, *others: np.ndarray) -> list[bytes]:
    """Lines of numbers, as one text per run. A run begins at time 1."""
    width = 1 + len(others)
    numbers: list[float] = [0] * (width * len(times))
    for place, column in enumerate((times, *others)):
        numbers[place::width] = column.tolist()
    text = np.frombuffer(_NUMBERS.dump_json(numbers), np.uint8)[1:].copy()
    text[-1] = ord(",")  # instead of the list's closing bracket
    commas = np.flatnonzero(text == ord(","))
    line_ends = commas[width - 1 :: width]
    text[commas], text[line_ends] = ord(" "), ord("\n")
    cuts = [0, *(line_ends[np.append(times[1:] == 1, True)] + 1).tolist()]
    texts = [text[start:end].tobytes() for start, end in pairwise(cuts)]
    if any(np.isinf(column).any() for column in others):
        return [one.replace(b"Infinity", b"inf") for one in texts]
    return texts


def file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name)[:80].strip("_-") or "unnamed"


class Places:
    """A folder for each algorithm in the empty `root`, and a number for each function."""

    def __init__(self, root: Path, study: str, owner_file: str) -> None:
        """The file `owner_file` keeps two studies out of one algorithm's folder."""
        self._root, self._owner_file = root, owner_file
        self._owner = f"hpcsel replaces this folder when it exports {study!a} again.\n".encode()
        self._folders: dict[str, Path] = {}
        self._numbers: dict[str, int] = {}
        self._taken: set[int] = set()
        self._free = count(FIRST_FREE_ID)

    def folder(self, algorithm: str) -> Path:
        if algorithm not in self._folders:
            taken = {path.name.casefold() for path in self._folders.values()}
            stem = file_name(algorithm)
            names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
            path = self._root / next(name for name in names if name.casefold() not in taken)
            path.mkdir()
            (path / self._owner_file).write_bytes(self._owner)
            self._folders[algorithm] = path
        return self._folders[algorithm]

    def number(self, function: str, own: int | None) -> int:
        if function not in self._numbers:
            self._numbers[function] = next(self._free) if own is None or own in self._taken else own
            self._taken.add(self._numbers[function])
        return self._numbers[function]
