"""The generated problems beside the benchmarks, in the 80 features and in the classes."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from experiments.cmop_generated.stored import Stored
from experiments.pages import save_figure
from hpcsel.learning.dataset import LANDSCAPE
from hpcsel.learning.inputs import inputs_of
from hpcsel.learning.measures import CLASSES
from hpcsel.learning.training import is_generated
from hpcsel.report import style

GROUPS = ("shaped", "pair", "benchmark")


def write(stored: Stored) -> None:
    data = stored.data
    generated = is_generated(data.problems)
    groups = np.where(generated, [name.partition("_")[0] for name in data.names], GROUPS[-1])
    features = np.median(inputs_of(data, [LANDSCAPE]).values, axis=1)
    made, given = features[generated], features[~generated]
    within = (made.min(axis=0) <= given) & (given <= made.max(axis=0))
    print(f"benchmarks' feature values within the generated range: {within.mean():.1%}")

    ranks = pd.DataFrame(features).rank(pct=True).to_numpy()
    distances = cdist(ranks, ranks[generated])
    distances[generated, np.arange(len(made))] = np.inf
    nearest = distances.min(axis=1)
    usual = np.quantile(nearest[generated], 0.95)
    print("median distance to the nearest generated problem, from one and from a benchmark:")
    print(np.median(nearest[generated]), np.median(nearest[~generated]))
    print("least from a benchmark:", nearest[~generated].min())
    far = data.names[~generated & (nearest > usual)]
    print("benchmarks farther than 95 % of the generated problems are:", *far)

    figure, axes = style.new_figure(2, 2, height=3.2, legend=GROUPS)
    pca = PCA(4, svd_solver="full")
    points = pca.fit_transform(ranks)
    for ax, first in zip(axes, (0, 2), strict=True):
        for index, group in enumerate(GROUPS):
            look = style.series_style(index) | {"linestyle": ""}
            faint = {"markersize": 2.5, "alpha": 0.4, "markeredgewidth": 0}
            look |= {"markersize": 6, "markeredgecolor": "black"} if index == 2 else faint
            ax.plot(*points[groups == group, first : first + 2].T, **look)
        x, y = (
            f"component {k + 1} ({pca.explained_variance_ratio_[k]:.0%})"
            for k in (first, first + 1)
        )
        ax.set(xlabel=x, ylabel=y)
    save_figure(figure, "cmop-generated-coverage.png")

    labels = data.labels.reshape(len(groups), -1)
    rows = [
        (cell, group, *np.bincount(labels[groups == group, column], minlength=CLASSES))
        for column, cell in enumerate(data.cells)
        for group in GROUPS
    ]
    stored.save_table("classes", pd.DataFrame(rows, columns=["cell", "problems", *"01234"]))
