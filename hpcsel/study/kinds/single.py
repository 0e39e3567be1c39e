"""Studies with one objective, which rank the algorithms."""

from typing import TYPE_CHECKING

from hpcsel.learning.dataset import PROBES, Columns
from hpcsel.study.kinds.base import Sampler, StudyKind
from hpcsel.study.spec import Study

if TYPE_CHECKING:
    from hpcsel.study.tasks import Task


class SingleKind(StudyKind):
    problems_have = "one objective"
    measure = "rank"
    own_keys = ("groups", "scale_y", "precision_floor", "missed_tie")
    run_columns = ("x", "found_at")

    def tasks(self, study: Study, dim: int) -> "list[Task]":
        from hpcsel.study.kinds.single_tasks import single_tasks

        return single_tasks(study, dim)

    def check_evaluation(self, study: Study, problems: Columns) -> None:
        from hpcsel.features.ela.groups import DEFAULT_GROUPS
        from hpcsel.learning.planning import check_ranking

        groups = study.features.groups or DEFAULT_GROUPS
        check_ranking(study.evaluation, problems, study.base, study.seed, groups)

    def uses_probes(self, study: Study, problems: Columns) -> bool:
        from hpcsel.learning.planning import ranking_feature_sets

        algorithms = len(study.algorithms)
        return PROBES in ranking_feature_sets(study.evaluation, problems, algorithms, study.seed)

    def sampler(self) -> Sampler:
        from hpcsel.study.kinds.single_tasks import feature_sample

        return feature_sample
