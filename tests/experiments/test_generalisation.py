import numpy as np
import pytest

import hpcsel
from experiments.generalisation import __main__ as sections
from experiments.generalisation import mixtures, shipped_model, standings, tables, unseen
from experiments.generalisation.problem_sets import ALGORITHMS, SETS
from experiments.generalisation.standings import BUDGETS, MARKS


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CACHE", tmp_path)
    for name in SETS:
        monkeypatch.setitem(SETS, name, SETS[name]._replace(size=3, runs=1))
    case = SETS["classic"].case
    classic = SETS["classic"]._replace(case=lambda number: case(50 + number))  # D = 2
    monkeypatch.setitem(SETS, "classic", classic)
    yield
    for cached in tables.problems, mixtures.outcome, unseen.true_ranks, unseen.training_mean:
        cached.cache_clear()


def test_the_lower_run_wins_and_then_the_quicker():
    lowest_late, lowest_early, stuck = [9, 9, 5], [9, 5 + 1e-9, 5 + 1e-9], [6, 6, 6]
    values = np.array([stuck, lowest_late, lowest_early]).reshape(1, 3, 1, 1, 3)
    assert standings.ranks(values).tolist() == [[[3, 2, 1]]]
    assert standings.ranks(values, by_speed=False).tolist() == [[[3, 1.5, 1.5]]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_short_run_is_the_start_of_a_long_one_unless_it_plans_by_its_budget(algorithm):
    short, long = (standings.trace(hpcsel.bbob(15, 1, 2), algorithm, n, 1) for n in (200, 1000))
    is_start = (short == long)[:, MARKS <= 200].all()
    assert is_start == (algorithm not in standings.PLAN_BY_BUDGET)


@pytest.mark.slow
def test_a_model_is_built_and_scored(tiny, tmp_path, monkeypatch, capsys):
    path = tmp_path / "selector.npz"
    shipped_model.build(steps=20).save(path)
    assert shipped_model.labels().shape == (3, len(BUDGETS), len(ALGORITHMS))
    assert sorted(hpcsel.recommend(hpcsel.bbob(1, 1, 2), model=path).ranking) == sorted(ALGORITHMS)
    monkeypatch.setattr(unseen, "SHIPPED", path)
    sections.shipped()
    sections.pays()
    printed = capsys.readouterr().out
    assert "| 1000·D, D = 2 | 0." in printed and "| Against |" in printed


@pytest.mark.slow
def test_the_papers_test_is_scored(tiny):
    errors = mixtures.outcome(sections.ENDS._replace(features=200))["error"]
    assert len(errors) == 3 and errors.between(0, 1).all()
