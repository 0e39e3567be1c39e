"""No false claim under default settings: units, optima, infinite costs, relatives and costs."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.dataset import LANDSCAPE
from hpcsel.learning.relatives import with_relatives
from hpcsel.learning.settings import EvaluationSettings
from tests.learning.classification.examples import Cache, example
from tests.learning.synthetic import evaluate, from_tables, landscape, plain, ranked, study

NEAREST = {"name": "sklearn.neighbors.KNeighborsRegressor", "n_neighbors": 3}
RIDGE = "sklearn.linear_model.Ridge"


def families(seed, name="f{f}_i{i}", functions=12, copies=5, spread=0.2, telling=False):
    """Unless `telling`, the features say nothing of a new function's performance."""
    rng = np.random.default_rng(seed)
    numbers = iter(rng.permutation(functions * copies))
    names = [
        name.format(f=f, i=i, n=next(numbers)) for f in range(functions) for i in range(copies)
    ]
    values = rng.normal(size=(functions, 1, 12)) + spread * rng.normal(size=(functions, copies, 12))
    table = pd.DataFrame(values.reshape(-1, 12), names)
    return from_tables(table.iloc[:, :8], table.iloc[:, :4] if telling else table.iloc[:, 8:])


def metric(evaluation, model, name):
    return evaluation.metrics.set_index(["model", "metric"])["value"][model, name]


@pytest.mark.parametrize("unit", [1e-30, 1e-9, 1.0, 1e9])
def test_a_users_function_is_ranked_alike_in_any_units(unit):
    data = study(plain([1, 2], [1]))
    own = replace(data, problems=data.problems.assign(standard_units=False))
    found = ranked(replace(own, values=own.values * unit))
    assert (found.labels == ranked(data).labels).all() and not found.notes


@pytest.mark.parametrize("standard", [True, False])
def test_runs_that_beat_the_optimum_do_not_tie_and_are_reported(standard):
    data = study(plain([1], [1]), runs=1)
    problems = data.problems.assign(standard_units=standard)
    found = ranked(replace(data, problems=problems, values=np.array([[[-2.0], [0], [-3]]])))
    assert found.labels.tolist() == [[2, 3, 1]]
    assert found.notes == ["Runs that beat the stated optimum, so check f_opt of f1_i1: 2."]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_an_infinite_cost_cannot_win(sign, infinity):
    costs = pd.DataFrame({"A": 10.0, "B": 30.0 + np.arange(40)}) * sign
    costs.loc[0, "A"] = costs.loc[1] = infinity
    features = pd.DataFrame({"u": np.arange(40) * 7 % 40})
    with warnings.catch_warnings(action="error"):
        result = evaluate(from_tables(features, costs, maximize=sign < 0), models="mean")
    assert metric(result, "single best (B)", "performance") == pytest.approx(costs.B.drop(1).mean())
    assert metric(result, "virtual best", "performance") == pytest.approx(sign * 410 / 39)
    assert metric(result, "mean", "performance") == sign * np.inf  # it takes A, which ranks first
    assert metric(result, "mean", "gap_closed") == -np.inf
    assert metric(result, "mean", "failures") == pytest.approx(1 / 39)
    assert "have an infinite cost" in result.finding and "no finite cost" in result.finding


def test_where_every_algorithm_fails_somewhere_the_gap_is_in_failures():
    features = pd.DataFrame({"u": np.random.default_rng(0).permutation(40)})
    costs = pd.DataFrame({"A": np.where(features.u < 15, np.inf, 9), "B": 1.0})
    costs.loc[features.u >= 20, "B"] = np.inf
    result = evaluate(from_tables(features, costs), models="sklearn.svm.SVR")
    assert metric(result, "single best (A)", "failures") == 15 / 40
    assert metric(result, "SVR", "gap_closed") == pytest.approx(
        1 - metric(result, "SVR", "failures") / (15 / 40)
    )


