"""Writing an algorithm selection scenario in the format of ASlib."""

import math
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import yaml

from hpcsel.core.errors import InputError
from hpcsel.core.files import new_text_file
from hpcsel.core.types import Floats, Json

OUR_MARK = ", exported by hpcsel."  # in readme.txt; such a scenario has encoded names
_ROWS_AT_ONCE = 5_000
_KEY = {"instance_id": "STRING", "repetition": "NUMERIC"}
_RUN_STATUS = "{ok, timeout, memout, not_applicable, crash, other}"
_STEP_STATUS = "{ok, timeout, memout, presolved, crash, unknown, other}"
_RESERVED = {*_KEY, "algorithm", "runstatus"}
# ARFF readers disagree on escapes, so quotes and backslashes are encoded too.
_KEPT = "".join(sorted(set(string.punctuation + " ") - set("%'\"\\")))
_BARE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./-]*")


def write_aslib(
    folder: str | Path,
    name: str,
    runs: pd.DataFrame,
    features: pd.DataFrame,
    folds: Mapping[str, int],
    algorithms: Mapping[str, str],
    *,
    measure: str = "precision",
    maximize: bool = False,
) -> list[str]:
    """Write a scenario, and return sentences on what had to be left out or replaced.

    `runs` has the columns problem, algorithm, run and `measure`; `features` has problem, repeat
    and a column per feature. `folds` gives each problem's fold, from 1, and `algorithms` each
    algorithm's configuration.
    """
    folder = Path(folder)
    if features.empty:
        raise InputError("an ASlib scenario needs features, and the study has none; export csv")
    problems, notes = _complete_problems(runs, features, algorithms)
    for problem in problems:
        if problem not in folds or folds[problem] < 1:
            raise InputError(f"problem {problem!r} needs a fold, counted from 1")
    runs = runs[runs["problem"].isin(problems) & runs["algorithm"].isin(list(algorithms))]
    features = features[features["problem"].isin(problems)]
    values = _finite_performance(runs[measure].to_numpy(dtype=np.float64), maximize, notes)
    steps: dict[str, list[str]] = {}
    for feature in features.columns.drop(["problem", "repeat"]):
        steps.setdefault(feature.partition(".")[0] or feature, []).append(feature)

    def write(stem: str, attributes: dict[str, str], lines: Iterable[str]) -> None:
        _write_arff(folder / f"{stem}.arff", f"{stem}_{name}", attributes, lines)

    write(
        "algorithm_runs",
        {"algorithm": "STRING", _attribute(measure): "NUMERIC", "runstatus": _RUN_STATUS},
        _run_lines(runs, values),
    )
    names = [feature for provided in steps.values() for feature in provided]
    write(
        "feature_values",
        dict.fromkeys(map(_attribute, names), "NUMERIC"),
        _feature_lines(features, names),
    )
    write(
        "feature_runstatus",
        dict.fromkeys(map(_attribute, steps), _STEP_STATUS),
        _status_lines(features, steps),
    )
    write(
        "cv",
        {"fold": "NUMERIC"},
        (f"{_text(problem)},1,{int(folds[problem])}" for problem in problems),
    )
    description = _description(name, measure, maximize, values, steps, algorithms)
    with new_text_file(folder / "description.txt") as file:
        yaml.safe_dump(description, file, sort_keys=False)
    _write_readme(folder, name, measure, maximize, notes)
    return notes


def ascii_name(name: str) -> str:
    """A name as the scenario spells it; `urllib.parse.unquote` gives the original."""
    return quote(name, safe=_KEPT)


def _attribute(name: str) -> str:
    """The name of a column, kept apart from the columns that the format fixes."""
    return f"%{ord(name[0]):02X}{name[1:]}" if name in _RESERVED else ascii_name(name)


def _quoted(encoded: str) -> str:
    return encoded if _BARE.fullmatch(encoded) else f"'{encoded}'"


def _text(name: str) -> str:
    return _quoted(ascii_name(name))


