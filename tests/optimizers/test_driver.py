"""The driver: ask and tell by hand, warm starts, restarts, and searches in plain loops."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.optimizers.base import CompiledOptimizer
from hpcsel.optimizers.driver import COLD, Driver
from hpcsel.optimizers.parameters import RestartParameters
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.cmaes.strategy import CMAES, CMAESParameters
from hpcsel.optimizers.single.de import DEParameters
from hpcsel.optimizers.single.loops import LoopSearches
from tests.optimizers.support import MULTI, ROOT, SINGLE, Spy, sphere

SEEDS = np.array([11, 2**63 + 5, 2**40], dtype=np.uint64)
MARKS = np.array([7, 100, 500])


def begun(optimizer, problem, start=COLD, seeds=SEEDS, budget=500):
    seeds = seeds[: optimizer.runs_at_once(problem.dim)]  # `auto` takes one per driver
    driver = optimizer.driver(problem, seeds, budget, MARKS)
    return driver.begin(optimizer.algorithm, optimizer.checked, start)


@pytest.mark.parametrize("name", SINGLE + MULTI)
def test_asking_and_telling_by_hand_is_the_same_run(name):
    problem = hpcsel.cmop("TNK") if name in MULTI else hpcsel.bbob(8, 1, 3)
    optimizer = make_optimizer(name, {}, ROOT)
    driver = begun(optimizer, problem)
    while batch := driver.ask():
        found = problem(batch.columns[:, : batch.count].T)
        batch.values[..., : batch.count] = np.hstack(found).T if name in MULTI else found
        driver.tell()
    assert driver.ask() is None
    for field, value in vars(optimizer.run(problem, driver.seeds, 500, MARKS)).items():
        assert_array_equal(getattr(driver.recorder.result(), field), value)


@pytest.mark.parametrize("name", SINGLE)
def test_a_search_starts_at_a_point_with_a_step(name):
    problem, x = Spy(lower=(-1, 5, -1), upper=(2, 5, 2)), np.array([1.25, 5, -0.25])
    begun(make_optimizer(name, {}, ROOT), problem, Start(x, 1e-3), SEEDS[:1], 20).finish()
    assert_array_equal(problem.points[0], x)
    if name != "auto":  # it opens with a sample of the whole box, and chooses its own steps
        assert 1e-4 < np.abs(problem.points[:5] - x).max() < 0.02


@pytest.mark.parametrize("name", SINGLE)
def test_evaluated_points_guide_a_search_and_are_not_paid_for_again(name):
    points = 0.3 + np.random.default_rng(0).normal(0, 1e-3, (40, 3))
    problem, optimizer = Spy(), make_optimizer(name, {}, ROOT)
    start = Start(points=points, values=sphere(points), step=1e-3)
    result = begun(optimizer, problem, start, budget=21).finish().recorder.result()
    assert not (problem.points[:, None] == points).all(axis=2).any()
    assert (result.best < 1e-4).all()


def test_cma_es_starts_with_a_covariance():
    covariance, problem = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 0.25]]), Spy()
    optimizer = make_optimizer("CMA-ES", {"pop_size": 4000}, ROOT)
    begun(optimizer, problem, Start(np.zeros(3), 0.01, covariance), SEEDS[:1], 4001).finish()
    assert_allclose(np.cov(problem.batches[1].T / 0.03), covariance, atol=0.07)


@pytest.mark.parametrize("name", MULTI)
def test_a_population_for_two_objectives_starts_with_given_points(name):
    points = np.array([[0.25, 0.5], [1.0, 0.75]])
    driver = begun(make_optimizer(name, {}, ROOT), hpcsel.cmop("MW3"), Start(points=points))
    assert_array_equal(driver.ask().columns[:, 200:202].T, points)


@pytest.mark.parametrize("x", [[0, 0], [0, 0, 3], [0, 0, np.nan]])
def test_a_start_must_lie_in_the_box(x):
    with pytest.raises(InputError, match="3 numbers within the bounds"):
        Driver(Spy(), SEEDS, 10).begin(CMAES, CMAESParameters(), Start(x))


def test_searches_in_lock_step_restart_whatever_their_neighbours_do():
    class Restarted(CMAES):
        class model(RestartParameters, CMAESParameters):
            pass

    def run(seeds, **parameters):
        optimizer = CompiledOptimizer("restarted", parameters, Restarted)
        return optimizer.run(hpcsel.bbob(3, 1, 2), seeds, 20_000, MARKS)

    assert (run(SEEDS, x0=[5, -5]).trace[:, 0] != run(SEEDS).trace[:, 0]).all()
    once, again = run(SEEDS, restarts=0), run(SEEDS)
    assert once.evaluations.max() < again.evaluations.min() == 20_000
    assert_array_equal(again.trace, once.trace)
    assert again.best.sum() < once.best.sum()
    assert_array_equal(run(SEEDS[1:2]).x, again.x[1:2])


class Doubling(LoopSearches):
    """Search k asks for 2 ** k random points at a time, and ends when they bring no gain."""

    model = RestartParameters

    def start(self, runs, restarts, start):
        if not restarts[0]:
            self.best, self.generators = (
                np.zeros(self.runs),
                [*map(np.random.default_rng, self.seeds)],
            )
        if (rows := 2 ** restarts.max()) > self.requests.points.shape[1]:
            self.make_room(rows)
        self.best[runs], self.requests.asked[runs] = np.inf, 2**restarts
        for run in runs:
            self.draw(run)

    def draw(self, run):
        shape = self.requests.asked[run], self.dim
        self.requests.points[run, : shape[0]] = self.generators[run].uniform(-0.1, 1.1, shape)

    def step(self):
        for run in np.flatnonzero(self.requests.asked):
            best = self.requests.fitness[run, : self.requests.asked[run]].min()
            self.requests.asked[run] *= best < self.best[run]
            self.best[run] = best
            self.draw(run)


def test_searches_in_plain_loops_grow_and_restart_each_in_its_own_time():
    optimizer, together = CompiledOptimizer("doubling", {}, Doubling), Spy()
    whole = optimizer.run(together, SEEDS, 500, MARKS)
    assert len(together.points) == 1500
    assert any(len(batch) % 3 for batch in together.batches[:6])
    for run in range(3):
        alone = Spy()
        optimizer.run(alone, SEEDS[run : run + 1], 500, MARKS)
        assert (alone.points.min(), alone.points.max()) == (-1, 2)
        assert_array_equal(whole.trace[run], np.minimum.accumulate(sphere(alone.points))[MARKS - 1])
        assert_array_equal(whole.x[run], alone.points[whole.found_at[run] - 1])


def test_a_signal_reaches_compiled_rounds():
    problem = hpcsel.bbob(24, 1, 5)
    hpcsel.optimize(problem, "random-search", 10)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            hpcsel.optimize(problem, "random-search", 10**13)
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_restarts_can_be_limited():
    problem = Spy(lambda x: np.ones(len(x)))
    result = CompiledOptimizer("doubling", {"restarts": 2}, Doubling).run(
        problem, SEEDS, 500, MARKS
    )
    assert_array_equal(result.evaluations, 2 * (1 + 2 + 4))


def test_a_new_parameter_is_keyed_only_when_it_is_used():
    class Later(DEParameters):
        jitter: bool = False

    assert Later().as_data() == Later(jitter=False).as_data() == DEParameters().as_data()
    assert Later(jitter=True).as_data() == DEParameters().as_data() | {"jitter": True}


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("GA", 17526428931133645825),
        ("PSO", 16252501065671974230),
        ("DE", 7869020188614196272),
        ("ES", 2948612591636536136),
        ("CMA-ES", 1185475532966030634),
        ("NSGA-III", 17172308627006552284),
        ("MOEA/D-IEpsilon", 14671884921571424087),
        ("C-TAEA", 17172308627006552284),
    ],
)
def test_the_released_defaults_keep_their_keys(name, key):
    assert key_of(make_optimizer(name, {}, ROOT).parameters) == key
