"""Evaluating from Python, as in a notebook."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hpcsel

KEYS = ["split", "fold", "model", "problem", "chosen"]


class Always(Ridge):
    """It reads a variable that no hash of its code could see."""

    first = 0

    def predict(self, X):
        return np.tile(np.arange(2) != self.first, (len(X), 1))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    study = hpcsel.Study(
        name="s",
        runs=2,
        budget=200,
        algorithms=["DE", {"name": "GA", "label": "<GA>"}],
        problems=[{"suite": "bbob", "dim": 2, "functions": "1-3", "instances": "1-2"}],
        features={"samples_per_dim": 50},
        evaluation={"models": [Always]},
    )
    hpcsel.run(study, store := tmp_path_factory.mktemp("store"), evaluate=False)
    return study, store


@pytest.mark.slow
def test_a_model_in_memory_is_never_stale_and_never_stored(stored, monkeypatch):
    study, store = stored
    assert set(hpcsel.evaluate(study, store).predictions["chosen"]) == {"DE"}
    monkeypatch.setattr(Always, "first", 1)
    assert set(hpcsel.evaluate(study, store).predictions["chosen"]) == {"<GA>"}
    with pytest.raises(hpcsel.InputError, match=r"Always: it was a Python object.*models="):
        hpcsel.evaluate(store / "s.h5")


@pytest.mark.slow
def test_models_and_split_override_the_study_and_the_results_display(stored):
    pipeline = make_pipeline(StandardScaler(), Ridge())
    models = [pipeline, {"name": Ridge, "alpha": 5, "label": "stiff"}, "mean", "robust"]
    found = hpcsel.evaluate(*stored, models=models, split="leave-instance-out")
    table = found.predictions
    assert list(table) == [*KEYS, "DE", "<GA>"] and set(table["split"]) == {"leave-instance-out"}
    assert list(table["model"].unique()) == ["Pipeline", "stiff", "mean", "robust"]
    assert table["fold"].tolist() == [1, 2] * 12 and not hasattr(pipeline[-1], "coef_")
    assert table["chosen"].tolist() == table[["DE", "<GA>"]].idxmin(axis=1).tolist()
    assert "There are no probes" in found.finding
    assert "<b>Too few functions" in found._repr_html_() and "<table" in found._repr_html_()
    for shown in found.report, hpcsel.load(stored[1] / "s.h5"):
        assert "lt;GA&" in shown._repr_html_() and "<GA>" not in shown._repr_html_()
    assert found.report.parent._repr_html_() is None


def test_data_frames_with_groups_and_a_split(tmp_path):
    size = pd.Series(np.linspace(0, 10, 30), [f"p{i:02}" for i in range(30)])
    costs, groups = pd.DataFrame({"A": size, "B": 5.0}), size.index.to_series().str[-1]
    found = hpcsel.evaluate_tables(
        size.to_frame("size"), costs, tmp_path, groups=groups, models=Ridge, split="leave-group-out"
    )
    table = found.predictions.set_index("problem")
    assert (table["fold"] == groups.astype(int) + 1).all()
    chosen = [costs.loc[problem, name] for problem, name in table["chosen"].items()]
    performance = found.metrics.query("model == 'Ridge' and metric == 'performance'")["value"]
    assert performance.item() == pytest.approx(np.mean(chosen)) and np.mean(chosen) < 3.8


@pytest.mark.slow
def test_the_store_tells_the_features_cost_and_which_units_are_standard(tmp_path):
    def tiny(X):
        return 1e-12 * (X**2).sum(axis=1) - 1e-12

    own = hpcsel.Problem(tiny, -1, 1, dim=2, vectorized=True, f_opt=0, name="tiny")
    study = hpcsel.Study(
        name="s",
        runs=3,
        budget=200,
        algorithms=["DE", "CMA-ES"],
        problems=[own, {"suite": "bbob", "dim": 2, "functions": 1, "instances": 1}],
        features={"samples_per_dim": 300},
        evaluation={"models": [Ridge]},
    )
    found = hpcsel.run(study, tmp_path).evaluation
    assert "the features cost 3 times" in found.finding.splitlines()[0]
    assert "check f_opt of tiny" in found.finding
    ranks = pd.read_csv(found.report.parent / "figure2.csv", index_col=0)
    assert ranks.loc["tiny", "CMA-ES"] != ranks.loc["tiny", "DE"]  # three runs tie only at a floor
