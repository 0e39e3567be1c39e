"""Optimisers' parameters: their recorded form, their types and ranges, and the messages."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.base import Optimizer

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


class Settings(BaseModel):
    """Parameters under pymoo's names."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )


class Crossover(Settings):
    """pymoo's SBX."""

    prob: Probability = 0.9
    eta: Eta = 15.0
    prob_var: Probability = 0.5


class Mutation(Settings):
    """pymoo's PM. With no `prob_var`, a variable mutates with probability min(1/2, 1/dim)."""

    prob: Probability = 0.9
    eta: Eta = 20.0
    prob_var: Probability | None = None


S = TypeVar("S", bound=Settings)


def validate(model: type[S], owner: str, given: object, advice: str = "") -> S:
    """`given` as a `model`, or an InputError about `owner`. `advice` follows an unknown name."""
    try:
        return model.model_validate(plain(given))
    except ValidationError as errors:
        error = errors.errors()[0]
    path = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        table: Any = model
        for part in path[:-1]:
            table = table.model_fields[part].annotation
        what = " ".join([*path[:-1], "parameter"])
        raise InputError(f"{owner}: {unknown(what, path[-1], table.model_fields)}{advice}")
    if error["type"] == "value_error":
        raise InputError(f"{owner}: {error['ctx']['error']}")
    demand = error["msg"].replace("Input should", "must", 1)
    if error["type"] == "model_type":
        demand = "must be a table such as { eta = 20, prob = 0.9 }"
    subject = f"{owner}: {'.'.join(path)}" if path else owner
    raise InputError(f"{subject} {demand}, not {error['input']!r}")


class CompiledOptimizer(Optimizer):
    """One of hpcsel's own algorithms. A subclass names its `Settings` model and its `revision`."""

    compiled = True
    model: type[Settings]
    pymoo_name = ""  # the class that offers the parameters that this one lacks

    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        self.name = name
        advice = self.pymoo_name and f" (pymoo:{self.pymoo_name} takes pymoo's other parameters)"
        self.settings: Any = validate(self.model, name, parameters, advice)
        self.parameters = self.settings.model_dump()
