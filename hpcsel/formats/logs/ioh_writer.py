"""Runs in the format of IOHprofiler, for IOHanalyzer and iohinspector."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.formats.logs.writing import ExportBatch, Lines, Places, as_text, file_name

FORMAT_VERSION = "0.3.18"  # readers tell the JSON layout from older ones by ioh's version
LAST_ID = 65_535  # iohinspector holds ids in 16 bits
_SCENARIO = TypeAdapter(dict[str, Any])


def write_ioh(folder: Path, batches: Iterable[ExportBatch], study: str = "hpcsel") -> None:
    """Write a subfolder per algorithm into the empty `folder`."""
    places = Places(folder, study, "exported_by_hpcsel.txt")
    summaries: set[Path] = set()  # JSON files, whose list of scenarios is still open
    for batch in batches:
        lines, own = _raw_y(batch, batch.lines()), places.folder(batch.algorithm)
        for runs in batch.by_function():
            problem = batch.problems[runs[0]]
            is_bbob = problem.row.suite == "bbob"
            number = places.number(problem.function, problem.number if is_bbob else None)
            if number > LAST_ID:
                raise InputError(f"IOHprofiler's readers take function ids up to {LAST_ID:,}")
            stem = f"f{number}_{file_name(problem.function)}"
            data = f"data_{stem}/IOHprofiler_f{number}_DIM{batch.dimension}.dat"
            (own / data).parent.mkdir(exist_ok=True)
            _, times, values = part = lines.of(runs)
            with (own / data).open("xb") as file:
                text = as_text(times, values).replace(b"\n1 ", b"\nevaluations raw_y\n1 ")
                file.write(text[1:] + b"\n")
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
            finals = values[part.runs.searchsorted(runs, "right") - 1]
            scenario: Json = {"dimension": batch.dimension, "path": data, "budget": batch.budget}
            scenario["runs"] = _results(batch, np.array(runs), finals)
            if not is_bbob:
                scenario["problems"] = {
                    batch.problems[r].instance: batch.problems[r].row for r in runs
                }
            path = own / f"IOHprofiler_{stem}.json"
            start = "," if path in summaries else json.dumps(head).removesuffix("]}")
            with path.open("ab") as file:
                file.write(start.encode() + b"\n" + _SCENARIO.dump_json(scenario))
            summaries.add(path)
    if not summaries:
        raise InputError("there are no runs to export")
    for path in summaries:
        with path.open("ab") as file:
            file.write(b"\n]}\n")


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
