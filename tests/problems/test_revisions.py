"""Stored results are keyed by these revisions. If a value moves, raise its module's REVISION."""

import numpy as np
import pytest

from hpcsel.problems import bbob
from hpcsel.problems.bbob import affine, many_affine

POINTS = 7 * np.sin(np.arange(1.0, 41.0) ** 2).reshape(8, 5)


def fingerprint(problems):
    """The sum of all logarithms, to which every value contributes its relative change."""
    return sum(np.log(problem(POINTS) - problem.f_opt + 1e-3).sum() for problem in problems)


def functions():
    return [bbob.bbob(function, 2, 5) for function in range(1, 25)]


def mixtures():
    pairs = zip(functions(), functions()[::-1], strict=True)
    return [affine.affine(*pair, alpha=i % 5 / 4) for i, pair in enumerate(pairs)]


def many_mixtures():
    return [many_affine.many_affine(instance, 5) for instance in range(1, 13)]


@pytest.mark.parametrize(
    ("module", "problems", "revision", "expected"),
    [
        (bbob, functions, 1, 1708.8212072385),
        (affine, mixtures, 1, 1709.8756368835),
        (many_affine, many_mixtures, 1, 355.5382294733),
    ],
)
def test_values_change_only_with_the_revision(module, problems, revision, expected):
    found = module.REVISION, fingerprint(problems())
    assert found == (revision, pytest.approx(expected, abs=1e-8))
