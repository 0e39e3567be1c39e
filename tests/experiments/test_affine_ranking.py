import re

import pandas as pd
import pytest

from tests.experiments.support import assert_files_rebuilt, numbers, tables


@pytest.mark.slow
def test_the_four_comparisons_with_the_ranking_paper(tiny):
    found = tables(tiny("experiments.affine_ranking"))
    assert [len(table) for table in found.values()] == [24, 11, 1, 11]
    for title, table in found.items():
        gaps = (numbers(table) - numbers(table, 1)).abs().to_numpy()
        stated = [float(gap) for gap in re.findall(r"\d\.\d+", title)]
        assert stated == pytest.approx([gaps.mean(), gaps.max()], abs=0.011)
    *ranks, errors = found.values()
    for table in ranks:
        assert numbers(table).sum(axis=1).to_numpy() == pytest.approx(15, abs=0.03)
    assert ranks[0].loc["1", "CMA-ES"].endswith("(2.42)")

    metrics = pd.read_csv("store/tiny/affine-ranking.csv", index_col=["model", "metric", "group"])
    reported = [metrics.loc[("xgboost", "pre", f"alpha={a}"), "value"] for a in errors.index]
    assert numbers(errors["xgboost"]).tolist() == pytest.approx(reported, abs=0.005)
    assert_files_rebuilt("affine-ranking")
