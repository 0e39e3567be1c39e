"""Training and evaluation on one node, from a store or from a user's own tables.

Every run imports this, so pandas and Matplotlib are imported only where they are needed.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsel.archive.fits import FitCache
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.types import Json
from hpcsel.core.validation import validated
from hpcsel.formats.bundle import is_bundle, is_packed
from hpcsel.learning.settings import EvaluationSettings, ModelLike
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import PROBES, RUNS
from hpcsel.study.spec import Study, StudyLike
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.evaluation import Evaluation
from hpcsel.workflow.stored_study import PathLike, StoredStudy, open_study

if TYPE_CHECKING:
    from hpcsel.formats.tables.problem_tables import Groups, TableSource


def evaluate(
    study: StudyLike | Sequence[StudyLike],
    store: PathLike = "store",
    *,
    models: Sequence[ModelLike] | None = None,
    split: str | None = None,
    measure: str | None = None,
    target: float | None = None,
    feature_cost: bool | None = None,
    pool: bool | None = None,
    partial: bool = False,
    at_budget: int | None = None,
    at_budget_per_dim: int | None = None,
    out: PathLike | None = None,
    observer: Observer | None = None,
) -> Evaluation:
    """Train models on stored results or on other people's, and write a report. Nothing is run.

    The arguments from `models` to `pool` take the place of a study's own. See
    docs/evaluation.md for their values and defaults.

    Args:
        study: a `Study`, a study file, an archive, or logs of COCO or IOHprofiler; a list of these,
            for one report on all; or an ASlib scenario.
        store: the folder where results are kept.
        models: a list of names, of dictionaries with a `name` and parameters, or of scikit-learn
            estimators, their classes, or functions that return one.
        split: how the problems are divided into folds, such as "leave-function-out".
        measure: "rank", "precision", "ert" or "aocc".
        target: the precision that ERT is to reach. Given alone, it chooses that measure.
        feature_cost: whether a model is charged the evaluations that its features took.
        pool: whether the instances of a function share one result, as in COCO.
        partial: whether to use what is there if the study is incomplete, which is otherwise an
            error.
        at_budget: judge the runs after this many evaluations, and not at their end.
        at_budget_per_dim: the same, per variable.
        out: the report's folder. For one study, it is by default in the store.
        observer: an `Observer`, which is told what is happening. By default that is logged.

    Returns:
        An `Evaluation`.

    Example:
        >>> evaluation = hpcsel.evaluate("store/mine.h5", models=["mean"], measure="aocc")
        >>> evaluation.predictions.columns.tolist()
        ['split', 'fold', 'model', 'problem', 'chosen', 'DE', 'PSO']
    """
    given = [study] if isinstance(study, Study | str | os.PathLike) else list(study)
    budget, observer = (
        Budget.given("at_budget", at_budget, at_budget_per_dim),
        observer or Observer(),
    )
    if target is not None and (measure := measure or "ert") != "ert":
        raise InputError(f'target is for the measure "ert", not for "{measure}"')
    if not given or is_packed(expanded(store)):
        raise InputError("give one source or a list of them, such as ['a.tgz', 'b.tgz']")
    keys = {"models": models, "split": split, "measure": measure, "target": target}
    keys |= {"feature_cost": feature_cost, "pool": pool}
    changes = {key: value for key, value in keys.items() if value is not None}
    if len(given) > 1 or (not isinstance(given[0], Study) and is_bundle(expanded(given[0]))):
        from hpcsel.workflow.comparison import evaluate_sources

        settings = validated(EvaluationSettings, changes)
        return evaluate_sources(given, store, settings, partial, budget, out, observer)
    opened = open_study(given[0], store)
    own = dict(_settings(opened)) | ({"pool": False} if measure == "rank" else {})
    settings = validated(EvaluationSettings, own | changes)
    opened = replace(opened, evaluation=settings)
    if budget and not settings.has_size:
        budget.require_checkpoint(opened.manifest.of_kind(RUNS))
    return evaluate_stored(opened, opened.ledger(partial=partial), observer, budget, out)


def evaluate_stored(
    opened: StoredStudy,
    ledger: Ledger,
    observer: Observer,
    at_budget: Budget | None = None,
    out: PathLike | None = None,
) -> Evaluation:
    from hpcsel.workflow.analysis import Analysis
    from hpcsel.workflow.results.dataset import stored_dataset
    from hpcsel.workflow.results.sampling import sample_reader
    from hpcsel.workflow.samples import sample_source

    manifest, cache = opened.manifest, FitCache(opened.store)
    if not any(ledger.done[task].any() for task in manifest.of_kind(RUNS)):
        raise InputError(f"the store {opened.store.folder} holds no run of this study")
    settings = _settings(opened)
    folder = opened.store.report if out is None else expanded(out)
    if out is None:
        with opened.store.writing():
            opened.store.make_folder(folder)
    observer.note("training and evaluating")
    selection = ResultArrays(opened, partial=not ledger.complete)
    data = stored_dataset(selection, at_budget, settings, cache)
    facts = _facts(opened, ledger, at_budget)
    if invalid_runs := data.problems["invalid_runs"].sum():
        facts["Runs that met NaN or infinity, which count as worst"] = f"{invalid_runs:,}"
    probes = [task.identity.get("probes", [0]) for task in manifest.of_kind(PROBES)]
    analysis = Analysis(
        manifest.name,
        folder,
        settings,
        manifest.study["seed"],
        opened.base,
        observer,
        facts,
        cache,
        probes[0][0] if probes else 0,
        _recipes(opened, folder),
        sample_source(opened.plan),
        sample_reader(opened, at_budget),
        manifest.objectives > 1,
    )
    return analysis.run(data, kind_of(manifest.objectives).measure)


def evaluate_tables(
    features: "TableSource",
    performance: "TableSource",
    out: PathLike,
    *,
    maximize: bool = False,
    groups: "Groups | None" = None,
    models: Sequence[ModelLike] | None = None,
    split: str | None = None,
    measure: str | None = None,
    seed: int = 0,
    observer: Observer | None = None,
) -> Evaluation:
    """Train models on your own tables of features and performance, and write a report.

    See docs/formats.md for the layouts that the tables may have.

    Args:
        features: a CSV file whose first column names the problems, or a DataFrame indexed by them.
        performance: likewise, with a column per algorithm.
        out: the report's folder.
        maximize: whether higher performance is better.
        groups: which problems must stay in one fold: the title of a column, or a Series or
            dictionary from each problem to its group.
        models: as for `evaluate`.
        split: such as "10-fold". By default, groups or close relatives are left out together.
        measure: "rank" judges by ranks. By default the table's own values are the measure.
        seed: decides the folds, the models' random numbers and the intervals.
        observer: an `Observer`, which is told what is happening. By default that is logged.

    Returns:
        An `Evaluation`.

    Example:
        Algorithm A is the cheaper one on small problems, and a linear model learns that:

        >>> from sklearn.linear_model import Ridge
        >>> features = pd.DataFrame({"size": [1, 2, 3, 7, 8, 9]}, index=list("abcdef"))
        >>> costs = pd.DataFrame({"A": features["size"], "B": 5})
        >>> evaluation = hpcsel.evaluate_tables(features, costs, "report", models=[Ridge()])
        >>> evaluation.predictions.sort_values("problem")["chosen"].tolist()
        ['A', 'A', 'A', 'B', 'B', 'B']
    """
    from hpcsel.formats.tables.problem_tables import read_problem_tables
    from hpcsel.learning.tables import dataset_of_tables
    from hpcsel.workflow.analysis import Analysis

    observer = observer or Observer()
    settings = validated(EvaluationSettings, {"models": models, "split": split, "measure": measure})
    seed = whole_number("seed", seed, 0)
    read = read_problem_tables(features, performance, groups, maximize=maximize, note=observer.note)
    data = dataset_of_tables(read, maximize)
    sources = [
        os.fspath(table) if isinstance(table, str | os.PathLike) else "a DataFrame"
        for table in (features, performance)
    ]
    facts = {
        "Features": sources[0],
        "Performance": f"{sources[1]}, {'higher' if maximize else 'lower'} is better",
    }
    title = Path(performance).stem if isinstance(performance, str | os.PathLike) else "Performance"
    analysis = Analysis(title, expanded(out), settings, seed, Path.cwd(), observer, facts)
    return analysis.run(data, "rank")


def _settings(opened: StoredStudy) -> EvaluationSettings:
    return opened.evaluation or validated(EvaluationSettings, opened.manifest.study["evaluation"])


def _recipes(opened: StoredStudy, folder: Path) -> dict[str, Json]:
    """How to run each algorithm again, for a selector that is saved in `folder`."""
    manifest, base = opened.manifest, os.path.relpath(opened.base.resolve(), folder.resolve())
    return {
        label: {
            "name": given["name"],
            "parameters": {k: v for k, v in given.items() if k not in ("name", "label")},
            "base": base,
        }
        for label, given in zip(manifest.algorithms, manifest.study["algorithms"], strict=True)
    }


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds < 360 else f"{seconds / 3600:,.2f} hours"


def _facts(opened: StoredStudy, ledger: Ledger, at_budget: Budget | None) -> dict[str, str]:
    study, store = opened.manifest.study, opened.store
    budget = (
        f"{study['budget']:,}" if study["budget"] else f"{study['budget_per_dim']:,} per variable"
    )
    facts = {
        "Runs per problem and algorithm": f"{study['runs']:,}",
        "Evaluations per run": f"{budget}, judged after {at_budget}" if at_budget else budget,
        "Seed": str(study["seed"]),
        "Computing time, summed over all workers": _duration(ledger.seconds_spent()),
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
