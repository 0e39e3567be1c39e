"""Samples and comparisons that the feature tests share."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from hpcsel.kernels.sampling import lhs

DATA = Path(__file__).parents[1] / "data" / "ela"
CASES = sorted(path.stem for path in DATA.glob("*.json"))


def reference(case):
    table = np.loadtxt(DATA / f"{case}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1], json.loads((DATA / f"{case}.json").read_text())


def ripples(X):
    return ((X - 1) ** 2 * np.arange(1, X.shape[1] + 1) + 10 * np.cos(3 * X)).sum(axis=1)


def sample(n=300, dim=3, seed=0):
    X = lhs(n, [-5] * dim, 5, seed)
    return X, ripples(X)


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=1e-12, nan_ok=True)


def undefined(values):
    return {name for name, value in values.items() if math.isnan(value)}


def changed(before, after, rel=1e-9):
    return {name for name in before if after[name] != close(before[name], rel)}
