"""The report of a constrained study: what is shown, in which order, and with which words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats, Ints
from hpcsel.core.wording import counted
from hpcsel.indicators import targets
from hpcsel.learning.classification.design import BY_FUNCTION, BY_SUITE, VALIDATION
from hpcsel.learning.classification.evaluation import ClassificationEvaluation
from hpcsel.learning.classification.scores import accuracy_table
from hpcsel.learning.dataset import IMAGES, LANDSCAPE, PROBE
from hpcsel.learning.measures import CLASSES, Measured, indicator_traces
from hpcsel.learning.training import supporting
from hpcsel.report import style
from hpcsel.report.classification import figures, numbers
from hpcsel.report.names import short_names
from hpcsel.report.page import Chart, Note, Section, Table, name_key, write_page

MOST_PANELS = 36
MOST_ALGORITHMS = 5  # with a row of panels each
MOST_ROWS = 100
_TERMS = {
    "targets": "ever better values of I_CMOP, an indicator that improves as a run finds feasible "
    "points, approaches the Pareto front and covers it",
    "class": "how soon an algorithm reaches a share of the targets, from 0 (at once) to "
    f"{CLASSES - 1} (never)",
    "sample": "one vector of a problem's features; a model predicts a class from each",
    "accuracy": "the share of samples whose class is predicted exactly",
    "dummy": "the baseline, which always predicts the commonest class of its training problems",
    "gain over the dummy": "a model's accuracy minus the dummy's, on the same problems",
    "classes off": "the mean distance between the predicted and the true class",
}
_OTHER_SPLITS = {
    BY_SUITE: (
        "With the whole suite left out",
        "As in the first table, but no model was trained on the suite of the tested problem.",
    ),
    BY_FUNCTION: (
        "With close relatives left out",
        "As in the first table, but problems with like names or features are left out together.",
    ),
    VALIDATION: (
        "The choice of a model",
        "Cross-validation among the generated problems alone. The most accurate one is selected.",
    ),
}


def write_classification_report(
    folder: Path,
    title: str,
    data: Measured,
    evaluation: ClassificationEvaluation,
    facts: Mapping[str, str],
    benchmark: Sequence[Section] = (),
) -> Path:
    """Write the page, its figures and `metrics.csv`, and return the page's path."""
    counts, traces, reference = indicator_traces(data)
    classes = numbers.class_names(int(counts[-1]))
    sections = [
        *_accuracies(data, evaluation),
        *_class_counts(data, classes),
        *_confusions(data, evaluation),
        *_embeddings(data, classes),
        _images(data),
        *_ecdfs(data, targets.ecdf(traces, reference), counts),
        _classes(data),
        *benchmark,
        *name_key(data.algorithms),
    ]
    facts = {
        "Problems": f"{len(data.labels):,}",
        "Algorithms": "; ".join(data.algorithms),
        **facts,
    }
    if LANDSCAPE in data.features:
        facts["Feature vectors per problem"] = f"{data.features[LANDSCAPE].values.shape[1]:,}"
    if evaluation.probing and (cost := data.features[PROBE].cost) is not None:
        per_variable = (cost / data.column("dim", 1)).max()
        facts["Evaluations of a probing run"] = f"{per_variable:,.0f} per variable"
    return write_page(folder, title, evaluation.finding, sections, evaluation.metrics, facts)


