import numpy as np
import pytest

import hpcsel
from experiments import size
from experiments.generalisation import standings, tables
from experiments.generalisation.classic import CASES, classic
from experiments.generalisation.problem_sets import ALGORITHMS, PAPER, SETS
from experiments.generalisation.standings import MARKS
from tests.experiments import support
from tests.experiments.support import numbers
from tests.support import write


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


def test_every_classic_function_is_finite_and_varies():
    assert len(CASES) == SETS["classic"].full_size
    for name, dim in CASES:
        f = classic(name, dim)
        values = f(np.random.default_rng(0).uniform(f.lower, f.upper, (20, dim)))
        assert np.isfinite(values).all() and np.ptp(values) > 0, f.name


@pytest.mark.slow
def test_the_model_is_rebuilt_and_every_section_is_printed(tiny):
    tiny("experiments.generalisation.shipped_model")
    advice = hpcsel.recommend(hpcsel.bbob(1, 1, 2), model="store/tiny/selector.npz")
    assert sorted(advice.ranking) == sorted(ALGORITHMS)

    printed = tiny("experiments.generalisation")
    found = support.tables(printed)
    assert [len(table) for table in found.values()][:2] == [4, 4] and len(found) == 9
    assert not any(numbers(table.iloc[:, 1:]).isna().any(axis=None) for table in found.values())

    errors = numbers(found["The errors at 2000·D"])
    shares = numbers(found["Error ratios"]["2000·D"])
    assert shares.tolist() == pytest.approx(list(errors["`robust`"] / errors["`mean`"]), abs=0.02)
    assert errors["`best-constant`"].iloc[0] <= errors["`mean`"].iloc[0]
    assert (
        numbers(found["Which parts matter"]).loc["`robust`", "alpha 0 and 1"]
        == shares["alpha 0 and 1"]
    )
    assert numbers(found["Confidence"]["Error"])["pairs held out"] == errors["`robust`"].iloc[1]
    assert numbers(found["Mean ranks"]).mean().to_numpy() == pytest.approx(8, abs=0.05)
    assert numbers(found["The shipped model"]["Error"])["1000·D"] < 0.4  # chance has 0.5
    duels = numbers(found["Does it pay?"])
    assert (100 * duels["Net"]).tolist() == pytest.approx(list(duels["Better"] - duels["Worse"]))
    assert "Of 3, the same: {'ranking': 3, 'confidence': 3, 'evaluations': 3}" in printed
    assert "\nAll: 0." in printed


@pytest.mark.slow
def test_a_store_of_the_ranking_paper_has_the_very_runs_of_the_test(tiny, tmp_path, monkeypatch):
    computed = tables.final_precisions("test")[0]
    case = SETS["test"].case(0)
    mixtures = {"suite": "affine", "dim": 5, "instances": "6-10", "alphas": case.alpha}
    mixtures["pairs"] = [[int(case.function[1:]), int(case.second[1:])]]
    problems = [mixtures | {"set": "test"}, {"suite": "bbob", "dim": 5, "functions": 1}]
    study = size.tiny_preset("affine-ranking", {"runs": 1, "problems": problems})
    hpcsel.run(study, tmp_path, evaluate=False)
    monkeypatch.setenv("HPCSEL_AFFINE_STUDY", str(write(tmp_path / "a.json", study.as_json())))
    stored = tables._stored.__wrapped__()[case.build().name]
    assert stored.shape == (len(PAPER), 1) and stored.tolist() == computed.tolist()
