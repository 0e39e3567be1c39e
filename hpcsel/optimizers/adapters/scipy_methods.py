"""`scipy:NAME`: a method of `scipy.optimize.minimize`, or one of SciPy's global optimisers."""

import inspect
import itertools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy
from scipy import optimize

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats, Json
from hpcsel.optimizers.adapters.tracking import TrackedOptimizer, TrackedProblem
from hpcsel.optimizers.parameters import RestartParameters, check_data, check_x0, plain, validate
from hpcsel.problems.user import Problem

_UNBOUNDED = ["BFGS", "CG"]
_LOCAL = ["Nelder-Mead", "Powell", "L-BFGS-B", "TNC", "SLSQP", "COBYLA", "COBYQA", "trust-constr"]
_WITHOUT_START = ["direct", "shgo", "brute"]  # which draw nothing at random either
_GLOBAL = ["differential_evolution", "dual_annealing", "basinhopping", *_WITHOUT_START]
_NEED_DERIVATIVES = ["newton-cg", "dogleg", "trust-ncg", "trust-exact", "trust-krylov"]
NAMES = [*_LOCAL, *_UNBOUNDED, *_GLOBAL]

# What hpcsel gives, and what would evaluate past its books.
_RESERVED = {"func", "bounds", "ranges", "args", "x0", "seed", "rng", "callback", "jac"}
_RESERVED |= {"workers", "vectorized", "integrality", "constraints"}
# These two lay out all their points before they evaluate any.
_MOST_SHGO_VARIABLES, _MOST_GRID_POINTS = 10, 2**20
_MOST_DIRECT_POINTS = 10**6  # for which it takes memory at its start
_TRIAL_BUDGET = 50


class _Lost(Exception):
    """Ends a search that an infinite value has led astray, so that it asks for NaN."""


class ScipyOptimizer(TrackedOptimizer):
    """SciPy sees the unit box, so a parameter that is a length is a share of each range."""

    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        self.method = _method(name.removeprefix("scipy:"))
        self.name, self.revision = f"scipy:{self.method}", scipy.__version__
        self.options = plain(parameters)
        ours = {key: self.options.pop(key) for key in ("x0", "restarts") if key in self.options}
        self.checked = validate(RestartParameters, self.name, ours)
        self.parameters = self.options | self.checked.as_data()
        if self.checked.x0 is not None and self.method in _WITHOUT_START:
            raise InputError(f"{self.name} has no starting point, so it takes no x0")
        for key, value in self.options.items():
            self._check_option(key, value)

    def _check_option(self, key: str, value: Any) -> None:
        if key in _RESERVED:
            raise InputError(f"{self.name}: hpcsel decides {key}; leave it out")
        if self.method in _GLOBAL:
            known = inspect.signature(getattr(optimize, self.method)).parameters.keys() - _RESERVED
            if key not in known:
                raise InputError(f"{self.name}: {unknown('parameter', key, sorted(known))}")
        elif isinstance(value, str) and key != "factorization_method":  # the only text of minimize
            raise InputError(f"{self.name}: {key} cannot be text, as {value!r} is")
        check_data(self.name, key, value)

    def check(self, dim: int, budget: int) -> None:
        """Only a call tells which options a method has, so it takes a few steps on a sphere."""
        check_x0(self.name, self.checked.x0, dim)
        if (self.method == "shgo" and dim > _MOST_SHGO_VARIABLES) or (
            self.method == "brute" and self._grid_side(dim, budget) ** dim > _MOST_GRID_POINTS
        ):
            raise InputError(f"{self.name} would lay out too many points in dimension {dim:,}")
        trial = ScipyOptimizer(self.name, self.options | {"restarts": 0})
        sphere = Problem(lambda x: x @ x, -1, 2, dim=dim)
        trial.run(sphere, np.ones(1, np.uint64), _TRIAL_BUDGET, np.array([_TRIAL_BUDGET]))

    def _grid_side(self, dim: int, budget: int) -> int:
        """`brute`'s grid is as fine as the budget allows, since it walks from one side."""
        fitting = max(2, int(min(budget, _MOST_GRID_POINTS) ** (1 / dim)))
        given = self.options.get("Ns")
        return given if isinstance(given, int) else fitting

    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        generator, span = np.random.default_rng(seed), problem.upper - problem.lower
        x0, box = problem.in_unit_box(self.checked.x0), np.array([[0.0, 1.0]] * problem.dim)

        def function(unit: Floats) -> float:
            if not np.isfinite(unit).all():
                raise _Lost
            if self.method in _UNBOUNDED:  # mirrored, since clipping would hide the way back
                unit = abs(unit - 2 * np.round(unit / 2))
            value = float(problem(problem.lower + unit * span))
            if self.method == "trust-constr" and value == np.inf:
                raise _Lost  # it would take a thousand idle steps
            return value

        for restarts in itertools.count():
            before, invalid = problem.evaluations, problem.invalid
            try:
                with warnings.catch_warnings():
                    # SciPy warns of flat or invalid values, which a black box may well have.
                    warnings.filterwarnings("ignore", module="scipy")
                    warnings.filterwarnings("error", "Unknown solver options")
                    self._search(function, x0, box, budget - before, generator)
            except _Lost:
                pass
            except Exception as error:  # SciPy's own: the function's end the run in another way
                if problem.invalid == invalid:
                    raise InputError(
                        f"{self.name} cannot run with {self.options or 'its defaults'} "
                        f"in dimension {problem.dim}: {error}"
                    ) from error
            if problem.evaluations == before:
                raise InputError(f"{self.name} evaluates nothing with {self.options}")
            if restarts >= self.checked.most_restarts():
                return
            x0 = None
            if self.method in _WITHOUT_START:  # in the same box they would repeat themselves
                box = generator.uniform([0, 0.75], [0.25, 1], box.shape)

    def _search(
        self,
        function: Callable[[Floats], float],
        x0: Floats | None,
        box: Floats,
        left: int,
        generator: np.random.Generator,
    ) -> None:
        method, options, bounds = self.method, plain(self.options), [*map(tuple, box.tolist())]
        start, seed = generator.random(len(box)), int(generator.integers(2**31))
        start = start if x0 is None else x0
        given: Json = {"bounds": bounds}
        if method not in _GLOBAL:
            given = {"x0": start, "method": method} | ({} if method in _UNBOUNDED else given)
            options, method = {"tol": options.pop("tol", None), "options": options}, "minimize"
        elif method == "basinhopping":
            options["minimizer_kwargs"] = given | options.get("minimizer_kwargs", {})
            given = {"x0": start, "seed": seed}
        elif method == "brute":
            given = {"ranges": bounds, "Ns": self._grid_side(len(box), left)}
        elif method == "direct":
            given |= dict.fromkeys(["maxfun", "maxiter"], min(left + 100, _MOST_DIRECT_POINTS))
        elif method != "shgo":
            given |= {"x0": x0, "seed": seed}
        getattr(optimize, method)(function, **given | options)


def _method(given: str) -> str:
    """SciPy takes its methods in any case."""
    if given.lower() in _NEED_DERIVATIVES:
        raise InputError(
            f"scipy:{given} needs derivatives, which a black box lacks; try scipy:SLSQP"
        )
    if method := next((name for name in NAMES if name.lower() == given.lower()), None):
        return method
    raise InputError(unknown("SciPy optimiser", given, NAMES))
