"""Reading a study file, and checking all that can be checked without building its plan."""

import math
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from hpcsel.core.errors import InputError, about
from hpcsel.core.paths import expanded, no_such_file
from hpcsel.core.types import Json
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.fields import (
    MAX_PROBLEMS,
    OneOrMany,
    Section,
    Switch,
    Text,
    parse_float,
    validated,
    whole,
)
from hpcsel.study.suites.base import Suite
from hpcsel.study.suites.registry import suite_class

MAX_RESULTS = 200_000_000
_MAX_FILE_BYTES = 10_000_000
_SYNTAX_FIXES = {
    "[\u201c\u201d\u2018\u2019]": 'replace curly quotes by straight ones (")',
    "\u00a0": "replace no-break spaces by plain ones",
    r"=\s*(True|False)\b": "write true and false in small letters",
    r"=\s*\d+\s*-\s*\d": 'put a range in quotes, as in "1-24"',
    r"\\": "write / in paths",
}
_Budget = Annotated[int, whole(1, 10**12)]
_Count = Annotated[int, whole(1, 1_000_000)]


class Algorithm(Section):
    """A name, or a table whose other keys are the algorithm's parameters."""

    model_config = ConfigDict(extra="allow")

    name: Text
    label: Text | None = None

    @property
    def parameters(self) -> Json:
        return dict(self.model_extra or {})

    @property
    def depends_on(self) -> Sequence[str]:
        given = self.parameters.get("depends_on", ())
        return [given] if isinstance(given, str) else given


class FeatureSettings(Section):
    samples_per_dim: _Count = 1000
    repeats: _Count = 1
    scale_y: Switch = True
    groups: Annotated[list[Text], OneOrMany] | None = None
    known_front: Switch = True
    probes_per_dim: _Count | None = None


class Settings(Section):
    """The keys before the first table."""

    name: Text
    seed: Annotated[int, whole(0, 2**64 - 1)] = 0
    runs: _Count = 30
    budget: _Budget | None = None
    budget_per_dim: _Budget | None = None
    checkpoints: Annotated[list[_Budget], Field(max_length=10_000), OneOrMany] | None = None
    front_evaluations: _Budget | None = None
    algorithms: Annotated[
        list[
            Annotated[
                Algorithm, BeforeValidator(lambda a: a if isinstance(a, dict) else {"name": a})
            ]
        ],
        Field(min_length=1),
        OneOrMany,
    ]
    problems: Annotated[list[Any], Field(min_length=1), OneOrMany]
    features: Any = Field(default={})
    evaluation: Any = Field(default={})

    @field_validator("name")
    @classmethod
    def _fits_a_file_name(cls, name: str) -> str:
        if "/" in name or name.startswith(".") or len(name.encode()) > 150:
            raise ValueError("it names files, so it must be short, with no / and no leading dot")
        return name

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.budget is None) == (self.budget_per_dim is None):
            raise ValueError("give exactly one of the keys 'budget' and 'budget_per_dim'")
        if self.budget and max(self.checkpoints or [0]) > self.budget:
            raise ValueError(f"checkpoints must not pass the budget of {self.budget:,}")
        return self

    def budget_in(self, dim: int) -> int:
        return self.budget or (self.budget_per_dim or 0) * dim


_HOMES = {
    **dict.fromkeys(Settings.model_fields, "at the top of the file, before the first [table]"),
    **dict.fromkeys(FeatureSettings.model_fields, "under [features]"),
    **dict.fromkeys(EvaluationSettings.model_fields, "under [evaluation]"),
    **dict.fromkeys(("suite", "set"), "under [[problems]]"),
}


