"""The Python functions that do the commands' work, with their imports done."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import hpcsel
from benchmarks import inputs
from benchmarks.harness import Sizes


def jobs() -> Iterator[tuple[str, str, Callable[[Path], object]]]:
    def on_study(function: Callable, study: str = "s", store: str = "a", **options) -> Callable:
        return lambda folder: function(folder / f"{study}.toml", store=folder / store, **options)

    def export(kind: str) -> Callable:
        return lambda f: hpcsel.export(f / "s.toml", f / "out", format=kind, store=f / "a")

    same = "the same"
    yield "init", "none", lambda f: hpcsel.init("quickstart", f / "new.toml")
    yield "run(evaluate=False)", inputs.STUDIES, on_study(hpcsel.run, evaluate=False)
    yield 'run(shard="0/1")', same, on_study(hpcsel.run, store="b", shard="0/1")
    yield "merge", same, on_study(hpcsel.merge, store="b")
    for name in ("status", "verify", "prune", "evaluate"):
        yield name, same, on_study(getattr(hpcsel, name))
    yield "studies", same, lambda f: hpcsel.studies(f / "a/s.h5")
    yield "load(...).runs", same, lambda f: hpcsel.load(f / "a/s.h5").runs
    for kind in ("aslib", "ioh", "coco", "csv"):
        yield f'export(format="{kind}")', same, export(kind)
    yield "submit(dry_run=True)", same, on_study(hpcsel.submit, store="c", shards=4, dry_run=True)
    yield (
        "evaluate_tables",
        "their exports",
        lambda f: hpcsel.evaluate_tables(f / "out/features.csv", f / "out/runs.csv", f / "tables"),
    )
    constrained = on_study(hpcsel.run, "c", evaluate=False)
    yield "run(evaluate=False)", inputs.CONSTRAINED_STUDIES, constrained
    yield "evaluate", same, on_study(hpcsel.evaluate, "c")


def wall_seconds(job: Callable[[Path], object], folder: Path) -> float:
    start = time.perf_counter()
    job(folder)
    return time.perf_counter() - start


def measure() -> Iterator[Sizes]:
    with inputs.folders() as spare, inputs.folders() as folders:
        for name, given, job in jobs():
            job(spare[0])
            yield Sizes(f"`{name}`", given, tuple(wall_seconds(job, f) for f in folders))
