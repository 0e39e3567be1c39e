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
            metavar="PATH",
            help="Study files, archives, and logs of COCO or IOHprofiler, which are evaluated "
            "together; or one ASlib scenario.",
        ),
    ] = None,
    store: options.StoreFolder = options.DEFAULT_STORE,
    partial: options.Partial = False,
    at_budget: Annotated[
        int | None, typer.Option(metavar="N", help="Judge the runs by their first N evaluations.")
    ] = None,
    at_budget_per_dim: Annotated[
        int | None,
        typer.Option(metavar="N", help="Judge the runs by their first N evaluations per variable."),
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What the algorithms are judged by: rank, precision (the distance to the "
            "optimum's value), ert (the expected evaluations to reach a target) or aocc (the "
            "area over the convergence curve).",
        ),
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(metavar="T", help="The target of the measure ert, as a precision."),
    ] = None,
    feature_cost: Annotated[
        bool | None,
        typer.Option(
            help="Charge each model for the evaluations that its features used. That is the "
            "default.",
            show_default=False,
        ),
    ] = None,
    pool: Annotated[
        bool | None,
        typer.Option(help="Pool the instances of each function, as COCO does.", show_default=False),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the report. A study's report goes into its store by default.",
        ),
    ] = None,
    features: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Your own table of features, with one row per problem."),
    ] = None,
    performance: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Your own table of each algorithm's performance."),
    ] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="In your table, higher performance is better.")
    ] = False,
    groups: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column of your tables that names groups of related problems, which a split "
            "keeps together.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Test this model in place of the study's; may be repeated."
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="How to split the problems into training and test sets, such as 10-fold or "
            "leave-group-out.",
        ),
    ] = None,
) -> None:
    """Train and test models on existing results, and write a report.

    Give the PATH of the results, or give your own tables with --features, --performance and --out.
    No optimiser is run.
    """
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
        str, typer.Option("--format", metavar="FORMAT", help="One of csv, aslib, coco and ioh.")
    ] = "csv",
    store: options.StoreFolder = options.DEFAULT_STORE,
    partial: options.Partial = False,
) -> None:
    """Write a study's results as CSV, as an ASlib scenario, or as logs of COCO or IOHprofiler."""
    print(hpcsel.export(study, out, format=kind, store=store, partial=partial, observer=Terminal()))


def features(
    sample: Annotated[
        Path,
        typer.Argument(
            metavar="SAMPLE.csv",
            help="A CSV file with one row per point: its variables and its value.",
        ),
    ],
    as_json: options.AsJson = False,
    objective: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column of values; by default y or f, or else the last column.",
        ),
    ] = None,
    maximize: options.Maximize = False,
    scale_y: Annotated[
        bool, typer.Option("--scale-y", help="Scale the values to [0, 1] first.")
    ] = False,
) -> None:
    """Compute the 55 landscape features of a sample of points."""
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
