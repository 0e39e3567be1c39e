"""The option `--tiny`, which every script here takes.

With it a script runs all its parts in seconds, on sizes so small that its numbers mean nothing.
It then leaves the published files and the runs of the full size alone.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path
from typing import TypeVar

import hpcsel
from hpcsel.core.types import Json

TINY_STORE = Path("store", "tiny")
_TINY_MODELS = {
    "cost-aware": {"trees": 20},
    "pairwise": {"trees": 1},
    "random-forest": {"n_estimators": 2},
    "sklearn.ensemble.RandomForestRegressor": {"n_estimators": 2},
    "dnn": {"epochs": 1},
}
is_tiny = False

T = TypeVar("T")


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """A script's own arguments. `--tiny` among them sets the size for the whole process."""
    global is_tiny
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--tiny", action="store_true", help="try every part, on a tiny size")
    arguments = parser.parse_intermixed_args()
    is_tiny = arguments.tiny
    return arguments


def sized(full: T, tiny: T) -> T:
    return tiny if is_tiny else full


def runs_folder(folder: Path) -> Path:
    """Where a script keeps its runs, so that a full experiment never resumes from tiny ones."""
    return sized(folder, folder / "tiny")


def sized_model(model: str | Json) -> Json:
    """A model's table, as in a study file. At the tiny size it learns less."""
    table = {"name": model} if isinstance(model, str) else model
    return table | sized({}, _TINY_MODELS.get(table["name"], {}))


def tiny_preset(preset: str, changes: Json) -> hpcsel.Study:
    """A preset with other sizes and problems, but with its own algorithms and models."""
    with tempfile.TemporaryDirectory() as scratch:
        keys = tomllib.loads(hpcsel.init(preset, scratch).read_text("utf-8"))
    keys |= changes | {"features": keys["features"] | changes.get("features", {})}
    keys["evaluation"]["models"] = list(map(sized_model, keys["evaluation"]["models"]))
    return hpcsel.Study(**keys)


def run_tiny(preset: str, changes: Json) -> hpcsel.Study:
    """Run `tiny_preset` into TINY_STORE, in place of the user's `hpcsel run`."""
    hpcsel.run(study := tiny_preset(preset, changes), TINY_STORE)
    return study
