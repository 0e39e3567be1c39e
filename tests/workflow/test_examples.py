"""The studies in examples/, and what the field's tools make of their exports."""

import shutil

import numpy as np
import pandas as pd
import pytest

import hpcsel
from tests.formats.outside_readers import best_within, read_with_asf, read_with_iohinspector
from tests.support import ROOT, cli, exported, undisturbed, with_own_function

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """The folder in which own.toml was run in part, and then resumed."""
    folder = tmp_path_factory.mktemp("own")
    shutil.copytree(EXAMPLES, folder / "examples")
    cli(folder, "run", "examples/own.toml", "--shard", "1/2")
    ran = cli(folder, "run", "examples/own.toml", ranks=4)
    assert "Report:" in ran.stdout
    return folder


def test_own_parts_resume_under_mpi_with_the_same_bits(own):
    study = own / "examples/own.toml"
    assert exported(study, own / "store") == undisturbed(study)
    results = hpcsel.load(own / "store/own.h5")
    assert results.features["shape.funnel"].notna().all()
    harvest = results.runs[results.runs["problem"] == "my_model.harvest_d2"]
    assert harvest["precision"].isna().all()
    assert harvest["best"].max() == pytest.approx(1.9470, abs=1e-3)


def test_asf_agrees_with_us(own):
    cli(own, "export", "store/own.h5", "--format", "aslib", "--out", "aslib")
    scenario = read_with_asf(own / "aslib")
    runs = hpcsel.load(own / "store/own.h5").runs
    runs["best"] *= np.where(runs["problem"].str.contains("harvest"), -1, 1)
    ours = runs.pivot_table("best", "problem", "algorithm")
    np.testing.assert_allclose(scenario.performance.loc[ours.index, ours.columns], ours, 1e-12)
    assert scenario.virtual_best == pytest.approx(ours.min(axis=1).mean())
    assert scenario.single_best == pytest.approx(ours.mean().min())
    assert sorted(scenario.folds.value_counts()) == [3, 6]


def test_iohinspector_agrees_with_us(own):
    cli(own, "export", "store/own.h5", "--format", "ioh", "--out", "ioh")
    theirs, curves = read_with_iohinspector(own / "ioh")
    assert len(theirs) == 9 * 4 * 5
    ours = hpcsel.load(
        own / "store/own.h5", columns=["trace", "optimum"], problems=["f8_i1_d3"]
    ).runs
    ours = ours[ours["algorithm"] == "DE"]
    theirs = theirs[(theirs["function_id"] == 8) & (theirs["algorithm_name"] == "DE")]
    within = best_within(curves, [100, 900]).loc[theirs["data_id"]]
    gaps = ours[["best_at_100", "best_at_900"]].sub(ours["optimum"], axis=0)
    np.testing.assert_allclose(within, gaps, 1e-12)


def test_a_constrained_study_shards_reports_and_exports(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    study, store = tmp_path / "constrained.toml", tmp_path / "store"
    cli(tmp_path, "run", study, "--shard", "2/3")
    assert hpcsel.status(study, store).total == 4 * (3 * 3 + 2)
    cli(tmp_path, "run", study, ranks=2)
    metrics = pd.read_csv(store / "constrained.report/metrics.csv")
    splits = metrics.query("metric == 'accuracy' and group == 'NSGA-III@70'")["split"]
    assert sorted(splits) == ["leave-problem-out"] * 2 + ["leave-suite-out"] * 2
    assert exported(study, store) == undisturbed(study)
    results = hpcsel.load(store / "constrained.h5")
    assert results.features.shape == (8, 2 + 80)
    assert results.runs["best"].between(-1, 1).all()
    hpcsel.export(study, tmp_path / "ioh", format="ioh", store=store)
    assert len(read_with_iohinspector(tmp_path / "ioh")[0]) == 36


def test_the_sample():
    assert len(cli(EXAMPLES, "features", "sample.csv").stdout.splitlines()) == 55


def test_values_that_are_not_finite_count_as_worst_and_are_reported(tmp_path):
    code = """
    def f(X):
        y = np.where(X[:, 0] < 0, np.where(X[:, 1] < 0, np.nan, -np.inf), (X**2).sum(axis=1))
        X[:] = 7  # must not reach the optimiser
        return y
    """
    study = with_own_function(tmp_path, code, extra='name = "=SUM(A1)"')
    assert "8 runs met NaN" in cli(tmp_path, "run", study).stderr
    runs = hpcsel.load(tmp_path / "store/s.h5", columns=["best", "x"], problems=["=SUM(A1)"]).runs
    np.testing.assert_allclose(runs["best"], runs["x1"] ** 2 + runs["x2"] ** 2)
    assert "met NaN" in (tmp_path / "store/s.report/index.html").read_text()
    assert b"\n'=SUM(A1),DE,0," in exported(study, tmp_path / "store")[0]
