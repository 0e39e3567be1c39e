"""The commands, start-up included."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path

from benchmarks import inputs
from benchmarks.commands import hpcsel
from benchmarks.harness import Sizes
from benchmarks.inputs import INPUTS, SAME

# What the table shows of a command, its inputs, its further words, and the three values of {n}.
Job = tuple[str, str, str, Sequence[int]]


def on_study(command: str, study: str, given: str = SAME, further: str = "") -> Job:
    return command, given, f"{study}.toml {further}", range(3)


def run(study: str) -> Job:
    return on_study("run --no-evaluate", study, INPUTS[study])


def jobs() -> Iterator[Job]:
    yield on_study("run --shard 0/1 -j 2", "classic", INPUTS["classic"])
    for command in ("merge", "status", "verify", "prune", "evaluate"):
        yield on_study(command, "classic")
    yield on_study("submit --shards 4 --dry-run", "classic", further="--store empty")
    yield on_study("export --format csv", "classic", further="--out csv")
    tables = "--features csv/features.csv --performance csv/runs.csv --out tables"
    yield "evaluate", "those CSV files", tables, range(3)
    yield run("portfolio")
    yield on_study("evaluate --measure ert --target 0.1", "portfolio")
    for form, name in inputs.LOGS.items():
        yield on_study(f"export --format {form}", "portfolio", "that study", f"--out {form}")
        yield "evaluate --model mean", f"its {name}", f"{form} --out of-{form}", range(3)
    yield from (run("noisy"), run("program"))
    for study in ("two", "three"):
        yield from (run(study), on_study("evaluate", study))
    yield "features", inputs.SAMPLES, "sample.csv", range(3)
    box = "--lower=-1 --upper=2"
    given = "a Python function at D = 2, 4, 40"
    yield "recommend", given, f"f.py:f {box} --dim {{n}}", (2, 4, 40)
    given, search = "20, 2,000, 20,000 calls of it at D = 6", f"{box} --dim 6 --budget {{n}}"
    yield "minimize", given, f"f.py:f {search}", inputs.BUDGETS
    for options in ("--journal FILE", "-j 2", "--integer 1,2,3"):
        yield f"minimize {options}", SAME, f"f.py:f {search}", inputs.BUDGETS
    yield "minimize --noisy", SAME, f"f.py:noisy {search}", inputs.BUDGETS
    program = f"'awk -f f.awk --' {box} --dim 2 --budget {{n}}"
    yield "minimize --command", "10, 100, 1,000 calls of awk", program, inputs.CALLS


def timed(job: Job, folders: Sequence[Path]) -> Sizes:
    command, given, further, sizes = job
    usages = []
    for folder, size in zip(folders, sizes, strict=False):
        with chdir(folder):
            usages.append(hpcsel(*shlex.split(f"{command} {further.format(n=size)}")))
    return Sizes(f"`{command}`", given, tuple(u.wall for u in usages), usages[-1].megabytes)


def measure() -> Iterator[Sizes]:
    with inputs.folders() as spare, inputs.folders() as folders:
        for job in jobs():
            timed(job, spare[:1])  # fills the kernel cache
            yield timed(job, folders)
