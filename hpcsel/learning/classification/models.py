"""The models that learn classes."""

import math
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.core.validation import validated
from hpcsel.learning.classification import backend, ordinal
from hpcsel.learning.dataset import IMAGES, Dataset
from hpcsel.learning.estimator import Estimator, classifies
from hpcsel.learning.inputs import Inputs
from hpcsel.learning.model import Model, Target
from hpcsel.learning.training import Training

SEED = 10  # as in the constrained paper, which trains on 3,500 samples
_MOST_SVC_SAMPLES = 4000  # its time grows faster than their square
_MOST_TREE_SAMPLES = 10_000  # beyond it, a forest takes hours over all folds and cells


class ClassModel(Model):
    learns, fixed_seed, rows_for_threads = Target.CLASSES, SEED, math.inf

    def parameter_names(self) -> Collection[str]:
        return ["features", *Training.model_fields]  # taken out before, but may be misspelt


class Classifier(Estimator, ClassModel):
    """A scikit-learn classifier, fitted to one cell."""

    example = "sklearn.ensemble.ExtraTreesClassifier"
    joint = False

    def build(self) -> Any:
        if not classifies(estimator := super().build()):
            raise InputError(f"it is not a classifier, as {self.example} is")
        return estimator

    def fit(self, features: Floats, labels: Ints) -> None:
        # Some classifiers, such as XGBoost's, need classes without gaps.
        self.classes, codes = np.unique(labels[:, 0], return_inverse=True)
        self.fitted = self.build()
        self.fitted.fit(features, codes)

    def predict(self, features: Floats) -> Ints:
        return self.classes[np.asarray(self.fitted.predict(features), np.int64).reshape(-1, 1)]


class Dummy(Classifier):
    reference, baseline = "sklearn.dummy:DummyClassifier", True


class DecisionTree(Classifier):
    reference = "sklearn.tree:DecisionTreeClassifier"
    most_rows = _MOST_TREE_SAMPLES


class RandomForest(Classifier):
    reference = "sklearn.ensemble:RandomForestClassifier"
    most_rows = _MOST_TREE_SAMPLES


class SupportVectors(Classifier):
    reference = "sklearn.svm:SVC"

    def identity(self) -> Json:
        return {"model": super().identity(), "samples": _MOST_SVC_SAMPLES}

    def fit(self, features: Floats, labels: Ints) -> None:
        rows = np.arange(len(labels))
        if len(rows) > _MOST_SVC_SAMPLES:
            drawn = np.random.default_rng(self.seed).permutation(rows)[:_MOST_SVC_SAMPLES]
            rows = np.union1d(drawn, np.unique(labels[:, 0], return_index=True)[1])  # every class
        super().fit(features[rows], labels[rows])


class Ordinal(ClassModel):
    """It uses the order of the classes, through one of the regressions in `ordinal`."""

    regression: ClassVar[ordinal.Regression]
    takes_missing = False

    def identity(self) -> Json:
        return {self.name: self.revision, "sklearn": import_module("sklearn").__version__}

    def fit(self, features: Floats, labels: Ints) -> None:
        self.known = features, labels

    def predict(self, features: Floats) -> np.ndarray:
        return ordinal.ordinal_classes(type(self).regression, *self.known, features, self.seed)


class OrdinalForest(Ordinal):
    regression = ordinal.forest


class OrdinalKernel(Ordinal):
    regression = ordinal.kernel


class OrdinalBlend(Ordinal):
    regression = ordinal.blend


class NetworkSettings(BaseModel):
    """The keys of the model table for "dnn". The defaults are the constrained paper's."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    epochs: int = Field(default=100, ge=1)
    batch_size: int = Field(default=1000, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0, allow_inf_nan=False)
    images: int | None = Field(default=None, ge=1)  # repeats used per problem; None is all
    shared_trunk: bool = False


class Network(ClassModel):
    """The autoencoder with a classifier head, on the images."""

    features = (IMAGES,)
    views = 2  # both orders of the objectives
    slow = True

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        super().__init__({}, seed)
        self.settings = validated(NetworkSettings, dict(parameters), word="parameter")
        self.joint = self.settings.shared_trunk
        self.title = "dnn (shared trunk)" if self.joint else ""
        backend.require()

    def identity(self) -> Json:
        training = self.settings.model_dump(exclude={"images"})  # the inputs show that one
        return {"dnn": self.revision, "libraries": backend.libraries(), **training}

    def processes(self, cores: int) -> int:
        return 1 if backend.takes_the_machine() else cores

    def inputs(self, data: Dataset) -> Inputs:
        if IMAGES not in data.features:
            raise InputError(f"the model {self.title!r} needs the problems' images")
        images = data.features[IMAGES].values[:, : self.settings.images]
        images = np.ascontiguousarray(images, np.float32)
        return Inputs(images.reshape(len(images), -1, *images.shape[3:]))

    def fit(self, features: Floats, labels: Ints) -> None:
        from hpcsel.learning.classification.network import trainer  # Keras takes seconds

        self.network = trainer(labels.shape[1], self.settings.learning_rate, self.seed)
        self.network.fit(features, labels, self.settings.epochs, self.settings.batch_size)

    def predict(self, features: Floats) -> np.ndarray:
        return self.network.predict(features)
