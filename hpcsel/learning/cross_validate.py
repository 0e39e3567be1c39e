"""Fit a model on each fold, and predict the problems that the fold holds out. Fits are cached."""

import copy
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import xxhash

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.learning import extras
from hpcsel.learning.fit_pool import run_fits
from hpcsel.learning.inputs import Inputs, filled
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model, Target
from hpcsel.learning.splits import Fold, pair_codes
from hpcsel.learning.training import is_generated

UNTESTED = -1  # the class predicted for a sample that no fold tests; a rank is NaN then
_EXPLAINED_ROWS = 1000  # over all folds
_BLANKS = {Target.RANKS: np.float64(np.nan), Target.CLASSES: np.int8(UNTESTED)}

Advance = Callable[[str, int, int], None]  # told an activity, how much of it is done, and of what
_Result = list[np.ndarray]  # predictions, and a fallback or confidences and a `Spoilt`


class FitStore(Protocol):
    def get(self, key: str) -> np.ndarray | None: ...

    def put(self, key: str, array: np.ndarray) -> None: ...


class Spoilt(NamedTuple):
    """Predictions for some of a fold's samples, with one family of features spoilt at a time."""

    fold: Fold
    problems: Ints
    samples: Ints
    values: Floats  # (families, those samples, cells)


class Predictions(NamedTuple):
    values: np.ndarray  # (problems, cells, samples), from the fold that tests each problem
    confidence: Floats  # (problems, samples); NaN if the model gives none
    spoilt: list[Spoilt]  # only from a confident model
    fallback: Floats  # (problems, cells): where a model goes without its features; elsewhere NaN

    @property
    def final(self) -> Floats:
        """`values`, which take the features to be free, with the fallback where there is one."""
        return np.where(np.isnan(self.fallback[..., None]), self.values, self.fallback[..., None])


@dataclass(frozen=True, eq=False)
class _Fit:
    fold: Fold
    labels: np.ndarray  # (training problems, cells)
    samples: Ints  # how many of each training problem's are used
    groups: Ints
    seed: int
    explained: int  # how many tested samples are spoilt
    extras: dict[str, np.ndarray]  # by training problem
    # The tested problems and the cells that it answers for. Folds of equal data share it too.
    uses: list[tuple[Ints, Ints]] = field(default_factory=list)


def cross_validate(
    model: Model,
    data: Measured,
    folds: Sequence[Fold],
    seed: int = 0,
    cache: FitStore | None = None,
    advance: Advance | None = None,
) -> Predictions:
    """Predict every tested problem. Fits that `cache` holds are not made again.

    `cache` and `advance` are only used from the calling thread. An error that they raise stops
    all fits. `seed` seeds the folds, and picks the generated problems of a model that wants some.
    """
    inputs, identity = model.inputs(data), model.identity()
    count, samples = inputs.present.shape
    found = Predictions(
        np.full((count, len(data.cells), samples), _BLANKS[model.learns]),
        np.full((count, samples), np.nan),
        [],
        np.full((count, len(data.cells)), np.nan),
    )
    if model.baseline or identity is None:
        cache = None
    model = copy.copy(model)
    model.given = {extras.FEATURE_NAMES: inputs.names, extras.ALGORITHMS: [*data.algorithms]}
    plan = _plan(model, identity, inputs, data, folds, seed)
    with closing(_results(model, identity, inputs, plan, cache, advance)) as results:
        for fit, (values, *further) in results:
            for tested, cells in fit.uses:
                found.values[np.ix_(tested, cells)] = values
                if model.frugal:
                    found.fallback[tested] = further[0]
                elif further:
                    found.confidence[tested], (places, numbers), guesses = further
                    spoilt = Spoilt(Fold(fit.fold.train, tested), tested[places], numbers, guesses)
                    found.spoilt.append(spoilt)
    found.spoilt.sort(key=lambda part: part.fold.test[0])  # the order of the fits must not show
    return found


