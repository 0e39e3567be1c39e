"""Taking a study's results away: CSV, an ASlib scenario, or IOHprofiler files."""

import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xxhash

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.output_folder import OutputFolder
from hpcsel.formats.aslib import write_aslib
from hpcsel.formats.csv_files import write_csv, write_csv_chunks
from hpcsel.formats.ioh import IohBatch, IohProblem, file_name, write_ioh
from hpcsel.learning.splits import SplitError, default_split, fold_numbers, make_folds
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import RUNS, TaskEntry
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays, stored
from hpcsel.workflow.results.choices import DEFAULT_COLUMNS
from hpcsel.workflow.results.tables import Results
from hpcsel.workflow.stored_study import PathLike, StoredStudy, open_study


def export(
    study: StudyLike,
    out: PathLike,
    *,
    format: str = "csv",
    store: PathLike = "store",
    partial: bool = False,
    observer: Observer | None = None,
) -> Path:
    """Write the results of `study`, a Study, its file or an archive, into the folder `out`."""
    writers = {"csv": _csv, "aslib": _aslib, "ioh": _ioh}
    if format not in writers:
        raise InputError(unknown("format", format, writers))
    observer = observer or Observer()
    opened = open_study(study, store)
    folder = _checked_folder(opened, out, format)
    ledger = opened.ledger(partial=partial)
    if not ledger.complete:
        observer.note(ledger.describe_missing())
    with warnings.catch_warnings(), folder.writing() as draft:
        warnings.filterwarnings("ignore", ".* are missing or damaged")
        for note in writers[format](opened, draft, partial):
            observer.note(note)
    return folder.path


def _checked_folder(opened: StoredStudy, out: PathLike, format: str) -> OutputFolder:
    kind, names = format, ["*"]
    if format == "ioh":  # several studies may lie side by side, to be read together
        kind += f"-{xxhash.xxh64_hexdigest(opened.manifest.name.encode())}"
        names = [f"{file_name(task.label)}/*" for task in opened.manifest.of_kind(RUNS)]
    folder = OutputFolder(out, kind)
    folder.check(*names)
    return folder


def _csv(opened: StoredStudy, folder: Path, partial: bool) -> list[str]:
    columns = [*DEFAULT_COLUMNS, *(["maximize"] if _needs_directions(opened) else [])]
    results = Results(ResultArrays(opened, partial=partial), columns)
    write_csv_chunks(results.run_chunks(), folder / "runs.csv")
    write_csv(results.features, folder / "features.csv")
    return []


def _needs_directions(opened: StoredStudy) -> bool:
    """Whether some problem is maximised, and has no precision to be judged by."""
    users = ResultArrays(opened, opened.manifest.users_own, partial=True)
    found, _ = users.runs({"so": lambda _, rows: rows["maximize"] * np.isnan(rows["optimum"])})
    return bool((found["so"] == 1).any())


def _aslib(opened: StoredStudy, folder: Path, partial: bool) -> list[str]:
    results = Results(
        ResultArrays(opened, partial=partial), ("best", "precision", "optimum", "maximize")
    )
    runs, notes = results.runs, []
    measure, maximize = "precision", False
    if runs["optimum"].isna().any():
        measure, maximize = "best", bool(runs["maximize"].all())
        if runs["maximize"].any() and not maximize:
            runs["best"] = runs["best"].where(runs["maximize"] == 0, -runs["best"])
            notes.append("A scenario has one direction, so maximised values are negated.")
    configurations = {task.label: _configuration(task) for task in opened.manifest.of_kind(RUNS)}
    scenario = runs, results.features, _folds(results), configurations
    return notes + write_aslib(
        folder, opened.manifest.name, *scenario, measure=measure, maximize=maximize
    )


def _folds(results: Results) -> dict[str, int]:
    """The study's folds. ASlib tests every problem once, so a training set becomes a fold too."""
    problems, study = results.problems, results.study
    default = default_split(problems)
    try:
        folds = make_folds(study["evaluation"]["split"] or default, problems, study["seed"])
    except SplitError:
        folds = []
    numbers = fold_numbers(folds, len(problems))
    numbers[numbers == 0] = len(folds) + 1
    return dict(zip(problems["problem"], numbers.tolist(), strict=True))


def _configuration(task: TaskEntry) -> str:
    return f"{task.identity['algorithm']} {json.dumps(task.identity['parameters'])}"


def _ioh(opened: StoredStudy, folder: Path, partial: bool) -> list[str]:
    write_ioh(folder, _ioh_batches(opened, partial), suite=opened.manifest.name)
    return []


def _ioh_batches(opened: StoredStudy, partial: bool) -> Iterator[IohBatch]:
    manifest = opened.manifest
    fields = ["best", "evaluations", "trace", "optimum", "maximize"]
    fields += kind_of(manifest.objectives).run_columns
    # Benchmarks and users' functions have a task each, and one selection covers both.
    for task in {(task.dim, task.label): task for task in manifest.of_kind(RUNS)}.values():
        selection = ResultArrays(
            opened, manifest.columns["dim"] == task.dim, [task.label], partial=partial
        )
        arrays, present = selection.runs({name: stored(name) for name in fields})
        if not present.any():
            continue
        runs = {name: array[present] for name, array in arrays.items()}
        rows, firsts, counts = np.unique(
            np.nonzero(present)[0], return_index=True, return_counts=True
        )
        problems: list[IohProblem] = []
        for position, first, count in zip(selection.positions[rows], firsts, counts, strict=True):
            name, suite, instance = (
                manifest.problems[c][position] for c in ("problem", "suite", "instance")
            )
            function = re.sub(r"(_i\d+)?_d\d+(?=_|$)", "", name) if instance else name
            optimum = float(runs["optimum"][first])
            problem = IohProblem(
                function,
                instance or 1,
                bool(runs["maximize"][first]),
                None if np.isnan(optimum) else optimum,
                int(function[1:]) if suite == "bbob" else None,
            )
            problems += [problem] * count
        checkpoints = np.array(task.identity["checkpoints"])
        # I_CMOP is known only at checkpoints.
        reached = checkpoints[np.argmax(runs["trace"] == runs["best"][:, None], axis=1)]
        yield IohBatch(
            task.label,
            task.dim,
            problems,
            runs["evaluations"],
            runs["best"],
            runs.get("x"),
            runs.get("found_at", reached),
            checkpoints,
            runs["trace"],
            _configuration(task),
        )
