"""An ASlib scenario as a dataset, scored as the field does."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.formats.aslib_reader import Scenario
from hpcsel.formats.tables.problem_tables import ProblemTables
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.sizes import TIMEOUT_PENALTY
from hpcsel.learning.tables import dataset_of_tables


def scenario_dataset(scenario: Scenario) -> tuple[Dataset, list[str]]:
    """The dataset, and notes on what stood in for missing values.

    `problems` gets the column `fold` if the scenario has folds, and for running times `cutoff`
    and `presolved`. The features' cost is in seconds.
    """
    runs, notes = scenario.runs, list[str]()
    names = runs.index.unique().sort_values()
    problems = pd.DataFrame({"problem": names})
    if scenario.is_runtime:
        if math.isnan(scenario.cutoff):
            scenario = replace(scenario, cutoff=_longest(runs["value"].to_numpy()))
            notes.append(f"There is no cutoff, so the longest time is taken: {scenario.cutoff:g}.")
        solved = (runs["status"] == "ok") & runs["value"].between(0, scenario.cutoff)
        costs = runs["value"].where(solved, TIMEOUT_PENALTY * scenario.cutoff).to_numpy()
        presolved = scenario.presolved.groupby(level=0).any().reindex(names, fill_value=False)
        problems = problems.assign(cutoff=scenario.cutoff, presolved=presolved.to_numpy(bool))
    else:
        costs = _qualities(scenario, notes)
    if scenario.folds is not None:
        folds = scenario.folds.reindex(names)
        if folds.isna().any():
            raise InputError(f"cv.arff has no fold for the instance {folds.isna().idxmax()!r}")
        problems["fold"] = folds.to_numpy(int)

    keys = runs.index, runs["algorithm"]
    repetitions = runs.groupby(list(keys)).cumcount()
    table = pd.Series(costs, [*keys, repetitions]).unstack(1).droplevel(1)
    features = _features(scenario, names)
    data = dataset_of_tables(ProblemTables(features, table, None, None))
    cost = None
    if scenario.is_runtime and scenario.costs is not None:
        cost = scenario.costs.groupby(level=0).mean().reindex(names, fill_value=0).to_numpy(float)
    sets = {name: own._replace(cost=cost) for name, own in data.features.items() if own.names}
    return replace(data, problems=problems, features=sets, maximize=scenario.maximize), notes


def _longest(values: Floats) -> float:
    if not np.isfinite(values).any():
        raise InputError("no run has a value")
    return float(values[np.isfinite(values)].max())


def _qualities(scenario: Scenario, notes: list[str]) -> Floats:
    """Lower is better. A run that timed out keeps the quality that it had reached by then."""
    runs = scenario.runs
    costs = -runs["value"] if scenario.maximize else runs["value"]
    finite = np.isfinite(costs)
    sound = finite & runs["status"].isin(["ok", "timeout"])
    # A failed run's value is a placeholder. It may stay only if it flatters nobody.
    rivals = costs.where(sound).groupby(level=0).transform("max")
    kept = sound | (finite & (costs >= rivals))
    if not kept.all():
        notes.append(f"Runs that failed or have no value count as the worst: {(~kept).sum():,}.")
    return costs.where(kept, _longest(costs.to_numpy())).to_numpy()


def _features(scenario: Scenario, names: pd.Index) -> pd.DataFrame:
    table = scenario.features[scenario.features.index.isin(names)]
    table = table.where(np.isfinite(table))
    table = pd.concat([table, table.iloc[:0].reindex(names.difference(table.index))])
    if (lacking := table.isna().all(axis=1)).any() and not table.empty:
        # A vector without any value would count as absent, and its instance would drop out.
        table = pd.concat([table, lacking.astype(float).rename("has no features")], axis=1)
    return table
