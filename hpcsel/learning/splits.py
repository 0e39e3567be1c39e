"""Folds over the problems table. A split is one function and one line in `SPLITS`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Bools, Ints
from hpcsel.learning.dataset import Columns, units

MAX_FOLDS = 50  # with more groups than this, a fold leaves out several whole groups
DEALT_FOLDS = 10
GIVEN_FOLDS = "given-folds"
FUNCTION_BLOCKS = 6  # for many pairs of functions: 21 folds, each trained on 2/3 or more of them


class Fold(NamedTuple):
    """Row numbers in the problems table. No problem is tested in two folds."""

    train: Ints
    test: Ints


class SplitError(InputError):
    """The split exists, but these problems cannot give it."""


def make_folds(split: str, problems: Columns, seed: int = 0) -> list[Fold]:
    """The folds of the split of that name, each with something to train on and to test."""
    if split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    try:
        return SPLITS[split](problems, np.random.default_rng(seed))
    except SplitError as error:
        raise SplitError(f"the split {split!r} {error}") from None


def default_split(problems: Columns) -> str:
    """The test set or the folds, if given; else the strictest split that the columns allow."""
    if (np.asarray(problems.get("set", "train")) == "test").any():
        return "holdout"
    if "fold" in problems:
        return GIVEN_FOLDS
    if "group" in problems:
        return "leave-group-out"
    return "leave-function-out" if "function" in problems else "10-fold"


def fold_numbers(folds: Sequence[Fold], problems: int) -> Ints:
    """For each problem the fold that tests it, from 1; 0 if none does."""
    numbers = np.zeros(problems, np.int64)
    for number, fold in enumerate(folds, start=1):
        numbers[fold.test] = number
    return numbers


def label_codes(labels: Any) -> Ints:
    """Labels as 0, 1, 2... in sorted order, so that the order of the rows does not matter."""
    return np.unique(np.asarray(labels).astype(str), return_inverse=True)[1]


def pair_codes(problems: Columns) -> Ints:
    """A number for each group if there are groups, else for each function or unordered pair."""
    low, high = np.sort(label_codes(np.concatenate(units(problems))).reshape(2, -1), axis=0)
    return np.unique(low * (high.max() + 1) + high, return_inverse=True)[1]


def _fold(train: Bools, test: Bools) -> Fold:
    return Fold(np.flatnonzero(train), np.flatnonzero(test))


def deal(codes: Ints, hands: int, rng: np.random.Generator) -> Ints:
    """Each code to one of `hands`, at random and evenly."""
    return (rng.permutation(codes.max() + 1) % hands)[codes]


def _holdout(problems: Columns, rng: np.random.Generator) -> list[Fold]:
    test = np.asarray(problems.get("set", "train")) == "test"
    if test.all() or not test.any():
        missing = "train" if test.all() else "test"
        raise SplitError(f'needs problems with set = "{missing}", and there are none')
    return [_fold(~test, test)]


def _leave_out(
    column: str, problems: Columns, rng: np.random.Generator, most: int = MAX_FOLDS
) -> list[Fold]:
    if column not in problems:
        raise SplitError(f"needs each problem's {column}, which is not given")
    codes = label_codes(problems[column])
    if codes.max() == 0:
        raise SplitError(f"needs at least two {column}s, and there is only one")
    if codes.max() >= most:
        codes = deal(codes, DEALT_FOLDS, rng)
    return [_fold(codes != code, codes == code) for code in np.unique(codes)]


def _given_folds(problems: Columns, rng: np.random.Generator) -> list[Fold]:
    """Those that came with the data, in the order of their numbers."""
    folds = _leave_out("fold", problems, rng, most=len(problems["problem"]))
    return sorted(folds, key=lambda fold: np.asarray(problems["fold"])[fold.test[0]])


def _leave_pair_out(problems: Columns, rng: np.random.Generator) -> list[Fold]:
    """A fold never trains on a pair that it tests, in either order, but does on its parents."""
    return _leave_out("pair", {"pair": pair_codes(problems)}, rng, most=DEALT_FOLDS)


def _leave_function_out(problems: Columns, rng: np.random.Generator) -> list[Fold]:
    """Neither parent of a tested mixture is a parent of anything that its fold trains on."""
    first = np.asarray(problems.get("function", "")).astype(str)
    second = np.asarray(problems.get("second", first)).astype(str)
    if ((second == "") | (second == first)).all():
        return _leave_out("function", problems, rng)
    codes = label_codes(np.concatenate([first, np.where(second == "", first, second)]))
    codes = codes.reshape(2, -1)
    if len(_distinct_pairs(codes)) > MAX_FOLDS:
        codes = deal(codes, FUNCTION_BLOCKS, rng)
    low, high = np.sort(codes, axis=0)
    folds = [
        _fold(~np.isin(low, pair) & ~np.isin(high, pair), (low == pair[0]) & (high == pair[1]))
        for pair in _distinct_pairs(codes)
    ]
    for fold in folds:
        if not len(fold.train):
            name = np.asarray(problems["problem"])[fold.test[0]]
            raise SplitError(f"needs problems that share no function with {name}")
    return folds


def _distinct_pairs(codes: Ints) -> Ints:
    return np.unique(np.sort(codes, axis=0).T, axis=0)


SPLITS: dict[str, Callable[[Columns, np.random.Generator], list[Fold]]] = {
    "holdout": _holdout,
    "leave-instance-out": partial(_leave_out, "instance"),
    "leave-pair-out": _leave_pair_out,
    "leave-function-out": _leave_function_out,
    "leave-problem-out": partial(_leave_out, "problem"),
    "leave-suite-out": partial(_leave_out, "suite"),
    "leave-group-out": partial(_leave_out, "group"),
    "10-fold": partial(_leave_out, "problem", most=DEALT_FOLDS),
    GIVEN_FOLDS: _given_folds,
}
