from collections import Counter

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.problems import generated as module
from hpcsel.problems.generated import generated


@pytest.mark.parametrize("dim", [1, 2, 5, 12])
def test_the_optimum_is_where_it_is_said_to_be(dim):
    points = hpcsel.lhs(200, [-5] * dim, [5] * dim)
    for function in range(1, 151):
        f = generated(function, 2, dim)
        values = f(points)
        assert f(f.x_opt) == f.f_opt <= values.min() < values.max() < np.inf, f.name
        assert (np.abs(f.x_opt) <= 5).all()


def test_a_value_does_not_depend_on_its_batch():
    points = hpcsel.lhs(45, [-5] * 3, [5] * 3)
    for function in range(1, 41):
        f = generated(function, dim=3)
        assert f(points).tolist() == [f(point) for point in points]


def test_instances_share_a_structure_and_functions_vary():
    traits = Counter(trait for n in range(1, 401) for trait in generated(n, dim=2).traits)
    assert len(traits) >= 16 and max(traits.values()) < 300
    for function in range(1, 31):
        one, other = generated(function, 1, 2), generated(function, 2, 7)
        assert one.traits == other.traits
    assert (generated(1, 1).x_opt != generated(1, 2).x_opt).all()


def test_values_change_only_with_the_revision():
    points = 4 * np.sin(np.arange(1.0, 41.0) ** 2).reshape(8, 5)
    smooth = [f for n in range(1, 101) if "noise" not in (f := generated(n)).traits]
    found = sum(np.log(f(points) - f.f_opt + 1e-3).sum() for f in smooth)
    assert (module.REVISION, found) == (1, pytest.approx(2287.4054110, abs=1e-6))


@pytest.mark.parametrize("arguments", [(0,), (1, 0), (1, 1, 101), (1.5,)])
def test_bad_numbers_are_refused(arguments):
    with pytest.raises(InputError):
        generated(*arguments)
