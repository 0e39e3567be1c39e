"""The Python functions that do the commands' work, with their imports done."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import hpcsel
from benchmarks import inputs
from benchmarks.harness import Sizes, wall_seconds
from benchmarks.inputs import INPUTS, SAME

Job = tuple[str, str, Callable[[], object]]  # the last is called in each folder of inputs


def study(name: str) -> hpcsel.Study:
    return hpcsel.Study(**tomllib.loads(Path(f"{name}.toml").read_text()))


def run(name: str) -> Job:
    return "run(Study(...))", INPUTS[name], lambda: hpcsel.run(study(name), evaluate=False)


def evaluate(name: str, **options: object) -> Job:
    shown = ", ".join(f"{key}={value!r}" for key, value in options.items())
    title = f"evaluate({shown}).predictions" if options else "evaluate"
    return title, SAME, lambda: hpcsel.evaluate(study(name), **options).predictions


def performance(source: str, measure: str, **options: float) -> object:
    return hpcsel.load(source).performance(measure, **options)


def jobs() -> Iterator[Job]:
    archive = "store/classic.h5"
    yield run("classic")
    for name in ("status", "verify", "prune"):
        yield name, SAME, partial(getattr(hpcsel, name), archive)
    yield evaluate("classic")
    yield "load(...).runs", SAME, lambda: hpcsel.load(archive).runs
    for measure, options in ("ert", {"target": 0.1}), ("aocc", {}), ("precision", {}):
        job = partial(performance, archive, measure, **options)
        yield f"load(...).performance({measure!r})", SAME, job
    yield "export(format='csv')", SAME, partial(hpcsel.export, archive, "csv", format="csv")
    tables = "csv/features.csv", "csv/runs.csv", "tables"
    yield "evaluate_tables", "those CSV files", partial(hpcsel.evaluate_tables, *tables)
    yield run("portfolio")
    yield evaluate("portfolio", measure="aocc")
    for form, name in inputs.LOGS.items():
        export = partial(hpcsel.export, "store/portfolio.h5", form, format=form)
        yield f"export(format={form!r})", "that study", export
        yield "load(...).performance", f"its {name}", partial(performance, form, "precision")
        job = partial(hpcsel.evaluate, form, models=["mean"], out=f"of-{form}")
        yield "evaluate(models=['mean'])", SAME, job
    yield from (run("noisy"), run("program"), run("two"), evaluate("two"))
    yield "load(...).fronts", SAME, lambda: hpcsel.load("store/two.h5").fronts
    yield from (run("three"), evaluate("three"))


def seconds_in(folder: Path, job: Callable[[], object]) -> float:
    with chdir(folder):
        return wall_seconds(job)


def measure() -> Iterator[Sizes]:
    with inputs.folders() as spare, inputs.folders() as folders:
        for name, given, job in jobs():
            seconds_in(spare[0], job)  # for its imports
            yield Sizes(f"`{name}`", given, tuple(seconds_in(f, job) for f in folders))
