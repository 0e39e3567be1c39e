"""Taking a study's results away: CSV, an ASlib scenario, or the logs of COCO or IOHprofiler."""

import warnings
from pathlib import Path

import numpy as np
import xxhash

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.output_folder import OutputFolder
from hpcsel.formats.aslib_writer import write_aslib
from hpcsel.formats.csv_files import write_csv, write_csv_chunks
from hpcsel.formats.logs.coco_writer import write_coco
from hpcsel.formats.logs.ioh_writer import write_ioh
from hpcsel.formats.logs.writing import file_name
from hpcsel.learning.splits import SplitError, default_split, fold_numbers, make_folds
from hpcsel.study.manifest import RUNS
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.batches import batches, configuration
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
    """Write a study's results in another format. See docs/formats.md for the formats.

    Args:
        study: a `Study`, or the path of a study file or of an archive.
        out: the folder to write.
        format: "csv", "aslib", "coco" or "ioh".
        store: the folder where results are kept.
        partial: whether to use what is there if the study is incomplete, which is otherwise an
            error.
        observer: an `Observer`, which is told of anything that had to be left out.

    Returns:
        The folder's path.

    Example:
        >>> folder = hpcsel.export("store/mine.h5", "tables")
        >>> sorted(file.name for file in folder.glob("*.csv"))
        ['features.csv', 'runs.csv']
    """
    writers = {"csv": _csv, "aslib": _aslib, "coco": _coco, "ioh": _ioh}
    if format not in writers:
        raise InputError(unknown("format", format, writers))
    observer = observer or Observer()
    opened = open_study(study, store)
    folder = _checked_folder(opened, out, format)
    ledger = opened.ledger(partial=partial)
    if not ledger.complete:
        observer.note(ledger.describe_missing())
    with warnings.catch_warnings(), folder.writing() as draft:
        warnings.filterwarnings("ignore", module=Results.__module__)  # of the gaps, as noted above
        for note in writers[format](opened, draft, partial):
            observer.announce(note)
    return folder.path


def _checked_folder(opened: StoredStudy, out: PathLike, format: str) -> OutputFolder:
    kind, names = format, ["*"]
    if format in ("coco", "ioh"):  # several studies may lie side by side, to be read together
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
    configurations = {task.label: configuration(task) for task in opened.manifest.of_kind(RUNS)}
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


def _ioh(opened: StoredStudy, folder: Path, partial: bool) -> list[str]:
    notes: list[str] = []
    write_ioh(folder, batches(opened, partial, notes), opened.manifest.name)
    return notes


def _coco(opened: StoredStudy, folder: Path, partial: bool) -> list[str]:
    notes: list[str] = []
    write_coco(folder, batches(opened, partial, notes, needs_optimum=True), opened.manifest.name)
    return notes
