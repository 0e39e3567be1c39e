"""Problems from cocoex, ioh and pymoo."""

import math
import reprlib
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError, unknown
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.bbob import bbob
from hpcsel.problems.constrained import NOT_REAL, from_pymoo, is_pymoo_benchmark, pymoo_box
from hpcsel.problems.user import Problem

# cocoex skips, or ends the process on, what a suite lacks. So its limits are checked here.
_COCO_DIMENSIONS = {
    "bbob": (2, 3, 5, 10, 20, 40),
    "bbob-boxed": (2, 3, 5, 10, 20, 40),
    "bbob-largescale": (20, 40, 80, 160, 320, 640),
    "bbob-mixint": (5, 10, 20, 40, 80, 160),
}
COCO_SUITES = tuple(_COCO_DIMENSIONS)
_COCO_FUNCTIONS, _MAX_COCO_INSTANCE = 24, 200_000
_SUITES_WITH_BBOB_OPTIMA = ("bbob", "bbob-boxed", "bbob-largescale")
_REFUSED_SUITES = {
    "bbob-noisy": "its noise comes from one stream for the whole process, so no run would repeat",
    "bbob-constrained": "it has constraints",
    **dict.fromkeys(("bbob-biobj", "bbob-biobj-ext", "bbob-biobj-mixint"), "it has two objectives"),
}


def as_problem(given: object) -> BoxProblem:
    """One of hpcsel's problems as it is, or a wrapper of a cocoex, ioh or pymoo problem."""
    if isinstance(given, BoxProblem):
        return given
    # Known by the names of their classes, so that no library is imported for the test.
    for kind in type(given).__mro__:
        if wrap := _WRAPPERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return wrap(given)
    if isinstance(given, type):
        raise InputError(f"{given.__name__} is a class; pass a problem that is built from it")
    if callable(given):
        raise InputError("a function needs bounds: pass hpcsel.Problem(function, lower, upper)")
    raise InputError(
        "expected a problem, such as hpcsel.bbob(1, dim=5), hpcsel.Problem(function, lower, upper) "
        f"or one from cocoex, ioh or pymoo, not {reprlib.repr(given)}"
    )


def coco_problem(suite: str, function: int, instance: int, dim: int) -> Problem:
    """A problem of one of `COCO_SUITES`, evaluated by cocoex. `instance` is the true id."""
    if suite not in COCO_SUITES:
        if reason := _REFUSED_SUITES.get(str(suite)):
            raise InputError(f"cannot run {suite}: {reason}; choose from {', '.join(COCO_SUITES)}")
        raise InputError(unknown("COCO suite", suite, COCO_SUITES))
    function = whole_number("function", function, 1, _COCO_FUNCTIONS)
    instance = whole_number("instance", instance, 1, _MAX_COCO_INSTANCE)
    dim = whole_number("dim", dim, 1)
    if dim not in _COCO_DIMENSIONS[suite]:
        raise InputError(f"dim must be one of {_COCO_DIMENSIONS[suite]} in {suite}, not {dim}")
    if not find_spec("cocoex"):
        raise InputError(f"the suite {suite} needs cocoex: pip install coco-experiment")
    member = _SuiteMember(suite, function, instance, dim)
    problem = _from_coco_suite(member.problem)
    problem.function, problem.name = member, f"{suite}_f{function}_i{instance}_d{dim}"
    return problem


class _SuiteMember:
    """A cocoex problem that keeps its suite alive, and is pickled as its arguments."""

    def __init__(self, suite: str, function: int, instance: int, dim: int) -> None:
        import cocoex

        self._arguments = suite, function, instance, dim
        options = f"function_indices: {function} dimensions: {dim}"
        self._suite = cocoex.Suite(suite, f"instances: {instance}", options)
        self.problem = self._suite[0]

    def __call__(self, point: Any) -> float:
        return self.problem(point)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def _refuse_constraints(name: str, count: int) -> None:
    if count:
        raise InputError(
            f"{name} has one objective and constraints, which the single-objective optimisers "
            "would ignore; add a penalty to the objective and wrap that in hpcsel.Problem"
        )


def _from_coco_suite(problem: Any) -> Problem:
    if problem.id is None:
        raise InputError("this cocoex problem was freed; take it with suite.get_problem(index)")
    if problem.number_of_objectives != 1:
        raise InputError(f"{problem.id} has several objectives; of cocoex, only one is supported")
    _refuse_constraints(problem.id, problem.number_of_constraints)
    integer = np.arange(problem.dimension) < problem.number_of_integer_variables
    bounds = problem.lower_bounds, problem.upper_bounds
    wrapped = Problem(problem, *bounds, name=problem.id, integer=integer)
    wrapped.standard_units = True
    # A suite hides its optima, but these suites share BBOB's optimal values.
    if (suite := problem.suite.decode()) in _SUITES_WITH_BBOB_OPTIMA:
        is_bbob = suite == "bbob"
        twin = bbob(problem.id_function, problem.id_instance, problem.dimension if is_bbob else 2)
        wrapped.f_opt, wrapped.x_opt = twin.f_opt, twin.x_opt if is_bbob else None
    return wrapped


def _from_coco_bare(problem: Any) -> Problem:
    optimum = {"f_opt": problem.best_value(), "x_opt": problem.best_parameter()}
    wrapped = Problem(problem, -5, 5, True, dim=problem.dimension, name=problem.id, **optimum)
    wrapped.standard_units = True
    return wrapped


def _from_ioh(problem: Any) -> Problem:
    about, optimum = problem.meta_data, problem.optimum
    wrapped = Problem(
        problem,
        problem.bounds.lb,
        problem.bounds.ub,
        vectorized=True,
        maximize=about.optimization_type.name == "MAX",
        name=f"{about.name}_i{about.instance}_d{about.n_variables}",
        f_opt=optimum.y if math.isfinite(optimum.y) else None,
        x_opt=optimum.x if np.isfinite(optimum.x).all() else None,
    )
    wrapped.standard_units = any(kind.__name__ == "BBOB" for kind in type(problem).__mro__)
    return wrapped


def _refuse_integers(problem: Any) -> Problem:
    raise InputError(f"{problem.meta_data.name} {NOT_REAL}")


def _from_pymoo(problem: Any) -> BoxProblem:
    """Its optimum stays unknown: pymoo's `pareto_front` may start a download."""
    if problem.n_obj != 1:
        return from_pymoo(problem)
    _refuse_constraints(problem.name(), problem.n_constr)
    objective = partial(problem.evaluate, return_values_of=["F"])
    wrapped = Problem(objective, *pymoo_box(problem), vectorized=True, name=problem.name())
    wrapped.standard_units = is_pymoo_benchmark(problem)
    return wrapped


_WRAPPERS = {
    ("cocoex", "Problem"): _from_coco_suite,
    ("cocoex", "BareProblem"): _from_coco_bare,
    ("ioh", "RealSingleObjective"): _from_ioh,
    ("ioh", "IntegerSingleObjective"): _refuse_integers,
    ("pymoo", "Problem"): _from_pymoo,
}
