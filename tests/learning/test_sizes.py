"""Evaluation by a measure that has a size, against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hpcsel.core.errors import InputError
from hpcsel.learning.dataset import LANDSCAPE, PROBES, Dataset, FeatureSet
from hpcsel.learning.measures import measured
from hpcsel.learning.progress import Progress, best_values
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.ranking.sections import write_ranking_report
from tests.learning.synthetic import by_cost, plain, study
from tests.learning.test_findings import RIDGE, families

TREE = {"name": "sklearn.tree.DecisionTreeRegressor", "label": "tree"}


def two_kinds(spent=50.0):
    """A reaches the optimum after 100 evaluations on even functions and 400 on odd ones, B after
    500 and 100, and C never. The budget is 1,000, and the feature `kind.odd` tells them apart."""
    odd = np.arange(20) % 2
    hits = np.where(odd[:, None], [400, 100, 900], [100, 500, 900])
    times = np.stack([np.ones_like(hits), hits], axis=-1)
    values = np.broadcast_to([[100, 0], [100, 0], [100, 100]], times.shape)
    shape = (20, 3, 1)
    progress = Progress.from_log(
        np.full(shape, 2), times.ravel(), values.ravel(), np.full(shape, 1000), optima=0
    )
    seen = np.column_stack([odd, np.zeros(20)])[:, None]
    return Dataset(
        plain(range(20), [1]).assign(optimum=0.0, standard_units=True, budget=1000),
        list("ABC"),
        best_values(progress),
        {
            LANDSCAPE: FeatureSet(seen, ["kind.odd", "idle.zero"], np.full(20, spent)),
            PROBES: FeatureSet(seen, ["p.odd", "p.zero"], np.full(20, 10.0)),
        },
        lambda: progress,
    )


def values(evaluation):
    return evaluation.metrics.query("group == 'all'").set_index(["model", "metric"])["value"]


@pytest.mark.slow
def test_relative_ert_charges_each_model_for_its_own_features(tmp_path):
    models = [TREE, TREE | {"label": "probes", "features": "probes"}, "mean"]
    result = by_cost(two_kinds(), measure="ert", models=models)
    found = values(result)
    assert found["virtual best", "performance"] == 1
    assert found["single best (A)", "performance"] == 2.5
    assert found["tree", "performance"] == 1.5 and found["tree", "performance_uncharged"] == 1
    assert found["probes", "performance"] == pytest.approx(1.1)
    assert found["tree", "gap_closed"] == pytest.approx(2 / 3) and found["tree", "gain"] == 1
    assert result.finding.startswith("The features help:")
    assert "1.100 with its features charged, and 1.000 without" in result.finding

    data = measured(two_kinds(), result.settings)
    assert (data.costs[:, 2] == 50).all()  # ten times the largest finite ratio
    page = write_ranking_report(tmp_path, "ERT", data, result, {}).read_text()
    assert "relative ERT to 1e-08 of its choice" in page and "if features were free" in page
    assert pd.read_csv(tmp_path / "performance.csv")["uncharged"][0] == 1


def test_features_that_cost_more_than_they_gain_do_not_pay():
    charged = by_cost(two_kinds(spent=300.0), measure="ert", models=[TREE])
    assert values(charged)["tree", "performance"] == 4
    assert "only if they are free" in charged.finding
    free = by_cost(two_kinds(spent=300.0), measure="ert", models=[TREE], feature_cost=False)
    assert values(free)["tree", "performance"] == 1 and "is not charged" in free.finding


def test_aocc_is_higher_for_the_better_and_the_features_come_out_of_the_budget():
    found = values(by_cost(two_kinds(), measure="aocc", models=[TREE]))
    assert found["virtual best", "performance"] == pytest.approx(0.9)
    assert found["single best (A)", "performance"] == pytest.approx(0.75)
    assert found["tree", "performance"] == pytest.approx(0.85)
    assert found["tree", "gain"] == pytest.approx(0.1)


@pytest.mark.parametrize(("spent", "expected"), [(50.0, -8), (950.0, 2), (5000.0, np.inf)])
def test_precision_is_that_of_the_budget_that_the_features_leave(spent, expected):
    result = by_cost(two_kinds(spent), measure="precision", models=[TREE])
    assert values(result)["tree", "performance"] == expected
    assert values(result)["tree", "performance_uncharged"] == -8
    assert not result.finding.startswith("The features help")


def test_the_gap_in_precision_does_not_depend_on_a_users_units():
    data = study(plain(range(1, 9), [1]))
    data = replace(data, problems=data.problems.assign(standard_units=False, optimum=np.nan))
    rescaled = replace(data, values=data.values * np.logspace(-20, 20, 8)[:, None, None])
    first, second = (
        values(by_cost(own, measure="precision", models=[RIDGE])) for own in (data, rescaled)
    )
    assert first["Ridge", "gap_closed"] == pytest.approx(second["Ridge", "gap_closed"])


@pytest.mark.parametrize(("unit", "is_noted"), [(1e-12, True), (1, False), (1e6, True)])
def test_units_that_make_aocc_blind_are_noted(unit, is_noted):
    shape = (1, 2, 1)
    progress = Progress.from_log(
        np.full(shape, 1), np.array([1, 1]), unit * np.array([1.0, 2]), np.full(shape, 10), optima=0
    )
    problems = plain([1], [1]).assign(optimum=0.0, standard_units=False, budget=10)
    data = Dataset(problems, ["A", "B"], best_values(progress), {}, lambda: progress)
    found = measured(data, EvaluationSettings(measure="aocc"))
    assert (found.labels[0, 0] == found.labels[0, 1]) == is_noted
    assert ("bounds of AOCC" in " ".join(found.notes)) == is_noted


def test_a_scenario_keeps_its_folds_and_its_features_can_cause_a_timeout():
    odd = np.arange(12) % 2
    names = [f"p{n}" for n in range(12)]
    problems = pd.DataFrame({"problem": names, "fold": 1 + np.arange(12) // 4, "cutoff": 100.0})
    times = np.where(odd[:, None], [1000.0, 98], [10, 1000])[..., None]
    features = {LANDSCAPE: FeatureSet(odd.reshape(-1, 1, 1) * 1.0, ["odd"], np.full(12, 5.0))}
    result = by_cost(Dataset(problems, ["A", "B"], times, features, is_table=True), models=[TREE])
    assert result.split == "given-folds" and (result.fold_numbers == problems["fold"]).all()
    assert values(result)["tree", "performance"] == (1000 + 15) / 2
    assert values(result)["tree", "performance_uncharged"] == (98 + 10) / 2
    assert "PAR10" in result.finding


def test_models_see_only_the_features_that_they_name():
    models = [TREE | {"label": name, "features": [name]} for name in ("kind", "idle", "kind.odd")]
    found = values(by_cost(two_kinds(0.0), measure="ert", models=models))
    assert found["kind", "performance"] == found["kind.odd", "performance"] == 1
    assert found["idle", "performance"] > 2
    with pytest.raises(InputError, match="did you mean 'kind'"):
        by_cost(two_kinds(), measure="ert", models=[TREE | {"features": ["kinds"]}])


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="no run reached the precision"):
        measured(two_kinds().with_algorithms(np.arange(3) == 2), EvaluationSettings(measure="ert"))
    with pytest.raises(InputError, match="a table has its own measure"):
        by_cost(families(0), measure="aocc")


def test_noise_is_not_taken_for_a_gain_and_a_real_one_is_seen():
    def claims(telling):
        tables = (families(seed, telling=telling) for seed in range(10))
        findings = [by_cost(table, models=[RIDGE]).finding for table in tables]
        return sum(finding.startswith("The features help") for finding in findings)

    assert claims(telling=False) == 0 and claims(telling=True) >= 3
