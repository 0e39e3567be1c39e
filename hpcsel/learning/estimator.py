"""Any scikit-learn estimator as a model: by import path, from a file, or as an object."""

import copy
import inspect
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from hpcsel.core.errors import InputError
from hpcsel.core.loading import code_revision, load_object
from hpcsel.core.types import Json
from hpcsel.learning.model import Model, refuse_unknown


class Estimator(Model):
    """`reference` names, or `held` is, an estimator, its class or a function that returns one."""

    example: ClassVar[str]
    reference = ""
    takes_missing = False
    rows_for_threads = math.inf  # it may be a user's own code, which need not be safe in threads

    def __init__(
        self,
        parameters: Mapping[str, Any],
        seed: int,
        path: str = "",
        base: Path = Path(),
        held: Any = None,
    ) -> None:
        self.parameters, self.seed, self.base = dict(parameters), seed, base.absolute()
        self._held = held
        if path:
            self.reference = path if ":" in path else ":".join(path.rsplit(".", 1))
        if path or parameters:  # else spare importing scikit-learn
            self.build()

    def identity(self) -> Json | None:
        if self._held is not None:  # it may read any variable of its notebook
            return None
        libraries = ("sklearn", type(self.build()).__module__.partition(".")[0])
        ours = self.reference.startswith("sklearn.") and ".py:" not in self.reference
        return {
            "class": self.reference,
            "parameters": repr(sorted(self.parameters.items())),
            "versions": [getattr(sys.modules.get(name), "__version__", "") for name in libraries],
            "code": None if ours else code_revision(self.reference, self.base),
        }

    def build(self) -> Any:
        """A new estimator, with the seed for every unset `random_state`."""
        from sklearn.base import BaseEstimator, clone

        make = load_object(self.reference, self.base) if self._held is None else self._held
        if not (callable(make) or hasattr(make, "fit")):
            raise InputError(f"it is not a class; name one, such as {self.example}")
        try:
            if isinstance(make, BaseEstimator):
                estimator = clone(make).set_params(**self.parameters)
            elif hasattr(make, "fit") and not isinstance(make, type):
                refuse_unknown(self.parameters, ())
                estimator = make
            else:
                accepted = inspect.signature(make).parameters
                if not any(entry.kind is entry.VAR_KEYWORD for entry in accepted.values()):
                    refuse_unknown(self.parameters, accepted)
                estimator = make(**self.parameters)
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()  # what `fit` would say, before hours of runs
        except Exception as error:
            raise InputError(str(error)) from None
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise InputError("it must be an estimator, with fit and predict")
        estimator = copy.deepcopy(estimator)  # a function may return the same one each time
        if not isinstance(estimator, BaseEstimator):
            return estimator
        settings = estimator.get_params().items()
        unseeded = [k for k, value in settings if k.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        return estimator


def classifies(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier

    return isinstance(estimator, BaseEstimator) and is_classifier(estimator)
