"""Print the tables of docs/results/generalisation.md.

python -m experiments.generalisation [SECTION ...]
"""

import argparse
from collections.abc import Iterable

import numpy as np
import pandas as pd

from experiments.generalisation import unseen
from experiments.generalisation.mixtures import Trial, outcome, pairs_out, parents_out, whole
from experiments.generalisation.problem_sets import ALGORITHMS, SETS
from experiments.generalisation.standings import FLOOR
from experiments.pages import print_table
from experiments.size import parse_arguments
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.intervals import bootstrap_ratio
from hpcsel.problems.generated import generated

_MIXTURES, _GENERATED = ("mixtures", None), ("generated", None)
_BOTH_TESTS = ("test", None), ("test-outer", None)
_CONFIDENCE = "Training", "Promised error", "Error", "Surer half", "The rest", "Ratio"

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


def headline() -> None:
    changes = {"features": 2000}, {"features": 1000}, {"features": 200}, {"floor": FLOOR}
    print_table(
        "Error ratios",
        ["Training", "2000·D", "1000·D", "200·D", "2000·D, with the floor"],
        (
            [name, *(against_mean(trial._replace(**change), mean) for change in changes)]
            for name, (trial, mean) in ROWS.items()
        ),
    )
    models = "mean", "best-constant", "control"
    print_table(
        "The errors at 2000·D",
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
    print_table(
        "Which parts matter",
        ["Model", "alpha 0 and 1", "pairs held out", "both functions held out"],
        (
            [name, *(against_mean(trial._replace(**change), trial) for trial in columns)]
            for name, change in variants.items()
        ),
    )


def shipped() -> None:
    default = unseen.outcome(1000)
    cases = [("1000·D", default)]
    cases += [(f"1000·D, D = {dim}", part) for dim, part in default.groupby("dim")]
    cases.append(("1000·D, by the final value alone", unseen.outcome(1000, by_speed=False)))
    cases.append(("200·D", unseen.outcome(200)))
    cases += [(f"200·D, for runs of {n}·D", unseen.outcome(200, n)) for n in (500, 100)]
    shares = "Error ratio to `mean`", "Error ratio to `best-constant`"
    print_table(
        "The shipped model",
        ["Probes", "Error", *shares, "First choice's rank", "Its lead, in ranks"],
        (
            [name, f"{t['error'].mean():.3f}"]
            + [share(t, t["error"], t[yardstick]) for yardstick in ("mean", "constant")]
            + [f"{t['first'].mean():.1f}", share(t, t["single"] - t["first"], digits=1)]
            for name, t in cases
        ),
    )
    hardest = default.groupby("function")["error"].mean().nlargest(6)
    print("\nHardest:", ", ".join(f"{name} {error:.2f}" for name, error in hardest.items()))
    print_table(
        "The shipped model's confidence",
        _CONFIDENCE,
        [_confidence_row("shipped, classic", default)],
    )


def pays() -> None:
    known = unseen.training_mean(unseen.TOTAL)
    by_value = unseen.true_ranks(unseen.TOTAL, by_speed=False).mean(axis=0)
    by_speed = unseen.true_ranks(unseen.TOTAL).mean(axis=0)
    means = np.round([known, by_speed, by_value], 1)
    head = ["Algorithm", "In training", "Classic", "Classic, by the final value alone"]
    print_table("Mean ranks", head, zip(ALGORITHMS, *means, strict=True))

    def row(rival: str, spend: int) -> list[str]:
        t = unseen.duel(spend, rival)
        shares = [f"{t[side].mean():.0%}" for side in ("better", "worse")]
        return [rival, f"{spend}·D", *shares, share(t, t["better"] - t["worse"])]

    rivals = dict.fromkeys(ALGORITHMS[ranks.argmin()] for ranks in (known, by_speed, by_value))
    print_table(
        "Does it pay?",
        ["Rival", "Probes", "Better", "Worse", "Net"],
        (row(rival, spend) for rival in rivals for spend in (200, 500, 1000)),
    )


def invariance() -> None:
    same = unseen.invariance().set_index("problem")
    print(f"\nOf {len(same)}, the same: {same.sum().to_dict()}\n{same[~same.all(axis=1)]}")


def _confidence_row(name: str, table: pd.DataFrame) -> list[str]:
    t = table.sort_values("confidence", kind="stable")
    sure = np.arange(len(t)) >= len(t) // 2
    errors = 1 - t["confidence"], t["error"], t["error"][sure], t["error"][~sure]
    ratio = share(t, t["error"] * sure, t["error"] * ~sure)
    return [name, *(f"{error.mean():.3f}" for error in errors), ratio]


def confidence() -> None:
    trials = {"alpha 0 and 1": ENDS, "pairs held out": PAIRS, "neither function": PARENTS}
    print_table(
        "Confidence",
        _CONFIDENCE,
        (_confidence_row(name, outcome(trial)) for name, trial in trials.items()),
    )
    table = outcome(PARENTS)
    errors = pd.concat([table, table.assign(function=table["second"])]).groupby("function")["error"]
    print("\nHardest:", errors.mean().nlargest(5).round(2).to_dict())
    print("Easiest:", errors.mean().nsmallest(5).round(2).to_dict())


def alphas() -> None:
    ends = ENDS._replace(test=_BOTH_TESTS)
    by_alpha = {
        model: outcome(ends._replace(model=model)).groupby("alpha")["error"].mean()
        for model in ("robust", "mean")
    }
    shares = by_alpha["robust"] / by_alpha["mean"]
    print_table(
        "By alpha",
        ["alpha", *map(str, shares.index)],
        [["error ratio", *shares.map("{:.2f}".format)]],
    )


def traits() -> None:
    """Which ingredients make generated functions hard, on a quarter that training leaves out."""
    size = SETS["generated"].size

    def last_quarter(train: pd.DataFrame, test: pd.DataFrame) -> Iterable[tuple]:
        yield np.arange(size) < size * 3 // 4, np.arange(size) >= size * 3 // 4

    errors = outcome(Trial((_GENERATED,), last_quarter, test=(_GENERATED,)))["error"]
    rows = [(t, errors[n]) for n in range(size * 3 // 4, size) for t in generated(n + 1).traits]
    means = pd.DataFrame(rows).groupby(0)[1].agg(["mean", "size"]).sort_values("mean")
    print(f"\nAll: {errors[size * 3 // 4 :].mean():.3f}\n{means.round(3)}")


SECTIONS = {
    section.__name__: section
    for section in (headline, shipped, pays, confidence, alphas, invariance, traits, ablation)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    named = parse_arguments(parser).sections
    if unknown := set(named) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}; they are {', '.join(SECTIONS)}")
    with one_thread():
        for name in named or SECTIONS:
            SECTIONS[name]()
