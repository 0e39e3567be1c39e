import re
from dataclasses import replace
from itertools import product

import matplotlib
import numpy as np
import pandas as pd
import pytest

from hpcsel.core.errors import HpcselError, InputError
from hpcsel.report import page, style
from hpcsel.report.names import short_names
from hpcsel.report.ranking.figures import Landscape, draw_by_function, draw_ranks_by_alpha
from hpcsel.report.ranking.numbers import featured_pairs, ranks_by_alpha, ranks_by_function
from hpcsel.report.ranking.sections import write_ranking_report
from tests.learning.synthetic import evaluate, from_tables, mixtures, plain, ranked, study


def report(folder, data, landscapes=(), title="A study"):
    evaluation, data = evaluate(data, models=["mean", "random"]), ranked(data)
    path = write_ranking_report(folder, title, data, evaluation, {"Seed": title}, landscapes)
    return path.read_text(encoding="utf-8")


def figures_in(folder, suffix):
    return [int(path.stem[-1]) for path in sorted(folder.glob(f"figure*.{suffix}"))]


@pytest.mark.slow
def test_a_full_report_and_its_replacement_by_a_smaller_one(tmp_path):
    data = study(plain([1, 22], [1]), mixtures([(22, 1), (7, 9)], [6], [0, 0.5, 1]))
    data = replace(data, algorithms=["<b>", r"_$\nothing^$", "=SUM(A1)"])
    grids = [np.arange(16.0).reshape(4, 4), np.zeros((4, 4)), np.full((4, 4), np.nan)]
    landscapes = [Landscape("$^$", (-5, 5, -5, 5), grid, (1, 2)) for grid in grids]
    settings = dict(matplotlib.rcParams)
    html = report(tmp_path, data, landscapes, title="<script>")
    assert dict(matplotlib.rcParams) == settings
    assert figures_in(tmp_path, "png") == figures_in(tmp_path, "pdf") == [1, 2, 3, 4, 5]
    assert len(re.findall(r'<img src="data:image/png;base64,[^"]+" alt="[^"]+"', html)) == 5
    assert "<script>" not in html and "<b>" not in html and "http" not in html
    assert html.index("pairwise ranking error of") < html.index("<table>")
    assert ",'=SUM(A1)" in (tmp_path / "figure2.csv").read_text()
    metrics = pd.read_csv(tmp_path / "metrics.csv").query("metric == 'pre' and group != 'all'")
    assert list(pd.read_csv(tmp_path / "figure5.csv")["value"]) == list(metrics["value"])

    (tmp_path / "figure9.png").write_text("the user's own")
    html = report(tmp_path, study(plain([1], [1]), algorithms=1))
    assert figures_in(tmp_path, "png") == [2, 3, 9] and figures_in(tmp_path, "csv") == [2, 3]
    assert "No model was evaluated" in html


def test_tables_get_stand_ins_and_every_problem_is_in_the_numbers(tmp_path):
    columns = ["function", "alpha", *(f"algorithm number {n}" for n in range(18))]
    table = pd.DataFrame(np.random.default_rng(0).random((300, 20))).add_prefix("a")
    html = report(tmp_path, replace(from_tables(table, table), algorithms=columns))
    assert figures_in(tmp_path, "png") == [2, 3, 4, 5] and "300 problems are sorted" in html
    assert pd.read_csv(tmp_path / "figure2.csv").shape == (300, 21)
    assert pd.read_csv(tmp_path / "figure3.csv")["wins"].sum() == pytest.approx(1)


def test_a_failure_leaves_the_older_report_whole(tmp_path, monkeypatch):
    metrics = pd.DataFrame({"value": [1]})
    page.write_page(tmp_path, "old", "", [], metrics, {})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page, "save_png", full_disk)
    chart = page.Chart("figure1", "", style.new_figure()[0], "", "")
    with pytest.raises(HpcselError, match="No space"):
        page.write_page(tmp_path, "new", "", [chart], metrics + 1, {})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_that_no_report_wrote_is_not_overwritten(tmp_path):
    (tmp_path / "metrics.csv").write_text("the user's own")
    with pytest.raises(InputError, match=r"would overwrite .*metrics\.csv"):
        page.write_page(tmp_path, "new", "", [], pd.DataFrame({"value": [1]}), {})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the user's own"]


def test_short_names_keep_what_tells_them_apart():
    settings = [f"DE(variant=DE/rand/1/bin, CR={rate}, sampling=lhs)" for rate in (0.1, 0.9)]
    assert short_names([*settings, "DE"]) == ["DE CR=0.1", "DE CR=0.9", "DE"]
    alike = [f"{'a' * 20}{letter}{'z' * 20}" for letter in "yx"]
    assert short_names(alike, 9) == ["2: aa…zz", "1: aa…zz"]
    assert short_names(["进化", "退火"]) == ["1: 进化", "2: 退火"]
    (key,) = page.name_key([*settings, "GA"])
    assert key.terms == {"DE CR=0.1": settings[0], "DE CR=0.9": settings[1]}


def test_many_algorithms_along_a_mixture_are_a_grid_of_numbers():
    table = pd.DataFrame({"alpha": [0, 1], **{f"A{n}": [n, 9 - n] for n in range(1, 9)}})
    (ax,) = draw_ranks_by_alpha(table, ("f1", "f2")).axes
    assert [label.get_text() for label in ax.get_yticklabels()][:2] == ["A1", "A2"]
    assert [text.get_text() for text in ax.texts][:4] == ["1.0", "8.0", "2.0", "7.0"]


def test_ends_of_a_mixture_count_for_the_right_function():
    data = study(mixtures([(10, 2)], [1], [0, 0.5, 1]), algorithms=2, runs=1)
    data = replace(data, values=np.array([[[1.0], [2]], [[1], [1]], [[2], [1]]]))
    assert ranks_by_function(ranked(data)).values.tolist() == [["f2", 1, 2], ["f10", 2, 1]]
    along = ranks_by_alpha(ranked(data), ("f10", "f2"))
    assert along.values.tolist() == [[0, 1, 2], [0.5, 1.5, 1.5], [1, 2, 1]]


def test_featured_pairs_prefer_the_papers():
    every = mixtures(product(range(1, 25), repeat=2), [1], [0, 0.5])
    paper = [("f22", "f1"), ("f12", "f15"), ("f7", "f9"), ("f6", "f9"), ("f19", "f24")]
    assert featured_pairs(every) == paper
    few = pd.concat(
        [mixtures([(22, 1)], [1], [0, 1]), mixtures([(3, 3), (2, 3), (9, 7)], [1], [0.5])]
    )
    assert featured_pairs(few) == [("f9", "f7"), ("f2", "f3"), ("f3", "f3"), ("f22", "f1")]
    assert featured_pairs(plain([1], [1])) == []


def test_twenty_series_differ_in_more_than_colour():
    looks = map(style.series_style, range(20))
    assert len({(look["marker"], look["linestyle"]) for look in looks}) == 20


def test_figure_2_names_24_functions_in_each_of_several_dimensions():
    data = ranked(study(*(plain(range(1, 25), [1]).assign(dim=dim) for dim in (10, 2, 5))))
    table = ranks_by_function(data)
    axes = draw_by_function(table, (1, 3), by_best=True).axes
    assert [ax.get_title() for ax in axes] == ["D = 2", "D = 5", "D = 10"]
    assert [text.get_text() for text in axes[0].get_yticklabels()] == [
        f"f{n + 1}" for n in range(24)
    ]
    assert axes[2].images[0].get_array().tolist() == data.labels[:24].tolist()
