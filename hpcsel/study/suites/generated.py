"""The suites of generated single-objective functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from hpcsel.problems import generated
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.generated import applied
from hpcsel.study.fields import ranges
from hpcsel.study.suites.base import Member, Suite

_Numbers = Annotated[list[int], ranges(1, generated.MAX_NUMBER)]


class GeneratedSuite(Suite):
    dim: Annotated[list[int], ranges(1, generated.MAX_DIM)]
    functions: _Numbers
    instances: _Numbers = Field(default=[1])

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.functions, self.instances

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, function, instance = choice
        name = generated.generated_name(function, instance, dim)
        identity = {"generated": name, "revision": generated.REVISION}
        return Member(name, identity, self.suite, dim, f"g{function}", instance=instance)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, function, instance = choice
        return generated.generated(function, instance, dim)


class AppliedSuite(GeneratedSuite):
    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, function, instance = choice
        name = applied.applied_name(function, instance, dim)
        identity = {"applied": name, "revision": applied.REVISION}
        return Member(name, identity, self.suite, dim, f"a{function}", instance=instance)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, function, instance = choice
        return applied.applied(function, instance, dim)
