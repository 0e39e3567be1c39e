"""Optimisers' parameters: their recorded form, their types and ranges, and the messages."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hpcsel.core.errors import InputError, about
from hpcsel.core.validation import validated

MAX_POPULATION = 10_000


def plain(value: Any) -> Any:
    """`value` with NumPy's scalars and arrays, and tuples, as Python's numbers and lists."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def int_if_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False, sort_keys=True)
    except (TypeError, ValueError):
        return False
    return True


def check_data(owner: str, key: str, value: object) -> None:
    if not is_json(plain(value)):
        raise InputError(
            f"{owner}: {key} must be a finite number, text, a list or a table, not {value!r}"
        )


def like_default(value: Any, default: Any) -> Any:
    """`value`, with a whole number in the type of the default, so that 1 and 1.0 are the same."""
    if type(default) is float and type(value) is int:
        return float(value)
    return int_if_whole(value) if type(default) is int else value


def recorded(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as data, with each default that can be written down."""
    return {key: value for key, value in plain(defaults).items() if is_json(value)} | plain(given)


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Count = Annotated[int, Field(ge=1, le=MAX_POPULATION), BeforeValidator(int_if_whole)]
Probability = Annotated[float, Field(ge=0, le=1)]
Eta = Annotated[float, Field(ge=0, le=1000)]
Sampling = Annotated[Literal["random", "lhs"], BeforeValidator(_lower_case)]


class Parameters(BaseModel):
    """Parameters under pymoo's names."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )
    # Stored results were keyed with these even at their defaults. Never add a name.
    always_keyed: ClassVar[str] = ""

    def as_data(self) -> dict[str, Any]:
        """What enters seeds and keys. A new parameter does so only when it is not its default."""
        fields, keyed = type(self).model_fields, self.always_keyed.split()
        return {
            name: value.as_data() if isinstance(value, Parameters) else value
            for name, value in vars(self).items()
            if name in keyed or value != fields[name].default
        }

    def most_restarts(self) -> float:
        return 0


class RestartParameters(Parameters):
    x0: list[float] | None = None  # where the first search starts
    restarts: Annotated[int, Field(ge=0), BeforeValidator(int_if_whole)] | None = None  # no limit

    def most_restarts(self) -> float:
        return math.inf if self.restarts is None else self.restarts


def check_x0(owner: str, x0: list[float] | None, dim: int) -> None:
    if x0 is not None and len(x0) != dim:
        raise InputError(f"{owner}: x0 must be {dim:,} numbers, one per variable, not {len(x0):,}")


class PopulationParameters(Parameters):
    pop_size: Count = 20

    @property
    def children(self) -> int:
        """How many points each generation after the first has."""
        return self.pop_size


class Crossover(Parameters):
    """pymoo's SBX."""

    always_keyed = "prob eta prob_var"
    prob: Probability = 0.9
    eta: Eta = 15.0
    prob_var: Probability = 0.5


class Mutation(Parameters):
    """pymoo's PM. With no `prob_var`, a variable mutates with probability min(1/2, 1/dim)."""

    always_keyed = "prob eta prob_var"
    prob: Probability = 0.9
    eta: Eta = 20.0
    prob_var: Probability | None = None


S = TypeVar("S", bound=Parameters)


def validate(model: type[S], owner: str, given: object, advice: str = "") -> S:
    """`given` as a `model`, or an InputError about `owner`. `advice` follows an unknown name."""
    with about(owner):
        return validated(model, plain(given), word="parameter", advice=advice)
