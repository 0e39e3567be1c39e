import math

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.features.constrained import distances
from hpcsel.features.constrained.landscape import FEATURE_NAMES, REVISION, constrained_features
from hpcsel.features.constrained.walk import random_walk
from hpcsel.kernels.sampling import lhs
from hpcsel.problems.cmop import cmop
from hpcsel.problems.constrained import ConstrainedProblem
from tests.features.constrained import naive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def own(function, dim=2, lower=0.0, upper=1.0):
    """`function` takes the variables as rows, and returns lists of objectives and constraints."""

    def batch(points):
        objectives, constraints = function(points.T)
        return np.transpose(objectives), np.transpose(constraints)

    return ConstrainedProblem(batch, lower, upper, dim=dim, vectorized=True)


def bowls(x):
    return [(x**2).sum(axis=0), ((x - 1) ** 2).sum(axis=0)]


NADIRS = {
    "MW3": (1, 1),
    "MW11": (2.06646, 2.0384),
    "CTP8": (0.82286, 3.69575),
    "DC2-DTLZ1": (0.5, 0.5),
    "DAS-CMOP3": (1, 1),
    "BNH": (136, 50),
    "SRN": (222.969, 2.6098),
}
OWN = {
    "one variable": own(lambda x: (bowls(x), [np.sin(90 * x[0])]), 1),
    "five variables": own(
        lambda x: (bowls(x), [np.sin(9 * x[0]), np.cos(x[1] * x[4])]), 5, -2, [1, 2, 3, 4, 50]
    ),
    "ties": own(lambda x: (np.round(30 * np.array(bowls(x))), np.round(2 * np.sin(40 * x)))),
    "unconstrained": own(lambda x: (bowls(x), [])),
    "never feasible": own(lambda x: (bowls(x), [1 + x[0], x[1]])),
    "equally infeasible": own(lambda x: (bowls(x), [np.full_like(x[0], 2.0)])),
    "all optimal": own(lambda x: ([x[0], 1 - x[0]], [x[1] - 0.9])),
    "negative": own(lambda x: (np.array(bowls(x)) - 3, [np.sin(30 * x[0])])),
    "holes": own(lambda x: (bowls(x), [np.where(np.sin(150 * x[0]) > 0.9, np.nan, x[1] - 0.5)])),
}


def assert_agrees(problem, nadir, samples_per_dim, seed=3):
    count = samples_per_dim * problem.dim
    points = lhs(count, problem.lower, problem.upper, seed)
    blocks = random_walk(problem.lower, problem.upper, count, seed).T
    expected = naive.features(problem, points, blocks, nadir)
    found = constrained_features(problem, seed, samples_per_dim=samples_per_dim, nadir=nadir)
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-11, nan_ok=True)


@pytest.mark.parametrize("known_front", [True, False])
@pytest.mark.parametrize("name", NADIRS)
def test_benchmarks_agree_with_the_naive_version(name, known_front):
    assert_agrees(cmop(name), np.array(NADIRS[name]) if known_front else None, 150)


@pytest.mark.parametrize("nadir", [None, np.array([2.5, 3.0]), np.array([-2.0, -2.0])], ids=str)
@pytest.mark.parametrize("name", OWN)
def test_awkward_problems_agree_with_the_naive_version(name, nadir):
    assert_agrees(OWN[name], nadir, 90)


def test_the_full_sample_agrees_with_the_naive_version():
    assert_agrees(cmop("CTP7"), np.array([1.0, 1.04462]), 1000)


def test_a_large_set_is_summarised_in_parts():
    points = np.random.default_rng(0).random((3, 601))
    assert distances.distance_summary(points) == pytest.approx(naive.summary(points.T), rel=1e-12)


def test_rounding_has_no_autocorrelation():
    features = constrained_features(own(lambda x: ([0.3 * x[0], 0.3 * x[1]], [])))
    assert features["dist_f_dist_x_avg_rws"] == pytest.approx(0.3)
    assert math.isnan(features["dist_f_dist_x_r1_rws"])


def test_names_and_order():
    features = constrained_features(cmop("TNK"))
    assert tuple(features) == FEATURE_NAMES
    assert len(features) == 80
    assert {type(value) for value in features.values()} == {float}
    starts = [FEATURE_NAMES[i] for i in (0, 18, 24, 30, 40, 59, 79)]
    assert starts == [
        *("upo_n", "dist_f_avg_rws", "min_cv", "dist_c_avg_rws", "fsr", "sup_avg_rws", "rfbx_rws")
    ]


def test_the_seed_alone_decides():
    def vector(seed):
        return np.array(list(constrained_features(cmop("MW3"), seed).values()))

    np.testing.assert_array_equal(vector(2**64 - 1), vector(np.uint64(2**64 - 1)))
    assert (vector(0) != vector(1)).sum() > 70


def test_stored_features_still_mean_the_same():
    """If this fails on purpose, raise REVISION."""
    values = np.array(list(constrained_features(cmop("MW3"), 0).values()))
    assert (REVISION, np.arcsinh(values).sum()) == (1, pytest.approx(62.2230059225, rel=1e-9))


def test_the_walk_takes_small_steps_within_the_box():
    lower, upper = np.array([0.0, -50.0]), np.array([1.0, 50.0])
    blocks = random_walk(lower, upper, 200_000, 0).T
    assert blocks.shape == (40_000, 6, 2)
    assert ((lower <= blocks) & (blocks <= upper)).all()
    assert (np.ptp(blocks, axis=(0, 1)) > 0.99 * (upper - lower)).all()  # it met the bounds
    for moves in (np.diff(blocks[:, 0], axis=0), blocks[:, 3] - blocks[:, 0]):
        shares = abs(moves) / (upper - lower)
        assert shares.max(axis=0) == pytest.approx(0.02, rel=1e-3)
        assert shares.mean(axis=0) == pytest.approx(0.01, rel=0.02)


def test_a_vector_costs_4400_evaluations():
    sizes = []
    problem = own(lambda x: (sizes.append(x.shape[1]) or bowls(x), []))
    problem.n_constraints = 0
    constrained_features(problem)
    assert sum(sizes) == 4400


@pytest.mark.parametrize("samples_per_dim", [1, 2, 3, 40])
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 0.1, 1e308, -1e308, 5e-324])
@pytest.mark.parametrize("dim", [1, 3])
def test_no_sample_raises(dim, value, samples_per_dim):
    for share in (0.5, 1.0):

        def function(x, share=share):
            y = np.where(x[0] <= share, value, x[-1])
            return [y, -y], [y, y]

        features = constrained_features(own(function, dim), samples_per_dim=samples_per_dim)
        assert len(features) == 80
        assert not any(map(math.isinf, features.values()))


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_shape_features_do_not_depend_on_the_scale(scale):
    def features(factor):
        return constrained_features(
            own(lambda x: (factor * np.array(bowls(x)), factor * (x - 0.5)))
        )

    plain, scaled = features(1.0), features(scale)
    for name in ("kurt_avg", "kurt_cv", "fsr", "corr_obj", "cv_mdl_r2", "hv", "nncv_r1_rws"):
        assert scaled[name] == pytest.approx(plain[name], rel=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": sum}, "constrained problem"),
        ({"seed": -1}, "seed"),
        ({"samples_per_dim": 0}, "samples_per_dim"),
        ({"samples_per_dim": 10**9}, "at most"),
        ({"nadir": [1, math.nan]}, "nadir"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        constrained_features(**{"problem": cmop("MW3")} | arguments)
