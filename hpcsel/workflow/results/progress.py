"""What the store keeps beside each run's row: its progress and any final front."""

import numpy as np

from hpcsel.core.records import TAIL_BYTES
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.dataset import NoProgressError
from hpcsel.learning.progress import Progress
from hpcsel.study.packed_progress import unpack
from hpcsel.workflow.results.arrays import ResultArrays, minimised, stored
from hpcsel.workflow.results.budget import Budget


class PackedProgress:
    """The progress of the selected runs in the few bytes that the store keeps."""

    def __init__(self, selection: ResultArrays) -> None:
        self._tails, self.runs, self.present = selection.tails(
            {
                "best": lambda _, rows: minimised(rows["best"], rows),
                "optimum": lambda _, rows: minimised(rows["optimum"], rows),
                "evaluations": stored("evaluations"),
            }
        )
        _require_tails(self.runs[TAIL_BYTES][self.present], "their progress")
        self.budgets = selection.budgets()
        self._longest = self.budgets.max(initial=0)

    def unpack(self, runs: Ints | slice = slice(None)) -> tuple[Ints, Ints, Floats]:
        """How many improvements each of `runs` has, and all their times and values.

        `runs` are places in the flattened table of problems, algorithms and runs.
        """
        starts, sizes, bests, optima = (
            self.runs[name].ravel()[runs] for name in ("start", TAIL_BYTES, "best", "optimum")
        )
        return unpack(self._tails, starts, sizes, bests, optima, self._longest)


def stored_progress(selection: ResultArrays, at_budget: Budget | None = None) -> Progress:
    """The progress of the selected runs, up to `at_budget` if that is given."""
    packed = PackedProgress(selection)
    runs, present = packed.runs, packed.present
    counts, times, values = packed.unpack()
    progress = Progress(
        times,
        values,
        starts=(counts.cumsum() - counts).reshape(present.shape),
        counts=counts.reshape(present.shape),
        lengths=np.where(present, runs["evaluations"], np.nan),
        budgets=packed.budgets,
        references=np.fmin.reduce(runs["optimum"], axis=(1, 2), initial=np.nan),
    )
    if at_budget is not None:
        progress = progress.until(selection.budgets(at_budget))
    return progress.with_references()


def stored_run_fronts(selection: ResultArrays) -> tuple[tuple[Ints, ...], Floats]:
    """The problem, algorithm and run of each point of the final fronts, and its objectives."""
    tails, runs, present = selection.tails(
        {name: stored(name) for name in ("front_points", "ideal")}
    )
    _require_tails(runs[TAIL_BYTES][present], "their final fronts")
    counts = runs["front_points"][present].astype(np.int64)
    ends = (runs["start"] + runs[TAIL_BYTES])[present]
    objectives = selection.manifest.objectives
    starts = ends - counts * objectives * np.dtype("<f4").itemsize
    parts = (tails.data[start:end] for start, end in zip(starts, ends, strict=True))
    points = np.frombuffer(b"".join(parts), "<f4").reshape(-1, objectives)
    where = tuple(np.repeat(axis, counts) for axis in np.nonzero(present))
    return where, points + runs["ideal"][where].reshape(-1, objectives)


def _require_tails(sizes: Ints, what: str) -> None:
    if lacking := np.count_nonzero(sizes == 0):
        raise NoProgressError(
            f"{lacking:,} of {len(sizes):,} runs were stored by an earlier hpcsel, without {what}. "
            'Set measure = "ert" or "aocc" under [evaluation] in the study, and `hpcsel run` '
            "computes them again, with the same seeds"
        )
