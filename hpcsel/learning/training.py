"""Which problems a model trains on, when a study has generated ones beside its benchmarks."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Bools, Ints
from hpcsel.learning.dataset import Columns
from hpcsel.learning.splits import Fold, deal, make_folds

GENERATED_SUITE = "cmop-generated"
VALIDATION_FOLDS = 5


class Training(BaseModel):
    """Keys of every model of classes. A benchmark is any problem that is not generated."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    train_on: Literal["all", "generated", "benchmarks"] = "all"
    generated_problems: int | None = Field(default=None, ge=1)
    generated_repeats: int | None = Field(default=None, ge=1)

    def narrowed(self, folds: Sequence[Fold], problems: Columns, seed: int) -> list[Fold]:
        """The folds with the wanted training problems. Those that become equal are joined."""
        if self.train_on == "all" and self.generated_problems is None:
            return list(folds)
        generated = is_generated(problems)
        # One order for all sizes, so that a smaller set is part of every larger one.
        lots = np.array([key_of([seed, str(name)]) for name in problems["problem"]], np.uint64)
        tested: dict[tuple[int, ...], list[Ints]] = {}
        for train, test in folds:
            made, given = train[generated[train]], train[~generated[train]]
            made = made[np.argsort(lots[made])][: self.generated_problems]
            kept = {"all": np.append(made, given), "generated": made, "benchmarks": given}
            if not kept[self.train_on].size:
                raise InputError(f'train_on = "{self.train_on}" leaves no problem to train on')
            tested.setdefault(tuple(np.sort(kept[self.train_on]).tolist()), []).append(test)
        return [Fold(np.array(train), np.concatenate(tests)) for train, tests in tested.items()]


def is_generated(problems: Columns) -> Bools:
    return np.asarray(problems.get("suite", [""] * len(problems["problem"]))) == GENERATED_SUITE


def supporting(problems: Columns) -> Bools:
    """The generated problems that only serve for training, if there are others to test."""
    support = is_generated(problems) & (np.asarray(problems["set"]) == "train")
    return support & ~support.all()


def supported_folds(split: str, problems: Columns, seed: int) -> list[Fold]:
    """The split of the benchmarks, with the generated problems in every training set."""
    support = supporting(problems)
    if split == "holdout" or not support.any():
        return make_folds(split, problems, seed)
    extra, own = np.flatnonzero(support), np.flatnonzero(~support)
    if own.size == 1 and split == "leave-problem-out":
        return [Fold(extra, own)]
    table = {column: np.asarray(problems[column])[own] for column in problems}
    folds = make_folds(split, table, seed)
    return [Fold(np.union1d(own[train], extra), own[test]) for train, test in folds]


def validation_folds(problems: Columns, seed: int) -> list[Fold]:
    """Folds of the supporting problems alone, to choose a model without seeing a tested one."""
    rows = np.flatnonzero(supporting(problems))
    if rows.size < VALIDATION_FOLDS:
        raise InputError(
            f"it needs {VALIDATION_FOLDS} or more training problems of the suite "
            f"{GENERATED_SUITE!r}, and other problems to test"
        )
    rows = rows[np.argsort(np.asarray(problems["problem"])[rows].astype(str))]
    hands = deal(np.arange(rows.size), VALIDATION_FOLDS, np.random.default_rng(seed))
    return [Fold(rows[hands != hand], rows[hands == hand]) for hand in range(VALIDATION_FOLDS)]


def paper_training(folds: Sequence[Fold], problems: Columns) -> Training:
    """What the dummy trains on: the other benchmarks, or everything if a fold has none."""
    generated = is_generated(problems)
    lacking = any(generated[fold.train].all() for fold in folds)
    return Training(train_on="all" if lacking or not generated.any() else "benchmarks")
