"""Models trained on various problems, and tested on the ranking paper's mixtures."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.generalisation import tables
from experiments.size import sized
from hpcsel.core.types import Bools, Floats
from hpcsel.learning.inputs import tame
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant, Control, fingerprints
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees
from hpcsel.learning.ranking.selector.model import fit_selector
from hpcsel.learning.ranks import mean_ranks
from hpcsel.learning.splits import pair_codes

_PAIR_FOLDS, _FUNCTION_BLOCKS = 5, 4
Sets = tuple[tuple[str, int | None], ...]  # each with how many of its problems to use
Split = Callable[[pd.DataFrame, pd.DataFrame], Iterator[tuple[Bools, Bools]]]


def whole(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[Bools, Bools]]:
    yield np.ones(len(train), bool), np.ones(len(test), bool)


def pairs_out(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[Bools, Bools]]:
    codes = pair_codes(pd.concat([train, test]))
    folds = (np.random.default_rng(0).permutation(codes.max() + 1) % _PAIR_FOLDS)[codes]
    for fold in range(_PAIR_FOLDS):
        yield folds[: len(train)] != fold, folds[len(train) :] == fold


def parents_out(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[Bools, Bools]]:
    """BBOB's functions are dealt into blocks, and a fold leaves out one or two of them."""
    order = np.random.default_rng(0).permutation(24)
    block_of = {f"f{f + 1}": place % _FUNCTION_BLOCKS for place, f in enumerate(order)}
    known, asked = (
        np.sort([table[parent].map(block_of) for parent in ("function", "second")], axis=0).T
        for table in (train, test)
    )
    for blocks in combinations_with_replacement(range(_FUNCTION_BLOCKS), 2):
        yield ~np.isin(known, blocks).any(axis=1), (asked == blocks).all(axis=1)


class Trial(NamedTuple):
    train: Sets
    split: Split
    model: str = "robust"  # or unshrunk, xgboost, control, mean, best-constant
    features: int | str = 2000  # evaluations of the probes per variable, or "ela"
    families: tuple[str, ...] = ("",)  # the beginnings of the names of the features to use
    floor: float = 0.0
    test: Sets = (("test", None),)


@functools.cache
def outcome(trial: Trial) -> pd.DataFrame:
    """The test problems, with `error` and `confidence`."""
    train, test = (_problems(sets) for sets in (trial.train, trial.test))
    ranks, truth = (_ranks(sets, trial.floor) for sets in (trial.train, trial.test))
    known, asked = np.split(_features(trial, pd.concat([train, test])), [len(train)])
    guesses, confidence = np.full(truth.shape, np.nan), np.full(len(test), np.nan)
    for rows, tested in trial.split(train, test):
        if not tested.any():
            continue
        if trial.model in ("robust", "unshrunk"):
            groups, steps = pair_codes(train[rows]), sized(None, 5)
            selector = fit_selector(known[rows], ranks[rows], groups, 0, steps=steps)
            if trial.model == "unshrunk":
                selector = replace(selector, trust=1.0, reach=1e9)
            guesses[tested], confidence[tested], _ = selector.predict(asked[tested])
        elif trial.model == "mean":
            guesses[tested] = ranks[rows].mean(axis=0)
        else:
            kind = {"xgboost": BoostedTrees, "control": Control, "best-constant": BestConstant}
            model = kind[trial.model]({}, 0)
            model.fit(*((asked, truth) if model.hindsight else (known[rows], ranks[rows])))
            guesses[tested] = model.predict(asked[tested])
    return test.assign(error=ranking_errors(guesses, truth, 0.5), confidence=confidence)


def _problems(sets: Sets) -> pd.DataFrame:
    return pd.concat([tables.problems(*each) for each in sets], ignore_index=True)


def _ranks(sets: Sets, floor: float) -> Floats:
    runs = [tables.final_precisions(*each) for each in sets]
    return np.concatenate([mean_ranks(np.maximum(part, floor) if floor else part) for part in runs])


def _features(trial: Trial, problems: pd.DataFrame) -> Floats:
    if trial.model in ("control", "mean", "best-constant"):
        return fingerprints(problems, 0)[:, 0]
    table = pd.concat(
        tables.ela_features(name, size)
        if isinstance(trial.features, str)
        else tables.probe_features(name, trial.features, size)
        for name, size in trial.train + trial.test
    )
    return tame(table.loc[:, table.columns.str.startswith(trial.families)].to_numpy())
