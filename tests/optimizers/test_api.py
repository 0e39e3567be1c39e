"""`hpcsel.optimize`, and the messages for bad names and parameters."""

import json
import re

import cocoex
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.optimizers.base import default_checkpoints
from hpcsel.optimizers.registry import make_optimizer
from tests.optimizers.support import ROOT, Spy


def test_the_ladder_ends_with_the_budget():
    assert default_checkpoints(1).tolist() == [1]
    assert default_checkpoints(100).tolist() == [1, 2, 5, 10, 20, 50, 100]
    assert default_checkpoints(30).tolist() == [1, 2, 5, 10, 20, 30]


def test_optimize_returns_one_entry_a_run():
    f = hpcsel.affine(hpcsel.bbob(22, instance=1, dim=5), hpcsel.bbob(1, instance=1, dim=5), 0.5)
    result = hpcsel.optimize(f, "DE", budget=1e4, checkpoints=[3000, 1000], CR=0.1)
    assert (result.x.shape, result.trace.shape) == ((30, 5), (30, 2))
    assert result.checkpoints.tolist() == [1000, 3000]
    assert_array_equal(f(result.x), result.best)
    fewer = hpcsel.optimize(f, "DE", 10_000, runs=3, seed=np.int64(0), checkpoints=[], CR=0.1)
    assert_array_equal(fewer.best, result.best[:3])
    assert hpcsel.optimize(f, "DE", 10_000, runs=1, seed=1, CR=0.1).best[0] != result.best[0]


def test_optimize_takes_a_cocoex_problem():
    f = cocoex.BareProblem("bbob", 1, 3, 1)
    assert_allclose(hpcsel.optimize(f, "CMA-ES", 2000, runs=2).best, f.best_value())


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("DE", {"CR": 0.2, "pop_size": 20.0, "sampling": "Random"}),
        ("PSO", {"c1": 2, "pop_size": np.int32(20), "adaptive": np.True_}),
        ("GA", {"n_offsprings": 20, "crossover": {"eta": 15}}),
        ("ES", {"n_offsprings": 140, "phi": 1}),
        ("CMA-ES", {"sigma": 0.1}),
        ("pymoo:PSO", {"c1": 2, "pop_size": 25.0}),
        ("pymoo:DE", {"CR": 0.2}),
    ],
)
def test_a_default_may_be_given_or_omitted(name, given):
    assert len({json.dumps(make_optimizer(name, p, ROOT).parameters) for p in ({}, given)}) == 1


def test_a_study_file_turns_gamma_off_with_false():
    gammas = [make_optimizer("ES", {"gamma": g}, ROOT).parameters["gamma"] for g in (False, 0)]
    assert gammas == [None, 0.0]


@pytest.mark.parametrize(
    ("algorithm", "keywords", "message"),
    [
        ("CMAES", {}, "did you mean 'CMA-ES'"),
        ("de", {}, "did you mean 'DE'"),
        ("pattern-search", {}, "did you mean 'pymoo:PatternSearch'"),
        ("nsga2", {}, "did you mean 'NSGA-II'"),
        ("nsga3", {}, "did you mean 'NSGA-III'"),
        (7, {}, "must be a name"),
        ("GA", {"popsize": 20}, "GA: unknown parameter 'popsize'; did you mean 'pop_size'"),
        ("GA", {"crossover": {"eat": 2}}, "unknown crossover parameter 'eat'; did you mean 'eta'"),
        ("GA", {"mutation": 0.1}, "GA: mutation must be a table"),
        ("CMA-ES", {"restarts": 2}, "pymoo:CMAES"),
        ("CMA-ES", {"pop_size": 4}, "pop_size must be greater than or equal to 6, not 4"),
        ("DE", {"CR": 1.5}, "DE: CR must be less than or equal to 1, not 1.5"),
        ("DE", {"F": "0.5"}, "F must be a valid number"),
        ("DE", {"F": float("nan")}, "F must be a finite number"),
        ("DE", {"pop_size": True}, "pop_size must be a valid integer"),
        ("DE", {"pop_size": 10**9}, "pop_size must be less than or equal to 10000"),
        ("DE", {"sampling": "sobol"}, "'sobol'; choose from random, lhs"),
        ("DE", {"variant": "rand"}, "such as 'DE/rand/1/bin'"),
        ("DE", {"variant": "DE/rand/2/bin", "pop_size": 5}, "at least 6"),
        ("ES", {"n_offsprings": 30}, "twice the pop_size"),
        ("pymoo:NelderMaed", {}, "did you mean 'NelderMead'"),
        ("pymoo:BGA", {}, "bit strings"),
        ("pymoo:GA", {"popsize": 20}, "did you mean 'pop_size'"),
        ("pymoo:GA", {"pop_size": 2.5}, "pop_size must be a whole number"),
        ("pymoo:GA", {"pop_size": -5}, "pymoo:GA cannot run with"),
        ("pymoo:GA", {"termination": 5}, "unknown parameter"),
        ("pymoo:ES", {"crossover": {"eta": 3}}, "unknown parameter 'crossover'"),
        ("pymoo:DE", {"variant": "rand"}, "valid variant"),
        ("missing.py:search", {}, "there is no file"),
        (lambda problem: None, {}, "(problem, budget, seed, **parameters)"),
        (lambda problem, budget, seed, step: None, {}, "missing a required argument: 'step'"),
        ("DE", {"budget": 0}, "budget must be at least 1"),
        ("DE", {"runs": 2.5}, "runs must be a whole number"),
        ("DE", {"checkpoints": [101]}, "past the budget"),
        ("DE", {"checkpoints": [0]}, "at least 1"),
    ],
)
def test_bad_input_gets_one_clear_message(algorithm, keywords, message):
    problem = Spy()
    with pytest.raises(InputError, match=re.escape(message)):
        hpcsel.optimize(problem, algorithm, **{"budget": 100} | keywords)
    assert problem.batches == []


def test_the_number_of_objectives_must_match():
    with pytest.raises(InputError, match="DE cannot run on problems with two objectives"):
        hpcsel.optimize(hpcsel.cmop("MW3"), "DE", 100)
    with pytest.raises(InputError, match="one objective; choose an algorithm such as DE"):
        hpcsel.optimize(Spy(), "NSGA-III", 1000)
