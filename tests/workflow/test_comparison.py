import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.learning.performance import performance_table
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.workflow import comparison
from hpcsel.workflow.observer import Observer
from tests.formats.outside_files import RUNS, coco_log, ioh_log


def finished(store, name="s", problems=None):
    problems = problems or [{"suite": "bbob", "dim": 2, "functions": "1-2", "instances": "1-2"}]
    keys = {"runs": 3, "budget": 60, "features": {"samples_per_dim": 50}}
    study = hpcsel.Study(name=name, algorithms=["DE"], problems=problems, **keys)
    return hpcsel.run(study, store, evaluate=False).archive


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("store"))


def compared(*given, **keys):
    settings = EvaluationSettings(**keys)
    sources = comparison.sources_of(given, "store", settings, False)
    return comparison.comparable(sources, settings, None, Observer())


def test_sources_are_matched_by_problem_and_namesakes_stay_apart(archive, tmp_path):
    logs = coco_log(tmp_path / "old", name="DE"), ioh_log(tmp_path / "ioh", RUNS * 2)
    _, data, notes, *_ = compared(archive, *logs, measure="ert")
    table = performance_table(data, "ert", target=10)
    assert list(table) == ["DE (s)", "DE (old)", "B"]
    assert table["DE (old)"].to_dict() == table["B"].to_dict() == {"f1_i1_d2": 10, "f1_i2_d2": 30}
    own = hpcsel.load(archive).performance("ert", target=10)["DE"]
    assert table["DE (s)"].tolist() == own[table.index].tolist()
    assert "Left out, as B has no run there: f2_i1_d2, f2_i2_d2." in notes


def test_final_values_are_compared_within_the_least_budget(archive, tmp_path):
    logs = coco_log(tmp_path, [(1, 500, [(1, 50.0), (60, 2.0), (61, 1e-3)])])
    _, data, notes, *_ = compared(archive, logs, measure="precision")
    table = performance_table(data, "precision")
    own = hpcsel.load(archive).performance("precision")["DE"]["f1_i1_d2"]
    assert table.loc["f1_i1_d2"].to_dict() == {"DE": own, "A": 2.0}
    assert any("60 evaluations" in note for note in notes)
    assert (
        performance_table(compared(archive, logs, measure="ert").data, "ert", target=1)["A"].item()
        == 61
    )


def test_a_log_that_stopped_at_the_optimum_sets_no_budget(archive, tmp_path):
    logs = coco_log(tmp_path, [(1, 9, [(1, 50.0), (9, 0.0)])])
    assert compared(archive, logs).data.problems["budget"].tolist() == [60]


def test_different_instances_compare_only_when_pooled(tmp_path):
    logs = coco_log(tmp_path / "a"), ioh_log(tmp_path / "b", [(7, *RUNS[0][1:])])
    with pytest.raises(InputError, match=r"A ran f1_i1_d2, f1_i2_d2; B ran f1_i7_d2.*--pool"):
        compared(*logs)
    data = compared(*logs, measure="ert", pool=True).data
    assert performance_table(data, "ert", target=1, pool=True).to_numpy().tolist() == [[20, 10]]


@pytest.mark.slow
def test_two_archives_with_different_functions_of_one_name_are_refused(tmp_path):
    archives = [
        finished(tmp_path, name, [hpcsel.Problem(np.sum, -1, upper, dim=2, name="mine")])
        for name, upper in (("a", 1), ("b", 2))
    ]
    with pytest.raises(InputError, match="different problems called mine"):
        compared(*archives)


def test_logs_get_the_features_that_a_study_would(archive, tmp_path):
    computed, stored = hpcsel.load(coco_log(tmp_path)).features, hpcsel.load(archive).features
    assert computed.equals(stored[:2])
    assert compared(tmp_path).data.features["landscape"].cost.tolist() == [100, 100]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"target": 1}, {"measure": "aocc", "pool": True}])
def test_one_report_on_an_archive_and_logs(archive, tmp_path, options):
    logs = coco_log(coco_log(tmp_path / "<b>"), function=2)
    found = hpcsel.evaluate([archive, logs], out=tmp_path / "out", models="xgboost", **options)
    assert len(found.predictions) == 4
    assert "&lt;b&gt;" in found.report.read_text()


@pytest.mark.slow
def test_a_lone_algorithm_without_features_has_a_report(tmp_path):
    logs = coco_log(coco_log(tmp_path / "a", function=101, old=True), function=102, old=True)
    assert hpcsel.evaluate(logs, out=tmp_path / "out", target=1).report.exists()


def test_mistakes_in_the_call_are_named(archive, tmp_path):
    logs = coco_log(tmp_path / "a")
    with pytest.raises(InputError, match="--out"):
        hpcsel.evaluate(logs)
    with pytest.raises(InputError, match="given twice"):
        hpcsel.evaluate([logs, logs / "."], out=tmp_path / "out")
    with pytest.raises(InputError, match="a list of them"):
        hpcsel.evaluate(archive, "logs.tgz", out=tmp_path / "out")
    with pytest.raises(InputError, match='target is for the measure "ert"'):
        hpcsel.evaluate(archive, measure="aocc", target=1)
