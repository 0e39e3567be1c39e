"""What every optimiser for two objectives promises."""

from pathlib import Path

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.indicators.quality import i_cmop, scale, violation
from hpcsel.optimizers.multi.base import multi_checkpoints
from hpcsel.optimizers.multi.recorder import SCALE_SAMPLE
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.constrained import ConstrainedProblem
from tests.optimizers.multi.peers import problem_named
from tests.optimizers.support import MULTI

ALL = [*MULTI, "pymoo:NSGA3", "pymoo:NSGA2"]


def watched(name, spoil=lambda x, f, g: (f, g)):
    """A benchmark as a user's function, and the list of the batches that it is given."""
    inner, batches = problem_named(name), []

    def function(x):
        batches.append(x.copy())
        return spoil(x, *inner(x))

    problem = ConstrainedProblem(function, inner.lower, inner.upper, vectorized=True, name=name)
    problem.front, problem.n_constraints = inner.front, inner.n_constraints
    return problem, batches


@pytest.mark.parametrize("algorithm", ALL)
@pytest.mark.parametrize("budget", [1, 7, 13, 14, 150])
def test_the_trace_is_the_indicator_of_exactly_the_budget(algorithm, budget):
    problem, batches = watched("TNK")
    checkpoints = np.arange(1, budget + 1)
    result = hpcsel.optimize(
        problem, algorithm, budget, 1, 0, checkpoints, pop_size=13, archive="evaluated"
    )
    sample, points = batches[0], np.vstack(batches[1:])
    assert (len(sample), len(points), *result.evaluations) == (SCALE_SAMPLE, budget, budget)
    assert ((problem.lower <= points) & (points <= problem.upper)).all()
    scales = {
        "violation_scale": result.violation_scale[0],
        "distance_scale": result.distance_scale[0],
    }
    assert scales["violation_scale"] == scale(violation(problem(sample)[1]))
    frame = problem.front.ideal, problem.front.nadir
    expected = [i_cmop(*problem(points[:n]), *frame, **scales) for n in checkpoints]
    np.testing.assert_allclose(result.trace[0], expected, atol=1e-14)
    assert result.best == result.indicator == result.trace[:, -1]


@pytest.mark.parametrize("algorithm", ["NSGA-III", "C-TAEA", "NSGA-II", "GDE3", "pymoo:NSGA2"])
def test_by_default_the_archive_gathers_each_generations_survivors(algorithm):
    problem = problem_named("MW3")
    frame, populations = (problem.front.ideal, problem.front.nadir), []
    whole = hpcsel.optimize(problem, algorithm, 200, 1, 0, range(20, 201, 10), pop_size=20)
    for generation in range(10):
        part = hpcsel.optimize(problem, algorithm, 20 * generation + 20, 1, pop_size=20)
        populations.append(part.x[0])
        expected = i_cmop(*problem(np.vstack(populations)), *frame)
        assert whole.trace[0, 2 * generation] == pytest.approx(expected, abs=1e-14)
    assert np.array_equal(whole.trace[0, 1::2], whole.trace[0, :-1:2])


@pytest.mark.parametrize("algorithm", ALL)
def test_the_final_population_has_its_own_values(algorithm):
    problem = problem_named("MW3")
    result = hpcsel.optimize(problem, algorithm, 130, 2, pop_size=12)
    objectives, constraints = problem(result.x.reshape(24, 2))
    assert np.array_equal(result.objectives.reshape(24, 2), objectives)
    assert np.array_equal(result.violation.ravel(), violation(constraints))


@pytest.mark.parametrize("algorithm", [*MULTI, "pymoo:NSGA3"])
def test_a_run_does_not_depend_on_its_batch(algorithm):
    problem = problem_named("DC2-DTLZ1")  # whose equal violations pymoo compares unseeded
    optimizer = make_optimizer(algorithm, {"pop_size": 21}, Path())
    seeds = np.arange(1, 71 if algorithm in MULTI else 4, dtype=np.uint64)
    together = optimizer.run(problem, seeds, 500, multi_checkpoints(500))
    assert len(np.unique(together.x, axis=0)) == len(seeds)
    for k in 0, len(seeds) // 2, len(seeds) - 1:
        alone = optimizer.run(problem, seeds[k : k + 1], 500, multi_checkpoints(500))
        assert np.array_equal(alone.trace[0], together.trace[k])
        assert np.array_equal(alone.x[0], together.x[k])


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALL)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_count_as_worst(algorithm, bad):
    def spoil(x, f, g):
        f[x[:, 0] < -10, 0], g[x[:, 0] > 10] = bad, bad
        return f, g

    problem, batches = watched("SRN", spoil)
    result = hpcsel.optimize(problem, algorithm, 600, 1, pop_size=20)
    assert result.invalid == (np.abs(np.vstack(batches[1:])[:, 0]) > 10).sum() > 0
    several = hpcsel.optimize(problem, algorithm, 600, 3, pop_size=20)
    assert -0.55 < np.median(several.indicator) < -0.4
    assert (np.abs(result.x[..., 0]) <= 10).all()


