"""The script behind the comparison in docs/results/variables.md."""

import pytest

from tests.experiments.support import numbers, tables


@pytest.mark.slow
def test_minimize_meets_pycma_and_a_second_call_resumes(tiny, tmp_path):
    arguments = "runs", "minimize", "pycma", "pycma resampling", "--instances", 1
    (table,) = tables(printed := tiny("experiments.variables", *arguments)).values()
    assert dict(zip(table.index, table["Runs"], strict=True)) == {
        "COCO's noise": "3",
        "additive noise": "1",
        "bbob-mixint": "1",
    }
    assert table["Other"].tolist() == ["pycma", "pycma resampling"] * 2 + ["pycma"]
    ours, theirs, difference = (numbers(table.iloc[:, column]) for column in (-3, -2, -1))
    assert (ours > 10).all() and (theirs > 0).all()  # each function is a sphere
    assert difference.tolist() == pytest.approx(list(ours - theirs), abs=0.11)

    assert tiny("experiments.variables", *arguments) == printed
    assert len((tmp_path / "runs/tiny/minimize.jsonl").read_text().splitlines()) == 5
