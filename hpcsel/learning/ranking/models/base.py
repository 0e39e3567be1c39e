"""What a ranking model is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from hpcsel.core.errors import InputError, about, unknown
from hpcsel.core.types import Floats, Ints

# What a model is given as its features. Where there are no probes, the features stand in.
FEATURES, PROBES, FINGERPRINTS = "features", "probes", "fingerprints"


class Model(ABC):
    """Made anew for each fold. Making one checks its parameters, and is quick.

    Features are (rows, features): finite in single precision, or NaN. Ranks are (rows, algorithms).
    """

    about: ClassVar[str] = ""  # a few words for the reader of a report
    thread_safe: ClassVar[bool] = True  # whether folds may be fitted side by side
    sees: ClassVar[str] = FEATURES
    hindsight: ClassVar[bool] = False  # whether it is fitted on the very problems that test it

    # Set before `fit`: a number for each row, shared by the rows of one function or pair.
    groups: Ints | None = None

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

    def confidence(self, features: Floats) -> Floats | None:
        """For each row the share of pairs that it expects to have right, if it can tell."""
        return None


def about_model(name: str) -> AbstractContextManager[None]:
    return about(f"models: {name}")


def refuse_unknown(parameters: Mapping[str, Any], known: Collection[str]) -> None:
    for name in parameters:
        if name not in known:
            fault = f"it takes no parameters, so remove {name!r}"
            raise InputError(unknown("parameter", name, known) if known else fault)
