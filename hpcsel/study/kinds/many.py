"""Studies with three or more objectives, which select an algorithm by a measure of I_CMOP."""

from typing import TYPE_CHECKING

from hpcsel.learning.dataset import Columns
from hpcsel.study.kinds.base import StudyKind
from hpcsel.study.kinds.constrained import ConstrainedKind
from hpcsel.study.spec import Study

if TYPE_CHECKING:
    from hpcsel.study.tasks import Task


class ManyKind(StudyKind):
    problems_have = "three or more objectives"
    measure = "rank"
    own_keys = ("front_evaluations", "precision_floor", "missed_tie")
    run_columns = ConstrainedKind.run_columns

    def __init__(self, objectives: int) -> None:
        self._objectives = objectives

    def tasks(self, study: Study, dim: int) -> "list[Task]":
        from hpcsel.study.kinds.many_tasks import many_tasks

        return many_tasks(self._objectives, study, dim)

    def check_evaluation(self, study: Study, problems: Columns) -> None:
        from hpcsel.features.many import FAMILIES
        from hpcsel.learning.planning import check_ranking

        check_ranking(study.evaluation, problems, study.base, study.seed, FAMILIES)

    def uses_probes(self, study: Study, problems: Columns) -> bool:
        return False
