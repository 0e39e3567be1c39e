"""L-SHADE and jSO against their papers' descriptions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from hpcsel.core.errors import InputError
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.optimizers.single.shade.generation import ARCHIVED, CR, SIZE, F
from tests.optimizers.support import Spy, run, sphere


def generations(name, budget, function=sphere, **parameters):
    """The state of one run and the values of its trials, after each generation."""
    optimizer, problem = make_optimizer(name, parameters), Spy(function)
    driver = Driver(problem, np.array([7], np.uint64), budget)
    driver.begin(optimizer.algorithm, optimizer.checked)
    while batch := driver.ask():
        batch.evaluate(problem)
        driver.tell()
        yield driver.searches.evolution, batch.values[: batch.count]


@pytest.mark.parametrize(("name", "first"), [("L-SHADE", 18 * 5), ("jSO", 90)])
def test_the_population_shrinks_in_step_with_the_budget(name, first):
    problem = Spy(lower=[-1] * 5, upper=[2] * 5)
    run(name, problem, 2000)
    sizes = np.array([len(batch) for batch in problem.batches])
    spent = sizes.cumsum() - sizes
    assert_allclose(sizes[:-1], (first + (4 - first) * spent / 2000)[:-1], atol=0.5001)


def test_members_stay_sorted_with_their_points_and_the_archive_keeps_its_size():
    def steps(x):
        return np.floor(20 * sphere(x))  # with ties

    largest = 0
    for state, _ in generations("L-SHADE", 600, steps, restarts=0):
        size, archived = state.counts[0, [SIZE, ARCHIVED]]
        members, fitness = state.members[0, :size], state.fitness[0, :size]
        assert len(set(members)) == size
        assert_array_equal(fitness, np.sort(steps(3 * state.points[0, members, :3] - 1)))
        largest = max(largest, archived - round(2.6 * size) + 1)
    assert largest == 1


def test_f_is_a_positive_cauchy_variate_and_cr_a_normal_one():
    state, _ = next(generations("L-SHADE", 10**9, pop_size=5000))
    f, cr, cauchy = state.tried[0, F], state.tried[0, CR], stats.cauchy(0.5, 0.1)
    uniform = (cauchy.cdf(f[f < 1]) - cauchy.cdf(0)) / (cauchy.cdf(1) - cauchy.cdf(0))
    assert stats.kstest(uniform, "uniform").pvalue > 0.01
    assert_allclose(np.mean(f == 1), cauchy.sf(1) / cauchy.sf(0), atol=0.01)
    assert stats.kstest(cr, stats.norm(0.5, 0.1).cdf).pvalue > 0.01


@pytest.mark.parametrize(("name", "old", "weight"), [("L-SHADE", 0, 1), ("jSO", [0.3, 0.8], 0.5)])
def test_the_memory_takes_lehmer_means_weighted_by_the_gains(name, old, weight):
    states = generations(name, 10**6, pop_size=40)
    state, _ = next(states)
    before, tried = state.fitness[0].copy(), state.tried[0].copy()
    gains = np.maximum(before - next(states)[1], 0)
    means = (tried**2 @ gains) / (tried @ gains)
    assert_allclose(state.memory[0, :2, 0], weight * means + (1 - weight) * np.array(old))


def test_jso_holds_f_and_cr_back_at_first_and_keeps_its_last_cell():
    spent, late = 0, []
    for state, values in generations("jSO", 1000):
        spent += len(values)
        f, cr = state.tried[0, :, : state.counts[0, SIZE]]
        assert_array_equal(state.memory[0, :2, -1], 0.9)
        assert spent >= 600 or f.max() <= 0.7
        assert cr.min() >= (0.7 if spent < 250 else 0.6 if spent < 500 else 0)
        late += [f.max()] * (spent >= 600)
    assert max(late) == 1


def test_a_population_cannot_grow():
    with pytest.raises(InputError, match="pop_size must be at least min_pop_size, 30"):
        make_optimizer("jSO", {"pop_size": 20, "min_pop_size": 30})
