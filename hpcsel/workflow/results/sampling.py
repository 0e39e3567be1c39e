"""Reading the progress of some problems only, as that of a large study would fill the memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hpcsel.learning.dataset import Dataset, Traces
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.runs import dataset_of_runs
from hpcsel.workflow.stored_study import StoredStudy

if TYPE_CHECKING:
    from hpcsel.learning.progress import Progress


def sample_reader(opened: StoredStudy, at_budget: Budget | None) -> Callable[[Dataset], Dataset]:
    """From some problems of the study's dataset, to the same with readers of their own."""

    def with_readers(sample: Dataset) -> Dataset:
        wanted = np.isin(opened.manifest.columns["problem"], sample.names)
        selection = ResultArrays(opened, wanted, partial=True)

        def progress() -> "Progress":
            from hpcsel.workflow.results.progress import stored_progress  # it imports numba

            return stored_progress(selection, at_budget)

        def traces() -> Traces:
            read = dataset_of_runs(selection, at_budget).traces
            assert read
            return read()

        return replace(sample, progress=progress, traces=traces)

    return with_readers
