"""The preset `cmop-selection`, and the script of its page."""

import tomllib

import pandas as pd
import pytest

import hpcsel
from experiments.cmop_selection import selection
from hpcsel.study.manifest import FEATURES, PROBES
from hpcsel.study.plan import read_plan
from hpcsel.workflow.presets import init


def test_the_preset_hides_the_front_and_lists_no_problem_twice(tmp_path):
    manifest = read_plan(init("cmop-selection", tmp_path)).manifest
    assert len(manifest.problems["problem"]) == 300
    assert set(manifest.problems["dim"]) == {2, 5, 10}
    assert "DTLZ5" not in manifest.problems["function"]
    features = [*manifest.of_kind(FEATURES), *manifest.of_kind(PROBES)]
    assert [task.needs_front for task in features] == [False] * 6


@pytest.mark.slow
def test_a_tiny_copy_gives_the_page_s_files(tmp_path):
    file, store = init("cmop-selection", tmp_path), tmp_path / "store"
    text = file.read_text().partition("[[problems]]")[0]
    text = text.replace("runs = 10", "runs = 2\nfront_evaluations = 4000").replace("10000", "500")
    text += """
[[problems]]
suite = "cmop"
names = ["DTLZ2", "C2-DTLZ2", "MW3", "TNK"]
[[problems]]
suite = "cmop-generated"
family = "shaped"
dim = 2
instances = "1-2"
[evaluation]"""
    file.write_text(text + file.read_text().partition("[evaluation]")[2])
    assert tomllib.loads(file.read_text())["budget_per_dim"] == 500
    hpcsel.run(file, store, evaluate=False)
    reported = hpcsel.evaluate(file, store).metrics

    metrics = selection.write(file, store, tmp_path)
    assert set(metrics["split"]) == set(selection.JOINED)
    both = reported.merge(metrics.query("split == 'suites'"), on=["model", "metric", "group"])
    assert {"gap_closed", "gap_closed_uncharged"} <= set(both["metric"])
    assert both["value_x"].tolist() == pytest.approx(both["value_y"].tolist(), nan_ok=True)
    assert len(pd.read_csv(tmp_path / "cmop-selection.csv")) == len(metrics)
    assert (tmp_path / "cmop-selection.png").read_bytes().startswith(b"\x89PNG")
