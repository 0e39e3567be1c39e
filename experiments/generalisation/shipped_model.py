"""Rebuild the model of `hpcsel recommend`: python -m experiments.generalisation.shipped_model"""

import argparse
import math

import numpy as np
import pandas as pd

from experiments.generalisation import standings, tables
from experiments.generalisation.problem_sets import ALGORITHMS
from experiments.size import TINY_STORE, parse_arguments, sized
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.ranking.selector.file import SHIPPED, NamedSelector
from hpcsel.learning.ranking.selector.model import fit_selector
from hpcsel.learning.splits import pair_codes
from hpcsel.study import probing

TRAINING = "varied"
_PROBES = 200, 1000, None  # evaluations per variable; None draws from 40 to 2000
_LENGTHS = 50, 100, 200, 500, 1000, 2000  # of the runs that each probe is paired with
WIDTH, STEPS = 64, 2000


def labels() -> Floats:
    """(problems, budgets, algorithms): the ranks on the training problems."""
    return standings.ranks(standings.traces(TRAINING))


def training_table() -> tuple[pd.DataFrame, Floats, Ints]:
    known, features, ranks = labels(), [], []
    for per_dim in _PROBES:
        probes = tables.probe_features(TRAINING, per_dim)
        for length in _LENGTHS:
            features.append(probes.assign(**{probing.BUDGET: math.log2(length)}))
            ranks.append(known[:, standings.BUDGETS.index(length)])
    groups = np.tile(pair_codes(tables.problems(TRAINING)), len(ranks))
    return pd.concat(features), np.concatenate(ranks), groups


def build() -> NamedSelector:
    features, ranks, groups = training_table()
    with one_thread():
        selector = fit_selector(features.to_numpy(), ranks, groups, 0, WIDTH, sized(STEPS, 20))
    return NamedSelector(selector, ALGORITHMS, list(features), probing.REVISION)


if __name__ == "__main__":
    parse_arguments(argparse.ArgumentParser(description=__doc__))
    build().save(file := sized(SHIPPED, TINY_STORE / SHIPPED.name))
    print(f"{file}: {file.stat().st_size:,} bytes")
