"""Run the preset portfolio, or what its store lacks, and rebuild docs/results/portfolio.md's parts.

python -m experiments.portfolio [STORE]

It prints the page's tables, and writes its figures and its CSV file.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import hpcsel
from experiments.pages import page_file, print_table
from experiments.size import (
    TINY_STORE,
    parse_arguments,
    tiny_preset,
)
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.measures import Measured, measured
from hpcsel.learning.performance import performance, pools_of
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.wording import with_interval
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.stored_study import open_study

PRESET = Path(hpcsel.__file__).parent / "study" / "presets" / "portfolio.toml"
TINY = {
    "runs": 1,
    "budget_per_dim": 150,
    "problems": [{"suite": "bbob", "dim": [2, 3], "functions": [1, 2, 5, 8, 10, 14]}],
}
FIGURES = ("figure2", "runtime-ecdf", "critical-difference")
METRICS = {
    "performance": "Features charged",
    "performance_uncharged": "Features free",
    "gain": "Gain over the single best",
    "without_features": "Share without features",
}


def show(title: str, table: pd.DataFrame) -> None:
    cells = table.fillna("").map(lambda cell: cell if isinstance(cell, str) else f"{cell:.4g}")
    print_table(title, ["", *table.columns], cells.itertuples())


def means(metrics: pd.DataFrame) -> pd.DataFrame:
    rows = metrics[(metrics["group"] == "all") & metrics["metric"].isin(METRICS)]
    cells = [with_interval(r.value, r.low, r.high, "performance") for r in rows.itertuples()]
    table = rows.assign(cell=cells).pivot(index="model", columns="metric", values="cell")
    return table.reindex(rows["model"].unique(), columns=METRICS).rename(columns=METRICS)


def typical(data: Measured, predictions: pd.DataFrame, target: float) -> pd.DataFrame:
    """Geometric means, which the few failures do not decide. Selectors always pay for features."""
    pools, rows = pools_of(data)[0], np.flatnonzero(data.known)
    fails = np.isinf(performance(data, "ert", target=target, pools=pools))[pools][rows]
    free, charged = data.costs[rows], data.costs_after(list(data.features))[rows]
    single, each = free.mean(axis=0).argmin(), np.arange(len(rows))
    choices = {"single best": (np.full(len(rows), single), free)}
    for model, own in predictions.groupby("model", sort=False):
        if model != "control":
            costs = free if model == "mean" else charged
            chosen = own.set_index("problem")["chosen"][data.names[rows]]
            choices[model] = pd.Index(data.algorithms).get_indexer(chosen), costs
    choices["virtual best, charged"] = free.argmin(axis=1), charged

    def geometric(ratios: np.ndarray) -> str:
        logarithms = bootstrap_mean(np.log(ratios), data.problems["function"][rows], 0)
        return with_interval(*np.exp(logarithms), "performance")

    table = {
        name: {
            "Median": f"{np.median(costs[each, chosen]):.2f}",
            "Geometric mean": geometric(costs[each, chosen]),
            "Over the single best's": geometric(costs[each, chosen] / free[:, single]),
            "The same, features free": geometric(free[each, chosen] / free[:, single]),
            "Choices that never hit": f"{fails[each, chosen].mean():.1%}",
        }
        for name, (chosen, costs) in choices.items()
    }
    print(f"\nA failure counts as {free.max():,.0f}. Rows solved: {len(set(pools[rows]))}")
    unsolved = data.problems.iloc[rows[fails[:, single]]][["function", "dim"]].drop_duplicates()
    print("The single best never hits on", unsolved.to_numpy().tolist())
    print("mean chooses", set(predictions.query("model == 'mean'")["chosen"]))
    return pd.DataFrame(table).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, nargs="?", default="store")
    given = parse_arguments(parser)
    study, store = PRESET, given.store
    if given.tiny:
        study, store = tiny_preset("portfolio", TINY), TINY_STORE
    evaluation = hpcsel.run(study, store).evaluation
    assert evaluation is not None
    opened, report = open_study(study, store), evaluation.report.parent
    settings = EvaluationSettings.model_validate(opened.manifest.study["evaluation"])
    data = measured(stored_dataset(ResultArrays(opened)), settings)

    print(evaluation.finding)
    show("Mean relative ERT", means(evaluation.metrics))
    show("The typical problem", typical(data, evaluation.predictions, settings.target))
    for name in ("contributions", "critical-difference"):
        show(name, pd.read_csv(report / f"{name}.csv", index_col=0))

    shutil.copy(report / "metrics.csv", page_file("portfolio.csv"))
    for name in FIGURES:
        shutil.copy(report / f"{name}.png", page_file(f"portfolio-{name}.png"))


if __name__ == "__main__":
    main()
