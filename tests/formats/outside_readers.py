"""Our exports as the field's own tools read them. A test skips where its tool is absent."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd
import pytest


class Scenario(NamedTuple):
    features: pd.DataFrame  # a row a problem: the mean over repeats
    performance: pd.DataFrame  # a row a problem, a column an algorithm: the mean over runs
    folds: pd.Series
    steps: dict[str, list[str]]
    maximize: bool
    single_best: float  # by asf's own metrics, as means over the problems
    virtual_best: float


def read_with_asf(folder: Path) -> Scenario:
    """Names are decoded to the originals."""
    pytest.importorskip("arff", reason="needs asf[aslib]")
    reader = pytest.importorskip("asf.scenario.aslib_reader", reason="needs asf[aslib]")
    from asf.metrics.baselines import single_best_solver, virtual_best_solver

    features, performance, _, cv, steps, maximize, cutoff, _ = reader.read_aslib_scenario(
        str(folder)
    )
    return Scenario(
        features.rename(index=unquote, columns=unquote),
        performance.rename(index=unquote, columns=unquote),
        cv["fold"].rename(index=unquote).astype(int),
        {unquote(step): list(map(unquote, info["provides"])) for step, info in steps.items()},
        maximize,
        single_best_solver(performance, maximize, cutoff) / len(performance),
        virtual_best_solver(performance, maximize, cutoff) / len(performance),
    )


def read_with_iohinspector(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs and their curves, which share the column data_id.

    Runs have algorithm_name, function_name, function_id, dimension, instance, run_id, evals and
    best_y from the JSON files, and last_y from the data files. Curves have evaluations and raw_y.
    """
    iohinspector = pytest.importorskip("iohinspector", reason="needs iohinspector")
    manager = iohinspector.DataManager()
    manager.add_folder(str(folder))
    runs = manager.overview.to_pandas()
    curves = manager.load(monotonic=False).to_pandas()
    runs["last_y"] = runs["data_id"].map(curves.groupby("data_id")["raw_y"].last())
    order = ["algorithm_name", "function_id", "dimension", "run_id"]
    return runs.sort_values(order, ignore_index=True), curves


def best_within(curves: pd.DataFrame, evaluations: list[int]) -> pd.DataFrame:
    """iohinspector's fixed-budget values: a row a data_id, a column a budget."""
    import iohinspector
    import polars

    aligned = iohinspector.turbo_align(polars.from_pandas(curves), evaluations).to_pandas()
    return aligned.pivot(index="data_id", columns="evaluations", values="raw_y")


def aocc_by_iohinspector(folder: Path, budget: int) -> pd.DataFrame:
    """With the bounds 1e-8 and 1e2: a row per function, and a column per algorithm."""
    iohinspector = pytest.importorskip("iohinspector", reason="needs iohinspector")
    manager = iohinspector.DataManager()
    manager.add_folder(str(folder))
    curves = iohinspector.metrics.transform_fval(manager.load(True, True), lb=1e-8, ub=1e2)
    keys = ["function_id", "algorithm_name"]
    areas = iohinspector.metrics.get_aocc(curves, budget, free_vars=keys)
    return areas.pivot(index=keys[0], columns=keys[1], values="AOCC")
