"""How much of the gap to the virtual best the models of the preset `cmop-selection` close.

python -m experiments.cmop_selection.selection STUDY STORE, after `hpcsel run STUDY`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.pages import page_file, save_figure
from experiments.size import TINY_STORE, parse_arguments, run_tiny
from hpcsel.archive.fits import FitCache
from hpcsel.formats.csv_files import write_csv
from hpcsel.learning.cross_validate import cross_validate
from hpcsel.learning.measures import Measured, measured
from hpcsel.learning.model import Target
from hpcsel.learning.progress import aocc
from hpcsel.learning.ranking.scoreboard import VIRTUAL_BEST, Scoreboard
from hpcsel.learning.registry import COST_AWARE, make_model
from hpcsel.learning.splits import make_folds
from hpcsel.report.style import new_figure, series_style, set_title
from hpcsel.study.spec import StudyLike
from hpcsel.study.toml import read_study
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.stored_study import open_study

SPLIT = "leave-suite-out"
# The constrained DTLZ suites have DTLZ's objectives, so the stricter split leaves all out at once.
JOINED = {"suites": {}, "DTLZ suites joined": {"C-DTLZ": "DTLZ", "DC-DTLZ": "DTLZ"}}
SERIES = {"": "charged", "_uncharged": "uncharged"}
TINY = {
    "runs": 2,
    "budget_per_dim": 500,
    "front_evaluations": 4000,
    "problems": [
        {"suite": "cmop", "names": ["DTLZ2", "C2-DTLZ2", "MW3", "TNK"]},
        {"suite": "cmop-generated", "family": "shaped", "dim": 2, "instances": "1-2"},
    ],
}


def describe_algorithms(data: Measured) -> None:
    """Each one's standing, and how much of the gap is left if other runs judge the winners."""
    assert data.progress
    areas = aocc(data.progress())
    table = pd.DataFrame(areas.mean(axis=2), columns=data.algorithms)
    wins = table.idxmax(axis=1).value_counts()
    print(pd.DataFrame({"mean AOCC": table.mean().round(4), "best on": wins}))
    halves = [areas[..., first::2].mean(axis=2) for first in (0, 1)]
    judged = [
        np.take_along_axis(one, other.argmax(axis=1, keepdims=True), axis=1).mean()
        for one, other in (halves, halves[::-1])
    ]
    print(f"The winners of half of the runs, on the other half: {np.mean(judged):.4f}")


def scores(study: StudyLike, store: Path) -> Iterator[pd.DataFrame]:
    """The rows of metrics.csv for each way to leave suites out, and for the benchmarks alone."""
    opened, read = open_study(study, store), read_study(study)
    settings, seed, cache = read.evaluation, read.seed, FitCache(opened.store)
    data = measured(stored_dataset(ResultArrays(opened), None, settings), settings)
    describe_algorithms(data)
    models = [make_model(choice, Target.RANKS, seed) for choice in settings.models or ()]
    suites = data.problems["suite"].astype(str)
    origins = suites.where(suites == "cmop-generated", "benchmarks")
    for name, joined in JOINED.items():
        folds = make_folds(SPLIT, data.problems.assign(suite=suites.replace(joined)), seed)
        found = {model.title: cross_validate(model, data, folds, seed, cache) for model in models}
        for groups in suites, origins:
            grouped = replace(data, problems=data.problems.assign(suite=groups))
            yield Scoreboard(grouped, name, folds, models, found, settings.missed_tie, seed).metrics


def _intervals(ax: Axes, table: pd.DataFrame, metric: str, rows: dict[str, tuple]) -> None:
    """A row of intervals for each (split, model, group)."""
    for index, ending in enumerate(SERIES):
        found = table.loc[[(*row, metric + ending) for row in rows.values()]]
        places, style = np.arange(len(rows)) + 0.3 * index - 0.15, series_style(index)
        ax.hlines(places, found["low"], found["high"], color=style["color"])
        ax.plot(found["value"], places, **style | {"linestyle": ""})
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.set_yticks(range(len(rows)), rows)
    ax.invert_yaxis()


def figure_of(metrics: pd.DataFrame) -> Figure:
    table = metrics.set_index(["split", "model", "group", "metric"])
    legend = [*SERIES.values(), VIRTUAL_BEST]
    figure, (left, right) = new_figure(
        2,
        2,
        left=1.65,
        gap=(1.4, 0),
        legend=legend,
        look=lambda i: series_style(i) | {"linestyle": ""},
    )
    models = metrics.query("metric == 'gain' and model != 'mean'")["model"].unique()
    rows = {f"{model}\n{split}": (split, model, "all") for model in models for split in JOINED}
    _intervals(left, table, "gap_closed", rows)
    left.axvline(0.5, color="grey", linewidth=0.8, linestyle=":")
    left.set_xlabel("share of the gap closed (dotted: the goal)")
    set_title(left, "All problems")

    groups = [group for group in metrics["group"].unique() if group.startswith("suite=")]
    groups.remove("suite=benchmarks")
    rows = {group.removeprefix("suite="): ("suites", COST_AWARE, group) for group in groups}
    _intervals(right, table, "gain", rows)
    areas = metrics.query("split == 'suites' and metric == 'performance'")
    areas = areas.pivot(index="group", columns="model", values="value").loc[groups]
    gaps = areas[VIRTUAL_BEST] - areas.filter(like="single best").iloc[:, 0]
    right.plot(gaps, range(len(groups)), **series_style(2) | {"linestyle": ""})
    right.set_xlabel("AOCC above the single best's")
    set_title(right, f"{COST_AWARE}, by the suite left out")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, nargs="?", default="cmop-selection.toml")
    parser.add_argument("store", type=Path, nargs="?", default="store")
    given = parse_arguments(parser)
    if given.tiny:
        given.study, given.store = run_tiny("cmop-selection", TINY), TINY_STORE
    metrics = pd.concat(scores(given.study, given.store))
    metrics = metrics.drop_duplicates(["split", "model", "metric", "group"])
    metrics = metrics[~metrics["metric"].isin(["pre", "error_minus_mean"])]
    write_csv(metrics.round(5), page_file("cmop-selection.csv"))
    save_figure(figure_of(metrics), "cmop-selection.png")
    print(metrics.query("group in ('all', 'suite=benchmarks')").round(4).to_string(index=False))


if __name__ == "__main__":
    main()
