"""How a clear gain is stated, with whatever casts doubt on it."""

from typing import NamedTuple

from hpcsel.learning.ranking.scoreboard import Scoreboard
from hpcsel.learning.splits import GIVEN_FOLDS

_SMALL_GAIN = 0.1
_GIVEN_AWAY = 0.5  # the share of a model's gain that the control may reach without a warning


class Gain(NamedTuple):
    in_full: str  # what the model does better
    in_brief: str
    share: float  # of all that could be gained
    control_share: float
    control_score: str

    def conclusion(self, board: Scoreboard, parted: bool) -> tuple[str, str]:
        """One plain sentence, and any further numbers that it rests on."""
        if parted:
            return (
                f"It is not clear that the features help: {self.in_brief}, but was trained on close"
                " relatives of the problems that tested it.",
                " A split that leaves out whole groups or functions would tell.",
            )
        helps = f"The features help{' a little' * (self.share < _SMALL_GAIN)}: {self.in_full}"
        if board.control and self.control_share > _GIVEN_AWAY * self.share:
            return (
                f"{helps}, but perhaps only by recognising the functions that it was trained on.",
                f" The model {board.control}, which can do nothing but recognise them, has"
                f" {self.control_score}; the split leave-function-out is stricter.",
            )
        if board.split == GIVEN_FOLDS:
            return f"{helps}.", " The folds came with the data, and may part close relatives."
        if board.data.unit == "problem":
            return (
                f"{helps}.",
                " Neither names nor features show close relatives among the problems. If there are"
                " some, a column called group keeps them in one fold.",
            )
        return f"{helps}.", ""
