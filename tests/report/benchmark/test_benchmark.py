import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hpcsel
from hpcsel.learning.dataset import Dataset, Traces
from hpcsel.learning.measures import measured
from hpcsel.learning.performance import performance_table
from hpcsel.learning.progress import Progress, best_values
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.benchmark import numbers, sample
from hpcsel.report.benchmark.sections import benchmark_sections
from hpcsel.report.page import Note
from hpcsel.workflow.results import progress as stored
from tests.learning.synthetic import from_tables, mixtures, plain

TIMES = np.array([1, 10, 100, 1000])
CURVES, TESTS = {"runtime-ecdf", "convergence"}, {"critical-difference", "pairwise-tests"}


def logged(problems, algorithms=2, runs=3, scale=1.0, missing=np.s_[:0]):
    """Runs that improve at `TIMES`; each algorithm gains less than the one before."""
    shape = len(problems), algorithms, runs
    gains = 3 - np.arange(algorithms)[:, None, None] * 3 / (algorithms + 1)
    noise = np.random.default_rng(0).uniform(0, 0.4, (*shape, 1))
    values = scale * 10 ** (2.05 + noise - gains * np.arange(4))
    lengths = np.full(shape, 1000.0)
    lengths[missing] = np.nan
    times = np.tile(TIMES, lengths.size)
    progress = Progress.from_log(np.full(shape, 4), times, values.ravel(), lengths, optima=0)
    problems = problems.assign(budget=1000, optimum=0.0, standard_units=scale == 1)
    names = [f"A{n}" for n in range(algorithms)]
    return Dataset(problems, names, best_values(progress), {}, lambda: progress), values


def sections(data, **keys):
    settings = EvaluationSettings(**keys)
    found = benchmark_sections(data, measured(data, settings), settings, 0)
    return {s.title if isinstance(s, Note) else s.name: s for s in found}


