"""The result of a ranking study in words, and as a small table."""

import math

import pandas as pd

from hpcsel.core.wording import counted
from hpcsel.learning.ranking.cost_findings import cheapest, cost_conclusion, cost_numbers
from hpcsel.learning.ranking.gains import Gain
from hpcsel.learning.ranking.scoreboard import UNCHARGED, VIRTUAL_BEST, Scoreboard
from hpcsel.learning.wording import FEWEST_UNITS, Verdict, number, verdict_on, with_cost


def summary(board: Scoreboard) -> pd.DataFrame:
    """Each model's result by group; with no model, each algorithm's mean rank."""
    if not board.errors:
        means = board.data.labels[board.data.known].mean(axis=0)
        order = means.argsort(kind="stable")
        rows = [[board.data.algorithms[i], number(means[i], "mean_rank")] for i in order]
        return pd.DataFrame(rows, columns=["algorithm", "mean rank"])
    sized = board.data.has_size
    lines = [(group, "performance" if sized else "pre", group) for group in board.groups]
    if board.charged:
        lines.append(("all, if features were free", "performance" + UNCHARGED, "all"))
    lines.append(("gap closed", "gap_closed", "all"))
    lines += [("ranking error", "pre", "all")] * sized
    rows = [
        [label, *(number(board.get(model, metric, group)[0], metric) for model in board.errors)]
        for label, metric, group in lines
    ]
    return pd.DataFrame(
        rows, columns=[board.data.size.name if sized else "ranking error", *board.errors]
    )


def finding(board: Scoreboard, obstacle: str, parted: bool) -> list[str]:
    """The conclusion, then the numbers.

    `obstacle` says why no model was evaluated, if none was, and `parted` whether the split puts
    close relatives on both sides.
    """
    if not board.errors:
        return [f"No model was evaluated: {obstacle}.", f"{_solvers(board)}."]
    # An order chosen with hindsight is a yardstick, and no model to use.
    usable = [*board.learners] or ([board.baseline] if board.baseline else list(board.errors))
    sized = board.data.has_size
    model = cheapest(board, usable) if sized else min(usable, key=board.error)
    subject = f"{model}, the best of {len(usable)} models," if len(usable) > 1 else model
    numbers = (cost_numbers if sized else _numbers)(board, model, subject)
    conclusion, reason = "Only baselines were evaluated: no model learnt from the features.", ""
    if board.learners:
        conclusion, reason = (cost_conclusion if sized else _conclusion)(board, model, parted)
        conclusion = with_cost(conclusion, board.data.runs_spent_on(board.learners[model].features))
    return [conclusion, numbers + reason, f"{_solvers(board)}; {_gap(board, model)}."]


def _numbers(board: Scoreboard, model: str, subject: str) -> str:
    return (
        f"On {counted(len(board.groups['all']), 'held-out problem')} ({board.split}), {subject} has"
        f" a pairwise ranking error of {board.error(model):.3f}, the share of pairs of algorithms"
        f" that it puts in the wrong order.{_against_baseline(board, model)}"
    )


def _conclusion(board: Scoreboard, model: str, parted: bool) -> tuple[str, str]:
    """One plain sentence, and any further numbers that it rests on."""
    ranks = f"{model} ranks the algorithms on unseen problems"
    against_mean = _verdict(board, model) if board.baseline else None
    if board.independent_units < FEWEST_UNITS or against_mean is Verdict.TOO_FEW:
        return f"Too few {board.data.unit}s were tested to tell whether the features help.", ""
    if against_mean is Verdict.WORSE:
        return f"The features do not help: {ranks} worse than one fixed order does.", ""
    unclear = "There is no clear sign that the features help to rank the algorithms"
    if against_mean is Verdict.UNCLEAR:
        return f"{unclear} on unseen problems.", ""

    # Leaving a function out tilts the mean ranks against it, so even a guess can beat them.
    fixed, against_fixed = board.against_best_order(model)
    if against_fixed is not Verdict.BETTER:
        return (
            f"{unclear} on unseen problems.",
            f" But the best fixed order, chosen with hindsight, has {fixed:.3f}, which {model} does"
            " not clearly beat.",
        )
    gain = fixed - board.error(model)
    better = f"{ranks} better than any fixed order does"
    by_control = fixed - board.error(board.control) if board.control else 0
    shown = f"{board.error(board.control):.3f}" if board.control else ""
    claim = Gain(better, f"{model} beats any fixed order", gain / fixed, by_control / fixed, shown)
    return claim.conclusion(board, parted)


def _verdict(board: Scoreboard, model: str) -> Verdict:
    _, low, high = board.get(model, "error_minus_mean")
    return verdict_on(-high, -low, board.independent_units)


def _against_baseline(board: Scoreboard, model: str) -> str:
    if board.baseline is None or board.baseline == model:
        return ""
    text = f" Always predicting the mean ranks gives {board.error(board.baseline):.3f}"
    if (verdict := _verdict(board, model)) is Verdict.TOO_FEW:
        return f"{text}."
    if verdict is Verdict.UNCLEAR:
        text += ": no clear difference."
    elif verdict is Verdict.BETTER and board.against_best_order(model)[1] is not Verdict.BETTER:
        text += "."  # the split misleads the mean ranks, so beating them shows nothing
    else:
        text += f", so {model} is {verdict.value}."
    alphas = [group for group in board.groups if group.startswith("alpha=")]
    ahead = [group for group in alphas if board.get(model, "error_minus_mean", group)[0] < 0]
    if 0 < len(ahead) < len(alphas):
        listed = ", ".join(group.removeprefix("alpha=") for group in ahead)
        where = f"alpha {listed}" if len(ahead) <= 11 else f"{len(ahead)} of {len(alphas)} alphas"
        text += f" On mixtures of two functions, {model} has the lower error only at {where}."
    return text


def _solvers(board: Scoreboard) -> str:
    single, virtual = (
        number(board.get(solver, board.measure)[0], board.measure)
        for solver in (board.single_best, VIRTUAL_BEST)
    )
    return (
        f"Always choosing the single best algorithm, {board.best_algorithm}, gives a mean"
        f" {board.data.size.name} of {single}, and choosing each problem's best"
        f" gives {virtual}"
    )


def _gap(board: Scoreboard, model: str) -> str:
    share, low, high = board.get(model, "gap_closed")
    if math.isnan(share):
        return "there is no gap to close"
    shown, choices = number(abs(share), "gap_closed"), f"the first choices of {model}"
    if math.isinf(share):
        return f"some of {choices} have an infinite cost"
    if round(100 * share) == 0:
        return f"{choices} close none of that gap"
    text = (
        f"{choices} close {shown} of that gap"
        if share > 0
        else f"{choices} widen that gap by {shown}"
    )
    is_sure = verdict_on(low, high, board.independent_units) in (Verdict.BETTER, Verdict.WORSE)
    return text if is_sure else f"{text}, which may be chance"
