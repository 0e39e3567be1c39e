"""Runs in the format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from pathlib import Path

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.formats.text_files import writing

FORMAT_VERSION = "0.3.18"  # readers tell the JSON layout from older ones by ioh's version
FIRST_FREE_ID = 1001
LAST_ID = 65_535  # iohinspector holds ids in 16 bits
_OWNER_FILE = "exported_by_hpcsel.txt"


@dataclass(frozen=True)
class IohProblem:
    function: str  # the same for all instances and dimensions of a function
    instance: int = 1
    maximize: bool = False
    optimum: float | None = None
    function_id: int | None = None  # the suite's own number, such as BBOB's 1 to 24


@dataclass(frozen=True)
class IohBatch:
    """Runs of one algorithm in one dimension. Values are the function's own, with its sign."""

    algorithm: str
    dimension: int
    problems: Sequence[IohProblem]  # one a run, like the arrays below
    evaluations: Ints
    best: Floats
    best_x: Floats | None  # (runs, dimension); None where a run has no single best point
    best_evaluation: Ints  # the evaluation that found the best value, from 1
    checkpoints: Ints  # ascending, for all runs or (runs, checkpoints); the first should be 1
    trace: Floats  # (runs, checkpoints): the best value within that many evaluations
    configuration: str = ""


@dataclass
class _Dataset:
    """One JSON file: an algorithm on a function."""

    folder: Path
    algorithm: str
    configuration: str
    problem: IohProblem
    function_id: int
    dimensions: set[int] = field(default_factory=set)

    @property
    def stem(self) -> str:
        return f"f{self.function_id}_{_file_name(self.problem.function)}"

    def data_path(self, dimension: int) -> str:
        return f"data_{self.stem}/IOHprofiler_f{self.function_id}_DIM{dimension}.dat"

    def spool(self, dimension: int) -> Path:
        """Where the runs' JSON waits, so that memory does not grow with their number."""
        return (self.folder / self.data_path(dimension)).with_suffix(".runs")


