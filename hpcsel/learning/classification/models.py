"""The models. A new one is a class with the members of `Model`, and a line in `model_of`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.loading import code_revision
from hpcsel.core.types import Ints, Json
from hpcsel.learning.classification import backend, ordinal
from hpcsel.learning.classification.data import FEATURE_SETS, LANDSCAPE, Classes, ClassificationData
from hpcsel.learning.classification.training import Training
from hpcsel.learning.ranking.models.base import about_model, refuse_unknown
from hpcsel.learning.ranking.models.estimator import Estimator, as_reference
from hpcsel.learning.settings import ModelChoice

SEED = 10  # the paper's
DUMMY, SELECTED, NETWORK = "dummy", "selected", "dnn"
NETWORK_REVISION = 1
CLASSIFIERS = {
    DUMMY: "sklearn.dummy:DummyClassifier",
    "decision-tree": "sklearn.tree:DecisionTreeClassifier",
    "random-forest": "sklearn.ensemble:RandomForestClassifier",
    "svc": "sklearn.svm:SVC",
}
_EXAMPLE = "sklearn.ensemble.ExtraTreesClassifier"

S = TypeVar("S", bound=BaseModel)


class Model(Protocol):
    """It is sent to other processes, so it holds plain data only."""

    @property
    def title(self) -> str: ...

    @property
    def training(self) -> Training: ...

    @property
    def features(self) -> tuple[str, ...]:
        """The sets of features that it learns from."""

    @property
    def views(self) -> int:
        """How many of its samples come from one repeat."""

    @property
    def joint(self) -> bool:
        """Whether one fit serves all cells, instead of one."""

    @property
    def slow(self) -> bool:
        """Whether any fit is worth starting a process for."""

    def identity(self) -> Json:
        """All that its predictions depend on, besides the data."""

    def processes(self, cores: int) -> int:
        """How many fits may run at once."""

    def inputs(self, data: ClassificationData) -> np.ndarray:
        """Its view of the data: (problems, samples, ...)."""

    def predict(self, train: np.ndarray, labels: Ints, test: np.ndarray) -> Classes:
        """Fit to samples and their labels (samples, cells), and give those of `test`."""


@dataclass(frozen=True)
class _OnFeatures:
    title: str
    training: Training
    features: tuple[str, ...]
    views = 1
    slow = False

    def processes(self, cores: int) -> int:
        return cores

    def inputs(self, data: ClassificationData) -> np.ndarray:
        return data.finite_features(self.features)


@dataclass(frozen=True)
class Classifier(_OnFeatures):
    """A scikit-learn classifier on features."""

    reference: str
    parameters: Json
    base: Path
    joint = False

    def build(self) -> Any:
        """A new estimator, with every unset `random_state` at the paper's seed."""
        loaded = Estimator(self.reference, self.base, self.parameters, SEED)
        if not loaded.classifies:
            raise InputError(f"it is not a classifier, as {_EXAMPLE} is")
        return loaded.template

    def identity(self) -> Json:
        libraries = ("sklearn", type(self.build()).__module__.partition(".")[0])
        ours = self.reference.startswith("sklearn.") and ".py:" not in self.reference
        return {
            "class": self.reference,
            "parameters": repr(sorted(self.parameters.items())),
            "versions": [getattr(sys.modules.get(name), "__version__", "") for name in libraries],
            "code": None if ours else code_revision(self.reference, self.base),
        }

    def predict(self, train: np.ndarray, labels: Ints, test: np.ndarray) -> Classes:
        # Some classifiers, such as XGBoost's, need classes without gaps.
        classes, codes = np.unique(labels[:, 0].astype(np.int8), return_inverse=True)
        estimator = self.build()
        estimator.fit(train, codes)
        return classes[np.asarray(estimator.predict(test), np.int64).reshape(-1, 1)]


@dataclass(frozen=True)
class Ordinal(_OnFeatures):
    """One of `ordinal.REGRESSIONS`, on features."""

    name: str
    joint = True

    def identity(self) -> Json:
        import sklearn

        return {self.name: ordinal.REVISION, "sklearn": sklearn.__version__}

    def predict(self, train: np.ndarray, labels: Ints, test: np.ndarray) -> Classes:
        return ordinal.ordinal_classes(ordinal.REGRESSIONS[self.name], train, labels, test, SEED)


