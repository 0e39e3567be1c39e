"""Users' optimisers: functions `(problem, budget, seed, **parameters)`."""

import copy
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.loading import code_revision, load_object
from hpcsel.optimizers.adapters.tracking import TrackedOptimizer, TrackedProblem
from hpcsel.optimizers.parameters import check_data, like_default, plain, recorded


class UserOptimizer(TrackedOptimizer):
    def __init__(
        self, name: str, function: Any, parameters: Mapping[str, Any], revision: str
    ) -> None:
        self.name, self.revision, self._function = name, revision, function
        defaults = _defaults(name, function, parameters)
        self._given = {}
        for key, value in parameters.items():
            check_data(name, key, value)
            scalar = value if isinstance(plain(value), list | dict) else plain(value)
            self._given[key] = like_default(scalar, defaults.get(key))
        self.parameters = recorded(defaults, self._given)

    @classmethod
    def from_reference(cls, reference: str, parameters: Mapping[str, Any], base: Path) -> Self:
        """From `FILE.py:NAME`. The parameter `depends_on` lists further files for the revision."""
        parameters = dict(parameters)
        files = plain(parameters.pop("depends_on", []))
        if not isinstance(files, list) or not all(isinstance(file, str) for file in files):
            raise InputError(f"{reference}: depends_on must be a list of file names, not {files!r}")
        revision = code_revision(reference, base, files)
        return cls(reference, load_object(reference, base), parameters, revision)

    @classmethod
    def from_function(cls, function: Callable[..., object], parameters: Mapping[str, Any]) -> Self:
        """From a function in memory, whose results are not stored and so need no revision."""
        return cls(getattr(function, "__name__", type(function).__name__), function, parameters, "")

    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        self._function(problem, budget, seed, **copy.deepcopy(self._given))
        if not problem.evaluations and not problem.failure:
            raise InputError(f"{self.name} returned without calling the problem that it was given")


def _defaults(name: str, function: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of the function's own parameters, once it is known to accept `given`."""
    form = f"{name} must be a function (problem, budget, seed, **parameters)"
    try:
        signature = inspect.signature(function)
        taken = signature.bind_partial("problem", "budget", "seed").arguments
    except (TypeError, ValueError) as error:
        raise InputError(f"{form}: {error}") from None
    own = [parameter for key, parameter in signature.parameters.items() if key not in taken]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
        names = [parameter.name for parameter in own]
        for key in given:
            if key not in names:
                raise InputError(f"{name}: {unknown('parameter', key, names)}")
    try:
        signature.bind("problem", "budget", "seed", **given)
    except TypeError as error:
        raise InputError(f"{name}: {error}") from None
    return {p.name: p.default for p in own if p.default is not p.empty}
