import numpy as np
import pytest

from hpcsel.archive.duplicates import IdRanges, first_occurrences
from hpcsel.core.records import INDEX


@pytest.mark.parametrize("problems", [1, 4, 100])
def test_finds_what_a_set_finds(problems):
    random = np.random.default_rng(problems)

    def some_runs():
        problem, first, size = random.integers([problems, 12, 6]).tolist()
        return [(2**64 - 1 - problem, first + i, 0) for i in range(size + 1)]

    for count in [*range(1, 9)] * 10:
        blocks = [some_runs() + some_runs() for _ in range(count)]
        found = first_occurrences([IdRanges.of(np.array(rows, INDEX)) for rows in blocks])
        seen = set()
        for rows, mask in zip(blocks, found, strict=True):
            for row, is_first in zip(rows, mask, strict=True):
                assert is_first == (row not in seen)
                seen.add(row)
