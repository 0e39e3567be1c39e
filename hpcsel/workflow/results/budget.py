"""An earlier point at which runs are judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.study.manifest import TaskEntry


class Budget(NamedTuple):
    """A number of evaluations, in all or per variable."""

    evaluations: int
    per_dim: bool = False

    @classmethod
    def given(cls, name: str, in_all: int | None, per_dim: int | None) -> "Budget | None":
        """From a user's arguments `name` and `name`_per_dim."""
        if in_all is not None and per_dim is not None:
            raise InputError(f"give only one of {name} and {name}_per_dim")
        if per_dim is not None:
            return cls(whole_number(f"{name}_per_dim", per_dim, 1), per_dim=True)
        return None if in_all is None else cls(whole_number(name, in_all, 1))

    def __str__(self) -> str:
        return f"{self.evaluations:,} evaluations" + " per variable" * self.per_dim

    def in_dim(self, dim: Any) -> Any:
        return self.evaluations * (dim if self.per_dim else 1)

    def within(self, budgets: Floats, dims: Ints) -> Floats:
        """Its evaluations for each problem, which must not be more than the runs had."""
        wanted = np.full(len(budgets), self.in_dim(dims.astype(float)), float)
        if (beyond := wanted > budgets).any():
            raise InputError(f"a budget of {self} is more than the runs' {budgets[beyond][0]:,.0f}")
        return wanted

    def is_checkpoint(self, tasks: Sequence[TaskEntry]) -> bool:
        return all(self.in_dim(task.dim) in task.identity["checkpoints"] for task in tasks)

    def require_checkpoint(self, tasks: Sequence[TaskEntry]) -> None:
        """For the measures that compare exact values."""
        if self.is_checkpoint(tasks):
            return

        def recorded(task: TaskEntry) -> set[int]:
            unit = task.dim if self.per_dim else 1
            return {n // unit for n in task.identity["checkpoints"] if n % unit == 0}

        shared = set.intersection(*map(recorded, tasks))
        nearest = sorted(sorted(shared, key=lambda n: abs(n - self.evaluations))[:12])
        choice = f"choose from {', '.join(map(str, nearest))}, or " if nearest else ""
        raise InputError(
            f"the runs have no checkpoint at {self}; {choice}list it under "
            f"`checkpoints{'_per_dim' * self.per_dim}` and run again"
        )