def _accuracies(data: Measured, evaluation: ClassificationEvaluation) -> Iterator[Table]:
    if not evaluation.folds:
        return
    folds, metrics = len(evaluation.folds), evaluation.of_split(evaluation.split)
    probing = metrics["model"].isin(evaluation.probing)
    yield Table(
        "Models",
        numbers.overall_table(metrics),
        "Means over all algorithms and shares of the targets, with 95\u00a0% intervals.",
        _TERMS,
    )
    if not probing.all():
        yield Table(
            "Accuracy for each algorithm",
            _abbreviated(data, accuracy_table(data, metrics[~probing], intervals=True)),
            "The share of samples of unseen problems whose class is predicted exactly "
            f"({evaluation.split}, {counted(folds, 'fold')}). In brackets: the 95\u00a0% "
            "bootstrap interval over problems, as the samples of one problem are nearly alike.",
        )
    if probing.any():
        yield Table(
            "Accuracy with a probing run",
            _abbreviated(data, accuracy_table(data, metrics[probing], intervals=True)),
            "These models also see a short run of NSGA-III on each problem, which costs the "
            "further evaluations that are stated at the foot of this page.",
        )
    for split, (title, caption) in _OTHER_SPLITS.items():
        if split != evaluation.split and not (rows := evaluation.of_split(split)).empty:
            yield Table(title, numbers.overall_table(rows), caption)


def _class_counts(data: Measured, classes: list[str]) -> Iterator[Table]:
    support = supporting(data.problems)
    yield Table(
        "Problems in each class",
        _abbreviated(data, numbers.class_counts(data, classes, ~support)),
        "A row is an algorithm and, after the @, a share of the targets in per cent. A column is a "
        "class, with the evaluations after which the mean over the runs first reaches that share. "
        "Reaching 50\u00a0% means finding a feasible point.",
    )
    if support.any():
        yield Table(
            "Generated problems in each class",
            _abbreviated(data, numbers.class_counts(data, classes, support)),
            "These are only trained on. The table above has the others.",
        )


def _confusions(data: Measured, evaluation: ClassificationEvaluation) -> Iterator[Chart]:
    if not evaluation.folds:
        return
    counts = {m: numbers.confusions(data.labels, p) for m, p in evaluation.classes.items()}
    model, titles = evaluation.headline, _cell_titles(data.algorithms, data.levels)
    shown, unit = counts[model], "problems"
    if len(data.algorithms) > MOST_ALGORITHMS:
        shown, unit = shown.mean(axis=0, keepdims=True), "problems, as the mean over the algorithms"
        titles = _cell_titles(["all algorithms"], data.levels)
    yield Chart(
        "confusion",
        f"Confusion matrices of {model}",
        figures.draw_confusions(shown, titles),
        f"Counted in {unit}. A problem whose samples disagree is split between columns. Right "
        "answers lie in the outlined cells. The CSV file has every model and algorithm.",
        f"True against predicted classes of {model}, for each algorithm and share of the targets",
        numbers.long_table(
            np.array(list(counts.values())),
            "problems",
            model=list(counts),
            algorithm=data.algorithms,
            targets=data.levels,
            true=range(CLASSES),
            predicted=range(CLASSES),
        ),
    )


def _embeddings(data: Measured, classes: list[str]) -> Iterator[Section]:
    if (embedded := numbers.embedding(data)) is None:
        yield Note("The feature space", "t-SNE needs three feature vectors or more that differ.")
        return
    shown, points = embedded
    repeats = points.shape[1]
    by = "problem" if len(shown) <= figures.MOST_NAMED_GROUPS else "suite"
    support = supporting(data.problems)
    groups, names = pd.factorize(data.problems[by].astype(str).mask(support).iloc[shown])
    grey = " Grey points are generated problems." * int(support.any())
    table = numbers.long_table(
        points[..., 0], "x", problem=data.names[shown].tolist(), repeat=range(repeats)
    )
    yield Chart(
        "tsne-problems",
        "The feature space" + f", by {by}" * (len(names) <= figures.MOST_NAMED_GROUPS),
        figures.draw_embedding(points, groups, list(names)),
        "Each point is one feature vector, placed by t-SNE from the features' ranks, with "
        f"{counted(repeats, 'vector')} per problem."
        f"{_selection(shown, data)}{grey} Near points have similar features; far distances mean "
        "little.",
        f"Feature vectors in two dimensions, coloured by {by}",
        table.assign(y=points[..., 1].ravel()),
    )
    titles = _cell_titles(data.algorithms, data.levels)[:MOST_ALGORITHMS]
    labels = data.labels[shown, :MOST_ALGORITHMS]
    first = f", for the first {len(titles)} algorithms" * (len(titles) < len(data.algorithms))
    yield Chart(
        "tsne-classes",
        "The feature space, by class",
        figures.draw_embedding_by_class(points, labels, titles, classes),
        f"The same points{first}. A model can do well where neighbouring problems share a class.",
        "Feature vectors in two dimensions, coloured by class, for each algorithm and target",
    )


