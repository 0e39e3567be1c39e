"""One fit of each default model, and of `pairwise`, with its predictions.

An evaluation makes a fit per fold, and for classes also per algorithm and share of the targets.
The tables are random, and half of their variance is noise, which makes trees grow deep.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Sizes, cpu_seconds
from hpcsel.learning.cross_validate import cross_validate
from hpcsel.learning.dataset import LANDSCAPE, PROBES, Dataset, FeatureSet
from hpcsel.learning.measures import CLASSES, Measured, measured
from hpcsel.learning.model import Target
from hpcsel.learning.registry import make_model
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import make_folds


def table(problems: int, features: int, algorithms: int) -> Dataset:
    rng = np.random.default_rng(5)
    values = rng.normal(size=(problems, features))
    signal = np.sin(values[:, :6]) @ rng.normal(size=(6, algorithms))
    costs = np.exp(signal / signal.std() + rng.normal(size=signal.shape))
    own = FeatureSet(values[:, None], [f"family{i % 8}.{i}" for i in range(features)])
    return Dataset(
        pd.DataFrame({"problem": [f"p{i}" for i in range(problems)]}),
        [f"a{i}" for i in range(algorithms)],
        costs[..., None],
        {LANDSCAPE: own, PROBES: own},
        is_table=True,
    )


def ranks(problems: int, algorithms: int) -> Measured:
    return measured(table(problems, 55, algorithms), EvaluationSettings())


def classes(problems: int, repeats: int) -> Measured:
    data = table(problems, 80, 1)
    labels = data.values.argsort(axis=0).argsort(axis=0) * CLASSES // problems
    centres = data.features[LANDSCAPE]
    samples = np.random.default_rng(6).normal(centres.values, size=(problems, repeats, 80))
    data = replace(data, features={LANDSCAPE: centres._replace(values=samples)})
    return Measured(**vars(data), labels=labels, costs=labels, levels=[50])


def timed(name: str, given: str, sizes: Sequence[Measured]) -> Sizes:
    target = Target.CLASSES if sizes[0].levels else Target.RANKS
    model = make_model(ModelChoice(name=name), target)
    fits = [
        partial(cross_validate, model, data, make_folds("10-fold", data.problems)[:1])
        for data in sizes
    ]
    fits[0]()  # for its imports
    return Sizes(f"`{name}`", given, tuple(cpu_seconds(fit, 1, warm_up=False) for fit in fits))


def measure() -> Iterator[Sizes]:
    learners = "cost-aware", "robust", "xgboost"
    for names, given, sizes in (
        (
            (*learners, "pairwise"),
            "20, 200, 2,000 problems with 20 algorithms",
            [ranks(problems, 20) for problems in (20, 200, 2000)],
        ),
        (
            learners,
            "20, 2,000, 20,000 problems with 5 algorithms",
            [ranks(problems, 5) for problems in (20, 2000, 20_000)],
        ),
        (
            learners,
            "200 problems with 2, 20, 200 algorithms",
            [ranks(200, algorithms) for algorithms in (2, 20, 200)],
        ),
        (
            ("decision-tree", "random-forest", "svc"),
            "40, 40, 400 problems with 1, 100, 100 feature repeats",
            [classes(40, 1), classes(40, 100), classes(400, 100)],
        ),
    ):
        for number, name in enumerate(names):
            yield timed(name, "the same" if number else given, sizes)
