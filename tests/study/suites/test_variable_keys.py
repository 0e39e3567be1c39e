"""Integers, log scales and noise in studies."""

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.problems.bbob.noisy import disturbed
from hpcsel.study.plan import read_plan
from tests.support import exported

BOX = {"lower": [0, 1e-4], "upper": [9, 1]}
KINDS = {"integer": [True, False], "log_scale": [False, True]}


def bowl(x):
    return (x[0] - 3) ** 2 + np.log(x[1] / 0.01) ** 2


def whole_bowl(x):
    assert x[0] % 1 == 0
    return bowl(x)


def noisy_bowl(x, rng):
    return rng.normal(whole_bowl(x))


def study(problems):
    usual = {"runs": 2, "budget": 60, "algorithms": ["DE", "auto"]}
    return hpcsel.Study(name="s", problems=problems, features={"samples_per_dim": 20}, **usual)


def test_only_keys_that_are_used_change_a_problems_key():
    def key(**keys):
        return read_plan(study({"function": bowl, **BOX, **keys})).manifest.problems["key"][0]

    assert key() == key(integer=[False, False], log_scale=False, noisy=False)
    assert len({key(), key(**KINDS), key(integer=[True, False]), key(noisy=True)}) == 4


def test_a_plain_problem_object_has_no_attribute_that_would_change_its_key():
    assert not {"variables", "noisy", "_generator_keyword"} & {*vars(hpcsel.Problem(bowl, **BOX))}


def test_noise_with_two_objectives_is_refused():
    with pytest.raises(InputError, match="noisy is for one objective"):
        read_plan(study({"function": bowl, **BOX, "objectives": 2, "noisy": True}))


@pytest.mark.slow
def test_a_study_repeats_on_any_number_of_workers(tmp_path, caplog):
    problems = [
        {"function": whole_bowl, **BOX, **KINDS},
        hpcsel.Problem(noisy_bowl, **BOX, **KINDS, noisy=True),
        {"suite": "bbob-noisy", "dim": 2, "functions": 1, "strength": "severe"},
    ]
    for count in (1, 2):
        hpcsel.run(study(problems), tmp_path / f"{count}", workers=count, evaluate=False)
    one, two = (exported(study(problems), tmp_path / f"{count}") for count in (1, 2))
    assert "those that judge the answers of noisy runs" in caplog.text
    assert len(one[0].splitlines()) == 1 + 5 * 2 * 2
    assert one == two


def test_a_noisy_benchmark_is_judged_without_its_noise():
    table = study({"suite": "bbob-noisy", "dim": 2, "functions": 1}).problems[0]
    problem = table.build(None, 2, 1, 1, "gaussian", "severe")
    result = hpcsel.optimize(problem, "DE", 200, runs=3)
    assert np.array_equal(result.best, hpcsel.bbob(1, 1, 2)(result.x))


@pytest.mark.parametrize(("strength", "level"), [("moderate", 0.01), ("severe", 1)])
def test_the_noise_models(strength, level):
    def drawn(model, precision=10.0):
        return disturbed(np.full(40_000, precision), model, strength, 5, np.random.default_rng(0))

    assert np.log(drawn("gaussian")).std() == pytest.approx(level, rel=0.02)
    mean_log = level * (0.69 * np.log(1e8) / 2 - 1)
    assert np.log(drawn("uniform") / 10).mean() == pytest.approx(mean_log, rel=0.02)
    is_outlier = abs(drawn("cauchy") - (10 + 1000 * level)) > 2e-8
    assert is_outlier.mean() == pytest.approx(0.2 if level == 1 else 0.05, abs=0.006)
    assert (drawn("cauchy", 9e-9) == 9e-9).all()


def test_pooling_instances_keeps_the_kinds_of_noise_apart(tmp_path):
    problems = [{"suite": "bbob-noisy", "dim": 2, "functions": 1, "instances": "1-2"}]
    keys = {"runs": 1, "budget": 20, "algorithms": "DE", "features": {"repeats": 0}}
    noisy = hpcsel.Study(name="noisy", problems=problems, **keys)
    results = hpcsel.load(hpcsel.run(noisy, tmp_path, evaluate=False).archive)
    assert len(results.performance("precision", pool=True)) == 3
