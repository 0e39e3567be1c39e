"""Runs in the format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.formats.logs.writing import (
    RUNS_AT_ONCE,
    ExportBatch,
    ExportedProblem,
    Lines,
    Places,
    as_texts,
    file_name,
)

FORMAT_VERSION = "0.3.18"  # readers tell the JSON layout from older ones by ioh's version
LAST_ID = 65_535  # iohinspector holds ids in 16 bits
_HEADER = b"evaluations raw_y\n"  # of each run
_JSON: TypeAdapter[Any] = TypeAdapter(Any)


def write_ioh(folder: Path, batches: Iterable[ExportBatch], study: str = "hpcsel") -> None:
    """Write a subfolder per algorithm into the empty `folder`."""
    places = Places(folder, study, "exported_by_hpcsel.txt")
    summaries: set[Path] = set()  # JSON files, whose list of scenarios is still open
    for batch in batches:
        own = places.folder(batch.algorithm)
        finals = np.concatenate([_append_data(own, places, *piece) for piece in batch.pieces()])
        for runs in batch.by_function():
            problem = batch.problems[runs[0]]
            number, stem, data = _names(places, problem, batch.dimension)
            head = {
                "version": FORMAT_VERSION,
                "suite": study,
                "function_id": number,
                "function_name": problem.function,
                "maximization": problem.row.maximize,
                "algorithm": {"name": batch.algorithm, "info": batch.configuration},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [],
            }
            path = own / f"IOHprofiler_{stem}.json"
            start = "," if path in summaries else json.dumps(head).removesuffix("]}")
            with path.open("ab") as file:
                file.write(f"{start}\n".encode())
                file.writelines(_scenario(batch, runs, data, finals))
            summaries.add(path)
    if not summaries:
        raise InputError("there are no runs to export")
    for path in summaries:
        with path.open("ab") as file:
            file.write(b"\n]}\n")


def _names(places: Places, problem: ExportedProblem, dimension: int) -> tuple[int, str, str]:
    """A function's id, the stem of its files' names, and its data file in this dimension."""
    number = places.number(problem.function, problem.number if _is_bbob(problem) else None)
    if number > LAST_ID:
        raise InputError(f"IOHprofiler's readers take function ids up to {LAST_ID:,}")
    stem = f"f{number}_{file_name(problem.function)}"
    return number, stem, f"data_{stem}/IOHprofiler_f{number}_DIM{dimension}.dat"


def _is_bbob(problem: ExportedProblem) -> bool:
    return problem.row.suite == "bbob"


def _append_data(own: Path, places: Places, piece: ExportBatch, lines: Lines) -> Floats:
    """Gives the last value that it wrote of each run."""
    lines = _raw_y(piece, lines)
    for runs in piece.by_function():
        *_, data = _names(places, piece.problems[runs[0]], piece.dimension)
        (own / data).parent.mkdir(exist_ok=True)
        _, times, values = lines.of(runs)
        with (own / data).open("ab") as file:
            file.write(_HEADER + _HEADER.join(as_texts(times, values)))
    return lines.values[lines.runs.searchsorted(range(len(piece.best)), "right") - 1]


def _scenario(batch: ExportBatch, runs: list[int], data: str, finals: Floats) -> Iterator[bytes]:
    """The JSON of one function's runs in one dimension, a few runs at a time."""
    head = {"dimension": batch.dimension, "path": data, "budget": batch.budget, "runs": []}
    yield _JSON.dump_json(head).removesuffix(b"]}")
    for start in range(0, len(runs), RUNS_AT_ONCE):
        some = np.array(runs[start : start + RUNS_AT_ONCE])
        yield b"," * (start > 0) + _JSON.dump_json(_results(batch, some, finals[some]))[1:-1]
    yield b"]"
    if not _is_bbob(batch.problems[runs[0]]):
        rows = {batch.problems[run].instance: batch.problems[run].row for run in runs}
        yield b',"problems":' + _JSON.dump_json(rows)
    yield b"}"


def _raw_y(batch: ExportBatch, lines: Lines) -> Lines:
    """As in ioh's own logger, that is the distance to the optimum for a minimised function."""
    maximize = np.array([problem.row.maximize for problem in batch.problems])[lines.runs]
    optima = np.nan_to_num([problem.optimum for problem in batch.problems])[lines.runs]
    return lines._replace(values=np.where(maximize, -lines.values, lines.values - optima))


def _results(batch: ExportBatch, runs: Ints, finals: Floats) -> list[Json]:
    """The runs' entries in a JSON file, which has neither infinity nor NaN."""
    points = np.empty((len(runs), 0)) if batch.best_x is None else batch.best_x[runs]
    xs: list[list[float]] = [x if all(map(math.isfinite, x)) else [] for x in points.tolist()]
    columns = runs, batch.evaluations[runs], np.maximum(batch.best_evaluation[runs], 1)
    return [
        {
            "instance": batch.problems[run].instance,
            "evals": used,
            "best": {"evals": found, "y": y, "x": x},
        }
        for (run, used, found), y, x in zip(
            np.column_stack(columns).astype(int).tolist(),
            np.nan_to_num(finals).tolist(),
            xs,
            strict=True,
        )
    ]
