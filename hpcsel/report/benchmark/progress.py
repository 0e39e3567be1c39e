"""The sections on how the runs progressed: runtime ECDFs, convergence and expected running time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hpcsel.learning.dataset import Dataset, NoProgressError
from hpcsel.report import style
from hpcsel.report.benchmark import figures, numbers
from hpcsel.report.benchmark.numbers import ShownRuns
from hpcsel.report.page import Chart, Note, Section, Table

MOST_ROWS = 200
_NEVER = "\N{INFINITY}"
_ERT = "Expected running time"


def progress_sections(
    data: Dataset, target: float | None, two_objectives: bool, scope: str
) -> Iterator[Section]:
    """`scope` ends each caption, and says which problems are left out."""
    try:
        runs = numbers.runs_of(data, two_objectives)
    except NoProgressError as error:
        yield Note("Runtime ECDFs, convergence and ERT", f"Left out: {error}.")
        return
    if not runs.is_exact:
        scope += " The runs were stored without their progress, so the points are the checkpoints."
    elif np.isnan(data.column("optimum", np.nan)).any():
        scope += " Where the optimum is unknown, the best value of any run stands for it."
    if any(len(points) > 1 for points in runs.evaluations.values()):
        yield _ecdfs(runs, two_objectives, scope)
        yield _convergence(runs, scope)
    if runs.is_exact:
        yield _running_times(runs, target, scope)
    else:
        yield Note(
            _ERT,
            "Left out: an earlier hpcsel stored runs without their progress. With"
            ' measure = "ert" under [evaluation], hpcsel run computes them again.',
        )


def _ecdfs(runs: ShownRuns, two_objectives: bool, scope: str) -> Chart:
    table = numbers.runtime_ecdf(runs)
    targets = "1 to 1e-5, in the quality indicator I_CMOP" if two_objectives else "100 to 1e-8"
    scaled = (
        " For a function with no standard units, they run ten powers of ten down from the median"
        " precision of its runs' first values."
    )
    return Chart(
        "runtime-ecdf",
        "Runtime ECDFs",
        figures.draw_ecdfs(table),
        "Each line is an empirical cumulative distribution (ECDF): the share of the targets that"
        " the runs have reached, on average. Higher is better. A target is a precision, that is, a"
        f" distance from the optimal value. The 51 targets run from {targets}."
        f"{scaled * runs.is_scaled} A run that has ended keeps its last value: no restarts are"
        f" simulated.{scope}",
        "One panel per dimension and one line per algorithm: the share of targets reached in time",
        table,
    )


def _convergence(runs: ShownRuns, scope: str) -> Chart:
    shown = numbers.featured_pools(runs)
    table, dims = numbers.convergence(runs, shown), shown["dim"].unique()
    some = f" These are {len(shown)} of the {len(runs.pools):,} pairs of function and dimension."
    return Chart(
        "convergence",
        "Convergence" + f" at D = {dims[0]}" * (len(dims) == 1),
        figures.draw_convergence(table),
        "The precision, which is the distance of the best value so far from the optimum, down to"
        " the hardest target. Lines are medians over all runs and instances, and bands reach from"
        f" the lower to the upper quartile.{some * (len(shown) < len(runs.pools))}{scope}",
        "One panel per function and one line per algorithm: the precision against the evaluations",
        table,
    )


def _running_times(runs: ShownRuns, target: float | None, scope: str) -> Table:
    targets = {*numbers.ERT_TARGETS, *([] if target is None else [target])}
    table, names = numbers.running_times(runs, sorted(targets)[::-1]), list(runs.data.algorithms)
    caption = (
        "A run hits the target when it reaches that precision. The expected running time (ERT) is"
        " the evaluations that all runs spent until they hit or ended, divided by the number of"
        " hits. D is the number of variables."
    )
    if target is None:
        target = numbers.telling_target(table)
        caption += " The target is the hardest with a hit in half the cells, or else the easiest."
    at_target = table[table["target"] == target]
    times, hits, tries = (
        at_target[column].to_numpy().reshape(-1, len(names))[:MOST_ROWS]
        for column in ("ert", "successes", "runs")
    )
    least = times.min(axis=1, keepdims=True)
    if len(names) <= style.MOST_LINES:
        cells = np.vectorize(lambda time, n, of: f"{_figure(time)} ({n}/{of})")(times, hits, tries)
        caption += " In brackets are the number of hits and the number of runs."
    else:
        ratios = times / np.where(np.isinf(least), 1, least)
        cells = np.hstack([np.vectorize(_figure)(least), np.vectorize(_figure)(ratios, 1)])
        names = ["least ERT", *names]
        caption += " Each algorithm's ERT is given as a multiple of the least in its row."
    keys = runs.pools[["function", "dim"]][:MOST_ROWS].set_axis(["function", "D"], axis=1)
    frame = pd.concat([keys, pd.DataFrame(cells, columns=names)], axis=1)
    bold = np.zeros(frame.shape, bool)
    bold[:, -times.shape[1] :] = (times == least) & np.isfinite(times)
    if len(runs.pools) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS} of {len(runs.pools):,} rows."
    caption += f" The best is bold, and {_NEVER} means no hit. The CSV file has more targets."
    return Table(
        f"{_ERT} to a precision of {target:g}", frame, caption + scope, {}, "ert", table, bold
    )


def _figure(value: float, decimals: int = 0) -> str:
    return _NEVER if np.isinf(value) else f"{value:,.{decimals * (value < 9.95)}f}"
