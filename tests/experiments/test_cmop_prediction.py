import pandas as pd
import pytest

from tests.experiments.support import assert_files_rebuilt, numbers, tables


@pytest.mark.slow
def test_table_2_has_the_reports_accuracies_beside_the_published_ones(tiny, without_keras):
    table = tables(tiny("experiments.cmop_prediction"))["Table 2"].set_index("Model", append=True)
    assert table.shape == (15, 3)
    assert table.loc[("70 %", "random-forest"), "C-TAEA"].endswith("(0.674)")
    metrics = pd.read_csv("store/tiny/cmop-prediction.report/metrics.csv")
    metrics = metrics.set_index(["split", "metric", "model", "group"])["value"]
    for (level, model, algorithm), shown in numbers(table).stack().items():
        reported = metrics["leave-problem-out", "accuracy", model, f"{algorithm}@{level[:2]}"]
        assert shown == pytest.approx(reported, abs=0.0005)
    assert numbers(table).stack().nunique() > 1
    assert_files_rebuilt("cmop-prediction")
