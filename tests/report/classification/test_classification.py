from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hpcsel.indicators import targets
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.dataset import Traces
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.classification import figures, numbers
from hpcsel.report.classification.sections import write_classification_report
from tests.learning.classification.examples import example
from tests.learning.synthetic import landscape, with_landscape

HOSTILE = r"<b>$\frac{$</b>"


def report(folder, data, checkpoints=(200, 2000, 24000)):
    settings = EvaluationSettings(models=["dummy", "decision-tree"])
    evaluation = evaluate_classification(data, settings, 0, Path(), None)
    shape = (*data.labels.shape[:2], 2, len(checkpoints))
    traces = -np.sort(np.random.default_rng(0).uniform(-2, 0.5, shape))
    recorded = Traces(np.array(checkpoints), traces)
    data = replace(data, problems=data.problems.assign(optimum=-0.5), traces=lambda: recorded)
    page = write_classification_report(folder, "study", data, evaluation, {"Runs": "31"})
    return page.read_text(), evaluation, targets.ecdf(traces, 0.5)


@pytest.mark.slow
def test_the_page_shows_every_part_with_the_right_numbers(tmp_path):
    data = example(6, images=True, algorithms=["A", HOSTILE])
    data.problems.loc[0, "problem"] = HOSTILE
    html, evaluation, ecdf = report(tmp_path, data)
    assert (
        f"<p>{evaluation.finding.splitlines()[0]}</p>" in html
        and HOSTILE not in html
        and "&lt;b&gt;" in html
    )
    row = '<td>70 %</td><td>decision-tree</td><td class="interval">1.000 (1.000 to 1.000)</td>'
    assert row in html.replace("\N{NO-BREAK SPACE}", " ")
    assert "<td>A@70</td><td>0</td><td>4</td><td>0</td><td>0</td><td>2</td>" in html
    charts = {"confusion", "tsne-problems", "tsne-classes", "images", "ecdf", "ecdf-problems"}
    assert {path.stem for path in tmp_path.glob("*.png")} == charts
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "metrics.csv"), evaluation.metrics)

    counts = pd.read_csv(tmp_path / "confusion.csv")
    dummy = counts.query("model == 'dummy' and algorithm == 'A' and targets == 70 and problems > 0")
    assert dummy[["true", "predicted", "problems"]].to_numpy().tolist() == [[1, 1, 4], [4, 1, 2]]
    shares = pd.read_csv(tmp_path / "ecdf.csv").query("algorithm == 'A'")["share"]
    np.testing.assert_allclose(shares, ecdf[:, 0].mean(axis=0))


def test_one_problem_with_one_vector_and_one_checkpoint(tmp_path):
    html, _, _ = report(tmp_path, example(1, 1), [150])
    for words in ("No model was judged", "t-SNE needs", "no images", "0: 1 to 150", "1: unused"):
        assert words in html
    assert (tmp_path / "ecdf.png").exists()


@pytest.mark.slow
def test_many_problems_are_thinned(tmp_path, monkeypatch):
    monkeypatch.setattr(numbers, "MOST_EMBEDDED_PROBLEMS", 60)
    monkeypatch.setattr(numbers, "EMBEDDED_VECTORS", 130)
    monkeypatch.setattr("hpcsel.report.classification.sections.MOST_PANELS", 7)
    monkeypatch.setattr("hpcsel.report.classification.sections.MOST_ROWS", 9)
    html, _, _ = report(tmp_path, example(80, tested=20, algorithms=["A"]))
    for words in (
        "by suite",
        "60 of the 80 problems",
        "7 of the 80 problems",
        "9 of the 80 problems",
    ):
        assert words in html
    assert list(pd.read_csv(tmp_path / "classes.csv")["A@70"]) == ([4, 1, 1] * 27)[:80]
    assert len(pd.read_csv(tmp_path / "tsne-problems.csv")) == 120
    counts = pd.read_csv(tmp_path / "confusion.csv").groupby(["model", "targets"])["problems"]
    np.testing.assert_allclose(counts.sum(), 20)


@pytest.mark.slow
def test_many_algorithms_are_pooled_or_thinned_and_their_names_are_explained(tmp_path):
    names = [f"NSGA-III(pop_size={size}, crossover=simulated-binary)" for size in range(8)]
    html, _, _ = report(tmp_path, example(3, 1, algorithms=names))
    for words in ("mean over the algorithms", "first 5 algorithms", "after 24,000 evaluations"):
        assert words in html
    assert "<td>NSGA-III pop_size=7@90</td>" in html
    assert f"<dt>NSGA-III pop_size=7</dt><dd>{names[7]}</dd>" in html
    assert set(pd.read_csv(tmp_path / "confusion.csv")["algorithm"]) == set(names)


def test_many_groups_are_named_where_they_lie():
    points = np.argwhere(np.ones((3, 4)))[:, None] * [10.0, -3.0]
    (ax,) = figures.draw_embedding(points, np.arange(12), [f"P{n}" for n in range(12)]).axes
    places = np.array([text.get_position() for text in ax.texts])
    gaps = np.linalg.norm(places[:, None] - ax.transLimits.transform(points[:, 0]), axis=-1)
    assert [text.get_text() for text in ax.texts] == [f"P{n}" for n in gaps.argmin(axis=1)]


def test_t_sne_keeps_a_problems_vectors_together_whatever_their_scale():
    data = example(8, 4)
    _, points = numbers.embedding(with_landscape(data, landscape(data) * np.logspace(-20, 20, 6)))
    gaps = np.linalg.norm(points[:, :, None] - points.mean(axis=1), axis=-1)
    assert (gaps.argmin(axis=-1) == np.arange(8)[:, None]).mean() > 0.9
    assert numbers.embedding(with_landscape(data, landscape(data) * np.nan)) is None


def test_each_panel_shows_the_cell_of_its_title():
    titles = [["A 50", "A 70", "A 90"], ["B 50", "B 70", "B 90"]]
    counts = np.zeros((2, 3, 5, 5))
    counts[..., 0, 0], counts[1, 0, 3, 2] = 1, 7
    axes = figures.draw_confusions(counts, titles).axes
    found = [(ax.get_title(), *t.get_position()) for ax in axes for t in ax.texts[1:]]
    assert found == [("B 50", 2, 3)]
    labels = np.zeros((4, 2, 3), int)
    labels[0, 1, 0] = 4
    axes = figures.draw_embedding_by_class(np.zeros((4, 1, 2)), labels, titles, "abcde").axes
    assert [ax.get_title() for ax in axes if len(ax.lines) == 2] == ["B 50"]
