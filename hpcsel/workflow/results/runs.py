"""A study's stored runs as a dataset without features, which is quick to read."""

import functools
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats, Rows
from hpcsel.learning.dataset import Dataset, Traces
from hpcsel.study.manifest import PROBLEM_COLUMNS, RUNS, TaskEntry
from hpcsel.workflow.results.arrays import ResultArrays, minimised, trace_at
from hpcsel.workflow.results.budget import Budget

if TYPE_CHECKING:
    from hpcsel.learning.progress import Progress


def problems_frame(selection: ResultArrays) -> pd.DataFrame:
    return pd.DataFrame({name: selection.column(name) for name in PROBLEM_COLUMNS})


def dataset_of_runs(selection: ResultArrays, at_budget: Budget | None = None) -> Dataset:
    """Judged at their end or `at_budget`: exactly at a checkpoint, and else by their progress.

    `problems` gets a column `invalid_runs`: how many met a value that is not finite.
    """
    budgets = selection.budgets(at_budget)
    checkpoint = at_budget if at_budget and at_budget.is_checkpoint(selection.tasks(RUNS)) else None

    def result(task: TaskEntry, rows: Rows) -> Floats:
        best = rows["best"]
        if checkpoint:
            column = task.identity["checkpoints"].index(checkpoint.in_dim(task.dim))
            best = rows["trace"][:, column]
        return _worst_for_nan(minimised(best, rows))

    @functools.cache
    def traces() -> Traces:
        checkpoints = [n for n in selection.checkpoints if n <= budgets.max()]
        read = trace_at(checkpoints)

        def trace(task: TaskEntry, rows: Rows) -> Floats:
            # Between and past its own checkpoints, a run keeps its last value.
            values = _worst_for_nan(minimised(read(task, rows).T, rows).T)
            if at_budget:
                values[:, np.greater(checkpoints, at_budget.in_dim(task.dim))] = np.inf
            return np.minimum.accumulate(values, axis=1)

        return Traces(np.array(checkpoints), selection.runs({"trace": trace})[0]["trace"])

    @functools.cache
    def progress() -> "Progress":
        from hpcsel.workflow.results.progress import stored_progress  # it imports numba

        return stored_progress(selection, at_budget)

    runs, _ = selection.runs(
        {
            "result": result,
            "optimum": lambda _, rows: minimised(rows["optimum"], rows),
            "invalid": lambda _, rows: rows["invalid"] > 0,
        }
    )
    problems = problems_frame(selection).assign(
        budget=budgets,
        optimum=np.fmin.reduce(runs["optimum"], axis=(1, 2), initial=np.nan),
        standard_units=selection.standard_units,
        invalid_runs=runs["invalid"].sum(axis=(1, 2)),
    )
    data = Dataset(problems, selection.algorithms, runs["result"], {}, progress, traces=traces)
    if at_budget and not checkpoint:
        from hpcsel.learning.performance import cut_at

        return cut_at(data, budgets)
    return data


def _worst_for_nan(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.inf, values)
