"""Set the report of the preset cmop-prediction beside the paper's Table 2.

python experiments/cmop_prediction.py store/cmop-prediction.report

It prints the table of docs/results/cmop-prediction.md, and copies that page's CSV and figure.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
RESULTS = HERE.parent / "docs" / "results"


def main(report: Path) -> None:
    metrics = pd.read_csv(report / "metrics.csv")
    metrics = metrics.query("metric == 'accuracy' and split == 'leave-problem-out'")
    ours = metrics.set_index(["model", "group"])["value"]
    paper = pd.read_csv(HERE / "paper" / "cmop-prediction-table2.csv", index_col=["level", "model"])
    print(f"| Targets | Model | {' | '.join(paper.columns)} |\n|---|---|--:|--:|--:|")
    for (level, model), row in paper.iterrows():
        cells = (f"{ours[model, f'{name}@{level}']:.3f} ({row[name]:.3f})" for name in row.index)
        print(f"| {level} % | {model} | {' | '.join(cells)} |")
    shutil.copy(report / "metrics.csv", RESULTS / "cmop-prediction.csv")
    shutil.copy(report / "tsne-classes.png", RESULTS / "cmop-prediction-tsne.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
