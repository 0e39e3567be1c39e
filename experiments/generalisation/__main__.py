"""Print the tables of docs/results/generalisation.md, and draw its figure.

python -m experiments.generalisation [SECTION ...]
"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.generalisation import unseen
from experiments.generalisation.mixtures import Trial, outcome, pairs_out, parents_out, whole
from experiments.generalisation.problem_sets import ALGORITHMS, SETS
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.intervals import bootstrap_ratio
from hpcsel.problems.generated import generated
from hpcsel.report import style

FIGURE = Path(__file__).parents[2] / "docs" / "results" / "generalisation.png"
FLOOR = 1e-8
_MIXTURES, _GENERATED = ("mixtures", None), ("generated", None)
_BOTH_TESTS = ("test", None), ("test-outer", None)

ENDS = Trial((("ends", None),), whole)
PAIRS = Trial((_MIXTURES,), pairs_out)
PARENTS = Trial((_MIXTURES, _GENERATED), parents_out)
# The mean ranks of generated functions fit BBOB's badly, which would flatter a share. So these
# rows are divided by the mean model of the mixtures alone.
OTHER_MIXTURES = Trial((_MIXTURES,), parents_out)
ROWS = {
    "alpha 0 and 1": (ENDS, ENDS),
    "mixtures, pairs held out": (PAIRS, PAIRS),
    "neither function: generated and other mixtures": (PARENTS, OTHER_MIXTURES),
    "neither function: generated only": (Trial((_GENERATED,), whole), OTHER_MIXTURES),
}


def share(table: pd.DataFrame, above: object, below: object = None, digits: int = 2) -> str:
    below = np.ones(len(table)) if below is None else below
    ends = bootstrap_ratio(above, below, table["function"], 0, table["second"])
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*map(float, ends), d=digits)


def against_mean(trial: Trial, yardstick: Trial, brief: bool = False) -> str:
    table, mean = outcome(trial), outcome(yardstick._replace(model="mean", floor=trial.floor))
    return share(table, table["error"], mean["error"])[: 4 if brief else None]


def show(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def headline() -> None:
    changes = {"features": 2000}, {"features": 1000}, {"features": 200}, {"floor": FLOOR}
    show(
        ["Training", "2000·D", "1000·D", "200·D", "2000·D, with the floor"],
        (
            [name, *(against_mean(trial._replace(**change), mean) for change in changes)]
            for name, (trial, mean) in ROWS.items()
        ),
    )
    models = "mean", "best-constant", "control"
    show(
        ["Training", "`robust`", *(f"`{model}`" for model in models)],
        (
            [name]
            + [
                f"{outcome(each)['error'].mean():.3f}"
                for each in (trial, *(mean._replace(model=model) for model in models))
            ]
            for name, (trial, mean) in ROWS.items()
        ),
    )
    boosted = ENDS._replace(model="xgboost", features=1000)
    print("\nXGBoost on probes of 1000·D:", against_mean(boosted, ENDS))


def ablation() -> None:
    fewer = (("mixtures", 2000),)
    columns = ENDS, Trial(fewer, pairs_out), Trial(fewer, parents_out)
    runs = "cma", "pso", "de", "ga", "es", "restart"
    variants = {
        "`robust`": {},
        "with no shrinking": {"model": "unshrunk"},
        "on the runs alone": {"families": runs},
        "on the CMA-ES runs alone": {"families": ("cma", "restart")},
        "on the sample and local designs alone": {"families": ("sample", "star", "swaps", "lines")},
        "on the 55 ELA features": {"features": "ela"},
        "XGBoost on the probes": {"model": "xgboost"},
        "XGBoost on the 55 ELA features": {"features": "ela", "model": "xgboost"},
        "`control`": {"model": "control"},
    }
    show(
        ["Model", "alpha 0 and 1", "pairs held out", "both functions held out"],
        (
            [name, *(against_mean(trial._replace(**change), trial) for trial in columns)]
            for name, change in variants.items()
        ),
    )


def shipped() -> None:
    cases = [(f"{spend}·D", unseen.outcome(spend)) for spend in (1000, 2000, 200)]
    cases.append(("1000·D, with the floor", unseen.outcome(1000, FLOOR)))
    cases += [(f"1000·D, D = {dim}", part) for dim, part in cases[0][1].groupby("dim")]
    cases += [(f"200·D, for runs of {n}·D", unseen.outcome(200, 0, n)) for n in (100, 500)]
    show(
        ["Probes", "Error", "Share of the mean model's", "Share of the best constant order's"],
        (
            [name, f"{t['error'].mean():.3f}"]
            + [share(t, t["error"], t[yardstick]) for yardstick in ("mean", "constant")]
            for name, t in cases
        ),
    )
    hardest = cases[0][1].groupby("function")["error"].mean().nlargest(6)
    print("\nHardest:", ", ".join(f"{name} {error:.2f}" for name, error in hardest.items()))


def pays() -> None:
    rivals = {ALGORITHMS[unseen.training_mean(unseen.TOTAL).argmin()], unseen.single_best(FLOOR)}
    print(f"\nIn training: {unseen.training_mean(unseen.TOTAL).round(2)}")
    print(f"With hindsight: {unseen.single_best(FLOOR)}; with no floor {unseen.single_best(0)}")

    def row(rival: str, spend: int) -> list[str]:
        ways = (FLOOR, True), (0.0, True), (FLOOR, False)
        duels = [unseen.duel(spend, rival, *way) for way in ways]
        shares = [f"{duels[0][side].mean():.0%}" for side in ("better", "worse")]
        return [rival, f"{spend}·D", *shares, *(share(t, t["better"] - t["worse"]) for t in duels)]

    show(
        ["Against", "Probes", "Better", "Worse", "Net", "Net, no floor", "Net, the run alone"],
        (row(rival, spend) for rival in sorted(rivals) for spend in (200, 500, 1000)),
    )


def invariance() -> None:
    same = unseen.invariance().set_index("problem")
    print(f"\nOf {len(same)}, the same: {same.sum().to_dict()}\n{same[~same.all(axis=1)]}")


def _outcomes() -> dict[str, pd.DataFrame]:
    names = "alpha 0 and 1", "pairs held out", "neither function", "shipped, classic"
    found = [outcome(trial) for trial in (ENDS, PAIRS, PARENTS)] + [unseen.outcome(1000)]
    return {
        n: t.sort_values("confidence", kind="stable") for n, t in zip(names, found, strict=True)
    }


def confidence() -> None:
    def row(name: str, t: pd.DataFrame) -> list[str]:
        sure = np.arange(len(t)) >= len(t) // 2
        errors = 1 - t["confidence"], t["error"], t["error"][sure], t["error"][~sure]
        ratio = share(t, t["error"] * sure, t["error"] * ~sure)
        return [name, *(f"{error.mean():.3f}" for error in errors), ratio]

    head = ["Training", "Promised error", "Error", "Surer half", "The rest", "Ratio"]
    show(head, (row(*each) for each in _outcomes().items()))
    for name in ("neither function",):
        both = pd.concat(
            [(table := _outcomes()[name]), table.assign(function=table["second"])]
        ).groupby("function")["error"]
        print("\nHardest:", both.mean().nlargest(5).round(2).to_dict())
        print("Easiest:", both.mean().nsmallest(5).round(2).to_dict())


def figure() -> None:
    ends = ENDS._replace(test=_BOTH_TESTS)
    by_alpha = {
        model: outcome(ends._replace(model=model)).groupby("alpha")["error"].mean()
        for model in ("robust", "mean")
    }
    shares = by_alpha["robust"] / by_alpha["mean"]
    show(["alpha", *map(str, shares.index)], [["share", *shares.map("{:.2f}".format)]])

    outcomes = _outcomes()
    picture, (left, right) = style.new_figure(2, 2, legend=list(outcomes))
    left.axhline(1, color="#999999", linewidth=1)
    left.plot(shares.index, shares, **style.series_style(0))
    left.set(ylim=(0, 1.1), xlabel="alpha", ylabel="error as a share of the mean model's")
    right.plot([0.6, 1], [0.4, 0], color="#999999", linewidth=1)
    for index, table in enumerate(outcomes.values()):
        fifths = table[["confidence", "error"]].groupby(np.arange(len(table)) * 5 // len(table))
        right.plot(*fifths.mean().to_numpy().T, **style.series_style(index))
    right.set(xlabel="confidence", ylabel="pairwise ranking error")
    picture.savefig(FIGURE, dpi=style.DPI)


def traits() -> None:
    """Which ingredients make generated functions hard, on a quarter that training leaves out."""
    size = SETS["generated"].size

    def last_quarter(train: pd.DataFrame, test: pd.DataFrame) -> Iterable[tuple]:
        yield np.arange(size) < size * 3 // 4, np.arange(size) >= size * 3 // 4

    errors = outcome(Trial((_GENERATED,), last_quarter, test=(_GENERATED,)))["error"]
    rows = [(t, errors[n]) for n in range(size * 3 // 4, size) for t in generated(n + 1).traits]
    means = pd.DataFrame(rows).groupby(0)[1].agg(["mean", "size"]).sort_values("mean")
    print(f"\nAll: {errors[size * 3 // 4 :].mean():.3f}\n{means.round(3)}")


if __name__ == "__main__":
    sections = headline, shipped, pays, confidence, figure, invariance, traits, ablation
    with one_thread():
        for section in sections:
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
