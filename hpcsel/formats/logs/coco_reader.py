"""Reading COCO's logs. Early versions of IOHprofiler wrote nearly the same format."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from pydantic import TypeAdapter

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.core.wording import examples
from hpcsel.formats.bundle import Bundle, inner_path
from hpcsel.formats.logs.data_files import DataFiles
from hpcsel.formats.logs.runs import (
    OUR_SETTINGS,
    LoggedProblem,
    LoggedRun,
    coco_problem,
    ioh_problem,
)

_SETTING = re.compile(r"""(\w+)\s*=\s*(?:'(.*?)'|"(.*?)"|([^,]*?))\s*(?=,\s*\w+\s*=|,?\s*$)""")
_RUN = re.compile(r"(\d{1,18})\s*(?::\s*(\d+(?:\.\d*)?(?:e\+?\d+)?)\s*\|.*|:[\d\s]*)?")
_NO_NAMES = ("", "ALG", "PUT ALGORITHM NAME")  # what COCO's examples log
_PROBLEMS = TypeAdapter(dict[int, LoggedProblem])
_TARGETS = 10.0 ** (np.arange(-40, 11) / 5)


class _Entry(NamedTuple):
    """A data file, as an .info file lists it."""

    info: PurePosixPath
    settings: dict[str, str]
    data: PurePosixPath
    runs: list[tuple[int, float | None]]  # the instance, and the length unless it is unfinished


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
        settings, folder, timed = entry.settings, entry.info.parent, entry.data.with_suffix(".tdat")
        algorithm = names.get(folder) or settings["algId"].strip(), folder.name or bundle.name
        budget = float(settings["budget"]) if settings.get("budget", "").isdecimal() else 0
        # Column 2 is the best so far in every format. In the new, 1 counts calls of constraints.
        columns = (0, 2, 1) if "new" in settings.get("data_format", "") else (0, 2)
        by_target = files.runs(entry.data, columns)
        by_time = files.runs(timed, columns, not detailed) if timed in bundle else None
        listing = entry.data, tuple(entry.runs)
        if not by_target and listing in taken:  # a copy of an .info file lists them again
            continue
        taken.add(listing)
        for problem, (_, length) in zip(_problems(entry), entry.runs, strict=True):
            if length == 0 or (length is None and not by_target):  # it logged nothing
                continue
            if not by_target:
                raise InputError(f"{entry.data} has fewer runs than {entry.info} lists")
            if length is None:
                unfinished.append(problem.problem)
            more = by_time.popleft() if by_time else None
            times, values, used = _progress(problem, by_target.popleft(), more, length or 0)
            runs.append(LoggedRun(*algorithm, problem, times, values, used, budget))
    notes = [f"Unfinished runs count up to their last line: on {examples(unfinished)}."]
    return runs, notes * bool(unfinished)


def _entries(bundle: Bundle, path: PurePosixPath) -> list[_Entry]:
    settings: dict[str, str] = {}
    entries = []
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
        entry = None
        for part in filter(None, map(str.strip, line.split(","))):
            if settings and part.endswith("dat"):
                data = inner_path(part, path.parent).with_suffix(".dat")
                entries.append(entry := _Entry(path, settings, data, []))
            elif entry and (run := _RUN.fullmatch(part)):
                entry.runs.append((int(run[1]), float(run[2]) if run[2] else None))
            else:
                raise InputError(f"{path}, line {number}: {part[:60]!r} is no data file and no run")
    return entries


def _folder_names(entries: list[_Entry], top: str) -> dict[PurePosixPath, str]:
    """The folders that name their algorithm, since its algId is a placeholder or wavers."""
    covered: dict[PurePosixPath, dict[str, set[tuple[str, str]]]] = defaultdict(dict)
    for entry in entries:
        name, settings = entry.settings.get("algId", "").strip(), entry.settings
        own = covered[entry.info.parent].setdefault(name, set())
        own.add((settings["funcId"], settings["DIM"]))
    names = {}
    for folder, by_name in covered.items():
        apart = sum(map(len, by_name.values())) == len(set().union(*by_name.values()))
        if (apart and len(by_name) > 1) or by_name.keys() & set(_NO_NAMES):
            names[folder] = folder.name or top
    return names


def _problems(entry: _Entry) -> list[LoggedProblem]:
    """One for each of its runs."""
    settings, instances = entry.settings, [instance for instance, _ in entry.runs]
    if settings.get("settings") == OUR_SETTINGS and "problems" in settings:
        try:
            described = _PROBLEMS.validate_json(settings["problems"])
            return [described[instance] for instance in instances]
        except (ValueError, KeyError):
            raise InputError(f"{entry.info} is damaged: it misdescribes its problems") from None
    function, dim = int(settings["funcId"]), int(settings["DIM"])
    suite = settings.get("suite") or ("bbob-noisy" if function > 100 else "bbob")
    if "maximization" in settings or suite == "PBO":  # IOHprofiler's
        name = settings.get("funcName") or (f"{suite}_" * (suite != "BBOB") + f"f{function}")
        maximize = settings.get("maximization", "T").upper().startswith("T")
        return [ioh_problem(suite, function, name, i, dim, maximize) for i in instances]
    suite = suite.replace("sbox-cost", "bbob-boxed")
    return [coco_problem(suite, function, instance, dim) for instance in instances]


def _progress(
    problem: LoggedProblem, by_target: Floats, by_time: Floats | None, listed: float
) -> tuple[Floats, Floats, float]:
    """A run's times, values and length. As in cocopp, its lines overrule the `listed` length."""
    times, values = _lines(by_target)
    if len(values) > 1 and values[0] < values[1] and not problem.maximize:
        values[0] = values[1]  # as in cocopp, a best value that the next line denies is void
    if by_time is None:
        return times, values, max(times[-1], listed)
    more_times, more_values = _lines(by_time)
    length = max(times[-1], more_times[-1])
    if problem.is_precision and (len(by_time) > 1 or more_values[0] < values[-1]):
        return *_refined(times, values, more_times, more_values), length
    return times, values, length


def _lines(run: Floats) -> tuple[Floats, Floats]:
    """As in COCO, a call of the constraints counts as an evaluation."""
    return (run[:, 0] + run[:, 2] if run.shape[1] > 2 else run[:, 0]), run[:, 1]


def _refined(
    times: Floats, values: Floats, more_times: Floats, more_values: Floats
) -> tuple[Floats, Floats]:
    """The lines of a .dat file, with those of the .tdat file that lie between its targets.

    Some archives' two files contradict each other. As in cocopp, hitting times are the first's.
    """
    before = times.searchsorted(more_times, "right") - 1
    known = np.fmin.accumulate(values)[before]
    agrees = _TARGETS.searchsorted(more_values) == _TARGETS.searchsorted(known)
    kept = agrees & (before >= 0) & (more_values < known)
    return np.concatenate([times, more_times[kept]]), np.concatenate([values, more_values[kept]])
