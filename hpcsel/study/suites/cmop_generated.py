"""Generated constrained bi-objective problems."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from hpcsel.problems import bbob
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.cmop import generated
from hpcsel.study.fields import ranges
from hpcsel.study.suites.base import Member, Suite


class GeneratedCmopSuite(Suite):
    dim: Annotated[list[int], ranges(generated.MIN_DIM, generated.MAX_DIM)]
    instances: Annotated[list[int], ranges(1, generated.MAX_INSTANCE)]
    family: Literal["shaped", "pair"] | None = None

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.instances

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, instance = choice
        name = generated.generated_name(instance, dim, generated.family_of(instance, self.family))
        identity = {"cmop-generated": name, "revision": [generated.REVISION, bbob.REVISION]}
        return Member(name, identity, self.suite, dim, name, instance=instance, objectives=2)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, instance = choice
        return generated.generated_cmop(instance, dim, self.family)
