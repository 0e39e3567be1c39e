"""Finding the results that a merge meets more than once.

A problem's runs mostly lie together and in order. So ids are kept as ranges of numbers, and only
the problems whose ranges overlap are looked at row by row.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Bools, Ints, Rows


class IdRanges(NamedTuple):
    """Each stands for `size` rows of one problem, which are numbered from `first` on."""

    problem: NDArray[np.uint64]
    first: Ints
    size: Ints

    @classmethod
    def of(cls, ids: Rows) -> Self:
        problems, numbers = ids["problem"], ids["number"].astype(np.int64)
        begins = np.ones(len(ids), bool)
        begins[1:] = (problems[1:] != problems[:-1]) | (numbers[1:] != numbers[:-1] + 1)
        starts = np.flatnonzero(begins)
        return cls(problems[starts], numbers[starts], np.diff(starts, append=len(ids)))


def first_occurrences(blocks: Sequence[IdRanges]) -> list[Bools]:
    """For each block, which of its rows repeat no earlier row of any block."""
    problems, firsts, sizes = map(np.concatenate, zip(*blocks, strict=True))
    order = np.lexsort((firsts, problems))
    earlier, later = order[:-1], order[1:]
    overlap = (problems[later] == problems[earlier]) & (firsts[later] < (firsts + sizes)[earlier])
    doubtful = np.isin(problems, problems[later[overlap]])
    is_first = np.ones(sizes.sum(), bool)
    is_first[np.repeat(doubtful, sizes)] = _row_by_row(
        IdRanges(problems[doubtful], firsts[doubtful], sizes[doubtful])
    )
    return np.split(is_first, np.cumsum([block.size.sum() for block in blocks[:-1]], dtype=int))


def _row_by_row(ranges: IdRanges) -> Bools:
    sizes = ranges.size
    problems = np.repeat(ranges.problem, sizes)
    numbers = np.repeat(ranges.first - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    order = np.lexsort((numbers, problems))  # stable
    problems, numbers = problems[order], numbers[order]
    is_first = np.ones(len(order), bool)
    is_first[order[1:]] = (problems[1:] != problems[:-1]) | (numbers[1:] != numbers[:-1])
    return is_first
