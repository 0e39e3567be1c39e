"""The benchmarking part of a report, as far as the source of the results allows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from hpcsel.learning.dataset import Dataset
from hpcsel.learning.measures import Measured
from hpcsel.learning.relatives import with_relatives
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.benchmark.comparison import comparison_sections
from hpcsel.report.benchmark.progress import progress_sections
from hpcsel.report.benchmark.sample import comparable, pools, thinned
from hpcsel.report.page import Section

# From some problems of a dataset, to the same with readers that skip the others' progress.
SampleReader = Callable[[Dataset], Dataset]


def benchmark_sections(
    data: Dataset,
    measured: Measured,
    settings: EvaluationSettings,
    seed: int,
    two_objectives: bool = False,
    reader: SampleReader | None = None,
) -> Iterator[Section]:
    """`measured` is `data` in the evaluation's measure."""
    if not data.is_table:
        target = settings.ert_target if settings.measure == "ert" else None
        shown, scope = _shown(replace(data, features={}), seed, reader)
        yield from progress_sections(shown, target, two_objectives, scope)
    # With a scenario's own folds, each instance is one case, as in published comparisons.
    cases = measured if "fold" in data.problems else with_relatives(measured)
    yield from comparison_sections(cases, seed)


def _shown(data: Dataset, seed: int, reader: SampleReader | None) -> tuple[Dataset, str]:
    """The problems and algorithms whose progress is drawn, and what to say about the others."""
    pool_of, scope = pools(data)[0], ""
    shared = comparable(data, pool_of)
    if lacking := (~shared).sum():
        scope += f" Problems left out for lacking an algorithm's runs: {lacking:,}."
    rows = thinned(data, shared, pool_of, seed)
    has_results = np.asarray(~np.isnan(data.values).all(axis=(0, 2)))
    if rows is not shared:
        scope += (
            f" This rests on a sample of {rows.sum():,} of the {shared.sum():,} problems, with all"
            f" their runs, drawn with the seed {seed}."
        )
    sample = data.only(rows)
    if reader and rows is not shared:
        sample = reader(sample)
    return sample.with_algorithms(has_results), scope
