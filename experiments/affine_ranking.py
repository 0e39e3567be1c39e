"""Set the report of the preset affine-ranking beside the ranking paper's figures.

python -m experiments.affine_ranking store/affine-ranking.h5

It prints the tables of docs/results/affine-ranking.md, and writes that page's figures and CSV.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.pages import page_file, print_table
from experiments.size import TINY_STORE, parse_arguments, run_tiny
from hpcsel.learning.measures import ranks
from hpcsel.learning.ranking.evaluation import evaluate_ranking
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.ranking import numbers as ranking_numbers
from hpcsel.report.style import new_figure, series_style, set_title
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.stored_study import open_archive

PAPER = Path(__file__).parent / "paper"
ALGORITHMS = ["GA", "PSO", "DE", "CMA-ES", "ES"]
PAPER_MEAN_MODEL = [3.87, 2.98, 3.06, 2.18, 2.91]
_MIXTURES = {"suite": "affine", "dim": 2, "alphas": [tenths / 10 for tenths in range(11)]}
TINY = {
    "runs": 2,
    "budget_per_dim": 200,
    "features": {"samples_per_dim": 50},
    "problems": [
        _MIXTURES | {"set": "train", "pairs": [[f, f] for f in range(1, 25)], "alphas": 1.0},
        _MIXTURES | {"set": "test", "pairs": [[1, 22]], "instances": 2},
    ],
}


def published(figure: int) -> pd.DataFrame:
    table = pd.read_csv(PAPER / f"affine-ranking-fig{figure}.csv", index_col=0)
    return table.rename(columns={"CMAES": "CMA-ES"}).sort_index()


def beside(name: str, ours: pd.DataFrame, paper: pd.DataFrame, x: str, y: str) -> None:
    figure, axes = new_figure(2, 2, legend=list(paper.columns))
    for ax, (title, table) in zip(axes, {"hpcsel": ours, "the paper": paper}.items(), strict=True):
        for i, column in enumerate(paper.columns):
            ax.plot(table.index, table[column], **series_style(i))
        ax.set(xlabel=x, ylabel=y, ylim=(0.8, 5.2) if y == "mean rank" else (0, 0.55))
        set_title(ax, title)
    figure.savefig(page_file(f"affine-ranking-{name}.png"), dpi=110)


def show(title: str, ours: pd.DataFrame, paper: pd.DataFrame) -> None:
    gaps = (ours - paper).abs().to_numpy()
    print_table(
        f"{title}: mean gap {gaps.mean():.3f}, largest {gaps.max():.3f}",
        ["", *paper.columns],
        (
            [row, *(f"{ours.loc[row, c]:.2f} ({paper.loc[row, c]:.2f})" for c in paper.columns)]
            for row in paper.index
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, nargs="?", default="store/affine-ranking.h5")
    given = parse_arguments(parser)
    if given.tiny:
        given.archive = TINY_STORE / f"{run_tiny('affine-ranking', TINY).name}.h5"
    opened = open_archive(given.archive)
    settings = EvaluationSettings.model_validate(opened.manifest.study["evaluation"])
    data = ranks(stored_dataset(ResultArrays(opened)), settings)
    evaluation = evaluate_ranking(data, settings)

    second = ranking_numbers.ranks_by_function(data)
    second.index = second.pop("function").str[1:].astype(int)
    show("Figure 2", second.sort_index()[ALGORITHMS], published(2))
    third = ranking_numbers.ranks_by_alpha(data, ("f1", "f22")).set_index("alpha")
    show("Figure 3", third[ALGORITHMS], published(3))
    beside("figure3", third, published(3), "alpha, the weight of f1 against f22", "mean rank")
    means = data.labels[np.asarray(data.problems["set"] == "train")].mean(axis=0)
    tables = (pd.DataFrame([r], ["rank"], ALGORITHMS) for r in (means, PAPER_MEAN_MODEL))
    show("The mean model", *tables)
    fifth = ranking_numbers.errors_by_alpha(evaluation).pivot(index="alpha", columns="model")
    show("Figure 5", fifth["value"][published(5).columns], published(5))
    beside("figure5", fifth["value"], published(5), "alpha", "pairwise ranking error")

    report = opened.store.report
    shutil.copy(report / "metrics.csv", page_file("affine-ranking.csv"))
    for name in ("figure2", "figure4"):
        shutil.copy(report / f"{name}.png", page_file(f"affine-ranking-{name}.png"))


if __name__ == "__main__":
    main()
