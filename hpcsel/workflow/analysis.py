"""From a dataset to its report: measure, train and test, write. The measure picks the analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpcsel.core.types import Json
from hpcsel.learning.classification.evaluation import (
    evaluate_classification,
)
from hpcsel.learning.cross_validate import FitStore
from hpcsel.learning.dataset import PROBES, Dataset
from hpcsel.learning.measures import Measured, SampleSource, measured
from hpcsel.learning.ranking.evaluation import RankingEvaluation, evaluate_ranking
from hpcsel.learning.ranking.selector.file import FILE_NAME, NamedSelector
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.benchmark.sections import SampleReader, benchmark_sections
from hpcsel.report.classification.sections import write_classification_report
from hpcsel.report.page import Section, check_report_folder
from hpcsel.report.ranking.landscapes import landscapes_of
from hpcsel.report.ranking.sections import write_ranking_report
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.evaluation import Evaluation, ReportPath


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
    samples: SampleSource | None = None
    reader: SampleReader | None = None
    has_fronts: bool = False  # the values are I_CMOP, which has targets of its own

    def run(self, data: Dataset, measure: str) -> Evaluation:
        """`measure` is the source's default, which the settings may replace."""
        check_report_folder(self.folder, *[FILE_NAME] * (PROBES in data.features))
        table = replace(measured(data, self.settings, measure), samples=self.samples)
        testing = table, self.settings, self.seed, self.base, self.cache, self.observer.advance
        try:
            outcome = (
                evaluate_classification(*testing) if table.levels else evaluate_ranking(*testing)
            )
        finally:
            self.observer.finish()
        benchmark = [
            *benchmark_sections(data, table, self.settings, self.seed, self.has_fronts, self.reader)
        ]
        if isinstance(outcome, RankingEvaluation):
            page = self._ranking_report(table, outcome, benchmark)
        else:
            facts = {**self.facts, "Reference hypervolume": self.settings.reference}
            page = write_classification_report(
                self.folder, self.title, table, outcome, facts, benchmark
            )
        tables = outcome.summary, outcome.metrics
        return Evaluation(outcome.finding, *tables, ReportPath(page), outcome.predictions)

    def _ranking_report(
        self, data: Measured, outcome: RankingEvaluation, benchmark: Sequence[Section]
    ) -> Path:
        facts, files = self.facts, {}
        if outcome.selector:
            names, revision = data.features[PROBES].names, self.probing_revision
            named = NamedSelector(outcome.selector, data.algorithms, names, revision, self.recipes)
            facts = {"Trained model, for hpcsel recommend --model": FILE_NAME, **facts}
            files[FILE_NAME] = named.save
        pictures = landscapes_of(data.problems)
        return write_ranking_report(
            self.folder, self.title, data, outcome, facts, pictures, files, benchmark
        )
