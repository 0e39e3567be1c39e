"""The preset `cmop-selection`, and the script of its page."""

import math

import pandas as pd
import pytest

from experiments.cmop_selection import published, selection
from hpcsel.study.manifest import FEATURES, PROBES
from hpcsel.study.plan import read_plan
from hpcsel.workflow.presets import init
from tests.experiments.support import assert_files_rebuilt


def test_the_preset_hides_the_front_and_lists_no_problem_twice(tmp_path):
    manifest = read_plan(init("cmop-selection", tmp_path)).manifest
    assert len(manifest.problems["problem"]) == 300
    assert set(manifest.problems["dim"]) == {2, 5, 10}
    assert "DTLZ5" not in manifest.problems["function"]
    features = [*manifest.of_kind(FEATURES), *manifest.of_kind(PROBES)]
    assert [task.needs_front for task in features] == [False] * 6


@pytest.mark.slow
def test_both_parts_of_the_page(tiny, tmp_path):
    assert "on the other half: 0." in tiny("experiments.cmop_selection.selection")
    metrics = pd.read_csv("store/tiny/cmop-selection.csv")
    assert set(metrics["split"]) == set(selection.JOINED)
    reported = pd.read_csv("store/tiny/cmop-selection.report/metrics.csv")
    both = reported.merge(metrics.query("split == 'suites'"), on=["model", "metric", "group"])
    assert {"gap_closed", "gap_closed_uncharged"} <= set(both["metric"])
    assert both["value_x"].round(5).tolist() == pytest.approx(list(both["value_y"]), nan_ok=True)

    # Made-up runs in the published format. DTLZ2's front is a quarter circle, so its least I_CMOP
    # is pi / 4 - 1 = -0.215. hpcsel lacks CF1.
    cells = {
        f"{name}_{k}": "[-0.2 -0.21\n -0.213]"
        for name in published.THEIR_NAMES.values()
        for k in (1, 2, 3)
    }
    for dim in published.DIMS:
        table = pd.DataFrame(cells | {"GDE3_3": "[0.5 0.6 0.7]", "problem": ["CF1", "DTLZ2"]})
        table.to_csv(tmp_path / f"i_cmop_values_{dim}d.csv", index=False)
    printed = tiny("experiments.cmop_selection.published", tmp_path)
    rows = pd.read_csv("store/tiny/cmop-selection-published.csv")
    assert len(rows) == 2 * 5 * 3 and set(rows["problem"]) == {"DTLZ2"}
    assert set(rows["published_median"]) == {-0.21, 0.6} and set(rows["published_best"]) == {-0.213}
    assert rows["front"].to_numpy() == pytest.approx(math.pi / 4 - 1, abs=1e-3)
    assert (rows["front"] <= rows["best"]).all() and (rows["best"] <= rows["median"]).all()
    assert "-0.81" in printed.partition("Our median less theirs")[2]
    assert_files_rebuilt("cmop-selection")
