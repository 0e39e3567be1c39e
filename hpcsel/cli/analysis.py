"""The commands that turn results and samples into answers."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

import hpcsel
from hpcsel.cli import options
from hpcsel.cli.output import Terminal, print_evaluation, print_table, say
from hpcsel.core.errors import InputError


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help="Study files, archives, and logs of COCO or IOHprofiler; or an ASlib scenario.",
        ),
    ] = None,
    store: options.StoreFolder = options.DEFAULT_STORE,
    partial: options.Partial = False,
    at_budget: Annotated[
        int | None, typer.Option(metavar="N", help="Judge the runs after N evaluations.")
    ] = None,
    at_budget_per_dim: Annotated[
        int | None, typer.Option(metavar="N", help="The same, per variable.")
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="M", help="rank, precision, ert or aocc.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="T", help="The precision that ERT is to reach.")
    ] = None,
    feature_cost: Annotated[
        bool | None,
        typer.Option(
            help="Charge what the features spent. That is the default.", show_default=False
        ),
    ] = None,
    pool: Annotated[
        bool | None,
        typer.Option(help="Pool the instances of each function, as COCO does.", show_default=False),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The report's folder; for a study, by default in the store."
        ),
    ] = None,
    features: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Your own table of features.")
    ] = None,
    performance: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Your own table of performance.")
    ] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="Higher performance is better.")
    ] = False,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The tables' column of groups for the folds."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model, in place of the study's; may be repeated."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="How to split the problems, such as 10-fold or leave-group-out."
        ),
    ] = None,
) -> None:
    """Train, evaluate and report, from the store, from logs, or from your own two tables."""
    if paths:
        if features or performance or maximize or groups:
            raise InputError(
                "--features, --performance, --maximize and --groups are not for a study"
            )
        evaluation = hpcsel.evaluate(
            paths,
            store,
            models=model,
            split=split,
            partial=partial,
            at_budget=at_budget,
            at_budget_per_dim=at_budget_per_dim,
            measure=measure,
            target=target,
            feature_cost=feature_cost,
            pool=pool,
            out=out,
            observer=Terminal(),
        )
    elif features is None or performance is None or out is None:
        raise InputError("give a study, or all of --features, --performance and --out")
    elif partial or pool or {at_budget, at_budget_per_dim, target} != {None}:
        raise InputError(
            "--partial, --at-budget, --target and --pool are for a study, not for your own tables"
        )
    else:
        evaluation = hpcsel.evaluate_tables(
            features,
            performance,
            out,
            maximize=maximize,
            groups=groups,
            measure=measure,
            models=model,
            split=split,
            observer=Terminal(),
        )
    print_evaluation(evaluation)


def export(
    study: options.Study,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    kind: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="csv, aslib, coco or ioh.")
    ] = "csv",
    store: options.StoreFolder = options.DEFAULT_STORE,
    partial: options.Partial = False,
) -> None:
    """Write the results as CSV, as an ASlib scenario, or as logs of COCO or IOHprofiler."""
    print(hpcsel.export(study, out, format=kind, store=store, partial=partial, observer=Terminal()))


def features(
    sample: Annotated[
        Path, typer.Argument(metavar="SAMPLE.csv", help="A CSV file with a row a point.")
    ],
    as_json: options.AsJson = False,
    objective: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="By default y or f, else the last column.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
    scale_y: Annotated[bool, typer.Option("--scale-y", help="Scale y to [0, 1] first.")] = False,
) -> None:
    """Compute the 55 landscape features of a sample."""
    from hpcsel.features.ela import ela_with_reasons
    from hpcsel.formats.tables.samples import read_sample

    read = read_sample(sample, objective)
    say(
        f"{len(read.y):,} points; variables {', '.join(read.variables)}; objective {read.objective}"
    )
    values, reasons = ela_with_reasons(read.X, -read.y if maximize else read.y, scale_y=scale_y)
    for note in (*read.notes, *(f"{name} is undefined: {why}" for name, why in reasons.items())):
        say(note)
    if as_json:
        print(json.dumps({name: None if math.isnan(v) else v for name, v in values.items()}))
    else:
        print_table([(name, repr(value)) for name, value in values.items()])
