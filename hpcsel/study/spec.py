"""A study: its keys, and all the checks that need no plan."""

import json
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn, Required, Self, TypedDict, Unpack

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from hpcsel.core.errors import InputError, about
from hpcsel.core.in_memory import Held, held_as, is_in_memory, plain_name
from hpcsel.core.types import Ints, Json
from hpcsel.core.validation import translating, validated
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.fields import MAX_PROBLEMS, OneOrMany, Section, Switch, Text, listed, whole
from hpcsel.study.from_python import as_file_keys
from hpcsel.study.suites.base import Suite
from hpcsel.study.suites.registry import suite_class

MAX_RESULTS = 200_000_000
_Budget = Annotated[int, whole(1, 10**12)]
_Checkpoints = Annotated[list[_Budget], Field(max_length=10_000), OneOrMany]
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
        return listed(self.parameters.get("depends_on", []))


_NamedAlgorithm = Annotated[
    Algorithm, BeforeValidator(lambda a: a if isinstance(a, dict | Algorithm) else {"name": a})
]


class FeatureSettings(Section):
    samples_per_dim: _Count = 1000
    repeats: Annotated[int, whole(0, 1_000_000)] = 1
    scale_y: Switch = True
    groups: Annotated[list[Text], OneOrMany] | None = None
    known_front: Switch = False
    probes_per_dim: _Count | None = None


class StudyName(Section):
    """The one key that finding a study's store needs."""

    model_config = ConfigDict(extra="ignore")

    name: Text

    @field_validator("name")
    @classmethod
    def _fits_a_file_name(cls, name: str) -> str:
        if "/" in name or name.startswith(".") or len(name.encode()) > 150:
            raise ValueError("it names files, so it must be short, with no / and no leading dot")
        return name


class StudyKeys(TypedDict, total=False):
    """What `Study` takes, for editors and type checkers. Its fields hold the checked values."""

    name: Required[str]
    algorithms: Required[Sequence[str | Mapping[str, Any] | Callable[..., Any] | Algorithm]]
    problems: Required[Sequence[object] | Mapping[str, Any]]
    budget: int | None
    budget_per_dim: int | None
    runs: int
    seed: int
    checkpoints: Sequence[int] | Ints | int | None
    checkpoints_per_dim: Sequence[int] | Ints | int | None
    front_evaluations: int | None
    features: Mapping[str, Any] | FeatureSettings
    evaluation: Mapping[str, Any] | EvaluationSettings


