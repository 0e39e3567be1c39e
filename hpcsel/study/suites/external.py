"""Problems that hpcsel does not compute itself: users' functions, cocoex's and pymoo's."""

import copy
import functools
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from hpcsel.core.errors import InputError
from hpcsel.core.in_memory import is_in_memory, plain_name
from hpcsel.core.loading import code_revision, load_object
from hpcsel.core.types import Json
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.constrained import MAX_OBJECTIVES, ConstrainedProblem, from_pymoo
from hpcsel.problems.foreign import as_problem, coco_problem
from hpcsel.problems.user import Problem
from hpcsel.problems.variables import keywords_of
from hpcsel.study.fields import Number, OneOrMany, Switch, Text, ranges, whole
from hpcsel.study.suites.base import Member, Suite

_version = functools.cache(metadata.version)  # each call reads the package's metadata
_MAX_DIM = 100_000
_Dims = Annotated[list[int], ranges(1, _MAX_DIM)]
_Tolerance = Annotated[Number, Field(ge=0, allow_inf_nan=False)]
_FUNCTION_KEYS = {"vectorized", "maximize", "f_opt", "objectives"}  # a problem object has its own
_VARIABLE_KEYS = {"integer", "log_scale", "noisy"}  # as well


class PythonSuite(Suite):
    """`function` is a function on the box given here, or a problem object with its own."""

    compiled: ClassVar[bool] = False

    function: Text
    name: Text | None = None
    dim: _Dims | None = None
    lower: Number | list[Number] | None = None
    upper: Number | list[Number] | None = None
    vectorized: Switch = False
    maximize: Switch = False
    f_opt: Annotated[Number, Field(allow_inf_nan=False)] | None = None
    objectives: Annotated[int, whole(1, MAX_OBJECTIVES)] = 1
    integer: Switch | list[Switch] = False
    log_scale: Switch | list[Switch] = False
    noisy: Switch = False
    tolerance: _Tolerance = 1e-4
    depends_on: Annotated[list[Text], OneOrMany] = Field(default=[])

    def axes(self) -> Sequence[Sequence[Any]]:
        dims: Sequence[int | None] = self.dim or (None,)
        return [dims]

    def code(self) -> list[tuple[str, Sequence[str]]]:
        return [(self.function, self.depends_on)]

    def member(self, base: Path, /, *choice: Any) -> Member:
        problem = self.build(base, *choice)
        identity: Json = {
            "python": self.function.rpartition(":")[2],
            "name": problem.name,
            "revision": code_revision(self.function, base, self.depends_on),
            "box": [problem.lower.tolist(), problem.upper.tolist()],
            **self.model_dump(include={*_FUNCTION_KEYS, "tolerance"}),
            **keywords_of(problem),
        }
        name = problem.name
        if self.name:
            name = self.name if len(self.axes()[0]) == 1 else f"{self.name}_d{problem.dim}"
        family, second, instance = self._relatives(problem)
        return Member(
            name,
            identity,
            self.suite,
            problem.dim,
            family,
            second,
            instance,
            objectives=problem.objectives,
            standard_units=problem.standard_units,
            renamable=not self.name,
        )

    def _relatives(self, problem: BoxProblem) -> tuple[str, str, int]:
        """Its family, and its second parent and instance if its name is like those of BBOB."""
        if self.name or not is_in_memory(self.function):
            return self.name or self._family, "", 0
        if parts := re.match(r"(.+?)(?:_(f\d+))?_i(\d+)_d\d+", problem.name):
            return parts[1], parts[2] or "", int(parts[3])
        return problem.name.removesuffix(f"_d{problem.dim}"), "", 0

    @property
    def _family(self) -> str:
        if is_in_memory(self.function):
            return plain_name(self.function)
        where, _, attribute = self.function.rpartition(":")
        return f"{Path(where).stem if where.endswith('.py') else where}.{attribute}"

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        # A copy, since the user's own object must keep its name.
        problem = copy.copy(self._wrapped(load_object(self.function, base), *choice))
        if not is_in_memory(self.function) or self.lower is not None:
            problem.name = f"{self._family}_d{problem.dim}"
        return problem

    def _wrapped(self, function: Any, dim: int | None) -> BoxProblem:
        if self.lower is None and self.upper is None:
            return self._problem_object(function, dim)
        if self.lower is None or self.upper is None:
            raise InputError(f"the key {'lower' if self.lower is None else 'upper'!r} is missing")
        shared: Json = {"vectorized": self.vectorized, "dim": dim}
        shared |= {"integer": self.integer, "log_scale": self.log_scale}
        if self.objectives == 1:
            if "tolerance" in self.model_fields_set:
                raise InputError("tolerance is for a function with objectives > 1; leave it out")
            if getattr(function, "maximize", None) is True and not self.maximize:
                raise InputError(
                    f"{plain_name(self.function)} is a problem to maximise; add maximize = true, "
                    "or leave out lower and upper"
                )
            shared |= {"maximize": self.maximize, "f_opt": self.f_opt, "noisy": self.noisy}
            return Problem(function, self.lower, self.upper, **shared)
        if self.maximize or self.f_opt is not None:
            raise InputError("maximize and f_opt are for one objective; several are all minimised")
        if self.noisy:
            raise InputError("noisy is for one objective; a front cannot be judged under noise")
        shared |= {"tolerance": self.tolerance, "objectives": self.objectives}
        return ConstrainedProblem(function, self.lower, self.upper, **shared)

    def _problem_object(self, given: Any, dim: int | None) -> BoxProblem:
        if hasattr(given, "__code__"):
            raise InputError(
                f"the keys 'lower' and 'upper' are missing: {plain_name(self.function)} has no box"
            )
        own_keys = (
            _FUNCTION_KEYS
            | _VARIABLE_KEYS
            | ({"tolerance"} if isinstance(given, BoxProblem) else set())
        )
        if stray := self.model_fields_set & own_keys:
            raise InputError(
                f"{plain_name(self.function)} is a problem object, so leave out {min(stray)!r}"
            )
        problem = _from_object(given, self.tolerance)
        if dim not in (None, problem.dim):
            raise InputError(
                f"dim is {dim}, but {plain_name(self.function)} has {problem.dim} variables"
            )
        return problem


