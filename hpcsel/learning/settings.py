"""The study file's `[evaluation]` table. Every worker imports this, so it stays light."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

TARGET = FLOOR = 1e-8  # the default precisions: for ERT to reach, and below which ranks tie
_IN_MEMORY = "<in memory>."  # begins the name of a model that was given as an object


class SupportsFit(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...


ModelLike = str | dict[str, Any] | SupportsFit | Callable[..., SupportsFit]


def _is_object(given: Any) -> bool:
    return callable(given) or hasattr(given, "fit")


class ModelChoice(BaseModel):
    """A model, written as its name or as a table whose other keys are its parameters.

    From Python, an estimator, its class or a function that returns one may stand for the name.
    """

    model_config = ConfigDict(extra="allow", frozen=True)

    name: str = Field(min_length=1)
    label: str | None = Field(default=None, min_length=1)
    given_object: Any = Field(default=None, exclude=True, repr=False)  # it is never stored

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        table = {"name": given} if isinstance(given, str) or _is_object(given) else given
        if isinstance(table, dict) and _is_object(model := table.get("name")):
            name = getattr(model, "__name__", type(model).__name__)
            return table | {"name": _IN_MEMORY + name, "given_object": model}
        return table

    @property
    def in_memory(self) -> bool:
        return self.name.startswith(_IN_MEMORY)

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def title(self) -> str:
        """What tables and figures call the model: its label, else its name without the path."""
        return self.label or self.name.replace(":", ".").rpartition(".")[2]


class EvaluationSettings(BaseModel):
    """How stored results are judged. `None` stands for the default of the kind of study."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    measure: Literal["rank", "precision", "ert", "aocc"] | None = None
    target: float | None = Field(default=None, ge=0, allow_inf_nan=False, strict=True)  # of ERT
    feature_cost: bool = Field(default=True, strict=True)
    pool: bool = Field(default=False, strict=True)  # a function's instances share one result
    split: str | None = None
    models: list[ModelChoice] | None = Field(default=None, min_length=1)
    precision_floor: float = Field(default=FLOOR, ge=0, allow_inf_nan=False, strict=True)
    missed_tie: float = Field(default=0.5, ge=0, le=1, allow_inf_nan=False, strict=True)
    # For two objectives: the shares of targets to predict, and the front that sets the targets.
    levels: list[Annotated[int, Field(gt=0, le=100)]] = Field(default=[50, 70, 90], min_length=1)
    reference: Literal["paper", "exact"] = "paper"

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        if self.target is not None and self.measure is None:
            raise ValueError('target is for measure = "ert"; add that, or leave it out')
        if self.pool and not self.has_size:
            raise ValueError('pool is for the measures "precision", "ert" and "aocc"')
        return self

    @property
    def has_size(self) -> bool:
        """Whether the measure says by how much one algorithm is better, and not only that it is."""
        return self.measure not in (None, "rank")

    @property
    def ert_target(self) -> float:
        return TARGET if self.target is None else self.target

    @field_validator("models", "levels", mode="before")
    @classmethod
    def _one_for_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int | dict) or _is_object(given) else given

    @field_validator("levels")
    @classmethod
    def _distinct_levels(cls, levels: list[int]) -> list[int]:
        return list(dict.fromkeys(levels))

    @field_validator("models")
    @classmethod
    def _distinct_titles(cls, models: list[ModelChoice] | None) -> list[ModelChoice] | None:
        titles = [model.title for model in models or ()]
        for title in titles:
            if titles.count(title) > 1:
                raise ValueError(f"two models are called {title!r}; give each its own label")
        return models
