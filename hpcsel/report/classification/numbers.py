"""The numbers behind the tables and figures of a classification report."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.indicators.targets import LIMITS
from hpcsel.learning.classification.models import SEED
from hpcsel.learning.classification.scores import ACCURACY, ALL, CLASS_ERROR, GAIN
from hpcsel.learning.cross_validate import UNTESTED
from hpcsel.learning.dataset import LANDSCAPE
from hpcsel.learning.inputs import inputs_of
from hpcsel.learning.measures import CLASSES, Measured
from hpcsel.learning.training import supporting
from hpcsel.learning.wording import with_interval

MOST_EMBEDDED_PROBLEMS = 1000
EMBEDDED_VECTORS = 400  # or one per problem, if that is more


def evenly(count: int, most: int) -> Ints:
    """Up to `most` of the indices below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def shown_problems(data: Measured, most: int) -> Ints:
    """Up to `most` rows. Generated problems that are only trained on get the room that is left."""
    support = supporting(data.problems)
    own, extra = np.flatnonzero(~support), np.flatnonzero(support)
    own = own[evenly(own.size, most)]
    return np.append(own, extra[evenly(extra.size, most - own.size)])


def class_names(budget: int) -> list[str]:
    """The evaluations that each class stands for."""
    spans = pairwise([0, *LIMITS, budget])
    reached = [f"{a + 1:,} to {min(b, budget):,}" if a < budget else "unused" for a, b in spans]
    return [*reached, "never"]


def overall_table(metrics: pd.DataFrame) -> pd.DataFrame:
    headings = {ACCURACY: "accuracy", GAIN: "gain over the dummy", CLASS_ERROR: "classes off"}
    rows: dict[str, dict[str, str]] = {}
    for row in metrics[metrics["group"] == ALL].itertuples():
        text = with_interval(row.value, row.low, row.high, row.metric)
        rows.setdefault(row.model, {"model": row.model})[headings[row.metric]] = text
    return pd.DataFrame(rows.values())


def class_counts(data: Measured, names: Sequence[str], rows: Bools) -> pd.DataFrame:
    labels = data.labels.reshape(len(data.labels), -1)[rows]
    counts = {f"{k}: {name}": (labels == k).sum(axis=0) for k, name in enumerate(names)}
    return pd.DataFrame({"algorithm@targets": data.cells, **counts})


def classes_table(data: Measured, rows: Ints) -> pd.DataFrame:
    cells = [
        [name, *(" / ".join(map(str, classes)) for classes in labels)]
        for name, labels in zip(data.names[rows], data.labels[rows], strict=True)
    ]
    return pd.DataFrame(cells, columns=["problem", *data.algorithms])


def all_classes(data: Measured) -> pd.DataFrame:
    """`problem`, then its class in each cell."""
    labels = data.labels.reshape(len(data.labels), -1)
    return pd.DataFrame(labels, pd.Index(data.names, name="problem"), data.cells).reset_index()


def confusions(labels: Ints, predictions: np.ndarray) -> Floats:
    """(algorithms, levels, true, predicted), in problems: each problem's samples add up to 1."""
    tested = predictions[:, 0, 0, 0] != UNTESTED
    cells = np.arange(labels[0].size).reshape(labels.shape[1:])
    codes = (cells * CLASSES + labels[tested])[..., None] * CLASSES + predictions[tested]
    counts = np.bincount(codes.ravel(), minlength=cells.size * CLASSES**2)
    return counts.reshape(*cells.shape, CLASSES, CLASSES) / predictions.shape[-1]


def long_table(values: Floats, name: str, **axes: Sequence[object] | Ints) -> pd.DataFrame:
    """One row for each element of `values`, with a column for each of its axes."""
    index = pd.MultiIndex.from_product(list(map(list, axes.values())), names=list(axes))
    return pd.DataFrame({name: values.ravel()}, index).reset_index()


def embedding(data: Measured) -> tuple[Ints, Floats] | None:
    """The problems that are shown, and t-SNE's points (problems, repeats, 2), if any differ."""
    from sklearn.manifold import TSNE

    if LANDSCAPE not in data.features:
        return None
    problems = shown_problems(data, MOST_EMBEDDED_PROBLEMS)
    vectors = inputs_of(data, [LANDSCAPE]).values
    vectors = vectors[problems, : max(1, EMBEDDED_VECTORS // len(problems))]
    # Ranks, since some features span dozens of orders of magnitude.
    ranks = pd.DataFrame(vectors.reshape(-1, vectors.shape[-1])).rank(pct=True).to_numpy()
    if len(ranks) < 3 or np.count_nonzero(np.ptp(ranks, axis=0)) < 2:
        return None
    perplexity = min(30.0, max(1.0, (len(ranks) - 1) / 3))
    with threadpool_limits(1):  # its sums depend on the number of threads
        points = TSNE(perplexity=perplexity, angle=0.8, random_state=SEED).fit_transform(ranks)
    return problems, points.astype(np.float64).reshape(len(problems), -1, 2)
