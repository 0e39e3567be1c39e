"""Each tutorial is followed from an empty folder. The one with Slurm is in workflow/slurm."""

import json
import re

import jupytext
import nbclient
import nbformat
import pandas as pd
import pytest

from tests.tutorials import ACTIVATED, FOLDER, assert_as_shown, follow, steps_in

PORTFOLIO = FOLDER / "portfolio-to-figure.md"
NOTEBOOK = PORTFOLIO.with_suffix(".ipynb")


def test_the_notebook_is_its_page():
    def cells(notebook):
        return [(cell.cell_type, cell.source) for cell in notebook.cells]

    remedy = f"jupytext --update --to ipynb {PORTFOLIO}"
    assert cells(nbformat.read(NOTEBOOK, 4)) == cells(jupytext.read(PORTFOLIO)), remedy


@pytest.mark.slow
def test_from_a_portfolio_to_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ACTIVATED["PATH"])
    notebook = nbformat.read(NOTEBOOK, 4)
    nbclient.execute(notebook, cwd=tmp_path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    printed = ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]
    *python, paper = steps_in(PORTFOLIO.read_text("utf-8"))
    for step, text in zip(python, printed, strict=True):
        assert_as_shown(step, text)
    assert re.findall(r"Computed (\d+)", "".join(printed)) == ["648", "144"]
    shown = [output.get("data", {}) for cell in cells for output in cell.outputs]
    assert any("<iframe" in data.get("text/html", "") for data in shown)

    figure, table = (tmp_path / name for name in re.findall(r"{(report/.*)}", paper.code))
    assert figure.read_bytes().startswith(b"%PDF")
    assert re.search(r"usepackage{(.*)}", table.read_text())[1] in paper.code

    curves = pd.read_csv(figure.with_suffix(".csv"))
    curves = curves.pivot(index="evaluations", columns="algorithm", values="share")
    leaders = [curves.loc[:budget].iloc[-1].idxmax() for budget in (500, 10_000, 20_000)]
    assert leaders == ["BFGS", "BIPOP-CMA-ES", "L-SHADE"]


@pytest.mark.slow
def test_from_a_simulator_to_its_optimum(tmp_path):
    steps = steps_in((FOLDER / "simulator-to-optimum.md").read_text("utf-8"))
    _, stopped, resumed, continued, parallel = follow(steps, tmp_path)

    assert int(re.search(r"(\d+) evaluations?; stopped", stopped)[1]) < 80
    for printed in resumed, parallel:
        speed, angle = json.loads(re.search(r"x = (.*)", printed)[1])
        assert (round(speed, 1), round(angle, 1)) == (27.5, 38.2)
    assert "27.583736 at" in continued
    calls = (tmp_path / "throw.journal").read_text().splitlines()[1:]
    assert len(calls) == 100  # none was made twice
