"""A researcher's own selector, or any scikit-learn estimator or pipeline, as a model."""

import copy
import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats, Json
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.estimator import Estimator, classifies
from hpcsel.learning.extras import COSTS, EXTRAS, FEATURE_NAMES, GROUPS, SAMPLES
from hpcsel.learning.inputs import Inputs

_TARGETS = ("ranks", COSTS)


class OwnSelector(Estimator):
    """A regressor learns the ranks or the costs; a classifier learns the winner.

    It gets each of the extras that its `fit` names.
    """

    example = "sklearn.ensemble.ExtraTreesRegressor"

    def __init__(
        self,
        parameters: Mapping[str, Any],
        seed: int,
        path: str,
        base: Path = Path(),
        held: Any = None,
    ) -> None:
        own = dict(parameters)
        self.target = own.pop("learns", "ranks")
        if self.target not in _TARGETS:
            raise InputError(f"learns: {unknown('table', str(self.target), _TARGETS)}")
        super().__init__(own, seed, path, base, held)
        self.wants = {*dict(_requests(self.build(), "fit")).values(), self.target} & {*EXTRAS}

    def identity(self) -> Json | None:
        identity = super().identity()
        return identity if identity is None or not self.wants else identity | {"y": self.target}

    def inputs(self, data: Dataset) -> Inputs:
        inputs = super().inputs(data)
        if SAMPLES in self.wants:
            if (draw := getattr(data, "samples", None)) is None:
                raise InputError(
                    f"the model {self.title!r} asks for samples, which only a study with one"
                    " objective can draw again; an archive or a table cannot"
                )
            inputs.raw = np.empty(inputs.present.shape, object)
            for problem, repeat in zip(*np.nonzero(inputs.present), strict=True):
                inputs.raw[problem, repeat] = draw(str(data.problems["problem"][problem]), repeat)
        return inputs

    def fit(self, features: Floats, ranks: Floats) -> None:
        template, self.algorithms = self.build(), ranks.shape[1]
        table = self.given[COSTS] if self.target == COSTS else ranks
        self.classifies, self.by_name = classifies(template), _picks_columns_by_name(template)
        # Whoever asks for the costs needs classes that are their columns, and all in one fit.
        sees_costs = COSTS in dict(_requests(template, "fit")).values()

        def fitted(target: np.ndarray) -> Any:
            estimator = copy.deepcopy(template)
            estimator.fit(self._table(features), target.copy(), **self._extras(estimator, "fit"))
            return estimator

        if self.classifies:
            lots = np.random.default_rng(self.seed).random(table.shape)  # settle shared wins
            won = np.where(table == table.min(axis=1, keepdims=True), lots, -1).argmax(axis=1)
            # Some classifiers, such as XGBoost's, need classes without gaps, and most need two.
            self.winners = np.arange(self.algorithms) if sees_costs else np.unique(won)
            classes = np.searchsorted(self.winners, won)
            self.fitted = [fitted(classes)] if len(self.winners) > 1 else []
        elif sees_costs or not hasattr(template, "get_params"):
            self.fitted = [fitted(table)]
        else:
            self.fitted = _regressors(fitted, table, _is_multi_output(template))

    def predict(self, features: Floats) -> Floats:
        chances = np.zeros((len(features), self.algorithms))
        if self.classifies and not self.fitted:
            chances[:, self.winners] = 1
        elif self.classifies and hasattr(self.fitted[0], "predict_proba"):
            found = self._ask(self.fitted[0], "predict_proba", features)
            whole = found.shape[1] == len(self.winners)
            chances[:, self.winners[slice(None) if whole else self.fitted[0].classes_]] = found
        else:
            found = np.column_stack([self._ask(each, "predict", features) for each in self.fitted])
            if found.shape[1] > 1 or not np.isin(found, range(self.algorithms)).all():
                return found
            chosen = found[:, 0].astype(int)  # each row names one algorithm, by its number
            chances[np.arange(len(chosen)), self.winners[chosen] if self.classifies else chosen] = 1
        return -chances

    def _ask(self, estimator: Any, method: str, features: Floats) -> np.ndarray:
        extras = self._extras(estimator, method)
        return np.asarray(getattr(estimator, method)(self._table(features), **extras))

    def _table(self, features: Floats) -> Any:
        if self.by_name:
            import pandas as pd  # checking a study must not wait for it

            return pd.DataFrame(features, columns=self.given[FEATURE_NAMES], copy=True)
        return features.copy()

    def _extras(self, estimator: Any, method: str) -> dict[str, Any]:
        requests = dict(_requests(estimator, method))
        if method != "fit":  # the others are those of the training problems
            requests = {key: name for key, name in requests.items() if key == SAMPLES}
        return {key: copy.copy(self.given[name]) for key, name in requests.items()}


def _regressors(fitted: Callable[[Floats], Any], table: Floats, multi_output: bool) -> list[Any]:
    """One for the whole table if that works, else one per algorithm."""
    from sklearn.exceptions import FitFailedWarning

    if multi_output:
        # A pipeline speaks only for its last step, and SelectKBest takes one column.
        with (
            suppress(ValueError),
            warnings.catch_warnings(action="ignore", category=FitFailedWarning),
        ):
            return [fitted(table)]
    return [fitted(column) for column in table.T]


def _is_multi_output(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__") and not hasattr(estimator, "_get_tags"):
        return estimator.__sklearn_tags__().target_tags.multi_output
    return estimator._get_tags()["multioutput"]  # scikit-learn before 1.7


def _requests(estimator: Any, method: str) -> Iterator[tuple[str, str]]:
    """The keywords that a method takes, each with its extra; also through pipelines or searches."""
    if not hasattr(estimator, method):
        return
    named = list(inspect.signature(getattr(estimator, method)).parameters)[1 + (method == "fit") :]
    yield from ((name, name) for name in named if name in EXTRAS)
    if method == "fit":
        for step, part in getattr(estimator, "steps", ()):
            yield from ((f"{step}__{key}", name) for key, name in _requests(part, method))
        if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
            yield from _requests(estimator.estimator, method)
        if "Group" in type(getattr(estimator, "cv", None)).__name__:
            yield GROUPS, GROUPS


def _picks_columns_by_name(estimator: Any) -> bool:
    """Whether it holds a ColumnTransformer that needs a DataFrame."""
    from sklearn.compose import ColumnTransformer

    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(
        callable(columns) or np.asarray(columns).dtype.kind == "U"
        for part in parts
        if isinstance(part, ColumnTransformer)
        for *_, columns in part.transformers
    )
