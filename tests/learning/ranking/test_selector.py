from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.learning.dataset import PROBES, FeatureSet
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant
from hpcsel.learning.ranking.selector.file import SHIPPED, NamedSelector, load_selector
from hpcsel.learning.ranking.selector.model import fit_selector
from hpcsel.learning.splits import make_folds
from hpcsel.report.ranking.sections import write_ranking_report
from tests.learning.synthetic import (
    evaluate,
    landscape,
    mixtures,
    plain,
    ranked,
    study,
    with_landscape,
)


def noisy(count, seed):
    """Three features decide the ranks of three algorithms, through noise; three are idle."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 6))
    runs = (
        features[:, :3, None] + rng.normal(size=(count, 3, 1)) / 2 + rng.normal(size=(count, 3, 9))
    )
    return features, (runs.argsort(axis=1).argsort(axis=1) + 1).mean(axis=2)


@pytest.fixture(scope="module")
def selector():
    return fit_selector(*noisy(800, 0), np.arange(800), seed=0)


@pytest.mark.slow
def test_confidence_is_calibrated_and_sorts_the_errors(selector):
    features, truth = noisy(3000, 1)
    ranks, confidence, _ = selector.predict(features)
    errors = ranking_errors(ranks, truth, 0.5)
    sure = confidence > np.median(confidence)
    assert errors.mean() < 0.22 and errors[sure].mean() < 0.7 * errors[~sure].mean()
    for half in (sure, ~sure):
        assert 1 - confidence[half].mean() == pytest.approx(errors[half].mean(), abs=0.04)


def test_an_unfamiliar_problem_gets_the_mean_ranks_and_little_confidence():
    features, ranks = noisy(400, 0)
    features = np.hstack([features[:, :3]] * 4)  # in training, the copies always agree
    selector = fit_selector(features, ranks, np.arange(400), seed=0)
    known = np.tile([-2.0, 0, 2], 4)
    found = selector.predict(np.array([known, known * np.repeat([1, 1, 1, -1], 3)]))
    assert found.familiarity[0] > 0.3 > 0.05 > found.familiarity[1]
    assert found.ranks[1] == pytest.approx(ranks.mean(axis=0), abs=0.05)
    assert found.confidence[0] > 0.75 > 0.6 > found.confidence[1]


@pytest.mark.slow
def test_features_that_only_name_the_function_earn_no_trust():
    rng, groups = np.random.default_rng(0), np.arange(600) // 10
    features, ranks = rng.normal(size=(60, 20)), rng.permuted(np.tile([1.0, 2, 3], (60, 1)), axis=1)
    selector = fit_selector(features[groups], ranks[groups], groups, seed=0)
    assert selector.trust < 0.3
    assert selector.predict(rng.normal(size=(50, 20))).confidence.max() < 0.65


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.filterwarnings("error")
def test_it_fits_a_handful_of_problems_and_claims_little(count):
    features, ranks = noisy(count, 0)
    features[:, 3], features[:, 4] = np.nan, 1.0
    found = fit_selector(features, ranks, np.arange(count), seed=0).predict(noisy(9, 1)[0])
    assert found.ranks.sum(axis=1) == pytest.approx(6, abs=1e-4) and found.confidence.max() < 0.9


def test_its_file_is_plain_data_and_damage_is_refused(selector, tmp_path):
    path = tmp_path / "selector.npz"
    named = NamedSelector(selector, ["<a>", "b", "c"], [*"uvwxyz"], 1)
    recipe = {"name": "DE", "parameters": {"CR": 0.9}, "base": "."}
    named = replace(named, recipes=dict.fromkeys(named.algorithms, recipe))
    named.save(path)
    loaded = load_selector(tmp_path)
    assert loaded.algorithms == named.algorithms and loaded.recipes == named.recipes
    np.testing.assert_equal(*(each.predict({"u": 1.0, "w": -1.0}) for each in (named, loaded)))
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for content in (b"", b"text", whole[:-99], whole[:999] + bytes(999) + whole[1998:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_selector(path)
    for change in (
        {"features": np.array([print], object)},
        {"algorithms": ["a"]},
        {"layer1": [1]},
        {"recipes": "[1]"},
    ):
        np.savez(path, **arrays | change)
        with pytest.raises(InputError, match="damaged"):
            load_selector(path)
    assert SHIPPED.stat().st_size < 5_000_000


@pytest.mark.parametrize("algorithms", [4, 8])
def test_the_best_constant_order_is_the_best(algorithms):
    ranks = np.random.default_rng(3).random((15, algorithms)) ** np.arange(1, algorithms + 1)
    model = BestConstant({}, 0)
    model.fit(ranks, ranks)
    orders = np.array(list(permutations(range(algorithms))))
    first, second = np.triu_indices(algorithms, 1)
    later = (ranks[:, first] > ranks[:, second]).mean(axis=0)
    least = np.where(orders[:, first] < orders[:, second], later, 1 - later).mean(axis=1).min()
    assert ranking_errors(model.predict(ranks), ranks, 0.5).mean() == pytest.approx(least)


def test_the_control_exposes_a_split_that_reuses_functions():
    data = study(plain(range(1, 25), range(1, 4)))

    def error(split):
        found = (evaluate(data, seed=s, split=split, models=["control"]) for s in range(8))
        return np.mean([result.errors["control"] for result in found])

    assert error("leave-instance-out") < 0.1
    assert error("leave-function-out") == pytest.approx(0.5, abs=0.08)


def test_a_pair_is_held_out_in_both_orders_and_its_parents_are_not():
    problems = mixtures(permutations(range(1, 7), 2), [1, 2], [0.3, 0.5])
    pairs = np.array([frozenset(pair) for pair in problems[["function", "second"]].to_numpy()])
    folds = make_folds("leave-pair-out", problems)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(problems)))
    for fold in folds:
        assert not set(pairs[fold.train]) & set(pairs[fold.test])
        assert len(frozenset.union(*pairs[fold.train])) == 6


@pytest.mark.slow
def test_robust_alone_sees_the_probes_and_the_report_explains_it(tmp_path):
    data = study(plain(range(1, 25), [1, 2, 3]))
    idle = np.random.default_rng(0).normal(size=landscape(data).shape)
    names = [f"{family}.{n}" for family in ("telling", "idle") for n in range(6)]
    probes = FeatureSet(np.dstack([landscape(data), idle]), names)
    data = with_landscape(replace(data, features={**data.features, PROBES: probes}), idle)
    result = evaluate(data, split="10-fold", models=["robust", "xgboost"])
    assert result.errors["robust"].mean() < 0.2 < 0.35 < result.errors["xgboost"].mean()
    importance = result.insights.importance.set_index("features")["error_rise"]
    assert importance["telling"] > 0.2 > 0.05 > importance["idle"]
    assert result.insights.by_confidence["problems"].sum() == 72
    html = write_ranking_report(tmp_path, "study", ranked(data), result, {}).read_text("utf-8")
    assert "The hardest functions" in html and "What makes ranking hard" in html
    assert (tmp_path / "confidence.png").exists() and (tmp_path / "importance.csv").exists()
