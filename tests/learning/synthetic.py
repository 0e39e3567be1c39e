"""Made-up studies in which the features tell which algorithm wins."""

from itertools import product

import numpy as np
import pandas as pd

from hpcsel.learning.dataset import RankingData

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
    return RankingData(
        problems,
        [f"A{number}" for number in range(algorithms)],
        values,
        np.ones(len(problems), bool),
        seen + 0.05 * rng.normal(size=(len(problems), repeats, features)),
        [f"x{number}" for number in range(features)],
    )
