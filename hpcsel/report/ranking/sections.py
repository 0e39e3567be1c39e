"""The report of a ranking study: the ranking paper's five figures, for whatever was run."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.learning.dataset import LANDSCAPE, PROBES
from hpcsel.learning.measures import Measured
from hpcsel.learning.ranking.evaluation import RankingEvaluation
from hpcsel.learning.wording import with_interval
from hpcsel.report.page import Attachments, Chart, Note, Section, Table, name_key, write_page
from hpcsel.report.plots import draw_bars
from hpcsel.report.ranking import figures, numbers
from hpcsel.report.ranking.costs import performance_chart
from hpcsel.report.ranking.figures import Landscape
from hpcsel.report.ranking.insights import insight_sections
from hpcsel.report.ranking.numbers import featured_pairs

HEADINGS = {
    "pre": "ranking error",
    "mean_rank": "mean rank of its choice",
    "performance": "performance of its choice",
    "performance_uncharged": "the same if features were free",
    "failures": "share of infinite choices",
    "gap_closed": "gap closed",
}
_SOLVERS = {
    "single best": "always the one algorithm that is best on average over the training problems",
    "virtual best": "each problem's best algorithm, chosen with hindsight",
}


def write_ranking_report(
    folder: Path,
    title: str,
    data: Measured,
    evaluation: RankingEvaluation,
    facts: Mapping[str, str],
    landscapes: Sequence[Landscape] = (),
    attachments: Attachments | None = None,
    benchmark: Sequence[Section] = (),
) -> Path:
    """Write the page, metrics.csv and the figures into `folder`, and return the page's path."""
    sections = [
        *_tables(data, evaluation),
        *([performance_chart(data, evaluation)] if data.has_size and evaluation.errors else []),
        _figure1(landscapes),
        _figure2(data),
        _figure3(data),
    ]
    if evaluation.errors:
        sections += [_figure4(data, evaluation), _figure5(data, evaluation)]
    else:
        sections.append(
            Note("Figures 4 and 5. Ranking errors", "Left out: no model was evaluated.")
        )
    if evaluation.insights:
        sections += insight_sections(
            evaluation.insights, evaluation.unit, bool(featured_pairs(data.problems))
        )
    sections += benchmark
    sections += name_key(data.algorithms, list(evaluation.errors))
    facts = {**_facts(data, evaluation), **facts}
    finding, metrics = evaluation.finding, evaluation.metrics
    return write_page(folder, title, finding, sections, metrics, facts, attachments)


def _tables(data: Measured, evaluation: RankingEvaluation) -> Iterator[Table]:
    if not evaluation.errors:
        yield Table("Mean ranks", evaluation.summary, "Over all problems; 1 is best.")
        return
    overall = evaluation.metrics[evaluation.metrics["group"] == "all"]
    cells = {
        (row.model, row.metric): with_interval(row.value, row.low, row.high, row.metric)
        for row in overall.itertuples()
    }
    shown = [metric for metric in HEADINGS if metric in set(overall["metric"])]
    rows = [
        [model, *(cells.get((model, metric), "") for metric in shown)]
        for model in overall["model"].unique()
    ]
    headings = HEADINGS | {"performance": f"{data.size.name} of its choice"}
    yield Table(
        "Models",
        pd.DataFrame(rows, columns=["model", *(headings[metric] for metric in shown)]),
        "Each model predicts the order of the algorithms on held-out problems. Its choice is the"
        " algorithm that it puts first. In brackets are 95% intervals by bootstrap over"
        f" {evaluation.unit}s, if there are several; with a handful they are too narrow.",
        terms=_columns(data, shown) | _SOLVERS | _models(evaluation),
    )
    if (kinds := evaluation.metrics["group"].nunique()) > 1:
        has_alphas = any(group.startswith("alpha=") for group in evaluation.metrics["group"])
        yield Table(
            f"{f'Mean {data.size.name}' if data.has_size else 'Ranking error'} by kind of problem",
            evaluation.summary.iloc[:kinds].set_axis(["problems", *evaluation.errors], axis=1),
            "A mixture blends two functions, and alpha is the weight of the first." * has_alphas,
        )


def _columns(data: Measured, shown: Sequence[str]) -> dict[str, str]:
    """What the words in the headings of these metrics mean."""
    better = "higher" if data.size.negated else "lower"
    terms = {
        "pre": (
            "ranking error",
            "the share of pairs of algorithms in the wrong order: 0 is perfect, and 0.5 is chance",
        ),
        "mean_rank": ("rank", "an algorithm's place among the others on a problem; 1 is best"),
        "performance": (data.size.name, f"{data.size.about}; {better} is better"),
        "performance_uncharged": (
            "charged, free",
            "features are charged when what it took to compute them counts against the chosen"
            " algorithm, and free when it does not",
        ),
        "gap_closed": (
            "gap closed",
            "how far the choices get from the single best (0%) to the virtual best (100%)",
        ),
    }
    return dict(terms[metric] for metric in shown if metric in terms)


def _models(evaluation: RankingEvaluation) -> dict[str, str]:
    """What each model is, with its parameters."""
    described = {}
    for model in evaluation.models:
        about = model.about or model.name
        keys = model.parameters
        if model.columns or model.features != type(model).features:
            sets = [name for name in model.features if name != LANDSCAPE or not model.columns]
            keys = keys | {"features": " + ".join([*model.columns, *sets])}
        settings = ", ".join(f"{key} = {value}" for key, value in keys.items())
        described[model.title] = f"{about} ({settings})" if settings else about
    return described