@pytest.mark.parametrize("name", ["f{f}_i{i}", "{i}-{f}", "bbob_d5_F{f}I{i}", "case {n}"])
@pytest.mark.parametrize(("functions", "copies"), [(12, 5), (30, 2), (3, 20)])
def test_relatives_stay_together_and_are_not_all_merged(name, functions, copies):
    data = families(0, name, functions, copies)
    truth = families(0, name, functions, copies, spread=0).values[:, 0, 0]
    groups = with_relatives(ranked(data)).problems["group"]
    assert (groups.groupby(truth).nunique() == 1).all() and groups.nunique() >= 0.7 * functions


@pytest.mark.slow
@pytest.mark.parametrize(("name", "copies"), [("f{f}_i{i}", 5), ("p{n}", 5), ("p{n}", 1)])
def test_noise_is_no_gain_and_a_real_one_is_found(name, copies):
    def helps(seed, **kind):
        data = families(seed, name, 60 // copies, copies, **kind)
        return evaluate(data, models=[NEAREST, RIDGE]).finding.startswith("The features help")

    assert not any(helps(seed) for seed in range(4))
    assert helps(0, telling=True)


def test_features_along_a_curve_keep_their_gain():
    u = np.random.default_rng(0).uniform(-1, 1, 120)
    features = pd.DataFrame({"u": u, "square": u**2, "wave": np.sin(5 * u)})
    data = from_tables(features, pd.DataFrame({"A": u, "B": 0.0}))
    assert evaluate(data, models=NEAREST).finding.startswith("The features help")


def test_a_split_that_parts_relatives_claims_nothing():
    finding = evaluate(families(0), models=NEAREST, split="10-fold").finding
    assert finding.startswith("It is not clear") and "By their names" in finding


def test_a_users_functions_in_a_study_may_be_relatives_too():
    data = families(0)
    problems = data.problems.assign(function=data.names, standard_units=False)
    assert (
        len(evaluate(replace(data, problems=problems, is_table=False), models="mean").folds) == 12
    )


@pytest.mark.parametrize(("cost", "said"), [(500, False), (5000, True)])
def test_the_first_sentence_says_when_features_cost_more_than_a_run(cost, said):
    data = study(plain(range(1, 25), [1]).assign(budget=500))
    data.features[LANDSCAPE] = data.features[LANDSCAPE]._replace(cost=np.full(24, cost))
    first = evaluate(data, models=RIDGE).finding.splitlines()[0]
    assert first.startswith("The features help") and ("cost 10 times" in first) == said


@pytest.mark.parametrize("stricter", ["leave-suite-out", "leave-function-out"])
def test_the_weaker_split_leads_a_constrained_finding(stricter):
    data = example(24, 1, algorithms=["A"])
    family = np.arange(24) // 4
    landscape(data)[...] = np.random.default_rng(0).normal(size=(6, 1, 6))[family]
    data = replace(data, labels=(family % 5).reshape(-1, 1, 1), levels=[70])
    if stricter == "leave-function-out":
        data = replace(data, problems=data.problems.assign(suite="python"))
    result = evaluate_classification(data, EvaluationSettings(models="decision-tree"))
    conclusion, weaker, stronger = result.finding.splitlines()
    assert "better" not in conclusion and stricter in weaker and "100.0 %" in stronger


def test_classes_without_features_keep_the_dummy():
    result = evaluate_classification(replace(example(), features={}), EvaluationSettings())
    assert list(result.classes) == ["dummy"] and "no features: svc" in result.finding


@pytest.mark.parametrize("reference", ["edited.py:make", "edited:make", "edited.make"])
def test_an_edited_model_is_fitted_anew(reference, tmp_path):
    data, cache = study(plain([1, 2], [1]), algorithms=2), Cache()
    for ranks, chosen in ([1, 2], "A0"), ([2, 1], "A1"):
        (tmp_path / "edited.py").write_text(
            "from sklearn.dummy import DummyRegressor\n"
            f"def make(): return DummyRegressor(strategy='constant', constant={ranks})\n"
        )
        found = evaluate(data, tmp_path, cache=cache, models=reference)
        assert set(found.predictions["chosen"]) == {chosen}
    assert len(cache) == 4
