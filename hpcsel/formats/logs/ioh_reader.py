"""Reading IOHprofiler's logs: JSON files that list the runs of their data files."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from hpcsel.core.errors import InputError
from hpcsel.formats.bundle import Bundle, inner_path
from hpcsel.formats.logs.data_files import DataFiles
from hpcsel.formats.logs.runs import NO_VALUE, LoggedProblem, LoggedRun, ioh_problem

_ROUNDING = 1e-10  # of the data files, which have ten decimals
_BARE_NUMBER = re.compile(r"(?<=[\s\[,])(-?)(inf|nan)(?=[\s,\]}])")  # as C++ prints them


class _Best(BaseModel):
    evals: int
    y: float | None


class _Run(BaseModel):
    instance: int = Field(ge=-(2**62), le=2**62)
    evals: int = Field(ge=0, lt=2**53)
    best: _Best | None = None


class _Scenario(BaseModel):
    dimension: int = Field(ge=1, lt=2**31)
    path: str
    runs: list[_Run]
    # Only hpcsel's exports have these.
    budget: int = Field(default=0, ge=0, lt=2**53)
    problems: dict[int, LoggedProblem] = {}  # by instance


class _Algorithm(BaseModel):
    name: str
    info: str = ""


class _Index(BaseModel):
    suite: str = ""
    function_id: int
    function_name: str
    maximization: bool = False
    algorithm: _Algorithm
    attributes: list[str] = ["evaluations", "raw_y"]
    scenarios: list[_Scenario]


def is_ioh_index(path: PurePosixPath) -> bool:
    return path.name.startswith("IOHprofiler") and path.suffix == ".json"


def read_ioh(bundle: Bundle, path: PurePosixPath, files: DataFiles) -> Iterator[LoggedRun]:
    """The runs that one JSON file lists."""
    index = _index(bundle, path)
    columns = 0, index.attributes.index("raw_y") if "raw_y" in index.attributes else 1
    function = index.suite, index.function_id, index.function_name
    sign = -1 if index.maximization else 1
    for scenario in index.scenarios:
        data = inner_path(scenario.path, path.parent)
        for run in (run for run in scenario.runs if run.evals):
            if not (left := files.runs(data, columns)):
                raise InputError(f"{data} has fewer runs than {path} lists")
            times, values = left.popleft().T
            # A logger that writes only at fixed times may miss the best evaluation.
            best = run.best
            if best and best.y is not None and abs(best.y) < NO_VALUE and best.evals <= run.evals:
                logged = np.fmin.reduce(sign * values, initial=math.inf)
                if sign * best.y < logged - _ROUNDING:
                    times, values = np.append(times, best.evals), np.append(values, best.y)
            problem = scenario.problems.get(run.instance) or ioh_problem(
                *function, run.instance, scenario.dimension, index.maximization
            )
            algorithm, length = index.algorithm, max(run.evals, times.max())
            yield LoggedRun(
                algorithm.name, algorithm.info, problem, times, values, length, scenario.budget
            )


def _index(bundle: Bundle, path: PurePosixPath) -> _Index:
    try:
        return _Index.model_validate_json(_BARE_NUMBER.sub("null", bundle.text(path)))
    except ValidationError as errors:
        error = errors.errors()[0]
        where = "".join(f"{part}: " for part in error["loc"])
        raise InputError(f"{path} is damaged: {where}{error['msg']}") from None
