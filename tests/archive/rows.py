"""Made-up results whose values follow from their ids."""

import numpy as np

from hpcsel.archive.merge import merge
from hpcsel.core.records import INDEX, Block, ResultTable

VALUES = np.dtype([("best", "<f8"), ("trace", "<f8", (15,))])
STUDY = {"name": "s"}


def block(problem, count, task="aa", first=0):
    ids, values = np.zeros(count, INDEX), np.zeros(count, VALUES)
    ids["problem"], ids["number"] = problem, np.arange(first, first + count)
    values["best"] = problem + ids["number"] / 1e6 + 1
    values["trace"] = values["best"][:, None]
    return Block(ResultTable(task, "{}"), ids, values)


def results(store):
    """Every row that the store gives, each checked against what was written."""
    found = []
    for table, ids, values, _ in store.blocks():
        expected = ids["problem"] + ids["number"] / 1e6 + 1
        assert (values["best"] == expected).all()
        assert (values["trace"] == expected[:, None]).all()
        found += [(table.task, *row) for row in ids[["problem", "number"]].tolist()]
    return sorted(found)


def commit_and_merge(store, problems):
    for problem in problems:
        store.commit([block(problem, 50)], {})
        merge(store, STUDY)
