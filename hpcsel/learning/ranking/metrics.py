"""How good a predicted order of the algorithms is."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats

_PAIRS_AT_ONCE = 2**18


def pairwise_ranking_error(
    predicted: ArrayLike, true: ArrayLike, missed_tie: float = 0.5
) -> float | Floats:
    """Give the share of pairs of algorithms that a prediction puts in the wrong order.

    Args:
        predicted: a rank or score per algorithm, or a table of them with a row per problem.
            Only their order counts.
        true: the true ranks, in the same shape.
        missed_tie: what a pair counts, from 0 to 1, if it is tied in only one of the two.

    Returns:
        0 for the true order, 0.5 for chance and 1 for the reverse. A table gives one per row.

    Example:
        >>> print(hpcsel.pairwise_ranking_error([2, 1, 3, 4, 5], [1, 2, 3, 4, 5]))  # 1 of 10 pairs
        0.1
    """
    if not isinstance(missed_tie, numbers.Real) or not 0 <= missed_tie <= 1:
        raise InputError(f"missed_tie must be a number from 0 to 1, not {missed_tie!r}")
    try:
        guess, truth = (np.asarray(ranks, dtype=np.float64) for ranks in (predicted, true))
    except (TypeError, ValueError):
        raise InputError("predicted and true must be lists or tables of numbers") from None
    if guess.shape != truth.shape:
        raise InputError(f"predicted has the shape {guess.shape}, but true has {truth.shape}")
    if guess.ndim == 0 or guess.shape[-1] < 2:
        raise InputError("a ranking needs at least two algorithms")
    if np.isnan(guess).any() or np.isnan(truth).any():
        raise InputError("a rank is NaN; leave out that algorithm or that problem")
    errors = ranking_errors(guess, truth, missed_tie)
    return float(errors) if guess.ndim == 1 else errors


def ranking_errors(predicted: Floats, true: Floats, missed_tie: float) -> Floats:
    """`pairwise_ranking_error` along the last axis, unchecked."""
    count = true.shape[-1]
    guess, truth = (ranks.reshape(-1, count).T.copy() for ranks in (predicted, true))
    steps, missed_ties = np.zeros((2, truth.shape[1]), np.int64)
    block = max(1, _PAIRS_AT_ONCE // max(1, truth.size))
    for start in range(1, count, block):
        stop = min(start + block, count)
        distance = np.abs(_order(guess, start, stop) - _order(truth, start, stop))
        distance *= np.tri(stop - start, stop - 1, start - 1, np.int8)[..., None]
        steps += distance.sum(axis=(0, 1))
        missed_ties += (distance & 1).sum(axis=(0, 1))
    wrong = (steps - missed_ties) // 2 + missed_tie * missed_ties
    return wrong.reshape(true.shape[:-1]) / (count * (count - 1) / 2)


def _order(ranks: Floats, start: int, stop: int) -> np.ndarray:
    """-1, 0 or 1 for some algorithms (rows of `ranks`) against each before the last of them."""
    own, earlier = ranks[start:stop, None], ranks[: stop - 1]
    return (own > earlier).astype(np.int8) - (own < earlier)
