"""From a dataset to its report: measure, train and test, write. The measure picks the analysis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from hpcsel.core.types import Json
from hpcsel.learning.classification.evaluation import (
    ClassificationEvaluation,
    evaluate_classification,
)
from hpcsel.learning.cross_validate import FitStore
from hpcsel.learning.dataset import PROBES, Dataset
from hpcsel.learning.measures import MEASURES, Measured
from hpcsel.learning.ranking.evaluation import RankingEvaluation, evaluate_ranking
from hpcsel.learning.ranking.selector.file import FILE_NAME, NamedSelector
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.classification.sections import write_classification_report
from hpcsel.report.page import check_report_folder
from hpcsel.report.ranking.landscapes import landscapes_of
from hpcsel.report.ranking.sections import write_ranking_report
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.evaluation import Evaluation, ReportPath

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Analysis:
    title: str
    folder: Path  # for the report
    settings: EvaluationSettings
    seed: int
    base: Path  # the folder that users' files are relative to
    observer: Observer
    facts: Mapping[str, str]  # for the foot of the report
    cache: FitStore | None = None
    probing_revision: int = 0  # this and the algorithms' recipes are saved with the selector
    recipes: Mapping[str, Json] = field(default_factory=dict)

    def run(self, data: Dataset, measure: str) -> Evaluation:
        check_report_folder(self.folder, *[FILE_NAME] * (PROBES in data.features))
        measured = MEASURES[measure](data, self.settings)
        return self._classes(measured) if measured.levels else self._ranks(measured)

    def _ranks(self, data: Measured) -> Evaluation:
        outcome, facts, files = self._tested(evaluate_ranking, data), self.facts, {}
        if outcome.selector:
            names, revision = data.features[PROBES].names, self.probing_revision
            named = NamedSelector(outcome.selector, data.algorithms, names, revision, self.recipes)
            facts = {"Model for hpcsel recommend --model": FILE_NAME, **facts}
            files[FILE_NAME] = named.save
        pictures = landscapes_of(data.problems)
        page = write_ranking_report(self.folder, self.title, data, outcome, facts, pictures, files)
        return _evaluation(outcome, page)

    def _classes(self, data: Measured) -> Evaluation:
        outcome = self._tested(evaluate_classification, data)
        facts = {**self.facts, "Reference hypervolume": self.settings.reference}
        page = write_classification_report(self.folder, self.title, data, outcome, facts)
        return _evaluation(outcome, page)

    def _tested(self, evaluate: Callable[..., Outcome], data: Measured) -> Outcome:
        observer = self.observer
        try:
            return evaluate(data, self.settings, self.seed, self.base, self.cache, observer.advance)
        finally:
            observer.finish()


def _evaluation(outcome: RankingEvaluation | ClassificationEvaluation, page: Path) -> Evaluation:
    tables = outcome.summary, outcome.metrics
    return Evaluation(outcome.finding, *tables, ReportPath(page), outcome.predictions)
