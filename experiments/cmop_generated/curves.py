"""Accuracy at 70 and 90 % against the number of generated training problems."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.cmop_generated.stored import Stored
from experiments.pages import save_figure
from experiments.size import sized, sized_model
from hpcsel.core.types import Floats, Json
from hpcsel.learning.classification.evaluation import predict_classes
from hpcsel.learning.classification.scores import FEASIBLE, commonest_classes
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.model import Target
from hpcsel.learning.registry import make_model
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import Fold
from hpcsel.learning.training import is_generated, validation_folds
from hpcsel.report import style

SIZES = (35, 75, 150, 300, 600)  # and then all
NETWORK = {"name": "dnn", "shared_trunk": True, "batch_size": 64, "learning_rate": 0.001}
ORDINAL = {"name": "ordinal-forest", "generated_repeats": 2}
MODELS: dict[str, Json] = {
    "80 features, random forest": {"name": "random-forest", "generated_repeats": 1},
    "80 features, ordinal": ORDINAL,
    "scale-free, ordinal": ORDINAL | {"features": "scale-free"},
    "with a probing run": ORDINAL | {"features": ["scale-free", "probe"]},
    "pretrained encoder": {"name": "ordinal-kernel", "features": "encoder", "generated_repeats": 2},
    "network": NETWORK,
}
DUMMY = "dummy"


def write(stored: Stored) -> None:
    data = stored.encoded_data
    train, unseen = validation_folds(data.problems, 0)[0]
    benchmarks = np.flatnonzero(~is_generated(data.problems))
    fold, harder = Fold(train, np.union1d(unseen, benchmarks)), np.array(data.levels) > FEASIBLE

    def accuracy(keys: Json, draw: int) -> Floats:
        model = make_model(ModelChoice(**sized_model(keys)), Target.CLASSES)
        (classes,) = predict_classes([model], data, [fold], draw, stored.cache).values()
        return (classes == data.labels[..., None])[:, :, harder].mean(axis=(1, 2, 3))

    # A benchmark's dummy learns from the other benchmarks, as in the constrained paper.
    folds = [Fold(train, unseen), *(Fold(np.setdiff1d(benchmarks, b), [b]) for b in benchmarks)]
    right = commonest_classes(data.labels, folds) == data.labels
    scores = {(DUMMY, train.size, 1): right[:, :, harder].mean(axis=(1, 2))}
    for title, keys in MODELS.items():
        for size in (*sized(SIZES, [2]), train.size):
            limited = keys | {"generated_problems": size}
            draws = sized(3, 1) if size <= 150 else 1
            if keys is NETWORK:
                limited["epochs"], draws = round(60 * (SIZES[0] / size) ** (1 / 3)), 1
            accuracies = [accuracy(limited, draw) for draw in range(draws)]
            scores[title, size, draws] = np.mean(accuracies, axis=0)
            print(title, size, flush=True)
    tests = {"benchmarks": benchmarks, "unseen generated problems": unseen}
    table = pd.DataFrame(
        [
            (test, *key, *map(float, bootstrap_mean(values[rows], rows, 0)))
            for test, rows in tests.items()
            for key, values in scores.items()
        ],
        columns=["tested", "model", "problems", "draws", "accuracy", "low", "high"],
    )
    stored.save_table("curves", table)
    save_figure(_drawn(table), "cmop-generated-curves.png")


def _drawn(table: pd.DataFrame) -> Figure:
    figure, axes = style.new_figure(2, 2, height=3.2, legend=list(MODELS))
    sizes = np.unique(table["problems"])
    for ax, (test, rows) in zip(axes, table.groupby("tested"), strict=True):
        for index, title in enumerate(MODELS):
            curve = rows[rows["model"] == title]
            ax.plot(np.log(curve["problems"]), 100 * curve["accuracy"], **style.series_style(index))
        level = 100 * rows.loc[rows["model"] == DUMMY, "accuracy"].item()
        ax.axhline(level, color="#777777", linestyle="--", linewidth=1)
        ax.text(np.log(sizes[-1]), level - 0.5, DUMMY, ha="right", va="top", size=style.FONT_SIZE)
        ax.set_xticks(np.log(sizes), [f"{size:,}" for size in sizes])
        ax.set(xlabel="generated training problems", ylabel="accuracy at 70 and 90 %")
        ax.set_ylim(100 * table["accuracy"].min() - 3, 100 * table["accuracy"].max() + 2)
        style.set_title(ax, f"On the {test}")
    return figure
