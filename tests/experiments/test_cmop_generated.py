import re

import pandas as pd
import pytest

from experiments.cmop_generated import contrasts, curves, images
from tests.experiments.support import assert_files_rebuilt


def written(name):
    return pd.read_csv(f"store/tiny/cmop-generated{name}.csv")


@pytest.mark.slow
def test_every_part(tiny, without_keras):
    printed = tiny("experiments.cmop_generated")
    assert_files_rebuilt("cmop-generated")

    counts = written("-classes").set_index(["problems", "cell"]).sum(axis=1)
    assert counts.groupby("problems").agg(set).to_dict() == {
        "benchmark": {2},
        "pair": {1},
        "shaped": {5},
    }

    accuracy = written("").query("metric == 'accuracy' and group == 'above 50'")
    accuracy = accuracy.set_index(["split", "model"])["value"]
    differences = written("-contrasts")
    assert len(differences) == 2 * len(contrasts.PAIRS)
    for row in differences[differences["less"] != contrasts.CONSTANT].itertuples():
        reported = accuracy[row.split, row.model] - accuracy[row.split, row.less]
        assert row.value == pytest.approx(reported, abs=1e-6)

    points = written("-curves")
    assert len(points) == 2 * (1 + 2 * len(curves.MODELS))
    assert (points["accuracy"] > 0.2).all()
    assert {model["label"] for model in images.MODELS} <= set(written("-images")["model"])
    assert re.search(r"and changes \d of 9 classes", printed)


def test_an_unknown_part_is_refused_before_any_run(tiny, capsys):
    with pytest.raises(SystemExit):
        tiny("experiments.cmop_generated", "study.toml", "store", "curve")
    assert "there is no part 'curve'" in capsys.readouterr().err
