"""What the problems of every registered suite promise. A noisy one promises no equal values."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hpcsel
from hpcsel.study.behaviour import values_at
from hpcsel.study.suites.registry import _SUITES, suite_class
from tests.support import write

BOX = {"lower": -1, "upper": 2}
USUAL = {"dim": 3, "functions": [2, 21], "instances": [1, 2]}  # for each suite that takes them
OWN_KEYS = {
    "affine": {"pairs": [[2, 21]], "alphas": [0, 0.3]},
    "cmop": {"names": ["MW3", "MW5"]},
    "pymoo": {"names": ["ackley", "zdt1"]},
    "python": {"function": "own.py:f", **BOX},
    "command": {"command": [sys.executable, "-S", "-c", "import sys; print(sys.argv[1])"], **BOX},
}


@pytest.fixture(params=[*_SUITES, "bbob-boxed"])  # the last stands for cocoex's suites
def listed(request, tmp_path):
    """Each member of a small table, with two separately built problems."""
    kind = suite_class(request.param)
    write(tmp_path / "own.py", "def f(x):\n    return x.max()\n")
    keys = {key: value for key, value in USUAL.items() if key in kind.model_fields}
    suite = kind(suite=request.param, **keys | OWN_KEYS.get(request.param, {}))
    ends = dict.fromkeys(tuple(axis[end] for axis in suite.axes()) for end in (0, -1))
    return [
        (suite.member(tmp_path, *c), suite.build(tmp_path, *c), suite.build(tmp_path, *c))
        for c in ends
    ]


def test_a_member_describes_its_problem(listed):
    for member, problem, _ in listed:
        for name in ("name", "dim", "objectives", "standard_units"):
            assert getattr(member, name) == getattr(problem, name)
        assert np.isfinite([problem.lower, problem.upper]).all()
        assert (problem.lower < problem.upper).all()
    assert len({repr(member.identity) for member, *_ in listed}) == len(listed)


def test_a_value_depends_on_its_point_alone(listed):
    for _, problem, again in listed:
        points = hpcsel.lhs(9, problem.lower, problem.upper)
        given = points.copy()
        values = values_at(problem, given)
        assert values.shape == (9, problem.objectives + problem.n_constraints)
        assert_array_equal(given, points)
        if not problem.noisy:
            singly = [values_at(again, point[None])[0] for point in points[::-1]]
            assert_array_equal(singly[::-1], values)
