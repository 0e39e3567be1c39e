"""Compare our medians of I_CMOP with the runs in `andrejaana/algorithm_selection_CMO`.

python -m experiments.cmop_selection.published FOLDER, which holds that repository's
i_cmop_values_2d.csv and i_cmop_values_5d.csv.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hpcsel
from experiments.pages import page_file
from experiments.size import parse_arguments, sized
from hpcsel.optimizers.multi.fronts import front_of
from hpcsel.problems.cmop import SCALABLE

DIMS, RUNS, TOLERANCE = (2, 5), 31, 0.01
# The files do not state their five budgets. These fit the first three.
BUDGETS_PER_DIM = (500, 2500, 10_000)
THEIR_NAMES = {
    "NSGA-III": "NSGA3",
    "MOEA/D-IEpsilon": "MOEAD",
    "C-TAEA": "CTAEA",
    "NSGA-II": "NSGA2",
    "GDE3": "GDE3",
}


def compared(name: str, dim: int, published: pd.Series) -> Iterator[dict[str, Any]]:
    """A row for each algorithm and budget. A cell of `published` lists the values of its runs."""
    runs = {key: np.array(cell.strip("[]").split(), float) for key, cell in published.items()}
    problem = hpcsel.cmop(name, dim)
    budgets = [dim * budget // sized(1, 5) for budget in BUDGETS_PER_DIM]
    for algorithm, theirs in THEIR_NAMES.items():
        result = hpcsel.optimize(
            problem, algorithm, budgets[-1], sized(RUNS, 3), checkpoints=budgets
        )
        for k, budget in enumerate(BUDGETS_PER_DIM):
            yield {
                "dim": dim,
                "problem": name,
                "algorithm": algorithm,
                "budget_per_dim": budget,
                "median": np.median(result.trace[:, k]),
                "published_median": np.median(runs[f"{theirs}_{k + 1}"]),
                "front": -front_of(problem).hypervolume,
                "best": result.indicator.min(),
                "published_best": np.nanmin(np.concatenate(list(runs.values()))),
            }


def comparison(folder: Path) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for dim in DIMS:
        table = pd.read_csv(folder / f"i_cmop_values_{dim}d.csv", index_col="problem")
        for name in table.index.intersection(SCALABLE)[: sized(None, 1)]:
            rows += compared(name, dim, table.loc[name])
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> str:
    table = table.assign(off=table["median"] - table["published_median"])
    close = (table["off"].abs() <= TOLERANCE).groupby(
        [table["dim"], table["budget_per_dim"], table["algorithm"]]
    )
    last = table[table["budget_per_dim"] == BUDGETS_PER_DIM[-1]]
    wide = last.pivot(
        index=["dim", "problem", "front", "published_best"], columns="algorithm", values="off"
    )
    far = wide[wide.abs().max(axis=1) > TOLERANCE][list(THEIR_NAMES)]
    return (
        f"Problems within {TOLERANCE}, of {table.groupby('dim')['problem'].nunique().to_dict()}\n"
        f"{close.sum().unstack()[list(THEIR_NAMES)].to_string()}\n\n"
        f"Our median less theirs, where one is more than {TOLERANCE} off at the last budget\n"
        f"{far.round(3).to_string()}\n\n"
        f"Our best run passes its front by at most {(table['front'] - table['best']).max():.1e}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    found = comparison(parse_arguments(parser).folder)
    found.to_csv(page_file("cmop-selection-published.csv"), index=False, float_format="%.5f")
    print(summary(found))