@pytest.mark.parametrize("algorithm", MULTI)
@pytest.mark.parametrize(("value", "expected"), [(np.nan, np.inf), (0.5, -0.25), (-1e308, -1e300)])
def test_a_constant_function_is_survived(algorithm, value, expected):
    problem, _ = watched("MW3", lambda x, f, g: (f * 0 + value, g * 0))
    result = hpcsel.optimize(problem, algorithm, 200, 2, pop_size=20)
    np.testing.assert_allclose(result.indicator, expected)


@pytest.mark.parametrize("algorithm", ["NSGA-III", "C-TAEA", "NSGA-II"])
def test_no_child_repeats_a_member_or_a_sibling(algorithm):
    problem, batches = watched("MW3")
    hpcsel.optimize(problem, algorithm, 400, 1)
    assert len(np.unique(np.vstack(batches[1:]), axis=0)) == 400
    batches.clear()
    frozen = {"crossover": {"prob": 0}, "mutation": {"prob": 0}}
    assert hpcsel.optimize(problem, algorithm, 40, 1, pop_size=10, **frozen).evaluations == 40


@pytest.mark.parametrize(
    ("algorithm", "revision", "expected"),
    [
        ("NSGA-III", 1, -0.45352947903351),
        ("MOEA/D-IEpsilon", 1, -0.45270456777714),
        ("C-TAEA", 1, -0.45302348902969),
        ("NSGA-II", 1, -0.45394669081182),
        ("GDE3", 1, -0.45147798069674),
    ],
)
def test_results_change_only_with_the_revision(algorithm, revision, expected):
    optimizer = make_optimizer(algorithm, {}, Path())
    seeds = np.array([1], dtype=np.uint64)
    result = optimizer.run(problem_named("MW3"), seeds, 24_000, multi_checkpoints(24_000))
    assert (optimizer.revision, *result.indicator) == (revision, pytest.approx(expected, abs=1e-12))


def test_checkpoints():
    assert multi_checkpoints(24_000).tolist() == list(range(200, 24_001, 200))
    assert multi_checkpoints(450).tolist() == [200, 400, 450]
    assert multi_checkpoints(5).tolist() == [5]
    huge = multi_checkpoints(10**9)
    assert len(huge) < 800
    assert {200, 2000, 8000, 24_000, 10**9} <= set(huge)


@pytest.mark.parametrize(
    ("algorithm", "parameters", "message"),
    [
        ("NSGA-III", {"pop_size": 1}, "pop_size must be greater than or equal to 2"),
        ("NSGA-III", {"pop_size": 10**6}, "pop_size must be less than"),
        ("C-TAEA", {"popsize": 10}, "did you mean 'pop_size'"),
        ("MOEA/D-IEpsilon", {"archive": "all"}, "choose from population, evaluated"),
        ("MOEA/D-IEpsilon", {"Tc": 96}, "Tc must be less than or equal to 1"),
        ("GDE3", {"pop_size": 3}, "pop_size must be greater than or equal to 4"),
        ("GDE3", {"variant": "DE/best/1/bin"}, "DE/rand/1/bin"),
        ("GDE3", {"F": [0.1, 0.2, 0.3]}, "F"),
        ("pymoo:NSGA3", {"archive": "all"}, "choose from population, evaluated"),
        ("pymoo:MOEAD", {"pop_size": 20}, "does not support any constraints"),
        ("pymoo:RNSGA2", {}, "ref_points"),
    ],
)
def test_bad_parameters(algorithm, parameters, message):
    with pytest.raises(InputError, match=message):
        hpcsel.optimize(problem_named("MW3"), algorithm, 100, 1, **parameters)