class Study(StudyName):
    """An experiment: algorithms, problems, features and models. `run` carries it out.

    It takes the keys of a study file as keywords, and its tables as dictionaries; see
    docs/study-file.md for the keys of those. Each keyword is also an attribute, and cannot be
    changed. Files that it names are relative to the working folder at the time when it is made.

    Args:
        name: names its files in the store. Studies with one name share their results.
        algorithms: a list of names, of your own functions `(problem, budget, seed)`, or of
            dictionaries with a `name`, parameters and perhaps a `label`.
        problems: a list of problems such as a `Problem`, or of dictionaries with a `suite`.
        budget: the evaluations per run. Give either this or `budget_per_dim`.
        budget_per_dim: the evaluations per run and variable.
        runs: how many runs each algorithm makes on each problem.
        seed: the same seed gives the same results.
        checkpoints: the numbers of evaluations after which a run's best value is recorded.
        checkpoints_per_dim: further ones, per variable.
        front_evaluations: with several objectives, the evaluations to estimate each front.
        features: how the features are computed, as in the table `[features]`.
        evaluation: the measure, the models and the split, as in the table `[evaluation]`.

    Example:
        >>> study = hpcsel.Study(
        ...     name="mine",
        ...     budget_per_dim=1000,
        ...     algorithms=["GA", {"name": "DE", "CR": 0.9}],
        ...     problems=[{"suite": "bbob", "dim": 5, "instances": "1-5"}],
        ... )
        >>> study.runs
        30
    """

    model_config = ConfigDict(extra="forbid")

    seed: Annotated[int, whole(0, 2**64 - 1)] = 0
    runs: _Count = 30
    budget: _Budget | None = None
    budget_per_dim: _Budget | None = None
    checkpoints: _Checkpoints | None = None
    checkpoints_per_dim: _Checkpoints | None = None
    front_evaluations: _Budget | None = None
    algorithms: Annotated[list[_NamedAlgorithm], Field(min_length=1), OneOrMany]
    problems: Annotated[list[SerializeAsAny[Suite]], Field(min_length=1)]
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)

    _base: Path = PrivateAttr(default_factory=Path.cwd)
    _file: Path | None = None
    _text: str = ""
    _in_memory: list[Held] = PrivateAttr(default_factory=list)

    def __init__(self, /, **given: Unpack[StudyKeys]) -> None:
        keys, _until_they_are_kept = as_file_keys(dict(given))
        for key, schema in ("features", FeatureSettings), ("evaluation", EvaluationSettings):
            if key in keys:
                with about(f"[{key}]"):
                    keys[key] = validated(schema, keys[key], homes=HOMES)
        if "problems" in keys:
            keys["problems"] = [_suite(*table) for table in enumerate(keys["problems"], 1)]
        with translating(Study, homes=HOMES):
            super().__init__(**keys)
        references = dict.fromkeys(reference for reference, _ in self.code())
        self._in_memory = [held_as(name) for name in references if is_in_memory(name)]

    @classmethod
    def from_keys(cls, keys: Json, base: Path, file: Path | None = None, text: str = "") -> Self:
        study = cls(**keys)
        study._base, study._file, study._text = base, file, text
        return study

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if (self.budget is None) == (self.budget_per_dim is None):
            raise ValueError("give exactly one of the keys 'budget' and 'budget_per_dim'")
        if self.budget and max(self.checkpoints or [0]) > self.budget:
            raise ValueError(f"checkpoints must not pass the budget of {self.budget:,}")
        if self.budget_per_dim and max(self.checkpoints_per_dim or [0]) > self.budget_per_dim:
            raise ValueError(
                f"checkpoints_per_dim must not pass the budget_per_dim of {self.budget_per_dim:,}"
            )
        problems = sum(math.prod(map(len, suite.axes())) for suite in self.problems)
        results = problems * (self.runs * len(self.algorithms) + self.features.repeats)
        if problems > MAX_PROBLEMS or results > MAX_RESULTS:
            raise ValueError(
                f"it has {problems:,} problems and {results:,} runs and feature vectors, past the "
                f"limit of {MAX_PROBLEMS:,} and {MAX_RESULTS:,}; use fewer, or split the study"
            )
        return self

    @property
    def base(self) -> Path:
        """The folder that users' files are relative to."""
        return self._base

    @property
    def file(self) -> Path | None:
        """None if it was made in Python."""
        return self._file

    @property
    def text(self) -> str:
        """What its file held when it was read. A study that was made in Python gives JSON."""
        return self._text or self.as_json()

    @property
    def in_memory(self) -> list[Held]:
        """The functions and problems that it was given as objects."""
        return self._in_memory

    def require_files(self) -> None:
        """Refuse a study that a later process could not read."""
        names = [plain_name(held.reference) for held in self.in_memory]
        names += [model.title for model in self.evaluation.models or () if model.in_memory]
        if names:
            raise InputError(
                f"{names[0]} exists only in this Python session, and jobs start later; "
                "move it to a file, and name it in the study as FILE.py:NAME"
            )

    def as_json(self) -> str:
        """The keys that were given."""
        return json.dumps(self.model_dump(exclude_unset=True), default=_refuse_object)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Make a study that differs from this one in some keys.

        Args:
            update: the keys to replace, with their new values. They are checked as usual.
            deep: has no effect, since a study cannot be changed.

        Returns:
            The new `Study`.

        Example:
            >>> problems = [{"suite": "bbob", "dim": 5}]
            >>> study = hpcsel.Study(name="mine", budget=1000, algorithms=["DE"], problems=problems)
            >>> study.model_copy(update={"runs": 10}).runs
            10
        """
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.from_keys(given | dict(update or {}), self.base)

    def budget_in(self, dim: int) -> int:
        return self.budget or (self.budget_per_dim or 0) * dim

    def checkpoints_in(self, dim: int) -> list[int] | None:
        """None if it lists none."""
        if self.checkpoints is None and self.checkpoints_per_dim is None:
            return None
        return [*(self.checkpoints or ()), *(n * dim for n in self.checkpoints_per_dim or ())]

    def code(self) -> list[tuple[str, Sequence[str]]]:
        """Every reference to a user's code, each with its `depends_on`."""
        named = [(algorithm.name, algorithm.depends_on) for algorithm in self.algorithms]
        named += [(group, ()) for group in self.features.groups or ()]
        named += [(model.name, ()) for model in self.evaluation.models or ()]
        own = [
            c
            for c in named
            if ":" in c[0] and not c[0].startswith(("pymoo:", "pflacco:", "scipy:"))
        ]
        return own + [reference for suite in self.problems for reference in suite.code()]


# What functions take for a study: the study itself, or the path of its file.
StudyLike = Study | Path | str

HOMES = {
    **dict.fromkeys(Study.model_fields, "at the top of the file, before the first [table]"),
    **dict.fromkeys(FeatureSettings.model_fields, "under [features]"),
    **dict.fromkeys(EvaluationSettings.model_fields, "under [evaluation]"),
    **dict.fromkeys(("suite", "set"), "under [[problems]]"),
}


def problems_table(number: int) -> str:
    return f"[[problems]] number {number}"


def _refuse_object(value: object) -> NoReturn:
    raise InputError(
        f"a parameter must be a number, text, a list or a table, not {reprlib.repr(value)}; "
        "build that object inside a function of your own"
    )


def _suite(number: int, table: Any) -> Suite:
    if isinstance(table, Suite):
        return table
    with about(problems_table(number)):
        if not isinstance(table, dict) or "suite" not in table:
            raise InputError("the key 'suite' is missing; add one such as suite = \"bbob\"")
        words = {key: str(table[key]).strip().lower() for key in ("suite", "set") if key in table}
        return validated(suite_class(words["suite"]), table | words, homes=HOMES)
