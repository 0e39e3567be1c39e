"""The benchmarks with two objectives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hpcsel.problems import cmop
from hpcsel.study.fields import Number, OneOrMany, ranges
from hpcsel.study.suites.base import Member, Suite

_Level = Annotated[Number, Field(ge=0, le=1)]


def _known(name: str) -> str:
    cmop.names_in(name)
    return name


class CmopSuite(Suite):
    names: Annotated[
        list[Annotated[str, AfterValidator(_known)]], Field(min_length=1), OneOrMany
    ] = Field(default=["all"])
    dim: Annotated[list[int], ranges(2, cmop.MAX_DIM)] = Field(default=[2])
    difficulty: tuple[_Level, _Level, _Level] = cmop.DEFAULT_DIFFICULTY

    def axes(self) -> Sequence[Sequence[Any]]:
        """One axis of names with dimensions, since a suite's members depend on the dimension."""
        groups = [(group, dim) for dim in self.dim for group in self.names]
        return [[(name, dim) for group, dim in groups for name in cmop.names_in(group, dim)]]

    def member(self, base: Path, /, *choice: Any) -> Member:
        ((name, dim),), problem = choice, self.build(base, *choice)
        identity = {"cmop": problem.name, "revision": cmop.REVISION}
        if problem.difficulty:
            identity["difficulty"] = problem.difficulty
        return Member(
            problem.name, identity, problem.suite, dim, name, objectives=2, renamable=True
        )

    def build(self, base: Path, /, *choice: Any) -> cmop.Benchmark:
        ((name, dim),) = choice
        adjustable = cmop.suite_of(name) == "DAS-CMOP"
        return cmop.cmop(name, dim, difficulty=self.difficulty if adjustable else None)
