"""What differs between kinds of study.

Reading results needs a kind too, so its methods import the tasks and models that they use.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hpcsel.core.types import Floats
from hpcsel.learning.dataset import Columns
from hpcsel.study.spec import Study

if TYPE_CHECKING:
    from hpcsel.study.tasks import Task

# From a study, a problem and a repeat, to the points and values behind its landscape features.
Sampler = Callable[[Study, Any, int], tuple[Floats, Floats]]


class StudyKind(ABC):
    problems_have: str  # for messages
    measure: str  # what the models learn, unless the study names another measure
    own_keys: tuple[str, ...]  # the keys of a study that every other kind refuses
    run_columns: tuple[str, ...]  # what only this kind stores of a run

    @abstractmethod
    def tasks(self, study: Study, dim: int) -> "list[Task]":
        """All that the study may compute for a problem with `dim` variables."""

    @abstractmethod
    def check_evaluation(self, study: Study, problems: Columns) -> None:
        """Refuse, before any work is done, what the evaluation could not follow."""

    @abstractmethod
    def uses_probes(self, study: Study, problems: Columns) -> bool:
        """Whether a model could use the probes among its tasks, with these problems."""

    def sampler(self) -> Sampler | None:
        """What draws the features' samples again, if models of this kind may ask for them."""
        return None
