"""A fitted selector with the names of its features and algorithms, and its file of plain arrays."""

import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.files import replacing
from hpcsel.core.types import Json
from hpcsel.learning.ranking.selector.model import Prediction, Selector

FILE_NAME = "selector.npz"
SHIPPED = Path(__file__).with_name(FILE_NAME)
_FORMAT = 1
_RECIPE = {"name": str, "parameters": dict, "base": str}


@dataclass(frozen=True, eq=False)
class NamedSelector:
    selector: Selector
    algorithms: Sequence[str]
    features: Sequence[str]
    revision: int  # of the code that computed the features
    # By algorithm: its name, its parameters, and its files' folder, relative to this file's.
    recipes: Mapping[str, Json] = field(default_factory=dict)

    def predict(self, features: Mapping[str, float]) -> Prediction:
        """For one problem. A feature that is not given counts as missing."""
        row = [features.get(name, np.nan) for name in self.features]
        return self.selector.predict(np.array([row]))

    def trained_range(self, feature: str) -> tuple[float, float]:
        low, *_, high = self.selector.quantiles[:, list(self.features).index(feature)]
        return low, high

    def save(self, path: Path) -> None:
        """Equal selectors give equal bytes, and a failure leaves an older file whole."""
        arrays = {part.name: getattr(self.selector, part.name) for part in fields(Selector)}
        arrays |= {f"layer{i}": layer for i, layer in enumerate(arrays.pop("layers"))}
        arrays |= {"algorithms": self.algorithms, "features": self.features}
        if self.recipes:
            arrays["recipes"] = json.dumps(self.recipes, sort_keys=True)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, format=_FORMAT, revision=self.revision, **arrays)


def load_selector(path: Path) -> NamedSelector:
    """From its file, or from the report folder that holds it."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"there is no model {file}; `hpcsel evaluate` saves {FILE_NAME} in the report's folder "
            "of a study whose models include robust"
        )
    try:
        with np.load(file, allow_pickle=False) as stored:
            if stored["format"] != _FORMAT:
                raise InputError(f"{file} is from another version of hpcsel; evaluate again")
            parts = {f.name: stored[f.name][()] for f in fields(Selector) if f.name != "layers"}
            layers = [stored[name] for name in sorted(stored.files) if name.startswith("layer")]
            names = stored["algorithms"].tolist(), stored["features"].tolist()
            recipes = json.loads(stored["recipes"].item()) if "recipes" in stored.files else {}
            selector = Selector(layers=layers, **parts)
            named = NamedSelector(selector, *names, int(stored["revision"]), recipes)
        runnable = recipes == {} or all(
            isinstance(recipes[label][key], kind)
            for label in named.algorithms
            for key, kind in _RECIPE.items()
        )
        (ranks,) = named.predict({}).ranks
        if runnable and len(ranks) == len(named.algorithms) and np.isfinite(ranks).all():
            return named
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error):
        pass
    raise InputError(f"{file} is damaged, or is not the {FILE_NAME} that `hpcsel evaluate` saves")
