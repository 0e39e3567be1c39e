"""Runs in the format of COCO, for cocopp."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.formats.aslib_writer import ascii_name
from hpcsel.formats.logs.runs import NO_VALUE, OUR_SETTINGS
from hpcsel.formats.logs.writing import ExportBatch, ExportedProblem, Lines, Places, as_texts

_HEADER = (
    b"%% f evaluations | g evaluations | best noise-free fitness - Fopt (%.12e) + sum g_i+ | "
    b"measured fitness | best measured fitness or single-digit g-values | x1 | x2...\n"
)


def write_coco(folder: Path, batches: Iterable[ExportBatch], study: str = "hpcsel") -> None:
    """Write a subfolder per algorithm into the empty `folder`. Every optimum must be known."""
    places = Places(folder, study, "exported_by_hpcsel_for_coco.txt")
    for batch in batches:
        own = places.folder(batch.algorithm)
        for piece, lines in batch.pieces():
            _append_data(own, places, piece, lines)
        _append_index(own, places, batch)
    if not any(folder.iterdir()):
        raise InputError("COCO's logs hold distances from the optimum, and no run's is known")


def _append_data(own: Path, places: Places, piece: ExportBatch, by_target: Lines) -> None:
    by_time = _at_checkpoints(piece, by_target)
    optima = np.array([problem.optimum for problem in piece.problems])
    for runs in piece.by_function():
        problem = piece.problems[runs[0]]
        path = own / _data_file(places.number(problem.function, problem.number), piece.dimension)
        path.parent.mkdir(exist_ok=True)
        for suffix, lines in (".dat", by_target), (".tdat", by_time):
            with path.with_suffix(suffix).open("ab") as file:
                file.write(_data(lines.of(runs), optima, runs))


def _append_index(own: Path, places: Places, batch: ExportBatch) -> None:
    optima = np.array([problem.optimum for problem in batch.problems])
    finals = np.minimum(batch.best - optima, NO_VALUE)
    for runs in batch.by_function():
        problems = [batch.problems[run] for run in runs]
        number = places.number(problems[0].function, problems[0].number)
        columns = problems, batch.evaluations[runs].tolist(), finals[runs].tolist()
        entries = (
            f"{problem.instance}:{used:.0f}|{final:.1e}"
            for problem, used, final in zip(*columns, strict=True)
        )
        with (own / f"bbobexp_f{number}.info").open("a", encoding="ascii") as index:
            index.write(f"{_header(batch, number, problems)}\n")
            index.write(f"% {ascii_name(batch.configuration)}\n")
            index.write(f"{_data_file(number, batch.dimension)}, {', '.join(entries)}\n")


def _data_file(number: int, dimension: int) -> str:
    return f"data_f{number}/bbobexp_f{number}_DIM{dimension}.dat"


def _header(batch: ExportBatch, number: int, problems: list[ExportedProblem]) -> str:
    """cocopp takes only its own suites, so any other function goes as a further one of bbob."""
    is_cocos = number == problems[0].number
    suite = problems[0].row.suite if is_cocos else "bbob"
    header = (
        f"suite = '{suite}', funcId = {number}, DIM = {batch.dimension}, Precision = 1.000e-08, "
        f"algId = '{ascii_name(batch.algorithm)}', logger = 'bbob', data_format = 'bbob-new2', "
        f"settings = '{OUR_SETTINGS}', budget = {batch.budget}"
    )
    if is_cocos:
        return header
    rows = {problem.instance: problem.row for problem in problems}
    rows = {i: row._replace(maximize=False, is_precision=True) for i, row in rows.items()}
    return f"{header}, problems = '{ascii_name(json.dumps(rows))}'"


def _at_checkpoints(batch: ExportBatch, lines: Lines) -> Lines:
    """Each run's first and last evaluation, and the checkpoints between them."""
    count, ends = len(batch.best), batch.evaluations.astype(np.int64)
    checkpoints = np.broadcast_to(batch.checkpoints, batch.trace.shape)
    times = np.column_stack([np.ones(count, int), checkpoints, ends])
    values = np.column_stack([lines.values[lines.times == 1], batch.trace, batch.best])
    kept = (times > 1) & (times < ends[:, None])
    kept[:, 0], kept[:, -1] = True, ends > 1
    return Lines(np.nonzero(kept)[0], times[kept], values[kept])


def _data(lines: Lines, optima: Floats, runs: list[int]) -> bytes:
    values = np.minimum(lines.values, NO_VALUE)
    precisions = values - optima[lines.runs]
    texts = as_texts(lines.times, np.zeros_like(lines.times), precisions, values, values)
    headers = (_HEADER % optimum for optimum in optima[runs].tolist())
    return b"".join(chain.from_iterable(zip(headers, texts, strict=True)))
