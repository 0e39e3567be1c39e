"""Each model's prediction for each tested problem, as one table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.learning.measures import CLASSES, Measured
from hpcsel.learning.splits import Fold, fold_numbers

_KEYS = ["split", "fold", "model", "problem", "chosen"]


def prediction_table(
    data: Measured, split: str, folds: Sequence[Fold], predicted: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """`predicted` has each model's values (problems, cells..., samples).

    Over a problem's samples, ranks are averaged and the commonest class counts. `chosen` is the
    algorithm with the lowest prediction, summed over any levels; the first of equals.
    """
    numbers = fold_numbers(folds, len(data.labels))
    tested, tables = np.flatnonzero(numbers), []
    for title, values in predicted.items() if folds else ():
        own = values[tested].reshape(len(tested), len(data.cells), -1)
        if data.levels:
            cells = (own[..., None] == np.arange(CLASSES)).sum(axis=2).argmax(axis=2)
        else:
            cells = np.nanmean(own, axis=2)
        best = cells.reshape(len(tested), len(data.algorithms), -1).sum(axis=2).argmin(axis=1)
        keys = split, numbers[tested], title, data.names[tested], np.array([*data.algorithms])[best]
        named = pd.DataFrame(dict(zip(_KEYS, keys, strict=True)))
        tables.append(pd.concat([named, pd.DataFrame(cells, columns=data.cells)], axis=1))
    if not tables:
        return pd.DataFrame(columns=[*_KEYS, *data.cells])
    return pd.concat(tables, ignore_index=True)
