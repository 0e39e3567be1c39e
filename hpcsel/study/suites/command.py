"""Users' programs."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpcsel.core.errors import InputError
from hpcsel.core.loading import data_files
from hpcsel.core.local_modules import digest
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.command import command
from hpcsel.study.fields import Number, Text
from hpcsel.study.suites.base import Member
from hpcsel.study.suites.external import PythonSuite

_NOT_OF_VALUES = {"command", "depends_on", "dim", "lower", "upper", "name", "set"}


class CommandSuite(PythonSuite):
    """It has the keys of a Python function of one point with one objective."""

    function: ClassVar[str] = ""  # type: ignore[misc]
    vectorized: ClassVar[bool] = False  # type: ignore[misc]
    objectives: ClassVar[int] = 1  # type: ignore[misc]
    tolerance: ClassVar[float] = 0.0  # type: ignore[misc]

    command: Text | list[str]
    timeout: Annotated[Number, Field(gt=0, allow_inf_nan=False)] | None = None

    def code(self) -> list[Any]:
        return []  # none of it is imported

    def files(self, base: Path) -> list[Path]:
        """All that counts as its code."""
        return command(self.command, folder=base).files() + data_files(self.depends_on, base)

    def member(self, base: Path, /, *choice: Any) -> Member:
        problem: Any = self.build(base, *choice)
        identity = {
            "command": problem.function.words,
            "revision": [digest(file) for file in self.files(base)],
            "box": [problem.lower.tolist(), problem.upper.tolist()],
            **self.model_dump(exclude=_NOT_OF_VALUES, exclude_defaults=True),
        }
        family = self.name or problem.function.__name__
        name = self.name if self.name and len(self.axes()[0]) == 1 else f"{family}_d{problem.dim}"
        own = {"standard_units": False, "renamable": not self.name}
        return Member(name, identity, self.suite, problem.dim, family, **own)  # type: ignore[arg-type]

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        if self.lower is None and self.upper is None:
            raise InputError("the keys 'lower' and 'upper' are missing")
        program = command(self.command, self.timeout, folder=base)
        problem = self._wrapped(program, *choice)
        problem.name = f"{program.__name__}_d{problem.dim}"
        return problem
