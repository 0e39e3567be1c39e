"""Runs in the format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Ints, Json

FORMAT_VERSION = "0.3.18"  # readers tell the JSON layout from older ones by ioh's version
FIRST_FREE_ID = 1001
LAST_ID = 65_535  # iohinspector holds ids in 16 bits
_OWNER_FILE = "exported_by_hpcsel.txt"  # keeps two studies out of one algorithm's folder
# They write a float's shortest exact digits several times as fast as `repr` and `json` do.
_PAIRS = TypeAdapter(list[tuple[int, float]], config=ConfigDict(ser_json_inf_nan="constants"))
_SCENARIO = TypeAdapter(dict[str, Any])
_PAIRS_TO_LINES = (
    (b"],[", b"\n"),
    (b",", b" "),
    (b"Infinity", b"inf"),
    (b"\n1 ", b"\nevaluations raw_y\n1 "),
)


@dataclass(frozen=True)
class IohProblem:
    function: str  # the same for all instances and dimensions of a function
    instance: int = 1
    maximize: bool = False
    optimum: float | None = None
    function_id: int | None = None  # the suite's own number, such as BBOB's 1 to 24


@dataclass(frozen=True)
class IohBatch:
    """All runs of one algorithm in one dimension. Values are the function's, with its sign."""

    algorithm: str
    dimension: int
    problems: Sequence[IohProblem]  # one a run, like the arrays below
    evaluations: Ints
    best: Floats
    best_x: Floats | None  # (runs, dimension); None where a run has no single best point
    best_evaluation: Ints  # the evaluation that found the best value, from 1
    checkpoints: Ints  # ascending
    trace: Floats  # (runs, checkpoints): the best value within that many evaluations
    configuration: str = ""


def write_ioh(folder: Path, batches: Iterable[IohBatch], *, suite: str = "hpcsel") -> None:
    """Write a subfolder per algorithm into the empty `folder`."""
    export = _Export(folder, suite)
    for batch in batches:
        export.add(batch)
    export.finish()


class _Export:
    def __init__(self, root: Path, suite: str) -> None:
        self.root = root
        self.suite = suite
        self.owner = f"hpcsel replaces this folder when it exports {suite!a} again.\n".encode()
        self.folders: dict[str, Path] = {}
        self.function_ids: dict[str, int] = {}
        self.taken_ids: set[int] = set()
        self.free_ids = (i for i in count(FIRST_FREE_ID) if i not in self.taken_ids)
        self.summaries: set[Path] = set()  # JSON files, whose list of scenarios is still open

    def add(self, batch: IohBatch) -> None:
        by_function: dict[str, list[int]] = defaultdict(list)
        for run, problem in enumerate(batch.problems):
            by_function[problem.function].append(run)
        progress, folder = _Progress(batch), self._folder(batch.algorithm)
        for function, runs in by_function.items():
            problem = batch.problems[runs[0]]
            number = self._function_id(problem)
            stem = f"f{number}_{file_name(function)}"
            data = f"data_{stem}/IOHprofiler_f{number}_DIM{batch.dimension}.dat"
            (folder / data).parent.mkdir(exist_ok=True)
            with (folder / data).open("xb") as file:
                file.write(progress.lines(runs))
            head = {
                "version": FORMAT_VERSION,
                "suite": self.suite,
                "function_id": number,
                "function_name": function,
                "maximization": bool(problem.maximize),
                "algorithm": {"name": batch.algorithm, "info": batch.configuration},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [],
            }
            scenario = {"dimension": batch.dimension, "path": data, "runs": progress.results(runs)}
            path = folder / f"IOHprofiler_{stem}.json"
            start = "," if path in self.summaries else json.dumps(head).removesuffix("]}")
            with path.open("ab") as file:
                file.write(start.encode() + b"\n" + _SCENARIO.dump_json(scenario))
            self.summaries.add(path)

    def finish(self) -> None:
        if not self.summaries:
            raise InputError("there are no runs to export")
        for path in self.summaries:
            with path.open("ab") as file:
                file.write(b"\n]}\n")

    def _folder(self, algorithm: str) -> Path:
        if algorithm not in self.folders:
            taken = {path.name.casefold() for path in self.folders.values()}
            stem = file_name(algorithm)
            names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
            path = self.root / next(name for name in names if name.casefold() not in taken)
            path.mkdir()
            (path / _OWNER_FILE).write_bytes(self.owner)
            self.folders[algorithm] = path
        return self.folders[algorithm]

    def _function_id(self, problem: IohProblem) -> int:
        if problem.function not in self.function_ids:
            chosen = problem.function_id
            if chosen is None or chosen in self.taken_ids:
                chosen = next(self.free_ids)
            if chosen > LAST_ID:
                raise InputError(f"IOHprofiler's readers take function ids up to {LAST_ID:,}")
            self.taken_ids.add(chosen)
            self.function_ids[problem.function] = int(chosen)
        return self.function_ids[problem.function]


def file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name)[:80].strip("_-") or "unnamed"


class _Progress:
    """The rows of each run of a batch: where it had improved, its best, and its last."""

    def __init__(self, batch: IohBatch) -> None:
        self._batch = batch
        maximize = np.array([problem.maximize for problem in batch.problems])
        optimum = np.array([problem.optimum for problem in batch.problems], float)
        worst = np.where(maximize, -np.inf, np.inf)[:, None]
        values = np.column_stack([worst, batch.trace, batch.best, batch.best])
        # As in ioh's own logger, raw_y of a minimised function is the distance to its optimum.
        values -= np.where(np.isfinite(optimum) & ~maximize, optimum, 0.0)[:, None]
        self._values = np.where(np.isfinite(values), values, worst)

        found = np.maximum(batch.best_evaluation, 1)
        checkpoints = np.broadcast_to(batch.checkpoints, batch.trace.shape)
        at = [np.ones_like(found), checkpoints, found, batch.evaluations]
        self._at = np.column_stack(at).astype(np.int64)
        improved = self._values[:, 1:-2] != self._values[:, :-3]
        improved &= checkpoints < found[:, None]
        # iohinspector starts a new run at each evaluation 1, so that row must be there, and once.
        lacks_first = (found > 1) & ~(improved & (checkpoints == 1)).any(axis=1)
        self._kept: Bools = np.column_stack(
            [lacks_first, improved, np.ones(len(found), bool), batch.evaluations > found]
        )

    def lines(self, runs: list[int]) -> bytes:
        """The runs' blocks in a data file."""
        kept = self._kept[runs]
        rows = zip(self._at[runs][kept].tolist(), self._values[runs][kept].tolist(), strict=True)
        text = b"\n" + _PAIRS.dump_json(list(rows))[2:-2] + b"\n"
        for old, new in _PAIRS_TO_LINES:
            text = text.replace(old, new)
        return text[1:]

    def results(self, runs: list[int]) -> list[Json]:
        """The runs' entries in a JSON file, which has neither infinity nor NaN."""
        batch = self._batch
        points = np.empty((len(runs), 0)) if batch.best_x is None else batch.best_x[runs]
        xs: list[list[float]] = [x if all(map(math.isfinite, x)) else [] for x in points.tolist()]
        ys = np.nan_to_num(self._values[runs, -1]).tolist()
        counts = self._at[runs, -2:].tolist()
        return [
            {
                "instance": int(batch.problems[run].instance),
                "evals": used,
                "best": {"evals": found, "y": y, "x": x},
            }
            for run, (found, used), y, x in zip(runs, counts, ys, xs, strict=True)
        ]