def _figure1(landscapes: Sequence[Landscape]) -> Section:
    title = "Figure 1. Landscapes"
    if not landscapes:
        return Note(title, "Left out: only a study of BBOB functions or their mixtures has it.")
    return Chart(
        "figure1",
        title,
        figures.draw_landscapes(landscapes),
        "Each function is drawn with two variables. Colour is the logarithm of the"
        " height above a panel's lowest point, dark where it is low. The cross marks the optimum.",
        f"Maps of the landscapes {', '.join(landscape.title for landscape in landscapes)}",
    )


def _figure2(data: Measured) -> Chart:
    table = numbers.ranks_by_function(data)
    over = "runs" if data.is_table else "runs and instances"
    if data.has_size and not data.is_table:
        over = f"instances, by {data.size.name}"
    caption = f"The mean rank over {over}; 1, the brightest, is best."
    if np.isin(data.column("alpha", np.nan), [0, 1]).any():
        caption += " A mixture counts for its first function at alpha 1, and its second at 0."
    return Chart(
        "figure2",
        f"Figure 2. Ranks on each {data.unit}",
        figures.draw_by_function(table, (1, max(2, len(data.algorithms))), by_best=True),
        caption + _layout(table, data, "best algorithm"),
        f"A grid of the mean ranks of the algorithms on each {data.unit}",
        table,
    )


def _figure3(data: Measured) -> Chart:
    pairs = featured_pairs(data.problems[data.known])
    if not pairs:
        table = numbers.wins_by_algorithm(data)
        label = "share of problems on which it ranks first"
        return Chart(
            "figure3",
            "Figure 3. First places",
            draw_bars(list(table["algorithm"]), table["wins"].to_numpy(), label),
            "The algorithm with the best mean rank is at the top. Ties share a first place.",
            f"For each algorithm, the {label}",
            table,
        )
    table = numbers.ranks_by_alpha(data, pairs[0])
    return Chart(
        "figure3",
        f"Figure 3. Ranks on mixtures of {' and '.join(pairs[0])}",
        figures.draw_ranks_by_alpha(table, pairs[0]),
        "The mean rank over runs and instances, as one function turns into the other; 1 is best.",
        "Each algorithm's mean rank against alpha",
        table,
    )


def _figure4(data: Measured, evaluation: RankingEvaluation) -> Chart:
    pairs = featured_pairs(data.problems[evaluation.fold_numbers > 0])
    if not pairs:
        table = numbers.errors_by_function(data, evaluation)
        return Chart(
            "figure4",
            f"Figure 4. Ranking error on each {data.unit}",
            figures.draw_by_function(table, (0, 1), by_best=False),
            "Each column is a model; brighter is better." + _layout(table, data, "mean error"),
            f"A grid of the models' ranking errors on each held-out {data.unit}",
            table,
        )
    tables = {pair: numbers.errors_on_pair(data, evaluation, pair) for pair in pairs[-4:]}
    return Chart(
        "figure4",
        "Figure 4. Ranking error on single pairs",
        figures.draw_errors_on_pairs(tables),
        "The mean over the held-out instances; lower is better.",
        "One panel per pair of functions and one line per model: the ranking error against alpha",
        pd.concat(tables, names=["function", "second"])
        .reset_index([0, 1], allow_duplicates=True)
        .reset_index(drop=True),
    )


def _figure5(data: Measured, evaluation: RankingEvaluation) -> Chart:
    table = numbers.errors_by_alpha(evaluation)
    intervals = f"95% intervals by bootstrap over {evaluation.unit}s, if there are several."
    if table["alpha"].nunique() < 2:
        table = numbers.errors_by_model(evaluation)
        values, *ends = table[["value", "low", "high"]].to_numpy().T
        return Chart(
            "figure5",
            "Figure 5. Ranking error on all held-out problems",
            draw_bars(list(table["model"]), values, figures.ERROR, np.array(ends)),
            f"Lower is better, and 0.5 is chance. Lines are {intervals}",
            "One bar per model: its ranking error",
            table,
        )
    return Chart(
        "figure5",
        "Figure 5. Ranking error on all pairs",
        figures.draw_errors_by_alpha(table),
        f"The mean over all held-out mixtures; lower is better. Bands are {intervals}",
        "One line per model: its ranking error against alpha",
        table,
    )


def _layout(table: pd.DataFrame, data: Measured, order: str) -> str:
    if figures.by_dimension(table):
        return " A dot or a bold number marks each row's best. A blank row has no result."
    if len(table) <= figures.MAX_NAMED_ROWS:
        return ""
    bands = f", and averaged in {figures.BANDS} bands" * (len(table) > figures.BANDS)
    return (
        f" The {len(table):,} {data.unit}s are sorted by their {order}{bands}; the CSV file names"
        " them."
    )


def _facts(data: Measured, evaluation: RankingEvaluation) -> dict[str, str]:
    settings, folds = evaluation.settings, len(evaluation.folds)
    facts = {
        "Problems": f"{len(data.problems):,}",
        "Algorithms": "; ".join(data.algorithms),
        "Split": evaluation.split + (f" ({folds} folds)" if folds > 1 else ""),
        "Error for a missed or a false tie": f"{settings.missed_tie:g}",
    }
    if data.has_size and not data.is_table:
        facts["Measure"] = data.size.name + ", with instances pooled" * settings.pool
    for name, heading in (LANDSCAPE, "Features"), (PROBES, "Features from probes"):
        if name in data.features:
            facts[heading] = f"{len(data.features[name].names):,}"
    if data.column("standard_units", False).any():
        facts["On benchmarks, precisions tie below"] = f"{settings.precision_floor or 'none'}"
    return facts
