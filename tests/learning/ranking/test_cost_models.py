"""The models that learn what a choice costs."""

import numpy as np
import pandas as pd
import pytest

from hpcsel.learning.model import Target
from hpcsel.learning.registry import choices_of
from hpcsel.learning.settings import EvaluationSettings
from tests.learning.classification.examples import Cache
from tests.learning.synthetic import by_cost, from_tables
from tests.learning.test_sizes import two_kinds, values

BRIEF = {"name": "cost-aware", "trees": 40}


def table(features, costs):
    groups = pd.Series(pd.DataFrame(features).index % 6)
    return from_tables(pd.DataFrame(features), pd.DataFrame(costs), groups=groups)


@pytest.mark.parametrize("model", [BRIEF, {"name": "pairwise", "trees": 15}])
@pytest.mark.parametrize("disaster", [1000, np.inf])
def test_it_shuns_the_usual_winner_where_that_sometimes_fails(model, disaster):
    side, rng = np.arange(240) // 120, np.random.default_rng(0)
    risky = np.where((side == 1) & (rng.random(240) < 0.2), disaster, 1)
    data = table({"side": side}, {"risky": risky, "safe": 5.0})
    found = values(by_cost(data, models=[model, "mean"]))
    assert found[model["name"], "performance"] == 3
    assert found["mean", "performance"] > 50  # by ranks, the risky one is better everywhere


def test_on_noise_it_takes_the_single_best():
    rng = np.random.default_rng(1)
    costs = np.exp(rng.normal(size=(300, 4)) + np.array([0, 0.7, 0.7, 0.7]))
    result = by_cost(table(rng.normal(size=(300, 8)), costs), models=[BRIEF])
    assert (result.predictions["chosen"] == "0").all()
    assert "no clear sign" in result.finding


@pytest.mark.parametrize(("spent", "expected"), [(50.0, 1.5), (400.0, 2.5)])
def test_it_goes_without_features_that_cost_more_than_they_gain(spent, expected):
    data = two_kinds(spent)
    data.problems["set"] = ["train"] * 14 + ["test"] * 6
    cache = Cache()
    for _ in range(2):  # the second time from the stored fits
        result = by_cost(data, cache=cache, measure="ert", models=[BRIEF])
        assert values(result)["cost-aware", "performance"] == expected
        assert values(result)["cost-aware", "performance_uncharged"] == 1
        assert set(result.predictions["chosen"]) == ({"A"} if spent > 100 else {"A", "B"})


def test_a_stored_fit_is_not_reused_for_other_costs_with_the_same_ranks():
    side, cache = np.arange(60) // 30, Cache()
    for loss, chosen in (2, "A"), (200, "B"):
        costs = {"A": np.where(side, 1, 5 + loss), "B": 5}
        result = by_cost(table({"idle": np.zeros(60)}, costs), cache=cache, models=[BRIEF])
        assert set(result.predictions["chosen"]) == {chosen}


def test_many_algorithms_missing_values_and_any_units():
    rng = np.random.default_rng(0)
    best = rng.integers(12, size=240)
    features = {"best": np.where(best == 3, np.nan, best), "other": rng.random(240)}
    for unit in 1e-40, 1e40:
        costs = unit * np.where(best[:, None] == np.arange(12), 1, 10)
        found = values(by_cost(table(features, costs), models=[BRIEF]))
        assert found["cost-aware", "gap_closed"] > 0.95


@pytest.mark.parametrize(
    ("measure", "is_table", "expected"),
    [(None, False, False), (None, True, True), ("rank", True, False), ("aocc", False, True)],
)
def test_it_is_a_default_wherever_the_measure_has_a_size(measure, is_table, expected):
    choices = choices_of(EvaluationSettings(measure=measure), Target.RANKS, is_table)
    assert ("cost-aware" in [choice.name for choice in choices]) == expected
