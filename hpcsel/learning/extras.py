"""What a model may ask for beside the features and the ranks."""

from collections.abc import Collection
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.measures import Measured
from hpcsel.learning.splits import Fold

COSTS = "costs"  # (rows, algorithms), finite; lower is better
CHARGED_COSTS = "charged_costs"  # the same, after the model's features are paid for
GROUPS = "groups"  # a number for each row: what a validation inside the fit must keep together
FEATURE_NAMES = "feature_names"
ALGORITHMS = "algorithms"
SAMPLES = "samples"  # for each row, the points and the values that its features came from
EXTRAS = (COSTS, CHARGED_COSTS, GROUPS, FEATURE_NAMES, ALGORITHMS, SAMPLES)

_PENALTY = 10


def per_problem(
    wanted: Collection[str], data: Measured, charged: Floats, families: Ints, fold: Fold
) -> dict[str, Any]:
    """The wanted extras that have an entry for each of a fold's training problems."""
    if not wanted:
        return {}
    train, costs = fold.train, data.costs[fold.train]
    # A validation should be as strict as the test that it stands for, and no stricter.
    is_familiar = np.isin(families[fold.test], families[train]).mean() > 0.5
    extras = {
        COSTS: penalised(costs, costs),
        CHARGED_COSTS: penalised(charged[train], costs),
        GROUPS: np.arange(len(train)) if is_familiar else families[train],
    }
    return {name: values for name, values in extras.items() if name in wanted}


def penalised(costs: Floats, uncharged: Floats) -> Floats:
    """A failure costs the least of the `uncharged` costs plus ten times their range."""
    finite = uncharged[np.isfinite(uncharged)]
    least, spread = (finite.min(), np.ptp(finite)) if finite.size else (0, 0)
    return np.where(np.isinf(costs), least + _PENALTY * (spread or abs(least) or 1), costs)
