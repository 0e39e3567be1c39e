"""The 36 constrained bi-objective benchmarks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hpcsel.problems import cmop
from hpcsel.study.fields import Number, OneOrMany
from hpcsel.study.suites.base import Member, Suite

_Level = Annotated[Number, Field(ge=0, le=1)]


class CmopSuite(Suite):
    names: Annotated[
        list[str],
        Field(min_length=1),
        OneOrMany,
        BeforeValidator(lambda given: list(cmop.NAMES) if given == "all" else given),
    ] = Field(default=list(cmop.NAMES))
    difficulty: tuple[_Level, _Level, _Level] = cmop.DEFAULT_DIFFICULTY

    def axes(self) -> Sequence[Sequence[Any]]:
        return [self.names]

    def member(self, base: Path, /, *choice: Any) -> Member:
        problem = self.build(base, *choice)
        identity = {"cmop": problem.name, "revision": cmop.REVISION}
        if problem.difficulty:
            identity["difficulty"] = problem.difficulty
        return Member(
            problem.name, identity, problem.suite, 2, problem.name, objectives=2, renamable=True
        )

    def build(self, base: Path, /, *choice: Any) -> cmop.Benchmark:
        (name,) = choice
        adjustable = cmop.suite_of(name) == "DAS-CMOP"
        return cmop.cmop(name, difficulty=self.difficulty if adjustable else None)