def _plan(
    model: Model,
    identity: Json | None,
    inputs: Inputs,
    data: Measured,
    folds: Sequence[Fold],
    seed: int,
) -> dict[str, _Fit]:
    """The distinct fits by key. Cells whose training labels are equal share one."""
    labels, names = data.labels.reshape(len(data.labels), -1), data.names
    digests = np.array([_digest(row) for row in inputs.values], np.uint64)
    groups, most = pair_codes(data.problems), inputs.values.shape[1]
    samples = np.full(len(names), most)
    if repeats := model.training.generated_repeats:
        samples[is_generated(data.problems)] = min(most, repeats * model.views)
    tested = np.array([row for fold in folds for row in fold.test], np.int64)
    folds = model.training.narrowed(folds, data.problems, seed)
    cells = np.arange(labels.shape[1])
    charged = (
        data.costs_after(model.features) if extras.CHARGED_COSTS in model.wants else data.costs
    )
    fits: dict[str, _Fit] = {}
    for number, unsorted in enumerate([Fold(tested, tested)] if model.hindsight else folds):
        # In order of name, so that reordering a study changes no fit.
        train, test = fold = Fold(*(r[np.argsort(names[r], kind="stable")] for r in unsorted))
        seen = [key_of([identity, inputs.values.shape[1:]]), *(digests[r].tolist() for r in fold)]
        used = samples[train]
        if model.most_rows and not repeats:
            used = np.minimum(used, max(1, model.most_rows // len(train)))
        if used.min() < most:
            seen.append(used.tolist())
        explained = 1 + int(len(test) / len(tested) * _EXPLAINED_ROWS)
        if (own_seed := model.fixed_seed) is None:
            own_seed = key_of([seed, number]) % 2**31
            seen += [own_seed, _digest(groups[train]), explained, inputs.names]
        further = extras.per_problem(model.wants, data, charged, groups, fold)
        if model.wants:
            seen += [[*data.algorithms], {name: _digest(own) for name, own in further.items()}]
        for group in cells[None] if model.joint else cells[:, None]:
            known = labels[np.ix_(train, group)]
            key = f"{key_of([seen, known.tolist() if data.levels else _digest(known)]):016x}"
            fit = _Fit(fold, known, used, groups[train], own_seed, explained, further)
            fits.setdefault(key, fit).uses.append((test, group))
    return fits


def _digest(array: np.ndarray) -> int:
    return xxhash.xxh3_64_intdigest(array.tobytes())


def _results(
    model: Model,
    identity: Json | None,
    inputs: Inputs,
    plan: dict[str, _Fit],
    cache: FitStore | None,
    advance: Advance | None,
) -> Generator[tuple[_Fit, _Result], None, None]:
    parts: tuple[str, ...] = ("", " confidence", " rows", " spoilt") if model.confident else ("",)
    parts += (" fallback",) * model.frugal
    missing = []
    for key, fit in plan.items():
        stored = [] if cache is None else [cache.get(key + part) for part in parts]
        if model.learns is Target.CLASSES and (fit.labels == fit.labels[0]).all():
            yield fit, [fit.labels[0, :, None]]  # one class: there is nothing to learn
        elif len(intact := [array for array in stored if array is not None]) == len(parts):
            yield fit, intact
        else:
            missing.append(partial(_fitted, model, inputs, key, fit))
    rows = min((int(fit.samples.sum()) for fit in plan.values()), default=0)
    with closing(run_fits(model, missing, rows)) as computed:
        for done, (key, result) in enumerate(computed, start=1):
            if cache is not None and model.identity() == identity:  # its file may have been edited
                for part, array in zip(parts, result, strict=True):
                    cache.put(key + part, array)
            if advance and not model.baseline:
                advance(f"fitting {model.title}", done, len(missing))
            yield plan[key], result


def _fitted(template: Model, inputs: Inputs, key: str, fit: _Fit) -> tuple[str, _Result]:
    known, owners = inputs.for_training(fit.fold.train, fit.samples)
    unseen, places, samples = inputs.for_testing(fit.fold.test)
    model = copy.copy(template)
    model.seed, model.groups = fit.seed, fit.groups[owners]
    model.given = template.given | {name: own[owners] for name, own in fit.extras.items()}
    if inputs.raw is not None:
        model.given[extras.SAMPLES] = inputs.raw[inputs.training_rows(fit.fold.train, fit.samples)]
    if not model.takes_missing:
        known, unseen = filled(known, unseen)
    try:
        model.fit(known, fit.labels[owners])
        if inputs.raw is not None:
            model.given[extras.SAMPLES] = inputs.raw[fit.fold.test[places], samples]
        predicted = np.asarray(model.predict(unseen), np.float64)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise HpcselError(f"the model {model.title!r} failed: {cause}") from error
    if predicted.shape != (len(unseen), fit.labels.shape[1]) or np.isnan(predicted).any():
        raise HpcselError(f"the model {model.title!r} did not predict a number for each algorithm")
    shape = len(fit.fold.test), fit.labels.shape[1], inputs.values.shape[1]
    values = np.full(shape, _BLANKS[model.learns])
    values[places, :, samples] = predicted
    if model.frugal:
        return key, [values, model.fallback()]
    if not model.confident:
        return key, [values]

    confidence = np.full(shape[::2], np.nan)
    confidence[places, samples] = model.confidence(unseen)
    rng, families = np.random.default_rng(fit.seed), inputs.families()
    rows = rng.permutation(len(unseen))[: fit.explained]
    guesses = np.empty((len(families), len(rows), shape[1]))
    if families:
        # A family's values are swapped for those of random training problems.
        spoilt = np.tile(unseen[rows], (len(families), 1, 1))
        for table, members in zip(spoilt, families.values(), strict=True):
            table[:, members] = known[rng.integers(len(known), size=(len(rows), 1)), members]
        guesses = model.predict(np.concatenate(spoilt)).reshape(guesses.shape)
    return key, [values, confidence, np.array([places[rows], samples[rows]]), guesses]