class NetworkSettings(BaseModel):
    """The keys of the model table for "dnn". The defaults are the paper's."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    epochs: int = Field(default=100, ge=1)
    batch_size: int = Field(default=1000, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0, allow_inf_nan=False)
    images: int | None = Field(default=None, ge=1)  # repeats used a problem; None is all
    shared_trunk: bool = False


@dataclass(frozen=True)
class Network:
    """The autoencoder with a classifier head, on the images."""

    title: str
    training: Training
    settings: NetworkSettings
    features = ()
    views = 2  # both orders of the objectives
    slow = True

    @property
    def joint(self) -> bool:
        return self.settings.shared_trunk

    def identity(self) -> Json:
        training = self.settings.model_dump(exclude={"images"})  # the inputs show that one
        return {NETWORK: NETWORK_REVISION, "libraries": backend.libraries(), **training}

    def processes(self, cores: int) -> int:
        return 1 if backend.takes_the_machine() else cores

    def inputs(self, data: ClassificationData) -> np.ndarray:
        if data.images is None:
            raise InputError(f"the model {self.title!r} needs the problems' images")
        images = np.ascontiguousarray(data.images[:, : self.settings.images], np.float32)
        return images.reshape(len(images), -1, *images.shape[3:])

    def predict(self, train: np.ndarray, labels: Ints, test: np.ndarray) -> Classes:
        from hpcsel.learning.classification.network import trainer

        network = trainer(labels.shape[1], self.settings.learning_rate, SEED)
        network.fit(train, labels, self.settings.epochs, self.settings.batch_size)
        return network.predict(test)


def model_of(choice: ModelChoice, base: Path) -> Model:
    """The model that a study file names, checked as far as is possible without data."""
    names = [*CLASSIFIERS, *ordinal.REGRESSIONS, NETWORK]
    if choice.name not in names and not {".", ":"} & set(choice.name):
        fault = unknown("model", choice.name, [*names, SELECTED])
        raise InputError(f"models: {fault} (an import path such as {_EXAMPLE} works too)")
    own = choice.parameters
    with about_model(choice.name):
        shared = {key: own.pop(key) for key in Training.model_fields if key in own}
        training = _validated(Training, shared)
        if choice.name == NETWORK:
            return _network(choice, training, own)
        features = _checked_features(own.pop("features", LANDSCAPE))
        if choice.name in ordinal.REGRESSIONS:
            refuse_unknown(own, [*Training.model_fields, "features"])
            return Ordinal(choice.title, training, features, choice.name)
        reference = as_reference(CLASSIFIERS.get(choice.name, choice.name))
        model = Classifier(choice.title, training, features, reference, own, base.absolute())
        if own or choice.name not in CLASSIFIERS:  # else spare importing scikit-learn
            model.build()
        return model


def feature_sets(choices: Sequence[ModelChoice] | None) -> set[str]:
    """The sets of features that any of these models asks for."""
    sets: set[str] = set()
    for choice in choices or ():
        with about_model(choice.name):
            sets.update(_checked_features(choice.parameters.get("features", LANDSCAPE)))
    return sets


def _checked_features(given: Any) -> tuple[str, ...]:
    sets = given if isinstance(given, list) and given else [given]
    for name in sets:
        if name not in FEATURE_SETS:
            raise InputError(unknown("set of features", name, FEATURE_SETS))
    return tuple(name for name in FEATURE_SETS if name in sets)


def _validated(settings: type[S], given: Json) -> S:
    try:
        return settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}") from None


def _network(choice: ModelChoice, training: Training, own: Json) -> Network:
    refuse_unknown(own, [*NetworkSettings.model_fields, *Training.model_fields])
    settings = _validated(NetworkSettings, own)
    backend.require()
    renamed = settings.shared_trunk and choice.label is None
    return Network(f"{NETWORK} (shared trunk)" if renamed else choice.title, training, settings)
