"""The numbers behind the figures of a ranking report."""

import numpy as np
import pandas as pd

from hpcsel.learning.dataset import Columns, units
from hpcsel.learning.measures import Measured
from hpcsel.learning.ranking.evaluation import RankingEvaluation
from hpcsel.learning.ranks import first_places
from hpcsel.report.names import natural_order

Pair = tuple[str, str]  # a mixture's `function` and `second`

IN_DIM = ", D="  # between a function and its dimension, if there are several
PAPER_PAIRS = [("f22", "f1"), ("f12", "f15"), ("f7", "f9"), ("f6", "f9"), ("f19", "f24")]


def featured_pairs(problems: Columns) -> list[Pair]:
    """Up to five of the mixed pairs. Figures 1 and 3 show the first, and Figure 4 the others.

    The ranking paper's come first, in either direction, then those with the most alphas. Pairs
    that are only ever at alpha 0 or 1, or that mix a function with itself, come last.
    """
    if "alpha" not in problems:
        return []
    table = pd.DataFrame({name: problems[name] for name in ("function", "second", "alpha")})
    table = table[table["second"] != ""].drop_duplicates()
    counts = table.groupby(["function", "second"], sort=False, observed=True).size().to_dict()
    inner = table[(table["alpha"] > 0) & (table["alpha"] < 1)]
    mixed = set(zip(inner["function"], inner["second"], strict=True))
    paper = [
        pair if pair in mixed else pair[::-1] for pair in PAPER_PAIRS if {pair, pair[::-1]} & mixed
    ]
    others = sorted(
        (pair for pair in counts if pair not in paper),
        key=lambda pair: (pair not in mixed, pair[0] == pair[1], -counts[pair]),
    )
    return [(str(first), str(second)) for first, second in paper + others][: len(PAPER_PAIRS)]


def ranks_by_function(data: Measured) -> pd.DataFrame:
    """Figure 2: `function`, then each algorithm's mean rank on it.

    A mixture counts for its first function at alpha 1 and for its second at alpha 0. Only if
    that leaves nothing are the rows pairs.
    """
    return _by_function(data, pd.DataFrame(data.labels, columns=data.algorithms))


def ranks_by_alpha(data: Measured, pair: Pair) -> pd.DataFrame:
    """Figure 3: `alpha`, the weight of `pair[0]`, then each algorithm's mean rank."""
    return _by_alpha(data, pd.DataFrame(data.labels, columns=data.algorithms), pair)


def wins_by_algorithm(data: Measured) -> pd.DataFrame:
    """Figure 3 without mixtures: `algorithm`, `mean_rank` and `wins`, its share of first places."""
    ranks = data.labels[data.known]
    columns = {"mean_rank": ranks.mean(axis=0), "wins": first_places(ranks).mean(axis=0)}
    table = pd.DataFrame({"algorithm": data.algorithms, **columns})
    return table.sort_values("mean_rank", kind="stable", ignore_index=True)


def errors_on_pair(data: Measured, evaluation: RankingEvaluation, pair: Pair) -> pd.DataFrame:
    """A panel of Figure 4: `alpha`, then each model's ranking error."""
    return _by_alpha(data, pd.DataFrame(evaluation.errors), pair)


def errors_by_function(data: Measured, evaluation: RankingEvaluation) -> pd.DataFrame:
    """Figure 4 without mixtures: `function`, then each model's ranking error."""
    return _by_function(data, pd.DataFrame(evaluation.errors))


def errors_by_alpha(evaluation: RankingEvaluation) -> pd.DataFrame:
    """Figure 5: `model`, `alpha`, and the ranking error's `value`, `low` and `high`."""
    rows = evaluation.metrics.query("metric == 'pre' and group.str.startswith('alpha=')")
    rows = rows.assign(alpha=[float(group.removeprefix("alpha=")) for group in rows["group"]])
    return rows[["model", "alpha", "value", "low", "high"]].reset_index(drop=True)


def errors_by_model(evaluation: RankingEvaluation) -> pd.DataFrame:
    """Figure 5 without mixtures: `model`, and the ranking error's `value`, `low` and `high`."""
    rows = evaluation.metrics.query("metric == 'pre' and group == 'all'")
    return rows[["model", "value", "low", "high"]].reset_index(drop=True)


def _by_alpha(data: Measured, values: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    problems = data.problems
    chosen = ((problems["function"] == pair[0]) & (problems["second"] == pair[1])).to_numpy()
    alphas = problems["alpha"].to_numpy(dtype=float).round(10)
    return _labelled("alpha", values[chosen].groupby(alphas[chosen]).mean().dropna())


def _by_function(data: Measured, values: pd.DataFrame) -> pd.DataFrame:
    first, second = (names.astype(object) for names in units(data.problems))
    chosen = values.notna().all(axis=1).to_numpy()
    if (chosen & (first == second)).any():
        chosen = chosen & (first == second)
    labels = np.where(first == second, first, first + " + " + second)[chosen]
    dims = data.column("dim", 0)[chosen]
    if len(set(dims)) > 1:
        labels = np.array([f"{name}{IN_DIM}{dim}" for name, dim in zip(labels, dims, strict=True)])
    means = values[chosen].groupby(labels).mean()
    return _labelled("function", means.loc[sorted(means.index, key=natural_order)])


def _labelled(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis(name).reset_index(allow_duplicates=True)
