"""Every command, start-up included."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import inputs
from benchmarks.commands import hpcsel
from benchmarks.harness import Sizes


def measure() -> Iterator[Sizes]:
    with inputs.folders() as folders:

        def timed(part: str, given: str, arguments: Callable[[Path], Sequence[object]]) -> Sizes:
            usages = [hpcsel(*arguments(folder)) for folder in folders]
            return Sizes(f"`{part}`", given, tuple(u.wall for u in usages), usages[-1].megabytes)

        def on_study(
            command: str, given: str = "the same", study: str = "s", store: str = "a"
        ) -> Sizes:
            def arguments(folder: Path) -> list[object]:
                out = ["--out", folder / "out"] * command.startswith("export")
                return [*command.split(), folder / f"{study}.toml", "--store", folder / store, *out]

            return timed(command, given, arguments)

        for study in "sc":  # fills the cache
            hpcsel("run", folders[0] / f"{study}.toml", "--store", folders[0] / "warm")
        yield timed("init", "none", lambda f: ["init", "quickstart", f / "new.toml"])
        yield timed("doctor", "none", lambda f: ["doctor", "--store", f / "a"])
        yield on_study("run --no-evaluate", inputs.STUDIES)
        yield on_study("run --shard 0/1 -j 2", store="b")
        yield on_study("merge", store="b")
        for command in ("status", "verify", "prune", "evaluate"):
            yield on_study(command)
        for kind in ("aslib", "ioh", "coco", "csv"):
            yield on_study(f"export --format {kind}")
        yield on_study("submit --shards 4 --dry-run", store="c")
        yield timed(
            "evaluate --features --performance",
            "their exports",
            lambda f: [
                *("evaluate", "--features", f / "out/features.csv"),
                *("--performance", f / "out/runs.csv", "--out", f / "tables"),
            ],
        )
        yield on_study("run --no-evaluate", inputs.CONSTRAINED_STUDIES, "c")
        yield on_study("evaluate", study="c")
        yield timed("features", inputs.SAMPLES, lambda f: ["features", f / "sample.csv"])
        dims = dict(zip(folders, (2, 4, 40), strict=True))
        yield timed(
            "recommend",
            "a scalar Python function at D = 2, 4, 40",
            lambda f: ["recommend", f"{f}/f.py:f", "--lower=-1", "--upper=2", "--dim", dims[f]],
        )