def _images(data: Measured) -> Section:
    title = "The problems as images"
    if IMAGES not in data.features:
        return Note(
            title, "This study has no images: they need problems with two variables or more."
        )
    shown = numbers.shown_problems(data, MOST_PANELS)
    return Chart(
        "images",
        title,
        figures.draw_images(data.features[IMAGES].values[shown, 0, 0], data.names[shown].tolist()),
        "What a neural network sees of each problem, with the first variable across and the "
        "second up. The three squares are the two objectives, dark where they are low, and the "
        f"constraints, dark where they are met.{_selection(shown, data)}",
        "A 32 by 32 image of each problem's search space",
    )


def _ecdfs(data: Measured, ecdf: Floats, checkpoints: Ints) -> Iterator[Chart]:
    axes = {"algorithm": data.algorithms, "evaluations": checkpoints.tolist()}
    mean, has_lines = ecdf.mean(axis=0), len(data.algorithms) <= style.MOST_LINES
    yield Chart(
        "ecdf",
        "Targets reached, over all problems",
        figures.draw_mean_ecdf(mean, checkpoints, data.algorithms, data.levels),
        "Per cent of the targets of I_CMOP that the runs have reached: the empirical cumulative "
        "distribution (ECDF). Higher is better."
        + " Grey lines mark the classes' shares."
        * has_lines,
        "The share of targets reached against evaluations, for each algorithm",
        numbers.long_table(mean, "share", **axes),
    )
    shown = numbers.shown_problems(data, MOST_PANELS)
    names = data.names[shown].tolist()
    when = (
        "against evaluations, as above" if has_lines else f"after {checkpoints[-1]:,} evaluations"
    )
    yield Chart(
        "ecdf-problems",
        "Targets reached, by problem",
        figures.draw_ecdfs(ecdf[shown], checkpoints, names, data.algorithms, data.levels),
        f"Per cent of the targets reached {when}.{_selection(shown, data)}",
        "The share of targets reached against evaluations, for each problem and algorithm",
        numbers.long_table(ecdf[shown], "share", problem=names, **axes),
    )


def _classes(data: Measured) -> Table:
    own = np.flatnonzero(~supporting(data.problems))
    shown = own[numbers.evenly(len(own), MOST_ROWS)]
    levels = " / ".join(f"{level:g}" for level in data.levels)
    return Table(
        "The classes of each problem",
        _abbreviated(data, numbers.classes_table(data, shown)),
        f"The true class for reaching {levels} % of the targets.{_selection(shown, data)}",
        name="classes",
        numbers=numbers.all_classes(data),
    )


def _abbreviated(data: Measured, table: pd.DataFrame) -> pd.DataFrame:
    """`table` with the algorithms' short names, in its headings and in its cells' names."""
    short = replace(data, algorithms=short_names(data.algorithms))
    names = dict(
        zip([*data.algorithms, *data.cells], [*short.algorithms, *short.cells], strict=True)
    )
    return table.replace({cell: names[cell] for cell in data.cells}).rename(columns=names)


def _cell_titles(algorithms: Sequence[str], levels: Sequence[float]) -> list[list[str]]:
    names = short_names(algorithms)
    joint = ", " if max(map(len, names)) <= 22 else "\n"
    return [[f"{name}{joint}{level:g} %" for level in levels] for name in names]


def _selection(shown: Ints, data: Measured) -> str:
    count = len(data.labels)
    return f" {len(shown):,} of the {count:,} problems are shown." if len(shown) < count else ""