@dataclass(frozen=True)
class Study:
    text: str
    base: Path  # the folder that users' files are relative to
    settings: Settings
    features: FeatureSettings
    suites: list[Suite]
    evaluation: EvaluationSettings

    def resolved(self) -> Json:
        """The study with every default filled in."""
        return self.settings.model_dump() | {
            "features": self.features.model_dump(),
            "problems": [suite.model_dump() for suite in self.suites],
            "evaluation": self.evaluation.model_dump(),
        }

    def code(self) -> list[tuple[str, Sequence[str]]]:
        """Every reference to a user's code, each with its `depends_on`."""
        named = [(algorithm.name, algorithm.depends_on) for algorithm in self.settings.algorithms]
        named += [(group, ()) for group in self.features.groups or ()]
        named += [(model.name, ()) for model in self.evaluation.models or ()]
        own = [c for c in named if ":" in c[0] and not c[0].startswith(("pymoo:", "pflacco:"))]
        return own + [reference for suite in self.suites for reference in suite.code()]


def read_study(path: Path | str) -> Study:
    file = _study_file(path)
    with about(str(path)):
        return parse_study(_text_of(file), file.absolute().parent)


def read_name(path: Path | str) -> str:
    """The study's name, which needs neither its problems nor its user's code."""
    file = _study_file(path)
    with about(str(path)):
        return _settings(_text_of(file)).name


def parse_study(text: str, base: Path) -> Study:
    settings = _settings(text)
    with about("[features]"):
        features = validated(FeatureSettings, settings.features, _HOMES)
    with about("[evaluation]"):
        evaluation = validated(EvaluationSettings, settings.evaluation, _HOMES)
    suites = []
    for number, table in enumerate(settings.problems, 1):
        with about(problems_table(number)):
            if not isinstance(table, dict) or "suite" not in table:
                raise InputError("the key 'suite' is missing; add one such as suite = \"bbob\"")
            words = {
                key: str(table[key]).strip().lower() for key in ("suite", "set") if key in table
            }
            suites.append(validated(suite_class(words["suite"]), table | words, _HOMES))
    problems = sum(math.prod(map(len, suite.axes())) for suite in suites)
    results = problems * (settings.runs * len(settings.algorithms) + features.repeats)
    if problems > MAX_PROBLEMS or results > MAX_RESULTS:
        raise InputError(
            f"it has {problems:,} problems and {results:,} runs and feature vectors, past the "
            f"limit of {MAX_PROBLEMS:,} and {MAX_RESULTS:,}; use fewer, or split the study"
        )
    return Study(text, base, settings, features, suites, evaluation)


def problems_table(number: int) -> str:
    return f"[[problems]] number {number}"


def _study_file(given: Path | str) -> Path:
    path = expanded(given)
    if path.suffix == ".h5":
        raise InputError(f"{path} names an archive, and this needs the study file")
    if not path.is_file():
        raise no_such_file("study file", path, ".toml", "`hpcsel init quickstart` writes one")
    return path


def _text_of(file: Path) -> str:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise InputError("it is far too large to be a study file")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it again as UTF-8") from None


def _settings(text: str) -> Settings:
    try:
        given = tomllib.loads(text, parse_float=parse_float)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}{_syntax_hint(text, error)}") from None
    _refuse_misplaced_settings(given)
    return validated(Settings, given, _HOMES)


def _refuse_misplaced_settings(given: Json) -> None:
    """A key written below a table belongs to that table, which TOML's users often miss."""
    problems = given.get("problems")
    tables = [given.get("features"), given.get("evaluation")]
    for table in tables + (problems if isinstance(problems, list) else []):
        for key in ("algorithms", "budget", "budget_per_dim"):
            if isinstance(table, dict) and key in table:
                raise InputError(f"the key {key!r} belongs {_HOMES[key]}")


def _syntax_hint(text: str, error: Exception) -> str:
    """The line at fault, and what is usually wrong with such a line."""
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip(" \t\r")
    fixes = [fix for pattern, fix in _SYNTAX_FIXES.items() if re.search(pattern, line)]
    return "; ".join([f" in `{line[:80]}`", *fixes[:1]])
