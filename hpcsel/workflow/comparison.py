"""One report on any mix of studies, archives and logs, or on an ASlib scenario."""

from collections.abc import Sequence
from pathlib import Path

from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.formats.bundle import is_bundle
from hpcsel.learning.performance import cut_at
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.page import check_report_folder
from hpcsel.study.spec import Study, StudyLike
from hpcsel.workflow.analysis import Analysis
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.bbob_features import SAMPLES_PER_DIM, with_bbob_features
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.combined import combined, shared_budgets, shared_problems
from hpcsel.workflow.results.dataset import stored_dataset
from hpcsel.workflow.results.evaluation import Evaluation
from hpcsel.workflow.results.outside import judged_at
from hpcsel.workflow.results.sources import Source, read_sources
from hpcsel.workflow.stored_study import PathLike, open_study


def evaluate_sources(
    given: Sequence[StudyLike],
    store: PathLike,
    settings: EvaluationSettings,
    partial: bool,
    at_budget: Budget | None,
    out: PathLike | None,
    observer: Observer,
) -> Evaluation:
    if out is None:
        raise InputError(
            "only a study's own report lies in its store; for logs, a scenario or several sources, "
            "name the report's folder with --out"
        )
    check_report_folder(expanded(out))
    source = comparable(sources_of(given, store, settings, partial), settings, at_budget, observer)
    for note in source.notes:
        observer.announce(note)
    facts = {
        "Sources": ", ".join(one.name if isinstance(one, Study) else str(one) for one in given),
        "Measure of the scenario": source.measure,
        "Judged after": str(at_budget or ""),
        "Notes on the sources": " ".join(source.notes),
    }
    facts = {title: fact for title, fact in facts.items() if fact}
    observer.note("training and evaluating")
    analysis = Analysis(source.name, expanded(out), settings, 0, Path.cwd(), observer, facts)
    return analysis.run(source.data, "rank")


def sources_of(
    given: Sequence[StudyLike], store: PathLike, settings: EvaluationSettings, partial: bool
) -> list[Source]:
    paths = [expanded(one).resolve() for one in given if not isinstance(one, Study)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{twice[0]} is given twice")
    sources: list[Source] = []
    for one in given:
        if not isinstance(one, Study) and is_bundle(expanded(one)):
            sources += read_sources(expanded(one))
            continue
        opened = open_study(one, store)
        selection = ResultArrays(opened, partial=not opened.ledger(partial=partial).complete)
        # With any measure, two objectives are judged from the exact front, as their progress is.
        data = stored_dataset(selection, None, settings.model_copy(update={"reference": "exact"}))
        sources.append(Source(opened.manifest.name, data, keys=selection.column("key").tolist()))
    return sources


def comparable(
    sources: Sequence[Source],
    settings: EvaluationSettings,
    at_budget: Budget | None,
    observer: Observer,
) -> Source:
    """The problems that all algorithms ran, within a budget that all sources gave, with features.

    ERT needs no common budget: it charges each failed run what that run spent.
    """
    source = sources[0] if len(sources) == 1 else combined(sources)
    data, notes = source.data, list(source.notes)
    if data.is_table:
        return source._replace(data=judged_at(data, at_budget))
    shared, left_out = shared_problems(data, settings.pool)
    data = judged_at(data if shared.all() else data.only(shared), at_budget)
    notes += left_out
    if settings.measure != "ert":
        budgets = shared_budgets(sources, data)
        if (shorter := budgets < data.column("budget", 0)).any():
            first = shorter.argmax()
            notes.append(
                "All runs are judged at the least budget of any source, such as "
                f"{budgets[first]:,.0f} evaluations on {data.names[first]}."
            )
            data = cut_at(data, budgets)
    if (described := with_bbob_features(data, observer)) is not data:
        notes.append(f"Features are computed from {SAMPLES_PER_DIM} points per variable.")
    return source._replace(data=described, notes=notes)
