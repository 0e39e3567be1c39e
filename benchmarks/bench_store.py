"""A store the size of the ranking paper's, and one ten times that, filled with made-up results.

The larger needs 30 GB in the temporary folder.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import hpcsel, preset
from benchmarks.harness import Row
from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.core.records import INDEX, Block, ResultTable
from hpcsel.study.kinds import kind_of
from hpcsel.study.plan import read_plan
from hpcsel.workflow.run.computing import table_of

PROBLEMS_PER_SEGMENT = 800  # what two ranks compute between commits


def fill(study: Path, store: Store) -> None:
    """Every problem gets the real results of one of a few."""
    plan = read_plan(study)
    manifest, base = plan.manifest, plan.study.base
    keys = np.sort(manifest.columns["key"])
    chosen = np.linspace(0, len(keys) - 1, 8).astype(int)
    suites = [plan.study.problems[table] for table in manifest.columns["table"][chosen]]
    problems = [s.build(base, *plan.choices[i]) for s, i in zip(suites, chosen, strict=True)]
    samples = []
    tasks = {task.key: task for task in kind_of(1).tasks(plan.study, 5)}
    for entry in manifest.tasks:
        computed = [tasks[entry.key].compute(problem, 0, entry.count)[0] for problem in problems]
        samples.append((entry, computed))
    for start in range(0, len(keys), PROBLEMS_PER_SEGMENT):
        some, blocks = keys[start : start + PROBLEMS_PER_SEGMENT], []
        for entry, computed in samples:
            ids = np.zeros((len(some), entry.count), INDEX)
            ids["problem"], ids["number"] = some[:, None], np.arange(entry.count)
            names, rows, tails = zip(
                *[computed[key % len(computed)] for key in some.tolist()], strict=True
            )
            table = table_of(entry, names[0] and tuple(names[0]))
            tails = np.concatenate(tails) if table.has_tails else None
            blocks.append(Block(table, ids.ravel(), np.concatenate(rows), tails))
        store.commit(blocks, {})


def evict(store: Store) -> None:
    """From the page cache, which on a login node holds nothing that other nodes wrote."""
    for path in store.segments():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def sizes(scale: int) -> Iterator[tuple[str, float, str]]:
    with tempfile.TemporaryDirectory() as name:
        study = preset("affine-ranking", Path(name))
        text = study.read_text().replace('"1-5"', f'"1-{5 * scale}"')
        study.write_text(text.replace('"6-10"', f'"{5 * scale + 1}-{10 * scale}"'))
        store, where = Store(name, study.stem), ("--store", name)
        fill(study, store)
        evict(store)
        before = hpcsel("status", study, *where)
        yield "`status`, before the merge", before.wall, "s"
        yield "the same, CPU time", before.cpu, "s"
        merged = hpcsel("merge", study, *where)
        yield "`merge`", merged.wall, "s"
        yield "the same, CPU time", merged.cpu, "s"
        yield "`merge`, memory", merged.megabytes, "MB"
        status = hpcsel("status", study, *where)
        yield "`status`", status.wall, "s"
        yield "`status`, memory", status.megabytes, "MB"
        yield (
            "a resume that finds all done",
            hpcsel("run", study, "--no-evaluate", *where).wall,
            "s",
        )
        yield "`verify`", hpcsel("verify", study, *where).wall, "s"


def small_segments(count: int = 1000) -> Iterator[Row]:
    """What a file costs, whatever it holds: here two tables of 8 results."""
    with tempfile.TemporaryDirectory() as name:
        store, ids, values = Store(name, "s"), np.zeros(8, INDEX), np.zeros(8, [("x", float, 24)])
        ids["number"] = range(8)

        def commit() -> None:
            for problem in range(count):
                ids["problem"] = problem
                store.commit([Block(ResultTable(task, "{}"), ids, values) for task in "ab"], {})

        steps = {
            "commit": commit,
            "read": lambda: list(store.blocks()),
            "merge": lambda: merge(store, {}),
        }
        for step, work in steps.items():
            start = time.perf_counter()
            work()
            yield Row(f"a small segment: {step}", 1e3 * (time.perf_counter() - start) / count, "ms")


def measure() -> Iterator[Row]:
    yield from small_segments()
    limits = {"`status`": 5, "`status`, before the merge": 5, "a resume that finds all done": 5}
    limits["`merge`, memory"] = 500
    usual = list(sizes(1))
    for part, value, unit in usual:
        yield Row(f"5.4 million runs: {part}", value, unit, required=limits.get(part))
    for (part, value, unit), (_, before, _) in zip(sizes(10), usual, strict=True):
        yield Row(f"54 million runs: {part}", value, unit, required=float(f"{10 * before:.2g}"))
    with tempfile.TemporaryDirectory() as name:
        study = preset("affine-ranking", Path(name))
        study.write_text(study.read_text().replace('"6-10"', '"6-100000"'))
        start = time.perf_counter()
        try:
            hpcsel("run", study)
        except RuntimeError:
            yield Row("refusing a study past the size limit", time.perf_counter() - start, "s")
