"""The script behind the table of public data in docs/selectors.md, on made-up data."""

import numpy as np
import pandas as pd
import pytest

from hpcsel.formats.aslib_writer import write_aslib
from tests.experiments.support import numbers, tables


@pytest.mark.slow
def test_a_table_of_relative_erts(tiny):
    rows = [(f"f{f}", dim, 1 + 4 * (f > 4), 5 - 4 * (f > 4)) for f in range(1, 7) for dim in (2, 3)]
    pd.DataFrame(rows, columns=["Problem", "Dim", "A", "B"]).to_csv("relert.csv", index=False)
    printed = tiny("experiments.cost_aware", "--relert", "relert.csv")
    means = numbers(tables(printed)["relert.csv, seed 0"]["performance"])
    assert means["virtual best"] == 1 and means.filter(like="single best").item() == 2.333
    assert f"median over the seeds: {means['cost-aware']:.2f}" in printed


@pytest.mark.slow
def test_a_scenario_whose_one_feature_names_the_winner(tiny, tmp_path):
    names, sides = [f"p{number}" for number in range(40)], np.arange(40) % 2
    runs = pd.concat(
        pd.DataFrame({"problem": names, "algorithm": name, "run": 0, "precision": 1.0 + 9 * lost})
        for name, lost in {"A": sides, "B": 1 - sides}.items()
    )
    features = pd.DataFrame({"problem": names, "repeat": 0, "ela.side": 1.0 * sides})
    folds = {name: 1 + number // 20 for number, name in enumerate(names)}
    write_aslib(tmp_path / "made-up", "made-up", runs, features, folds, {"A": "", "B": ""})
    table = tables(tiny("experiments.cost_aware", "--aslib", "made-up"))["made-up"]
    assert numbers(table["gap_closed"])[["cost-aware", "pairwise", "forest"]].tolist() == [1, 1, 1]
