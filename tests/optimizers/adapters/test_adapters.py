"""pymoo's and users' optimisers."""

import contextlib

import cma
import numpy as np
import pymoo
import pytest
from numpy.testing import assert_array_equal

import hpcsel
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.optimizers.adapters.pymoo_classes import algorithms
from hpcsel.optimizers.adapters.tracking import small_seed
from hpcsel.optimizers.registry import make_optimizer
from tests.optimizers.support import ROOT, Spy, run, sphere

SINGLE = sorted({n for n, c in algorithms() if ".soo." in c.__module__} - {"BGA", "Optuna"})


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE)
def test_every_pymoo_algorithm_repeats_within_the_budget(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = {"BRKGA": {"n_elites": 10, "n_offsprings": 30, "n_mutants": 5}}
    default_rng, problem = np.random.default_rng, Spy()
    run(f"pymoo:{name}", problem, 333, seeds=[0, 0], **sizes.get(name, {}))
    assert len(problem.points) == 2 * 333
    assert_array_equal(*np.split(problem.points, 2))
    assert np.random.default_rng is default_rng
    assert capsys.readouterr().out == ""
    assert list(tmp_path.iterdir()) == []


def test_pymoo_gets_its_parameters():
    problem = Spy()
    run("pymoo:GA", problem, 20, pop_size=8.0, n_offsprings=np.int64(6), sampling="LHS")
    assert [len(batch) for batch in problem.batches] == [8, 6, 6]
    assert make_optimizer("pymoo:GA", {}, ROOT).revision == pymoo.__version__


def test_pymoo_instances_share_no_operators():
    optimizer = make_optimizer("pymoo:GA", {}, ROOT)
    assert optimizer.build().mating.crossover is not optimizer.build().mating.crossover


def test_an_error_inside_pycma_is_no_silent_stop(monkeypatch):
    optimizer = make_optimizer("pymoo:CMAES", {}, ROOT)
    monkeypatch.setattr(cma.CMAEvolutionStrategy, "tell", lambda *_: 1 / 0)
    with pytest.raises(HpcselError, match="inside pycma: ZeroDivisionError"):
        optimizer.run(Spy(), np.ones(1, np.uint64), 200, np.array([200]))


def test_libraries_never_get_seed_zero():
    assert [small_seed(seed) for seed in (0, 2**31 - 1, 2**31 - 2)] == [1, 1, 2**31 - 1]


def stubborn(problem, budget, seed):
    while True:
        with contextlib.suppress(Exception):
            problem(np.random.rand(7, problem.dim))  # noqa: NPY002


def test_a_function_that_catches_everything_is_stopped_and_repeats():
    first, second = (hpcsel.optimize(Spy(), stubborn, 100, runs=2) for _ in range(2))
    assert_array_equal(first.evaluations, 100)
    assert_array_equal(first.x, second.x)
    with pytest.raises(ZeroDivisionError):
        hpcsel.optimize(Spy(lambda x: 1 / 0), stubborn, 100)


def test_a_function_that_swallows_the_stop_is_told_so():
    def deaf(problem, budget, seed):
        for _ in range(2000):
            with contextlib.suppress(BaseException):
                problem(problem.lower)

    with pytest.warns(UserWarning, match="change its `except:`") as warned:
        assert hpcsel.optimize(Spy(), deaf, 10, runs=1).evaluations == 10
    assert [warning.filename for warning in warned] == [__file__]


def test_a_function_sees_a_minimisation_within_the_box():
    def once(problem, budget, seed):
        point = np.array([-7.0, 0.0, 9.0])
        seen.extend([problem(point), problem.x_opt, *point])
        problem.lower[:] = 1

    seen, problem = [], Spy(maximize=True)
    problem.x_opt = np.zeros(3)
    result = hpcsel.optimize(problem, once, 10, runs=1)
    assert_array_equal(result.x, [[-1, 0, 2]])
    assert seen == [-sphere(result.x)[0], None, -7, 0, 9]
    assert_array_equal(result.trace, [[sphere(result.x)[0]] * 4])
    assert_array_equal(problem.lower, -1)


def test_a_function_that_evaluates_nothing_is_an_error():
    with pytest.raises(InputError, match="without calling the problem"):
        hpcsel.optimize(Spy(), lambda problem, budget, seed: None, 10)


def test_the_revision_follows_the_file_and_depends_on(tmp_path):
    def build(**parameters):
        return make_optimizer("mine.py:search", parameters | {"depends_on": ["a.csv"]}, tmp_path)

    source = "def search(problem, budget, seed, step=1.0, tries=3):\n    problem([0, 0, {}])\n"
    revisions = set()
    for z, data in [(0, "a"), (1, "a"), (1, "b")]:
        (tmp_path / "mine.py").write_text(source.format(z))
        (tmp_path / "a.csv").write_text(data)
        revisions.add(build().revision)
        assert build().run(Spy(), np.ones(1, np.uint64), 5, np.array([5])).x[0, 2] == z
    assert len(revisions) == 3
    assert repr(build(step=1, tries=3.0).parameters) == "{'step': 1.0, 'tries': 3}"
    with pytest.raises(InputError, match="did you mean 'step'"):
        build(stpe=1)


@pytest.mark.parametrize("name", ["scipy_restarts", "ipop_cmaes"])
def test_the_examples_solve_a_sphere(name, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    f = hpcsel.bbob(1, instance=1, dim=2)
    result = hpcsel.optimize(f, f"optimizers.py:{name}", 1000, runs=1)
    assert result.best[0] - f.f_opt < 1e-7
    assert result.evaluations[0] == 1000
