"""Rebuild the model of `hpcsel recommend`: python -m experiments.generalisation.shipped_model"""

import numpy as np
import pandas as pd

from experiments.generalisation import tables
from experiments.generalisation.problem_sets import ALGORITHMS
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.ranking.metrics import mean_ranks
from hpcsel.learning.ranking.selector.file import SHIPPED, NamedSelector
from hpcsel.learning.ranking.selector.model import fit_selector
from hpcsel.learning.splits import pair_codes
from hpcsel.study import probing

# The sets, each with the sizes of its probes; None draws one from 40 to 2000 a variable.
TRAINING = {
    "generated": (200, 1000, 2000),
    "mixtures": (200, 1000),
    "ends": (200, 1000),
    "dimensions": (1000, None),
}
# The run lengths that each probe is paired with, as places in `tables.BUDGETS_PER_DIM`: the
# longest, which is the default, and others in turn.
_LENGTHS = ((7, 0, 3), (7, 1, 4), (7, 2, 5))
WIDTH, STEPS = 128, 8000


def labels(name: str, size: int | None = None) -> Floats:
    """(problems, budgets, algorithms): the mean of the ranks with and without the floor.

    So what counts is to reach 1e-8, and the last digits decide only among those that do.
    """
    precisions = tables.precisions(name, size)[:, : len(ALGORITHMS)]
    by_budget = np.moveaxis(precisions, -1, 0)
    return np.stack([mean_ranks(p) + mean_ranks(np.maximum(p, 1e-8)) for p in by_budget], 1) / 2


def training_table(sizes: dict[str, int] | None = None) -> tuple[pd.DataFrame, Floats, Ints]:
    features, ranks, problems = [], [], []
    for name, probe_sizes in TRAINING.items():
        size = sizes[name] if sizes else None
        known = labels(name, size)
        rows = np.arange(len(known))
        for turn, per_dim in enumerate(probe_sizes):
            probes = tables.probe_features(name, per_dim, size)
            for places in np.array(_LENGTHS)[(rows + turn) % len(_LENGTHS)].T:
                lengths = np.log2(tables.BUDGETS_PER_DIM)[places]
                features.append(probes.assign(**{probing.BUDGET: lengths}))
                ranks.append(known[rows, places])
                problems.append(tables.problems(name, size))
    return pd.concat(features), np.concatenate(ranks), pair_codes(pd.concat(problems))


def build(sizes: dict[str, int] | None = None, steps: int = STEPS) -> NamedSelector:
    features, ranks, groups = training_table(sizes)
    with one_thread():
        selector = fit_selector(features.to_numpy(), ranks, groups, 0, WIDTH, steps)
    return NamedSelector(selector, ALGORITHMS, list(features), probing.REVISION)


if __name__ == "__main__":
    build().save(SHIPPED)
    print(f"{SHIPPED}: {SHIPPED.stat().st_size:,} bytes")
