"""The sections on the algorithms' results: which differ, and what each adds to the portfolio."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats
from hpcsel.core.wording import counted
from hpcsel.learning.dataset import units
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.measures import Measured
from hpcsel.learning.ranks import first_places, mean_ranks
from hpcsel.learning.significance import LEVEL, Comparison, case_means, compare, contributions
from hpcsel.learning.wording import FEWEST_UNITS, number
from hpcsel.report.benchmark.figures import draw_critical_difference
from hpcsel.report.page import Chart, Note, Section, Table

_DIAGRAM = "Critical-difference diagram"


def comparison_sections(data: Measured, seed: int) -> Iterator[Section]:
    if len(data.algorithms) < 2:
        return
    # Classes are too coarse to rank by, so a constrained study is ranked by its final I_CMOP.
    ranks = (mean_ranks(data.values) if data.levels else data.labels)[data.known]
    problems = data.problems[data.known]
    scores = case_means(problems, ranks)
    if len(scores) < FEWEST_UNITS:
        yield Note(
            _DIAGRAM,
            f"Left out: a statistical test needs {FEWEST_UNITS} independent cases, and the problems"
            f" come to {counted(len(scores), data.unit)}.",
        )
    else:
        found = compare(scores)
        yield _diagram(data, found, len(scores), np.not_equal(*units(problems)).any())
        yield _pairs(list(data.algorithms), found)
    yield _contributions(data, ranks, seed)


def _diagram(data: Measured, found: Comparison, cases: int, has_mixtures: bool) -> Chart:
    names, by = list(data.algorithms), data.size.name if data.has_size else "result"
    overall = "Wilcoxon's signed-rank test, which two algorithms take in place of Friedman's, gives"
    if len(names) > 2:
        freedom = len(names) - 1
        overall = f"Friedman's test gives χ² = {found.statistic:.1f} (df = {freedom}) and"
    caption = f"The algorithms are ranked by their {by} on each problem."
    if data.unit != "problem":
        caption += f" The problems of one {data.unit} are not independent, so they form one case."
    if has_mixtures:
        caption += " A pair of mixed functions counts only if neither is in another case."
    caption += (
        f" Over the {cases:,} cases, {overall} p = {found.p:.2g}. A bar joins algorithms of which"
        f" no two differ at the {LEVEL:.0%} level in the pairwise tests; that does not show that"
        " they are equal, and some pairs without a bar may not differ either."
    )
    table = pd.DataFrame({"algorithm": names, "mean_rank": found.ranks}).assign(
        cases=cases, friedman_statistic=found.statistic, p=found.p
    )
    return Chart(
        "critical-difference",
        _DIAGRAM,
        draw_critical_difference(names, found.ranks, found.groups()),
        caption,
        "The algorithms on an axis of mean ranks, with bars joining those that do not differ",
        table.sort_values("mean_rank", kind="stable"),
    )


def _pairs(names: list[str], found: Comparison) -> Table:
    order = np.argsort(found.ranks, kind="stable")
    rows = [
        (names[a], names[b], found.uncorrected[a, b], found.corrected[a, b], found.differ[a, b])
        for a, b in combinations(order, 2)
    ]
    below = np.tri(len(names), k=-1, dtype=bool)[:, :-1]
    corrected, differ = (part[order][:, order[:-1]] for part in (found.corrected, found.differ))
    cells = np.vectorize(lambda p: "<.001" if p < 0.001 else f"{p:.3f}".lstrip("0"))(corrected)
    labels = [f"{place}. {names[algorithm]}" for place, algorithm in enumerate(order, start=1)]
    frame = pd.DataFrame(np.where(below, cells, ""), columns=range(1, len(names)))
    frame.insert(0, "algorithm", labels)
    return Table(
        "Pairwise tests",
        frame,
        "The p-values of Wilcoxon's two-sided signed-rank test on the same cases, corrected by"
        f" Holm's method for {counted(len(rows), 'pair')}. A column stands for the algorithm with"
        f" its number. A pair is bold if its p-value and the overall test's are below {LEVEL}.",
        name="pairwise-tests",
        numbers=pd.DataFrame(rows, columns=["first", "second", "p", "p_holm", "differ"]),
        bold=np.pad(differ & below, ((0, 0), (1, 0))),
    )


def _contributions(data: Measured, ranks: Floats, seed: int) -> Table:
    costs, measure, sign = data.costs[data.known], data.size.name, -1 if data.size.negated else 1
    caption = ""
    if data.levels or np.isinf(costs).any():
        caption = " Some results are infinite, so ranks stand for them." * (not data.levels)
        costs, measure, sign = ranks, "rank", 1
    marginal, shapley = contributions(costs)
    first, second = units(data.problems[data.known])
    value, low, high = bootstrap_mean(marginal, first, seed, second)
    columns = {
        "algorithm": data.algorithms,
        "alone": sign * costs.mean(axis=0),
        "wins": first_places(costs).mean(axis=0),
        "marginal": value,
        "marginal_low": low,
        "marginal_high": high,
        "shapley": shapley.mean(axis=0),
    }
    table = pd.DataFrame(columns).sort_values("shapley", ascending=False, kind="stable")
    total, largest = table["shapley"].sum(), value.max()
    decimals = max(0, 2 - math.floor(math.log10(largest))) if largest else 0

    def loss(value: float, low: float, high: float) -> str:
        style = f",.{decimals}f" if 1e-4 < largest < 1e9 else ".3g"
        return f"{value:{style}}" + f" ({low:{style}} to {high:{style}})" * (not math.isnan(low))

    rows = [
        (
            row.algorithm,
            number(row.alone, "performance"),
            f"{row.wins:.0%}",
            loss(row.marginal, row.marginal_low, row.marginal_high),
            f"{row.shapley / total:.1%}" if total else "n/a",
        )
        for row in table.itertuples()
    ]
    headings = ["algorithm", f"mean {measure}", "first places", "loss without it", "Shapley share"]
    best = number(sign * costs.min(axis=1).mean(), "performance")
    return Table(
        "What each algorithm adds to the portfolio",
        pd.DataFrame(rows, columns=headings),
        f"The virtual best, which takes each problem's best algorithm, has a mean {measure} of"
        f" {best}. The loss is how much worse that gets without the algorithm, with a 95% interval"
        f" by bootstrap over {data.unit}s. Two algorithms that are alike hide each other's loss, so"
        " the Shapley share averages what an algorithm adds over all orders of building the"
        f" portfolio.{caption}",
        name="contributions",
        numbers=table,
    )