def _from_object(given: Any, tolerance: float) -> BoxProblem:
    return from_pymoo(given, tolerance) if getattr(given, "n_obj", 1) > 1 else as_problem(given)


class CocoSuite(Suite):
    compiled: ClassVar[bool] = False

    dim: _Dims
    functions: Annotated[list[int], ranges(1, 24, named_all=True)]
    instances: Annotated[list[int], ranges(1, 2**31 - 1)] = Field(default=[1])

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.functions, self.instances

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, function, instance = choice
        if instance == self.instances[0]:  # building one refuses what the suite lacks
            self.build(base, dim, function, max(self.instances))
        name = f"{self.suite}_f{function}_i{instance}_d{dim}"
        identity: Json = {"cocoex": name, "revision": _version("coco-experiment")}
        if self.suite == "bbob-mixint":  # runs that knew nothing of its integers are kept apart
            identity["integer"] = True
        return Member(name, identity, self.suite, dim, f"f{function}", instance=instance)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, function, instance = choice
        return coco_problem(self.suite, function, instance, dim)


class PymooSuite(Suite):
    """pymoo's `get_problem(name, n_var=dim, **parameters)`."""

    compiled: ClassVar[bool] = False

    names: Annotated[list[Text], Field(min_length=1), OneOrMany]
    dim: _Dims | None = None
    parameters: Json = Field(default={})
    tolerance: _Tolerance = 1e-4

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim or [None], self.names

    def member(self, base: Path, /, *choice: Any) -> Member:
        problem = self.build(base, *choice)
        identity = {"pymoo": problem.name, "revision": _version("pymoo")}
        return Member(
            problem.name,
            identity | self.model_dump(include={"parameters", "tolerance"}),
            self.suite,
            problem.dim,
            choice[1].lower(),
            objectives=problem.objectives,
            standard_units=problem.standard_units,
            renamable=True,
        )

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        from pymoo.problems import get_problem

        dim, name = choice
        try:
            given = get_problem(name, **({"n_var": dim} if dim else {}), **self.parameters)
        except Exception as error:  # pymoo raises a plain Exception for an unknown name
            raise InputError(f"pymoo cannot build {name!r}: {error}") from None
        if dim not in (None, given.n_var):
            raise InputError(f"pymoo's {name} ignores dim and has {given.n_var} variables")
        problem = _from_object(given, self.tolerance)
        problem.name = f"{name.lower()}_d{problem.dim}"
        return problem
