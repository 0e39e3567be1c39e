"""The compiled algorithms against real pymoo 0.6.2 runs.

pymoo-runs.csv has 30 runs of each algorithm with `PRESET` on each BBOB function,
at instance 1 and D = 5.
"""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

import hpcsel
from tests.optimizers.support import PRESET

CHECKPOINTS = [1000, 3000, 10_000]
FLOOR = 1e-8
RUNS = 100


@functools.cache
def pymoo_runs():
    return pd.read_csv(Path(__file__).parents[2] / "data" / "pymoo-runs.csv")


def mann_whitney_z(ours, theirs):
    """With the correction for ties, and 0 if all values are equal."""
    ranks = rankdata(np.concatenate([ours, theirs]))
    variance = ranks.var(ddof=1) * len(ours) * len(theirs) / len(ranks)
    return (ranks[: len(ours)] - ranks.mean()).sum() / np.sqrt(variance) if variance else 0.0


def z_scores(algorithm, **changes):
    """(functions, checkpoints) for the precision, and (functions, 1) for the evaluations used."""
    precision, evaluations = [], []
    for function in range(1, 25):
        f = hpcsel.bbob(function, instance=1, dim=5)
        parameters = PRESET[algorithm] | changes
        result = hpcsel.optimize(f, algorithm, 10_000, RUNS, checkpoints=CHECKPOINTS, **parameters)
        runs = pymoo_runs()
        runs = runs[(runs.problem == f"{function}:1") & (runs.algorithm == algorithm)]
        assert len(runs) == 30
        ours = np.maximum(result.trace - f.f_opt, FLOOR)
        theirs = np.maximum(runs[[f"precision_{count}" for count in CHECKPOINTS]].values, FLOOR)
        precision.append(list(map(mann_whitney_z, ours.T, theirs.T)))
        used = np.minimum(runs.evaluations, 10_000)  # pymoo may overshoot
        evaluations.append([mann_whitney_z(result.evaluations, used)])
    return np.array(precision), np.array(evaluations)


def disagreements(z):
    found = []
    if (cells := np.count_nonzero(2 * norm.sf(abs(z)) < 0.001)) >= 4:
        found.append(f"{cells} cells with p < 0.001")
    if (mean_square := np.mean(z**2)) > 1.8:
        found.append(f"mean z^2 of {mean_square:.2f}")
    if (drift := abs(z.sum(axis=0)).max() / np.sqrt(len(z))) > 4.5:
        found.append(f"a drift of {drift:.1f} over the functions")
    return found


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", PRESET)
def test_is_indistinguishable_from_pymoo(algorithm):
    precision, evaluations = z_scores(algorithm)
    assert disagreements(precision) == []
    assert disagreements(evaluations) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "wrong"),
    [
        ("DE", {"CR": 0.2}),
        ("ES", {"n_offsprings": 140}),
        ("PSO", {"adaptive": False}),
        ("GA", {"crossover": {"eta": 3}, "mutation": {"eta": 5}}),
        ("CMA-ES", {"pop_size": 14}),
    ],
)
def test_a_wrong_parameter_is_noticed(algorithm, wrong):
    assert disagreements(z_scores(algorithm, **wrong)[0])


def test_a_wrong_stop_rule_shows_in_the_evaluations():
    assert disagreements(z_scores("CMA-ES", tolfun=1e-9)[1])
