"""What a ranking model is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats


class Model(ABC):
    """Made anew for each fold. Making one checks its parameters, and is quick.

    Features are (rows, features): finite in single precision, or NaN. Ranks are (rows, algorithms).
    """

    thread_safe: ClassVar[bool] = True  # whether folds may be fitted side by side

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        refuse_unknown(parameters, self.parameter_names() if parameters else ())
        self.parameters = dict(parameters)
        self.seed = seed

    def parameter_names(self) -> Collection[str]:
        return ()

    @abstractmethod
    def fit(self, features: Floats, ranks: Floats) -> None: ...

    @abstractmethod
    def predict(self, features: Floats) -> Floats:
        """Only the order within a row counts, lowest first."""


def refuse_unknown(parameters: Mapping[str, Any], known: Collection[str]) -> None:
    for name in parameters:
        if name not in known:
            fault = f"it takes no parameters, so remove {name!r}"
            raise InputError(unknown("parameter", name, known) if known else fault)
