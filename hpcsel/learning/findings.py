"""The result of a ranking study in words, and as a small table."""

import math

import pandas as pd

from hpcsel.learning.scoreboard import VIRTUAL_BEST, Scoreboard

FEWEST_UNITS = 5  # a bootstrap over fewer functions gives intervals that are far too narrow


def number(value: float, metric: str) -> str:
    """A metric's value as the terminal and the report show it."""
    if math.isnan(value):
        return "n/a"
    if metric == "gap_closed":
        return f"{round(100 * value)}%"
    return f"{value:#.4g}".rstrip(".") if metric == "performance" else f"{value:.3f}"


def with_interval(value: float, low: float, high: float, metric: str) -> str:
    ends = "" if math.isnan(low) else f" ({number(low, metric)} to {number(high, metric)})"
    return number(value, metric) + ends


def summary(board: Scoreboard) -> pd.DataFrame:
    """Each model's ranking error by group; with no model, each algorithm's mean rank."""
    if not board.scores:
        means = board.labels.ranks[board.labels.ranked].mean(axis=0)
        order = means.argsort(kind="stable")
        rows = [[board.labels.algorithms[i], number(means[i], "mean_rank")] for i in order]
        return pd.DataFrame(rows, columns=["algorithm", "mean rank"])
    lines = [(group, "pre", group) for group in board.groups]
    lines.append(("gap closed", "gap_closed", "all"))
    rows = [
        [label, *(number(board.get(model, metric, group)[0], metric) for model in board.scores)]
        for label, metric, group in lines
    ]
    return pd.DataFrame(rows, columns=["ranking error", *board.scores])


def finding(board: Scoreboard, obstacle: str) -> str:
    """`obstacle` says why no model was evaluated, if none was."""
    single, virtual = (
        number(board.get(solver, board.measure)[0], board.measure)
        for solver in (board.single_best, VIRTUAL_BEST)
    )
    solvers = (
        f"The single best solver, {board.best_algorithm}, has a mean"
        f" {board.measure.removeprefix('mean_')} of {single} and the virtual best {virtual}"
    )
    if not board.scores:
        return f"{solvers}. No model was evaluated: {obstacle}."

    # An order chosen with hindsight is a yardstick, and no model to use.
    usable = board.learners or ([board.baseline] if board.baseline else board.scores)
    model = min(usable, key=lambda name: board.get(name, "pre")[0])
    count = len(board.groups["all"])
    error = (
        f"On {count:,} held-out problem{'s' * (count > 1)} ({board.split}), {model} has a pairwise"
        f" ranking error of {number(board.get(model, 'pre')[0], 'pre')}"
    )
    share = board.get(model, "gap_closed")[0]
    if math.isnan(share):
        gap = "there is no gap to close"
    else:
        verb = "closes {} of the gap" if share >= 0 else "widens the gap by {}"
        gap = f"{model} {verb.format(number(abs(share), 'gap_closed'))}"
    return f"{error}{_against_baseline(board, model)}. {solvers}; {gap}."


def _against_baseline(board: Scoreboard, model: str) -> str:
    if board.baseline is None or board.baseline == model:
        return ""
    _, low, high = board.get(model, "error_minus_mean")
    verdict = (
        "clearly better" if high < 0 else "clearly worse" if low > 0 else "no clear difference"
    )
    if math.isnan(low) or board.independent_units < FEWEST_UNITS:
        verdict = f"too few {board.unit}s to judge the difference"
    text = (
        f", against {number(board.get(board.baseline, 'pre')[0], 'pre')} for always predicting"
        f" the mean ranks: {verdict}"
    )
    alphas = [group for group in board.groups if group.startswith("alpha=")]
    ahead = [group for group in alphas if board.get(model, "error_minus_mean", group)[0] < 0]
    if 0 < len(ahead) < len(alphas):
        listed = ", ".join(group.removeprefix("alpha=") for group in ahead)
        where = f"alpha {listed}" if len(ahead) <= 11 else f"{len(ahead)} of {len(alphas)} alphas"
        text += f". The error of {model} is the lower one at {where}, and not elsewhere"
    return text
