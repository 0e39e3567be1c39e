"""Score `cost-aware` on public data, beside a plain random forest and the single best algorithm.

    python -m experiments.cost_aware --relert relert.csv --aslib SCENARIO SCENARIO...

relert.csv is Kerschke and Trautmann's table, as in BradWangW/GeoPAS. Its problems get the median
features of instances 1 to 5, from samples of 50 points per variable. It holds no evaluations,
so those are not charged. A scenario keeps its own folds, and is charged its feature costs.
"""

import argparse
import tempfile
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

import hpcsel
from experiments.pages import print_table
from experiments.size import parse_arguments, sized, sized_model
from hpcsel.formats.aslib_reader import read_aslib
from hpcsel.formats.bundle import Bundle
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet
from hpcsel.learning.measures import measured
from hpcsel.learning.ranking.evaluation import evaluate_ranking
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.results.scenario import scenario_dataset
from hpcsel.workflow.stored_study import open_study

FOREST = {"name": "sklearn.ensemble.RandomForestRegressor", "label": "forest", "learns": "costs"}


def relert_dataset(path: Path, seed: int) -> Dataset:
    table = pd.read_csv(path, index_col=[0, 1])
    dims = table.index.unique(1).tolist()
    study = hpcsel.Study(
        name="features",
        seed=seed,
        runs=1,
        budget=1,
        algorithms=["random-search"],
        problems=[{"suite": "bbob", "dim": dim, "instances": sized("1-5", 1)} for dim in dims],
        features={"samples_per_dim": 50},
    )
    with tempfile.TemporaryDirectory() as store:
        hpcsel.run(study, store, evaluate=False)
        sampled = stored_dataset(ResultArrays(open_study(study, store)))
    values, names, *_ = sampled.features[LANDSCAPE]
    keys = [sampled.problems["function"].astype(str), sampled.problems["dim"]]
    medians = pd.DataFrame(values[:, 0]).groupby(keys).median().loc[list(table.index)]
    problems = table.index.to_frame(index=False, name=["group", "dim"])
    problems["problem"] = [f"{function}_d{dim}" for function, dim in table.index]
    features = {LANDSCAPE: FeatureSet(medians.to_numpy()[:, None], names)}
    return Dataset(problems, list(table), table.to_numpy()[..., None], features, is_table=True)


def scores(data: Dataset, models: list, seed: int = 0) -> pd.DataFrame:
    settings = EvaluationSettings(models=list(map(sized_model, models)))
    metrics = evaluate_ranking(measured(data, settings), settings, seed).metrics
    table = metrics.query("group == 'all'").pivot(index="model", columns="metric", values="value")
    return table.filter(regex="performance|gap_closed|without_features")


def show(title: str, table: pd.DataFrame) -> None:
    print_table(title, ["", *table.columns], table.round(3).itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--relert", type=Path, help="the path of relert.csv")
    parser.add_argument("--aslib", type=Path, nargs="+", default=[], help="scenarios' folders")
    arguments = parse_arguments(parser)
    if arguments.relert:
        means = []
        for seed in range(sized(5, 1)):
            table = scores(relert_dataset(arguments.relert, seed), ["cost-aware"], seed)
            show(f"relert.csv, seed {seed}", table)
            means.append(table["performance"]["cost-aware"])
        print(f"\nmedian over the seeds: {np.median(means):.2f}")
    for path in arguments.aslib:
        data, _ = scenario_dataset(read_aslib(Bundle(path), PurePosixPath()))
        show(path.name, scores(data, ["cost-aware", "pairwise", FOREST]))


if __name__ == "__main__":
    main()
