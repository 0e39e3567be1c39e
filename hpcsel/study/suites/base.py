"""What a `[[problems]]` table offers the plan and the workers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from hpcsel.core.types import Json
from hpcsel.problems.base import BoxProblem
from hpcsel.study.fields import Section


class Member(NamedTuple):
    """One problem, described without building it."""

    name: str
    identity: Json  # all that determines its values; its key is the hash of this
    suite: str
    dim: int
    function: str  # the family, which a split may hold out
    second: str = ""  # a mixture's other parent
    instance: int = 0
    alpha: float | None = None
    objectives: int = 1
    standard_units: bool = True  # as `BoxProblem` has it
    renamable: bool = False  # whether a clash of names may be settled with a suffix


class Suite(Section, ABC):
    """The table stands for every combination of the values in its `axes`."""

    compiled: ClassVar[bool] = True

    suite: str
    set: Literal["train", "test"] = "train"

    @abstractmethod
    def axes(self) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def member(self, base: Path, /, *choice: Any) -> Member: ...

    @abstractmethod
    def build(self, base: Path, /, *choice: Any) -> BoxProblem: ...

    def code(self) -> list[tuple[str, Sequence[str]]]:
        """The user's code that it names, each with its `depends_on`."""
        return []
