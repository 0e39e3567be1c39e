"""A study's runs as the batches that the exports to COCO and IOHprofiler write."""

import json
import re
from collections.abc import Callable, Iterator

import numpy as np

from hpcsel.core.types import Bools
from hpcsel.core.wording import examples
from hpcsel.formats.logs.runs import LoggedProblem
from hpcsel.formats.logs.writing import ExportBatch, ExportedProblem, Lines
from hpcsel.learning.dataset import NoProgressError
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import RUNS, TaskEntry
from hpcsel.workflow.results.arrays import ResultArrays, stored
from hpcsel.workflow.stored_study import StoredStudy

_COCO_SUITES = ("bbob", "bbob-boxed", "bbob-largescale", "bbob-mixint")


def configuration(task: TaskEntry) -> str:
    return f"{task.identity['algorithm']} {json.dumps(task.identity['parameters'])}"


def batches(
    opened: StoredStudy, partial: bool, notes: list[str], needs_optimum: bool = False
) -> Iterator[ExportBatch]:
    """A batch per algorithm and dimension. At the end, `notes` says what is lacking."""
    manifest = opened.manifest
    fields = ["best", "evaluations", "trace", "optimum", "maximize"]
    fields += kind_of(manifest.objectives).run_columns
    inexact, left_out = [], set()
    # Benchmarks and users' functions have a task each, and one selection covers both.
    for task in {(task.dim, task.label): task for task in manifest.of_kind(RUNS)}.values():
        selection = ResultArrays(
            opened, manifest.columns["dim"] == task.dim, [task.label], partial=partial
        )
        arrays, present = selection.runs({name: stored(name) for name in fields})
        if needs_optimum:
            unknown = present & np.isnan(arrays["optimum"])
            left_out |= set(selection.column("problem")[unknown.any(axis=(1, 2))])
            present &= ~unknown
        if not present.any():
            continue
        runs = {name: array[present] for name, array in arrays.items()}
        signs = np.where(runs["maximize"], -1.0, 1.0)
        rows, firsts, counts = np.unique(
            np.nonzero(present)[0], return_index=True, return_counts=True
        )
        problems: list[ExportedProblem] = []
        for row, first, count in zip(rows, firsts, counts, strict=True):
            optimum = float(signs[first] * runs["optimum"][first])
            problems += [_problem(selection, row, bool(signs[first] < 0), optimum)] * count
        best, trace = (
            np.where(np.isfinite(values), values, np.inf)
            for values in (signs * runs["best"], signs[:, None] * runs["trace"])
        )
        checkpoints = np.array(task.identity["checkpoints"])
        # I_CMOP is known only at checkpoints.
        reached = checkpoints[np.argmax(trace == best[:, None], axis=1)]
        if (improvements := _improvements(selection, present)) is None:
            inexact.append(f"{task.label} at D = {task.dim}")
        yield ExportBatch(
            task.label,
            task.dim,
            task.identity["budget"],
            problems,
            runs["evaluations"].astype(np.int64),
            best,
            runs.get("x"),
            runs.get("found_at", reached).astype(np.int64),
            checkpoints,
            trace,
            improvements,
            configuration(task) + "; hitting times rounded up" * (improvements is None),
        )
    if left_out:
        notes.append(f"Left out, as their optimum is unknown: {examples(sorted(left_out))}.")
    if inexact:
        notes.append(
            f"An earlier hpcsel stored runs of {examples(inexact)} without their progress, so "
            "their hitting times are rounded up to the next checkpoint, and ERT is too high. For "
            'exact times, set measure = "ert" under [evaluation], and run the study again.'
        )


def _improvements(selection: ResultArrays, present: Bools) -> Callable[[slice], Lines] | None:
    from hpcsel.workflow.results.progress import PackedProgress  # it imports numba

    try:
        packed, places = PackedProgress(selection), np.flatnonzero(present)
    except NoProgressError:
        return None

    def of_runs(runs: slice) -> Lines:
        counts, times, values = packed.unpack(places[runs])
        return Lines(np.repeat(np.arange(len(counts)), counts), times, values)

    return of_runs


def _problem(selection: ResultArrays, i: int, maximize: bool, optimum: float) -> ExportedProblem:
    keys = "problem", "suite", "dim", "function", "instance", "second", "alpha"
    row = LoggedProblem(
        **{key: selection.manifest.problems[key][selection.positions[i]] for key in keys},
        maximize=maximize,
        is_precision=not (maximize or np.isnan(optimum)),
        standard_units=bool(selection.standard_units[i]),
    )
    function = re.sub(r"(_i\d+)?_d\d+(?=_|$)", "", row.problem) if row.instance else row.problem
    number = int(row.function[1:]) if row.suite in _COCO_SUITES else None
    return ExportedProblem(row, function, number, optimum)
