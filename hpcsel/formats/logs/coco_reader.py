"""Reading COCO's logs. Early versions of IOHprofiler wrote nearly the same format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from pydantic import TypeAdapter

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.formats.bundle import Bundle, inner_path
from hpcsel.formats.logs.data_files import DataFiles
from hpcsel.formats.logs.runs import (
    OUR_SETTINGS,
    LoggedProblem,
    LoggedRun,
    coco_problem,
    examples,
    ioh_problem,
)

_SETTING = re.compile(r"""(\w+)\s*=\s*(?:'(.*?)'|"(.*?)"|([^,]*?))\s*(?=,\s*\w+\s*=|,?\s*$)""")
_RUN = re.compile(r"(\d+)\s*(?::\s*(\d+(?:\.\d*)?(?:e\+?\d+)?)\s*\|.*|:[\d\s]*)?")
_NO_NAMES = ("", "ALG", "PUT ALGORITHM NAME")  # what COCO's examples log
_PROBLEMS = TypeAdapter(dict[int, LoggedProblem])
_TARGETS = 10.0 ** (np.arange(-40, 11) / 5)


class _Entry(NamedTuple):
    """A run, as an .info file lists it."""

    info: PurePosixPath
    folder: PurePosixPath  # of that file
    settings: dict[str, str]
    data: PurePosixPath  # with a line per target reached
    timed: PurePosixPath  # with lines at fixed times
    instance: int
    length: float | None  # None if the run was not finished


def is_coco_index(bundle: Bundle, path: PurePosixPath) -> bool:
    return path.suffix == ".info" and bool(re.search(rb"funcId|indicator", bundle.read(path)))


def read_coco(
    bundle: Bundle, indexes: list[PurePosixPath], files: DataFiles, detailed: bool
) -> tuple[list[LoggedRun], list[str]]:
    """The runs that these .info files list, and notes on them.

    Hitting times and final values need only the last line of each run in a .tdat file. `detailed`
    reads the others too, which sharpen the values between the targets.
    """
    entries = [entry for path in indexes for entry in _entries(bundle, path)]
    names = _folder_names(entries, bundle.name)
    runs, unfinished, taken = [], [], set()
    for entry in entries:
        if entry.length == 0:
            continue
        # Column 2 is the best so far in every format. In the new, 1 counts calls of constraints.
        columns = (0, 2, 1) if "new" in entry.settings.get("data_format", "") else (0, 2)
        listing = entry.data, entry.instance, entry.length
        if not (by_target := files.runs(entry.data, columns)):
            if entry.length is None or listing in taken:  # it logged nothing, or is listed twice
                continue
            raise InputError(f"{entry.data} has fewer runs than {entry.info} lists")
        taken.add(listing)
        problem = _problem(entry)
        times, values = _lines(by_target.popleft())
        if len(values) > 1 and values[0] < values[1] and not problem.maximize:
            values[0] = values[1]  # as in cocopp, a best value that the next line denies is void
        length = times[-1]
        if entry.timed in bundle and (by_time := files.runs(entry.timed, columns, not detailed)):
            more = _lines(by_time.popleft())
            length = max(length, more[0][-1])
            if problem.is_precision:
                times, values = _refined(times, values, *more)
        else:
            length = max(length, entry.length or 0)
        if entry.length is None:
            unfinished.append(problem.problem)
        folder = entry.folder
        name = names.get(folder) or entry.settings["algId"].strip()
        stated = entry.settings.get("budget", "")
        budget = float(stated) if stated.isdecimal() else 0
        runs.append(
            LoggedRun(name, folder.name or bundle.name, problem, times, values, length, budget)
        )
    notes = [f"Unfinished runs count up to their last line: on {examples(unfinished)}."]
    return runs, notes * bool(unfinished)


def _entries(bundle: Bundle, path: PurePosixPath) -> Iterator[_Entry]:
    settings: dict[str, str] = {}
    folder = path.parent
    for number, line in enumerate(map(str.strip, bundle.text(path).splitlines()), start=1):
        if not line or line.startswith("%"):
            continue
        if re.search(r"\b(funcId|indicator)\s*=", line):
            settings = {key: "".join(value) for key, *value in _SETTING.findall(line)}
            if settings.get("settings") == OUR_SETTINGS:
                settings = {key: unquote(value) for key, value in settings.items()}
            if "indicator" in settings:
                raise InputError(f"{path} is of runs with two objectives, which are not read")
            if not all(re.fullmatch(r"\d{1,9}", settings.get(k, "")) for k in ("funcId", "DIM")):
                raise InputError(f"{path}, line {number}: funcId and DIM must be whole numbers")
            continue
        data: tuple[PurePosixPath, ...] = ()
        for part in filter(None, map(str.strip, line.split(","))):
            if part.endswith("dat"):
                data = tuple(map(inner_path(part, folder).with_suffix, (".dat", ".tdat")))
            elif settings and data and (run := _RUN.fullmatch(part)):
                length = float(run[2]) if run[2] else None
                yield _Entry(path, folder, settings, data[0], data[1], int(run[1]), length)
            else:
                raise InputError(f"{path}, line {number}: {part[:60]!r} is no data file and no run")


def _folder_names(entries: list[_Entry], top: str) -> dict[PurePosixPath, str]:
    """The folders that name their algorithm, since its algId is a placeholder or wavers."""
    covered: dict[PurePosixPath, dict[str, set[tuple[str, str]]]] = defaultdict(dict)
    for entry in entries:
        name, settings = entry.settings.get("algId", "").strip(), entry.settings
        own = covered[entry.folder].setdefault(name, set())
        own.add((settings["funcId"], settings["DIM"]))
    names = {}
    for folder, by_name in covered.items():
        apart = sum(map(len, by_name.values())) == len(set().union(*by_name.values()))
        if (apart and len(by_name) > 1) or by_name.keys() & set(_NO_NAMES):
            names[folder] = folder.name or top
    return names


def _problem(entry: _Entry) -> LoggedProblem:
    settings = entry.settings
    if settings.get("settings") == OUR_SETTINGS and "problems" in settings:
        try:
            return _described(settings["problems"])[entry.instance]
        except (ValueError, KeyError):
            raise InputError(f"{entry.info} is damaged: it misdescribes its problems") from None
    function, dim = int(settings["funcId"]), int(settings["DIM"])
    suite = settings.get("suite") or ("bbob-noisy" if function > 100 else "bbob")
    if "maximization" in settings or suite == "PBO":  # IOHprofiler's
        name = settings.get("funcName") or (f"{suite}_" * (suite != "BBOB") + f"f{function}")
        maximize = settings.get("maximization", "T").upper().startswith("T")
        return ioh_problem(suite, function, name, entry.instance, dim, maximize)
    return coco_problem(suite.replace("sbox-cost", "bbob-boxed"), function, entry.instance, dim)


@lru_cache(maxsize=1)
def _described(text: str) -> dict[int, LoggedProblem]:
    return _PROBLEMS.validate_json(text)


def _lines(run: Floats) -> tuple[Floats, Floats]:
    """As in COCO, a call of the constraints counts as an evaluation."""
    return (run[:, 0] + run[:, 2] if run.shape[1] > 2 else run[:, 0]), run[:, 1]


def _refined(
    times: Floats, values: Floats, more_times: Floats, more_values: Floats
) -> tuple[Floats, Floats]:
    """The lines of a .dat file, with those of the .tdat file that lie between its targets.

    Some archives' two files contradict each other. As in cocopp, hitting times are the first's.
    """
    if more_values[-1] >= values[-1] and len(more_values) == 1:
        return times, values
    before = times.searchsorted(more_times, "right") - 1
    known = np.fmin.accumulate(values)[before]
    agrees = _TARGETS.searchsorted(more_values) == _TARGETS.searchsorted(known)
    kept = agrees & (before >= 0) & (more_values < known)
    return np.concatenate([times, more_times[kept]]), np.concatenate([values, more_values[kept]])
