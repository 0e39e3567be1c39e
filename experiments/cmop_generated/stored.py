"""The preset's stored results, and the tables that the page links to."""

import shutil
from functools import cached_property
from pathlib import Path

import pandas as pd

from experiments.pages import page_file
from hpcsel.archive.fits import FitCache
from hpcsel.formats.csv_files import write_csv
from hpcsel.learning.dataset import ENCODER, PROBE, SCALE_FREE
from hpcsel.learning.measures import Measured, classes
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.stored_study import open_study


class Stored:
    def __init__(self, study: StudyLike, store: Path) -> None:
        opened = open_study(study, store)
        self.selection, self.cache = ResultArrays(opened), FitCache(opened.store)
        self._report = opened.store.report

    @cached_property
    def data(self) -> Measured:
        return self._with(SCALE_FREE, PROBE)

    @cached_property
    def encoded_data(self) -> Measured:
        """This needs the extra `encoder`."""
        return self._with(SCALE_FREE, PROBE, ENCODER)

    def _with(self, *features: str) -> Measured:
        model = {"name": "ordinal-forest", "features": list(features)}
        settings = EvaluationSettings.model_validate({"models": [model]})
        return classes(stored_dataset(self.selection, None, settings, self.cache), settings)

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table.round(6), page_file(f"cmop-generated-{name}.csv"))

    def copy_metrics(self) -> None:
        shutil.copy(self._report / "metrics.csv", page_file("cmop-generated.csv"))