def _complete_problems(
    runs: pd.DataFrame, features: pd.DataFrame, algorithms: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """ASlib wants features and every algorithm's result for each of its instances."""
    pairs = runs[["problem", "algorithm"]].drop_duplicates()
    counts = pairs.loc[pairs["algorithm"].isin(list(algorithms)), "problem"].value_counts()
    described = dict.fromkeys(features["problem"].unique())
    complete = set(counts.index[counts == len(algorithms)]) & set(described)
    if not complete:
        raise InputError("no problem has both features and runs of every algorithm yet")
    everything = dict.fromkeys(pairs["problem"].unique()) | described
    left_out = [problem for problem in everything if problem not in complete]
    notes = []
    if left_out:
        notes.append(
            f"Left out for lack of features or of an algorithm's runs: {len(left_out):,} of "
            f"{len(everything):,} problems, such as {left_out[0]!r}."
        )
    return [problem for problem in everything if problem in complete], notes


def _finite_performance(values: Floats, maximize: bool, notes: list[str]) -> Floats:
    """ASlib allows only finite performance.

    The runs keep the status ok: asf gives any other the cutoff, which is best when maximising.
    """
    finite = np.isfinite(values)
    if finite.all():
        return values
    if not finite.any():
        raise InputError("no run has a finite value of the performance measure")
    worst = values[finite].min() if maximize else values[finite].max()
    worse = float(np.nextafter(worst, (-1 if maximize else 1) * np.finfo(np.float64).max))
    notes.append(
        f"Runs with no finite value ({np.count_nonzero(~finite):,}) have {worse!r}, "
        "just worse than all others."
    )
    return np.where(finite, values, worse)


def _keys(table: pd.DataFrame, counter: str) -> Iterator[str]:
    """Each row's instance and repetition. ASlib counts repetitions from 1."""
    repetitions = table[counter].to_numpy(dtype=np.int64)
    repetitions = repetitions + 1 - repetitions.min()
    return map("{},{}".format, _texts(table["problem"]), repetitions)


def _texts(column: pd.Series) -> Iterable[str]:
    codes, distinct = column.factorize()
    return np.array([_text(name) for name in distinct], dtype=object)[codes]


def _run_lines(runs: pd.DataFrame, values: Floats) -> Iterator[str]:
    algorithms = _texts(runs["algorithm"])
    return map("{},{},{!r},ok".format, _keys(runs, "run"), algorithms, map(float, values))


def _feature_lines(features: pd.DataFrame, names: list[str]) -> Iterator[str]:
    keys = _keys(features, "repeat")
    for start in range(0, len(features), _ROWS_AT_ONCE):
        block = features.iloc[start : start + _ROWS_AT_ONCE][names].to_numpy(dtype=np.float64)
        for row in block.tolist():
            yield ",".join([next(keys), *(repr(v) if math.isfinite(v) else "?" for v in row)])


def _status_lines(features: pd.DataFrame, steps: dict[str, list[str]]) -> Iterator[str]:
    # Readers discard all values of a step that is not ok, so one finite value makes it ok.
    statuses = [
        np.where(np.isfinite(features[names].to_numpy(dtype=np.float64)).any(axis=1), "ok", "other")
        for names in steps.values()
    ]
    return map(",".join, zip(_keys(features, "repeat"), *statuses, strict=True))


def _write_arff(
    path: Path, relation: str, attributes: dict[str, str], lines: Iterable[str]
) -> None:
    with new_text_file(path) as file:
        file.write(f"@RELATION {_text(relation)}\n\n")
        for name, kind in (_KEY | attributes).items():
            file.write(f"@ATTRIBUTE {_quoted(name)} {kind}\n")
        file.write("\n@DATA\n")
        file.writelines(f"{line}\n" for line in lines)


def _description(
    name: str,
    measure: str,
    maximize: bool,
    values: Floats,
    steps: dict[str, list[str]],
    algorithms: Mapping[str, str],
) -> Json:
    provides = {_attribute(step): list(map(_attribute, names)) for step, names in steps.items()}
    # No run has a time limit, but asf fails on '?' and takes a value above this for a timeout.
    cutoff = float(f"1e{min(308, math.ceil(math.log10(max(values.max(), 1.0))) + 1)}")
    return {
        "scenario_id": ascii_name(name),
        "performance_measures": [_attribute(measure)],
        "maximize": [bool(maximize)],
        "performance_type": ["solution_quality"],
        "algorithm_cutoff_time": cutoff,
        "algorithm_cutoff_memory": "?",
        "features_cutoff_time": "?",
        "features_cutoff_memory": "?",
        "number_of_feature_steps": len(steps),
        "feature_steps": {step: {"provides": names} for step, names in provides.items()},
        "default_steps": list(provides),
        "features_deterministic": [],
        "features_stochastic": [feature for names in provides.values() for feature in names],
        "metainfo_algorithms": {
            ascii_name(algorithm): {"configuration": str(configuration), "deterministic": False}
            for algorithm, configuration in algorithms.items()
        },
    }


def _write_readme(folder: Path, name: str, measure: str, maximize: bool, notes: list[str]) -> None:
    lines = [
        f"The study {ascii_name(name)}{OUR_MARK}",
        "An instance is an optimisation problem; a repetition is a run, or a sample for features.",
        f"Performance is {ascii_name(measure)}; {'higher' if maximize else 'lower'} is better.",
        "Runs have no time limit: algorithm_cutoff_time is only a number above all results.",
        "Use the folds in cv.arff: they keep related problems together.",
        "In names, quotes, backslashes, % and what is not ASCII are percent-encoded, as in URLs.",
        *notes,
    ]
    with new_text_file(folder / "readme.txt") as file:
        file.writelines(f"{line}\n" for line in lines)
