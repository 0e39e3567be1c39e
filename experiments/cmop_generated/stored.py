"""The preset's stored results, and where the page's files go."""

import tempfile
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from hpcsel.archive.fits import FitCache
from hpcsel.formats.csv_files import write_csv
from hpcsel.learning.dataset import ENCODER, PROBE, SCALE_FREE
from hpcsel.learning.measures import Measured, classes
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.style import save_figure
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.stored_study import open_study


class Stored:
    def __init__(self, study: Path, store: Path, out: Path) -> None:
        opened = open_study(study, store)
        self.selection, self.cache, self._out = ResultArrays(opened), FitCache(opened.store), out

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
        write_csv(table.round(6), self._out / f"cmop-generated-{name}.csv")

    def save_figure(self, name: str, figure: Figure) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            save_figure(figure, self._out / f"cmop-generated-{name}.png", Path(scratch, "a.pdf"))
