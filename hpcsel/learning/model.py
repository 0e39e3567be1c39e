"""What a model is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from enum import Enum
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError, about, unknown
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.learning.dataset import LANDSCAPE, Dataset
from hpcsel.learning.inputs import Inputs, inputs_of
from hpcsel.learning.training import Training


class Target(Enum):
    """What a model learns."""

    RANKS = "ranks"  # only the order within a predicted row counts, lowest first
    CLASSES = "classes"


class Model(ABC):
    """Learns a measure's table, or one column of it. Making one checks its parameters, quickly.

    Each fit gets its own copy, perhaps in another process, so an unfitted one holds plain data.
    Features are (rows, features), and finite in single precision or NaN. Labels are (rows, cells).
    """

    about: ClassVar[str] = ""  # a few words for the reader of a report
    revision: ClassVar[int] = 1  # raise it when the predictions change, or stored ones are reused
    library: ClassVar[str] = ""  # one whose version the predictions depend on, beside NumPy's
    limits: ClassVar[Mapping[str, tuple[int, int]]] = {}  # of its parameters that are whole numbers
    learns: ClassVar[Target] = Target.RANKS
    baseline: ClassVar[bool] = False  # it ignores the features, and is too quick to be stored
    hindsight: ClassVar[bool] = False  # it is fitted on the very problems that test it
    confident: ClassVar[bool] = False  # it has a `confidence`
    frugal: ClassVar[bool] = False  # it has a `fallback`
    takes_missing: ClassVar[bool] = True  # else it gets the training median for NaN
    # Fits on this many rows or more run in threads. Others run in processes, if they take long.
    rows_for_threads: ClassVar[float] = 0
    slow: ClassVar[bool] = False  # any fit is worth starting a process for
    most_rows: ClassVar[int] = 0  # if set, it trains on fewer repeats per problem to stay within it
    views: ClassVar[int] = 1  # how many of its samples come from one repeat
    fixed_seed: ClassVar[int | None] = None  # else each fold has its own

    joint = True  # one fit serves all cells; else it gets one column
    name = title = ""  # as the study names it, and as tables and figures do
    features: tuple[str, ...] = (LANDSCAPE,)  # the sets that it learns from
    columns: tuple[str, ...] = ()  # if any, the only landscape features or families that it sees
    training = Training()
    # Set before `fit`: a number for each row, shared by the rows of one function, pair or group.
    groups: Ints | None = None
    wants: Collection[str] = ()  # names from extras.py; before `fit`, they are put into `given`
    given: dict[str, Any]

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        refuse_unknown(parameters, self.parameter_names() if parameters else ())
        self.parameters, self.seed = dict(parameters), seed
        for name in (name for name in parameters if name in self.limits):
            self.parameters[name] = whole_number(name, parameters[name], *self.limits[name])

    def parameter_names(self) -> Collection[str]:
        return self.limits

    def identity(self) -> Json | None:
        """All that its predictions depend on besides the data and the seed; None if unknown."""
        parameters = repr(sorted(self.parameters.items()))
        own = {type(self).__name__: self.revision, "parameters": parameters, "np": np.__version__}
        if not self.library:
            return own
        return {"model": own, self.library: import_library(self.library).__version__}

    def processes(self, cores: int) -> int:
        """How many fits may run at once."""
        return cores

    def inputs(self, data: Dataset) -> Inputs:
        """Its view of the data."""
        optional = self.baseline and LANDSCAPE not in data.features
        return inputs_of(data, () if optional else self.features, self.columns)

    @abstractmethod
    def fit(self, features: Floats, labels: np.ndarray, /) -> None: ...

    @abstractmethod
    def predict(self, features: Floats) -> np.ndarray:
        """(rows, cells)."""

    def confidence(self, features: Floats) -> Floats:
        """For each row, the share of pairs that it expects to have right."""
        raise NotImplementedError

    def fallback(self) -> Floats:
        """One prediction for all problems if its features are not worth their cost, else NaN."""
        raise NotImplementedError


def import_library(name: str) -> Any:
    """Its own message says what is missing. XGBoost on macOS, for one, needs OpenMP."""
    try:
        return import_module(name)
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"{name} cannot be loaded: {str(error).strip()}") from None


def about_model(name: str) -> AbstractContextManager[None]:
    return about(f"models: {name}")


def refuse_unknown(parameters: Mapping[str, Any], known: Collection[str]) -> None:
    for name in parameters:
        if name not in known:
            fault = f"it takes no parameters, so remove {name!r}"
            raise InputError(unknown("parameter", name, known) if known else fault)
