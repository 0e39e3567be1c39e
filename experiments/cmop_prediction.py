"""Set the report of the preset cmop-prediction beside the constrained paper's Table 2.

python -m experiments.cmop_prediction store/cmop-prediction.report

It prints the table of docs/results/cmop-prediction.md, and copies that page's CSV and figure.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd

from experiments.pages import page_file, print_table
from experiments.size import TINY_STORE, parse_arguments, run_tiny

PAPER = Path(__file__).parent / "paper" / "cmop-prediction-table2.csv"
TINY = {
    "runs": 2,
    "budget": 2400,
    "front_evaluations": 4000,
    "features": {"samples_per_dim": 50, "repeats": 2},
    "problems": [{"suite": "cmop", "names": ["BNH", "MW3", "DC2-DTLZ1"]}],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, nargs="?", default="store/cmop-prediction.report")
    given = parse_arguments(parser)
    if given.tiny:
        given.report = TINY_STORE / f"{run_tiny('cmop-prediction', TINY).name}.report"
    metrics = pd.read_csv(given.report / "metrics.csv")
    metrics = metrics.query("metric == 'accuracy' and split == 'leave-problem-out'")
    ours = metrics.set_index(["model", "group"])["value"]
    paper = pd.read_csv(PAPER, index_col=["level", "model"])
    print_table(
        "Table 2",
        ["Targets", "Model", *paper.columns],
        (
            [f"{level} %", model]
            + [f"{ours[model, f'{name}@{level}']:.3f} ({row[name]:.3f})" for name in row.index]
            for (level, model), row in paper.iterrows()
        ),
    )
    shutil.copy(given.report / "metrics.csv", page_file("cmop-prediction.csv"))
    shutil.copy(given.report / "tsne-classes.png", page_file("cmop-prediction-tsne.png"))


if __name__ == "__main__":
    main()
