"""Made-up studies in which the features tell which algorithm wins."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.formats.tables.problem_tables import read_problem_tables
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet
from hpcsel.learning.measures import measured, ranks
from hpcsel.learning.ranking.evaluation import evaluate_ranking
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.tables import dataset_of_tables

COLUMNS = ["problem", "set", "suite", "dim", "function", "second", "instance", "alpha"]


def plain(functions, instances, which="train"):
    rows = [
        (f"f{f}_i{i}", which, "bbob", 5, f"f{f}", "", i, np.nan)
        for f, i in product(functions, instances)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def mixtures(pairs, instances, alphas, which="test"):
    rows = [
        (f"f{f}_f{g}_i{i}_a{a}", which, "affine", 5, f"f{f}", f"f{g}", i, a)
        for (f, g), i, a in product(pairs, instances, alphas)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def study(*tables, algorithms=3, runs=5, features=6, repeats=1):
    problems = pd.concat(tables, ignore_index=True)
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(25, algorithms))
    first, second = (
        traits[[int(name[1:] or 0) for name in problems[column]]]
        for column in ("function", "second")
    )
    alpha = problems["alpha"].fillna(1.0).to_numpy()[:, None]
    skill = alpha * first + (1 - alpha) * second
    values = np.exp(skill[:, :, None] + 0.1 * rng.normal(size=(*skill.shape, runs)))
    seen = skill[:, None, np.arange(features) % algorithms]
    seen = seen + 0.05 * rng.normal(size=(len(problems), repeats, features))
    return Dataset(
        problems.assign(optimum=0.0, standard_units=True),
        [f"A{number}" for number in range(algorithms)],
        values,
        {LANDSCAPE: FeatureSet(seen, [f"x{number}" for number in range(features)])},
    )


def from_tables(features, performance, maximize=False, groups=None):
    read = read_problem_tables(features, performance, groups, note=lambda _: None)
    return dataset_of_tables(read, maximize)


def landscape(data):
    return data.features[LANDSCAPE].values


def with_landscape(data, values):
    own = data.features[LANDSCAPE]._replace(values=values)
    return replace(data, features={**data.features, LANDSCAPE: own})


def ranked(data, **settings):
    return ranks(data, EvaluationSettings(**settings))


def by_cost(data, seed=0, cache=None, **settings):
    settings = EvaluationSettings(**settings)
    return evaluate_ranking(measured(data, settings), settings, seed, cache=cache)


def evaluate(data, base=Path(), seed=0, cache=None, advance=None, **settings):
    measured, settings = ranked(data, **settings), EvaluationSettings(**settings)
    return evaluate_ranking(measured, settings, seed, base, cache, advance)
