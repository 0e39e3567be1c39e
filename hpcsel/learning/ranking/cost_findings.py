"""The result in words, where the measure has a size: does choosing by the features pay?"""

import math

from hpcsel.core.wording import counted
from hpcsel.learning.ranking.gains import Gain
from hpcsel.learning.ranking.scoreboard import UNCHARGED, Scoreboard
from hpcsel.learning.wording import Verdict, number, with_interval


def cheapest(board: Scoreboard, models: list[str]) -> str:
    """The model whose choices cost least; of equals, the one that would if features were free."""
    return min(models, key=lambda model: (board.loss(model), board.loss(model, charged=False)))


def cost_conclusion(board: Scoreboard, model: str, parted: bool) -> tuple[str, str]:
    """One plain sentence, and any further numbers that it rests on."""
    verdict, measure = board.against_best_algorithm(model), board.data.size.name
    if verdict is Verdict.TOO_FEW:
        return f"Too few {board.data.unit}s were tested to tell whether the features help.", ""
    chooses = f"by {measure}, {model} chooses"
    if verdict is not Verdict.BETTER:
        for other in sorted(board.charged, key=lambda name: board.loss(name, charged=False))[:1]:
            if not parted and board.against_best_algorithm(other, charged=False) is Verdict.BETTER:
                return (
                    "There is no clear sign that the features pay: by"
                    f" {measure}, {other} beats the single best algorithm only if they are free.",
                    _figures(board, other, f" {other} has") if other != model else "",
                )
        if verdict is Verdict.WORSE:
            return f"The features do not help: {chooses} worse than the single best algorithm.", ""
        return "There is no clear sign that the features help to choose an algorithm.", ""
    control = board.control
    return Gain(
        f"on unseen problems and {chooses} better than any single algorithm",
        f"{model} beats the single best algorithm",
        board.get(model, "gap_closed")[0],
        board.get(control, "gap_closed")[0] if control else 0,
        _value(board, control) if control else "",
    ).conclusion(board, parted)


def cost_numbers(board: Scoreboard, model: str, subject: str) -> str:
    """What the model's choices cost, with and without its features."""
    tested = f"On {counted(len(board.groups['all']), 'held-out problem')} ({board.split})"
    text = _figures(board, model, f"{tested}, {subject} has a mean {board.data.size.name} of")
    gain = board.get(model, "gain")
    if math.isfinite(gain[0]):
        text += f" Its gain over the single best is {with_interval(*gain, 'performance')}."
    if share := board.share_without_features(model):
        text += f" On {share:.0%} of the problems it chose a fixed algorithm, without features."
    return f"{text} Its pairwise ranking error is {board.error(model):.3f}."


def _figures(board: Scoreboard, model: str, start: str) -> str:
    if model not in board.charged:
        return f"{start} {_value(board, model)}."
    free = _value(board, model, "performance" + UNCHARGED)
    return f"{start} {_value(board, model)} with its features charged, and {free} without."


def _value(board: Scoreboard, model: str, metric: str = "performance") -> str:
    return number(board.get(model, metric)[0], metric)
