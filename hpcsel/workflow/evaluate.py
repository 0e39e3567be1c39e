"""Training and evaluation on one node, from a store or from a user's own tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.types import Floats, Json, Rows
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.fields import validated
from hpcsel.study.manifest import PROBES, RUNS, TaskEntry
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays, precision
from hpcsel.workflow.stored_study import PathLike, StoredStudy, open_study

if TYPE_CHECKING:
    import pandas as pd

    from hpcsel.learning.dataset import RankingData
    from hpcsel.learning.ranking.evaluation import RankingEvaluation


@dataclass(frozen=True)
class Evaluation:
    finding: str
    summary: "pd.DataFrame"  # the result table, as text
    metrics: "pd.DataFrame"  # the rows of metrics.csv
    report: Path


def evaluate(
    study: PathLike,
    store: PathLike = "store",
    *,
    partial: bool = False,
    at_budget: int | None = None,
    out: PathLike | None = None,
    observer: Observer | None = None,
) -> Evaluation:
    """Train, evaluate and report on `study`, a study file or an archive. Nothing is run."""
    opened = open_study(study, store)
    if at_budget is not None:
        at_budget = _checked_checkpoint(opened, at_budget)
    ledger = opened.ledger(partial=partial)
    return evaluate_stored(opened, ledger, observer or Observer(), at_budget, out)


def evaluate_stored(
    opened: StoredStudy,
    ledger: Ledger,
    observer: Observer,
    at_budget: int | None = None,
    out: PathLike | None = None,
) -> Evaluation:
    manifest = opened.manifest
    if not any(ledger.done[task].any() for task in manifest.of_kind(RUNS)):
        raise InputError(f"the store {opened.store.folder} holds no run of this study")
    selection = ResultArrays(opened, partial=not ledger.complete)
    settings = EvaluationSettings.model_validate(manifest.study["evaluation"])
    facts = _facts(opened, ledger, at_budget)
    folder = opened.store.report if out is None else expanded(out)
    observer.note("training and evaluating")
    if manifest.objectives == 2:
        from hpcsel.workflow.classifying import classify

        outcome, report = classify(opened, selection, settings, at_budget, folder, facts, observer)
        return Evaluation(outcome.finding, outcome.summary, outcome.metrics, report)
    from hpcsel.report.ranking.landscapes import landscapes_of

    data, invalid_runs = ranking_data(selection, at_budget)
    if invalid_runs:
        facts["Runs that met NaN or infinity, which count as worst"] = f"{invalid_runs:,}"
    ranked = _rank(data, settings, manifest.study["seed"], opened.base, observer)
    revision = next((task.identity["probes"][0] for task in manifest.of_kind(PROBES)), 0)
    pictures = landscapes_of(data.problems)
    return _report(folder, manifest.name, data, ranked, facts, pictures, revision)


def evaluate_tables(
    features: PathLike,
    performance: PathLike,
    out: PathLike,
    *,
    maximize: bool = False,
    groups: str | None = None,
    models: Sequence[str | Json] | None = None,
    seed: int = 0,
    observer: Observer | None = None,
) -> Evaluation:
    """The same on two CSV files, whose first columns name the problems."""
    from hpcsel.formats.tables.problem_tables import read_features_and_performance
    from hpcsel.learning.dataset import RankingData

    observer = observer or Observer()
    settings = validated(EvaluationSettings, {"models": models}, {})
    seed = whole_number("seed", seed, 0)
    tables = read_features_and_performance(
        features, performance, groups, maximize=maximize, note=observer.note
    )
    data = RankingData.from_tables(tables[0], tables[1], maximize, tables[2])
    facts = {
        "Features": str(features),
        "Performance": f"{performance}, {'higher' if maximize else 'lower'} is better",
    }
    outcome = _rank(data, settings, seed, Path.cwd(), observer)
    return _report(expanded(out), Path(performance).stem, data, outcome, facts)


def ranking_data(
    selection: ResultArrays, at_budget: int | None = None
) -> "tuple[RankingData, int]":
    """What the models learn from, and the number of runs that met a value that is not finite."""
    from hpcsel.learning.dataset import RankingData
    from hpcsel.workflow.results.tables import problems_frame

    def to_minimise(task: TaskEntry, rows: Rows) -> Floats:
        best = rows["best"]
        if at_budget is not None:
            best = rows["trace"][:, task.identity["checkpoints"].index(at_budget)]
        raw = np.where(rows["maximize"], -best, best)
        values = np.where(np.isnan(rows["optimum"]), raw, precision(best, rows))
        return np.where(np.isnan(values), np.inf, values)

    runs, _ = selection.runs(
        {
            "values": to_minimise,
            "has_optimum": lambda _, rows: ~np.isnan(rows["optimum"]),
            "invalid": lambda _, rows: rows["invalid"] > 0,
        }
    )
    features, names, _ = selection.features()
    problems = problems_frame(selection)
    has_optimum = np.asarray(runs["has_optimum"].any(axis=(1, 2)))
    data = RankingData(problems, selection.algorithms, runs["values"], has_optimum, features, names)
    return _with_probes(data, selection, at_budget), int(runs["invalid"].sum())


def _with_probes(
    data: "RankingData", selection: ResultArrays, at_budget: int | None
) -> "RankingData":
    """The length of the runs is one more feature, so that a saved model knows what it is for."""
    if not selection.tasks(PROBES):
        return data
    from hpcsel.study.probing import BUDGET

    probes, names, present = selection.features(PROBES)
    if not present.any():
        return data
    budgets = {task.dim: at_budget or task.identity["budget"] for task in selection.tasks(RUNS)}
    lengths = np.log2([budgets[dim] / dim for dim in selection.column("dim").tolist()])
    probes = np.dstack([probes, np.where(present, lengths[:, None], np.nan)])
    return replace(data, probes=probes, probe_names=[*names, BUDGET])


def _rank(
    data: "RankingData", settings: EvaluationSettings, seed: int, base: Path, observer: Observer
) -> "RankingEvaluation":
    from hpcsel.learning.ranking.evaluation import evaluate_ranking

    try:
        return evaluate_ranking(data, settings, seed, base, advance=observer.advance)
    finally:
        observer.finish()


def _report(
    folder: Path,
    title: str,
    data: "RankingData",
    outcome: "RankingEvaluation",
    facts: dict[str, str],
    landscapes: Sequence[Any] = (),
    probing_revision: int = 0,
) -> Evaluation:
    from hpcsel.learning.ranking.selector.file import FILE_NAME, NamedSelector
    from hpcsel.report.page import older_report_states, would_overwrite
    from hpcsel.report.ranking.sections import write_ranking_report

    fact, model = "Model for hpcsel recommend --model", folder / FILE_NAME
    is_foreign = model.exists() and not older_report_states(folder, fact)
    if outcome.selector:
        if is_foreign:
            raise would_overwrite(model)
        facts = {fact: FILE_NAME, **facts}
    report = write_ranking_report(folder, title, data, outcome, facts, landscapes)
    if outcome.selector:
        named = NamedSelector(
            outcome.selector, outcome.algorithms, data.probe_names, probing_revision
        )
        named.save(model)
    elif not is_foreign:  # an older report's model must not pass for this one's
        model.unlink(missing_ok=True)
    return Evaluation(outcome.finding, outcome.summary, outcome.metrics, report)


def _checked_checkpoint(opened: StoredStudy, at_budget: int) -> int:
    at_budget = whole_number("at_budget", at_budget, 1)
    recorded = [set(task.identity["checkpoints"]) for task in opened.manifest.of_kind(RUNS)]
    if at_budget not in (shared := set.intersection(*recorded)):
        nearest = sorted(sorted(shared, key=lambda n: abs(n - at_budget))[:12])
        raise InputError(
            f"the runs have no checkpoint at {at_budget} evaluations; choose from "
            f"{', '.join(map(str, nearest))}, or list it under `checkpoints` and run again"
        )
    return at_budget


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds < 360 else f"{seconds / 3600:,.2f} hours"


def _facts(opened: StoredStudy, ledger: Ledger, at_budget: int | None) -> dict[str, str]:
    study, store = opened.manifest.study, opened.store
    budget = (
        f"{study['budget']:,}" if study["budget"] else f"{study['budget_per_dim']:,} a variable"
    )
    facts = {
        "Runs a problem and algorithm": f"{study['runs']:,}",
        "Evaluations a run": f"{budget}, judged after {at_budget:,}" if at_budget else budget,
        "Seed": str(study["seed"]),
        "Time by the clock, summed over ranks": _duration(ledger.seconds_spent()),
    }
    if not ledger.complete:
        facts["Incomplete"] = ledger.describe_missing()
    origins = [
        origin
        for file in store.files()
        for name in file.document_names()
        if name.startswith("provenance-") and (origin := file.document(name))
    ]
    cpus = {cpu for origin in origins for cpu in origin["cpus"]}
    versions = {f"{k} {v}" for origin in origins for k, v in origin["versions"].items()}
    return facts | {"CPU": ", ".join(sorted(cpus)), "Versions": ", ".join(sorted(versions))}
