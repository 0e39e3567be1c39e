import numpy as np
import pytest

import hpcsel


@pytest.mark.parametrize(
    "problem",
    [hpcsel.bbob(15, dim=7), hpcsel.generated(3), hpcsel.cmop("CTP8"), hpcsel.generated_cmop(5, 3)],
    ids=repr,
)
def test_a_batch_of_several_blocks_has_the_values_of_its_parts(problem):
    def table(points):
        values = problem(points)
        return np.hstack(values) if isinstance(values, tuple) else values

    points = hpcsel.lhs(40_003, problem.lower, problem.upper)
    parts = [table(part) for part in np.array_split(points, 41)]
    np.testing.assert_array_equal(table(points), np.concatenate(parts), strict=True)
    assert len(table(points[:0])) == 0
