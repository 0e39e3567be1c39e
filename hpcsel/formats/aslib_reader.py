"""Reading an ASlib scenario: its description, and its tables for the default feature steps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import arff
import pandas as pd
import yaml

from hpcsel.core.errors import InputError
from hpcsel.core.types import Json
from hpcsel.formats.aslib_writer import OUR_MARK
from hpcsel.formats.bundle import Bundle

RUNS_FILE = "algorithm_runs.arff"
_KEY = ["instance_id", "repetition"]


@dataclass(frozen=True)
class Scenario:
    """Each table is indexed by instance, with a row per repetition."""

    name: str
    measure: str
    maximize: bool
    is_runtime: bool
    cutoff: float  # NaN if there is none
    runs: pd.DataFrame  # algorithm, value, status
    features: pd.DataFrame
    costs: pd.Series | None  # of all the features, if they are known
    presolved: pd.Series  # computing the features solved the instance
    folds: pd.Series | None  # of the first repetition


def read_aslib(bundle: Bundle, folder: PurePosixPath) -> Scenario:
    """The scenario in that folder of the bundle, by the first of its performance measures."""
    about = _description(bundle, folder / "description.txt")
    readme = folder / "readme.txt"
    spelled = unquote if readme in bundle and OUR_MARK in bundle.text(readme) else str

    def table(stem: str, *needed: str) -> pd.DataFrame | None:
        path = folder / f"{stem}.arff"
        if path not in bundle:
            return None
        return _table(bundle, path, needed).rename(index=spelled)

    measure = str(_first(about, "performance_measures"))
    runs = _table(bundle, folder / RUNS_FILE, ("algorithm", measure, "runstatus"))
    runs = pd.DataFrame(
        {
            "algorithm": runs["algorithm"].map(_name).map(spelled),
            "value": _numbers(runs[[measure]], RUNS_FILE)[measure],
            "status": runs["runstatus"].astype(str).str.lower(),
        }
    ).rename(index=spelled)
    if runs.empty:
        raise InputError(f"{RUNS_FILE} has no runs")

    steps, features = _beyond_default(about)
    values, costs, statuses = map(table, ("feature_values", "feature_costs", "feature_runstatus"))
    folds = table("cv", "fold")
    values = _numbers(_columns(values, features), "feature_values.arff").rename(columns=spelled)
    spent = None if costs is None else _numbers(_columns(costs, steps), "feature_costs.arff")
    if folds is not None:
        folds = _numbers(folds[["repetition", "fold"]], "cv.arff").sort_values("repetition")
        folds = folds["fold"].groupby(level=0).first()
    maximize = str(_first(about, "maximize")).lower() in ("true", "yes")
    return Scenario(
        spelled(str(about.get("scenario_id") or folder.name or bundle.name)),
        spelled(measure),
        maximize,
        _first(about, "performance_type") == "runtime" and not maximize,
        _positive(about.get("algorithm_cutoff_time")),
        runs,
        values,
        None if spent is None else spent.sum(axis=1),  # a step that never ran has no cost
        _columns(statuses, steps).eq("presolved").any(axis=1),
        folds,
    )


def _description(bundle: Bundle, path: PurePosixPath) -> Json:
    try:
        about = yaml.safe_load(bundle.text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(about, dict):
        raise InputError(f"{path} does not describe a scenario")
    return about


def _listed(given: Any) -> list[Any]:
    """A list may be written as its only item."""
    return given if isinstance(given, list) else [] if given in (None, "") else [given]


def _first(about: Json, key: str) -> Any:
    if not (items := _listed(about.get(key))):
        raise InputError(f"description.txt lacks {key}")
    return items[0]


def _positive(given: Any) -> float:
    number = pd.to_numeric(str(given), errors="coerce")
    return float(number) if 0 < number < math.inf else math.nan


def _beyond_default(about: Json) -> tuple[set[str], set[str]]:
    """The steps that are neither default nor required by those, and the features only they give."""
    described = about.get("feature_steps")
    if not isinstance(described, dict) or not described:
        return set(), set()
    known = {
        str(name): step if isinstance(step, dict) else {"provides": step}
        for name, step in described.items()
    }
    steps = list(map(str, _listed(about.get("default_steps")))) or list(known)
    for name in steps:  # the list grows meanwhile
        if name not in known:
            raise InputError(f"description.txt uses the feature step {name!r}, but lacks it")
        steps += [s for s in map(str, _listed(known[name].get("requires"))) if s not in steps]

    def provided(names: Iterable[str]) -> set[str]:
        return {str(feature) for name in names for feature in _listed(known[name].get("provides"))}

    return set(known) - set(steps), provided(known) - provided(steps)


def _table(bundle: Bundle, path: PurePosixPath, needed: tuple[str, ...]) -> pd.DataFrame:
    text = bundle.text(path)
    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        line = getattr(error, "line", 0)
        where = f" in line {line}" if line > 0 else ""
        raise InputError(f"{path} is damaged{where}, or is not in the ARFF format") from None
    names = [name for name, _ in content["attributes"]]
    # The format fixes the first two columns by their place, and their titles vary.
    table = pd.DataFrame(content["data"], columns=[*_KEY, *names[2:]][: len(names)])
    if lacking := [name for name in (*_KEY, *needed) if name not in table]:
        raise InputError(f"{path} lacks the column {lacking[0]!r}")
    return table.set_index(table["instance_id"].map(_name).rename(None))


def _name(cell: Any) -> str:
    """Some scenarios number their instances or algorithms, in a numeric column."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _columns(table: pd.DataFrame | None, unused: set[str]) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame()
    return table.drop(columns=[*_KEY, *unused], errors="ignore")


def _numbers(table: pd.DataFrame, file: str) -> pd.DataFrame:
    try:
        return table.astype(float)
    except ValueError as error:
        raise InputError(f"{file} has text in place of a number: {error}") from None