def write_ioh(folder: str | Path, batches: Iterable[IohBatch], *, suite: str = "hpcsel") -> None:
    """Write a subfolder an algorithm, in place of an earlier export of the same `suite`."""
    folder = Path(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as staging:
            export = _Export(Path(staging), suite)
            for batch in batches:
                export.add(batch)
            export.publish(folder)


class _Export:
    def __init__(self, staging: Path, suite: str) -> None:
        self.staging = staging
        self.suite = suite
        self.owner = f"hpcsel replaces this folder when it exports {suite!a} again.\n".encode()
        self.folders: dict[str, Path] = {}
        self.function_ids: dict[str, int] = {}
        self.taken_ids: set[int] = set()
        self.free_ids = (i for i in count(FIRST_FREE_ID) if i not in self.taken_ids)
        self.datasets: dict[tuple[str, str], _Dataset] = {}

    def add(self, batch: IohBatch) -> None:
        runs = range(len(batch.problems))
        for _, group in groupby(runs, key=lambda run: batch.problems[run].function):
            members = list(group)
            dataset = self._dataset(batch, batch.problems[members[0]])
            first = batch.dimension not in dataset.dimensions
            dataset.dimensions.add(batch.dimension)
            path = dataset.folder / dataset.data_path(batch.dimension)
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as data, dataset.spool(batch.dimension).open("ab") as spool:
                for run in members:
                    lines, summary = _format_run(batch, run)
                    data.write(lines.encode())
                    spool.write(f"{'' if first else ','}\n{summary}".encode())
                    first = False

    def publish(self, folder: Path) -> None:
        if not self.datasets:
            raise InputError("there are no runs to export")
        for dataset in self.datasets.values():
            _write_json(dataset, self.suite)
        earlier = [
            owner.parent
            for owner in folder.glob(f"*/{_OWNER_FILE}")
            if owner.read_bytes() == self.owner
        ]
        for staged in self.folders.values():
            target = folder / staged.name
            if target.exists() and target not in earlier:
                raise InputError(f"{target} exists and is not from this study; use another folder")
        for stale in earlier:
            shutil.rmtree(stale)
        for staged in self.folders.values():
            staged.rename(folder / staged.name)

    def _dataset(self, batch: IohBatch, problem: IohProblem) -> _Dataset:
        key = batch.algorithm, problem.function
        if key not in self.datasets:
            self.datasets[key] = _Dataset(
                self._folder(batch.algorithm),
                batch.algorithm,
                batch.configuration,
                problem,
                self._function_id(problem),
            )
        return self.datasets[key]

    def _folder(self, algorithm: str) -> Path:
        if algorithm not in self.folders:
            taken = {path.name.casefold() for path in self.folders.values()}
            stem = _file_name(algorithm)
            names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
            path = self.staging / next(name for name in names if name.casefold() not in taken)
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


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", name)[:80].strip("_-") or "unnamed"


def _format_run(batch: IohBatch, run: int) -> tuple[str, str]:
    """A run's block in the data file, and its entry in the JSON file."""
    problem = batch.problems[run]
    worst = -np.inf if problem.maximize else np.inf
    # As in ioh's own logger, raw_y of a minimised function is the distance to its optimum.
    known = problem.optimum is not None and np.isfinite(problem.optimum) and not problem.maximize
    values = np.append(batch.trace[run], batch.best[run]) - (problem.optimum if known else 0.0)
    *trace, best = np.where(np.isfinite(values), values, worst).tolist()
    used = int(batch.evaluations[run])
    found = max(1, int(batch.best_evaluation[run]))
    checkpoints = np.asarray(batch.checkpoints)
    checkpoints = checkpoints[run] if checkpoints.ndim == 2 else checkpoints

    # iohinspector starts a new run at each evaluation 1, so that row must be there, and once.
    rows = {1: worst}
    previous = worst
    for evaluation, value in zip(checkpoints.tolist(), trace, strict=True):
        if 1 <= evaluation < found and value != previous:
            rows[evaluation] = previous = value
    rows[found] = rows[max(used, found)] = best
    lines = "".join([f"{evaluation} {value!r}\n" for evaluation, value in rows.items()])

    x = [] if batch.best_x is None else batch.best_x[run].tolist()
    summary = {
        "instance": int(problem.instance),
        "evals": used,
        # JSON has neither infinity nor NaN.
        "best": {
            "evals": found,
            "y": best if best != worst else float(np.nan_to_num(best)),
            "x": x if np.isfinite(x).all() else [],
        },
    }
    return f"evaluations raw_y\n{lines}", json.dumps(summary)


def _write_json(dataset: _Dataset, suite: str) -> None:
    head = {
        "version": FORMAT_VERSION,
        "suite": suite,
        "function_id": dataset.function_id,
        "function_name": dataset.problem.function,
        "maximization": bool(dataset.problem.maximize),
        "algorithm": {"name": dataset.algorithm, "info": dataset.configuration},
        "attributes": ["evaluations", "raw_y"],
    }
    with (dataset.folder / f"IOHprofiler_{dataset.stem}.json").open("wb") as file:
        file.write(_opened(head, "scenarios"))
        for i, dimension in enumerate(sorted(dataset.dimensions)):
            scenario = {"dimension": int(dimension), "path": dataset.data_path(dimension)}
            file.write((b",\n" if i else b"\n") + _opened(scenario, "runs"))
            with dataset.spool(dimension).open("rb") as spool:
                shutil.copyfileobj(spool, file)
            dataset.spool(dimension).unlink()
            file.write(b"\n]}")
        file.write(b"\n]}\n")


def _opened(members: dict[str, object], list_name: str) -> bytes:
    """A JSON object up to the opening bracket of its last member, a list."""
    return json.dumps(members | {list_name: []}).removesuffix("]}").encode()
