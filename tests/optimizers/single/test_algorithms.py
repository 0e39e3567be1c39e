"""What the test of agreement cannot see, and the bits that each revision stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import ks_2samp, mannwhitneyu

from hpcsel.optimizers.registry import make_optimizer
from tests.optimizers.support import PRESET, ROOT, Spy, run, sphere

UNIT = {"lower": [0] * 5, "upper": [1] * 5}

# When one of these changes, raise the algorithm's revision: stored results are then stale.
GOLDEN = {
    "GA": (1, 0.0001297945091),
    "PSO": (1, 2.003279303e-06),
    "DE": (1, 4.063482748e-05),
    "ES": (1, 0.03445821841),
    "CMA-ES": (1, 1.061778745e-06),
}


@pytest.mark.parametrize("name", PRESET)
def test_a_revision_stands_for_its_results(name):
    result = run(name, Spy(**UNIT), 700, seeds=range(3), **PRESET[name])
    revision, total = GOLDEN[name]
    assert make_optimizer(name, {}, ROOT).revision == revision
    assert result.best.sum() == pytest.approx(total, rel=1e-7, abs=0)


def first_batches(name, count, seeds, **parameters):
    """(count, runs, points, dim), for runs that are made one by one."""
    problems = [Spy(**UNIT) for _ in seeds]
    for problem, seed in zip(problems, seeds, strict=True):
        run(name, problem, 20 * count, [seed], **parameters)
    return np.array([problem.batches for problem in problems]).swapaxes(0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", PRESET)
def test_the_first_population_is_pymoos(name):
    sampling = {} if name in ("PSO", "CMA-ES") else {"sampling": "lhs"}
    [ours] = first_batches(name, 1, range(60), **sampling)
    assert (np.sort(np.floor(20 * ours), axis=1) == np.arange(20)[:, None]).all()
    [theirs] = first_batches("pymoo:PSO", 1, range(40), pop_size=20)
    spacing = [[pdist(sample).min() for sample in samples] for samples in (ours, theirs)]
    assert ks_2samp(*spacing).pvalue > 0.001  # the best of 20 hypercubes


def test_the_default_sampling_is_uniform():
    [sample] = first_batches("DE", 1, range(50))
    assert ks_2samp(sample.ravel(), np.linspace(0, 1, 10_000)).pvalue > 0.001
    assert (np.sort(np.floor(20 * sample), axis=1) != np.arange(20)[:, None]).any()


def test_psos_first_velocities_are_from_zero_to_a_fifth_of_the_range():
    coasting = {"w": 1, "c1": 0, "c2": 0, "pertube_best": False}
    first, second = first_batches("PSO", 2, range(30), **coasting)
    velocities = (second - first)[first < 0.8]
    assert ks_2samp(velocities, np.linspace(0, 0.2, 10_000)).pvalue > 0.001
    assert_array_equal(*first_batches("PSO", 2, range(3), initial_velocity="zero", **coasting))


def test_de_does_not_accept_a_duplicate():
    # With F = 0 and CR = 0, a trial is its target with one variable of the best, here the first.
    # Every generation scores better than the last, so only the check for duplicates keeps the
    # whole population from becoming copies of the best.
    def falling(points):
        return np.where(np.arange(20) > 0, 1000.0, 0.0) - len(problem.batches)

    problem = Spy(falling, [0, 0], [1, 1])
    run("DE", problem, 20 * 40, F=0, CR=0, prob_mut=0, pop_size=20)
    is_best = (np.array(problem.batches[-20:]) == problem.batches[0][0]).all(axis=2)
    assert 0.4 < is_best[:, 1:].mean() < 0.6


def test_ga_breeds_duplicates_again():
    problem = Spy(lower=[0, 0], upper=[1, 1])
    run("GA", problem, 4000)
    assert {len(np.unique(batch, axis=0)) for batch in problem.batches} == {20}
    problem = Spy(lower=[0, 0], upper=[1, 1])
    run("GA", problem, 4000, eliminate_duplicates=False)
    assert len(np.unique(problem.batches[-1], axis=0)) < 20


def test_ga_ends_when_it_can_breed_nothing_new():
    result = run("GA", Spy(), 1000, crossover={"prob": 0}, mutation={"prob": 0})
    assert result.evaluations[0] == 20


def test_es_takes_differential_steps_first():
    problem = Spy(lower=[-9] * 3, upper=[9] * 3)
    run("ES", problem, 160)
    parents, children = problem.batches
    parents = parents[sphere(parents).argsort()]
    expected = parents[:-1] + 0.85 * (parents[0] - parents[1:])
    inside = abs(expected) <= 9
    assert len(children) == 140
    assert_allclose(children[:19][inside], expected[inside], atol=1e-14)


@pytest.mark.parametrize("name", ["CMA-ES", "pymoo:CMAES"])
@pytest.mark.parametrize(("outliers", "batches"), [(0, [20, 20, 1]), (2, [20, 20, 20, 1])])
def test_cmaes_stops_on_a_plateau_and_evaluates_its_mean(name, outliers, batches):
    problem = Spy(lambda x: np.where(np.arange(len(x)) < outliers, 1.0, 0.0))
    run(name, problem, 1000, pop_size=20)
    assert [len(batch) for batch in problem.batches] == batches


def test_cmaes_ends_when_noise_stalls_it():
    noise = np.random.default_rng(0)
    problem = Spy(lambda x: sphere(x) + noise.random(len(x)), [-5] * 10, [5] * 10)
    generations = (run("CMA-ES", problem, 100_000, range(8)).evaluations - 21) / 20
    assert 505 <= np.median(generations) < 700  # tolstagnation; maxiter is 5,768


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("DE", {"variant": "DE/rand/1/exp", "CR": 0.7, "F": 0.6}),
        ("DE", {"variant": "DE/best/2/bin", "CR": 0.9, "prob_mut": 0.5}),
        ("DE", {"variant": "DE/target-to-best/1/bin", "CR": 0.5}),
        ("GA", {"n_offsprings": 31, "crossover": {"prob_var": 1}, "mutation": {"prob_var": 0.6}}),
        ("PSO", {"adaptive": False, "w": 0.6, "c1": 1, "c2": 1.5, "pertube_best": False}),
        ("ES", {"n_offsprings": 45, "phi": 2, "gamma": 0.5}),
    ],
    ids=str,
)
def test_other_settings_behave_as_pymoos(name, parameters):
    def progress(name, runs):
        """Of the whole population, which varies less than the best."""
        problems = [Spy(**UNIT) for _ in range(runs)]
        for seed, problem in enumerate(problems):
            run(name, problem, 240, [seed], pop_size=20, **parameters)
        return [np.log(sphere(problem.points[-60:])).mean() for problem in problems]

    assert mannwhitneyu(progress(name, 150), progress(f"pymoo:{name}", 25)).pvalue > 0.001
