"""Studies with two objectives and constraints, which predict each algorithm's class."""

from typing import TYPE_CHECKING

from hpcsel.learning.dataset import Columns
from hpcsel.study.kinds.base import StudyKind
from hpcsel.study.spec import Study

if TYPE_CHECKING:
    from hpcsel.study.tasks import Task


class ConstrainedKind(StudyKind):
    problems_have = "two objectives"
    measure = "class"
    own_keys = ("front_evaluations", "known_front", "levels", "reference")
    run_columns = ("violation_scale", "distance_scale")

    def tasks(self, study: Study, dim: int) -> "list[Task]":
        from hpcsel.study.kinds.constrained_tasks import constrained_tasks

        return constrained_tasks(study, dim)

    def check_evaluation(self, study: Study, problems: Columns) -> None:
        from hpcsel.learning.planning import check_classification

        check_classification(study.evaluation, problems, study.base)

    def uses_probes(self, study: Study, problems: Columns) -> bool:
        return len(problems["problem"]) > 1