def test_the_ecdf_and_the_quartiles_equal_a_count_by_hand():
    data, values = logged(plain([1, 2], [1, 2]))
    found = sections(data)
    for row in found["runtime-ecdf"].numbers.itertuples():
        best = values[:, int(row.algorithm[1]), :, (row.evaluations >= TIMES).sum() - 1]
        assert row.share == pytest.approx((best[..., None] <= numbers.TARGETS).mean())
    last = found["convergence"].numbers.iloc[-1]
    assert last.tolist()[:4] == ["f2", 5, "A1", 1000]
    wanted = np.quantile(values[2:, 1, :, -1], [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    assert last.tolist()[4:] == pytest.approx(wanted)


def test_ert_is_that_of_performance_even_where_the_instances_differ():
    data, _ = logged(plain([10, 2], [1, 2]), missing=np.s_[::2, 1])
    found = sections(data, measure="ert", target=0.01, pool=True)
    ours = found["ert"].numbers.query("target == 0.01")
    wanted = performance_table(data, "ert", target=0.01, pool=True)
    assert ours["ert"].tolist() == wanted.to_numpy().ravel().tolist()
    assert found["ert"].frame.iloc[0].tolist() == ["f2", 5, "100 (6/6)", "1,000 (3/3)"]
    assert found["ert"].bold.tolist() == [[False, False, True, False]] * 2
    assert found["runtime-ecdf"].numbers["share"].notna().all()


def test_many_algorithms_are_multiples_of_the_least_ert():
    found = sections(logged(plain(range(1, 7), [1]), 15, 1)[0], measure="ert", target=1e-2)
    assert found.keys() == {*CURVES, *TESTS, "ert", "contributions"}
    row = found["ert"].frame.iloc[0]
    assert row[["least ERT", "A0", "A7", "A14"]].tolist() == ["100", "1.0", "10", "∞"]


def test_the_units_of_a_users_function_change_no_ecdf():
    small, large = (logged(plain([1], [1]), scale=scale)[0] for scale in (2.0**-40, 2.0**40))
    first, second = (sections(data)["runtime-ecdf"].numbers["share"] for data in (small, large))
    assert first.tolist() == second.tolist() and first.max() > 0.8


def test_instances_and_dimensions_are_no_further_cases():
    few = pd.concat([plain([1, 2], range(20)).assign(dim=dim) for dim in (2, 3)], ignore_index=True)
    assert "2 functions" in sections(logged(few)[0])["Critical-difference diagram"].caption
    found = sections(logged(plain(range(1, 7), range(5)))[0])
    assert found["pairwise-tests"].numbers.values.tolist() == [["A0", "A1", 1 / 32, 1 / 32, True]]


def test_an_old_store_has_curves_at_its_checkpoints_and_no_ert():
    data, values = logged(plain([1], [1, 2]))
    old = sections(replace(data, progress=None, traces=lambda: Traces(TIMES, values)))
    assert "computes them again" in old["Expected running time"].caption
    coarse, exact = old["runtime-ecdf"].numbers, sections(data)["runtime-ecdf"].numbers
    assert coarse["evaluations"].tolist() == TIMES.tolist() * 2
    assert coarse["share"].iloc[-1] == exact["share"].iloc[-1]


def test_a_table_has_tests_and_contributions_even_with_failures():
    costs = pd.DataFrame({"A": [1, 1, 1, 1, 1, 9.0], "B": 2.0, "C": 5.0}, index=list("uvwxyz"))
    found = sections(from_tables(costs * 0, -costs, maximize=True))
    assert found.keys() == {*TESTS, "contributions"}
    table = found["contributions"].numbers.set_index("algorithm")
    assert table.loc["B", "alone"] == -2
    assert table["marginal"].to_dict() == pytest.approx({"A": 5 / 6, "B": 3 / 6, "C": 0})
    found = sections(from_tables(costs * 0, costs.replace(9, np.inf)))
    assert "ranks stand for them" in found["contributions"].caption


def test_runs_that_found_nothing_and_algorithms_without_runs_are_no_obstacle():
    data, _ = logged(plain([1, 2], [1]), 3, missing=np.s_[:, 2])
    data.progress().counts[0] = 0
    found = sections(replace(data, values=best_values(data.progress())))
    assert found["ert"].frame.iloc[0].tolist() == ["f1", 5, "∞ (0/3)", "∞ (0/3)"]


def test_the_ends_of_a_mixture_are_pooled_with_their_function():
    places, table = sample.pools(logged(mixtures([(10, 2), (2, 10)], [1], [0, 0.5, 1]))[0])
    assert table["function"].str[:6].tolist() == ["f2", "f10", "f2+f10", "f10+f2"]
    assert places.tolist() == [0, 3, 1, 1, 2, 0]


def test_a_sample_has_runs_of_every_algorithm(monkeypatch):
    data, _ = logged(plain([1, 2], range(6)), missing=np.s_[::2, 1])
    monkeypatch.setattr(sample, "MOST_RUNS", 12)
    table = sections(data)["ert"]
    assert set(table.numbers["runs"]) == {3} and table.frame["function"].tolist() == ["f1", "f2"]


@pytest.mark.slow
def test_only_a_stated_sample_of_a_large_store_is_read(tmp_path, monkeypatch):
    problems = [{"suite": "bbob", "dim": 2, "functions": "1-3", "instances": "1-4"}]
    names = ["DE", {"name": "GA", "label": "<b>x&"}]
    study = hpcsel.Study(name="large", runs=2, budget=400, algorithms=names, problems=problems)
    hpcsel.run(study, tmp_path, evaluate=False)
    read, sizes = stored.stored_progress, []

    def counting(selection, at_budget):
        sizes.append(len(selection.positions))
        return read(selection, at_budget)

    monkeypatch.setattr(stored, "stored_progress", counting)
    monkeypatch.setattr(sample, "MOST_RUNS", 24)
    page = hpcsel.evaluate(study, tmp_path, models=["mean"]).report
    html = page.read_text("utf-8")
    assert sizes == [6] and "a sample of 6 of the 12 problems" in html and "<b>" not in html
    assert set(pd.read_csv(page.parent / "ert.csv")["runs"]) == {4}
    assert all((page.parent / link).is_file() for link in re.findall(r'<a href="(.+?)"', html))
    pdfs = [file.read_bytes() for file in page.parent.glob("*.pdf")]
    assert pdfs and all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in pdfs)
