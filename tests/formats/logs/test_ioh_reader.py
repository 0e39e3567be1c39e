import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from tests.formats.outside_files import RUNS, ioh_log, write
from tests.formats.outside_readers import aocc_by_iohinspector


def test_aocc_of_iohs_own_logs_is_iohinspectors(tmp_path):
    ioh = pytest.importorskip("ioh")
    points = np.random.default_rng(0).uniform(-5, 5, (3, 2, 80, 2))
    for number, runs in zip((1, 21, 21), points, strict=True):  # one algorithm spans folders
        problem = ioh.get_problem(number, 4, 2)
        logger = ioh.logger.Analyzer(root=str(tmp_path), algorithm_name="rs", store_positions=True)
        problem.attach_logger(logger)
        for run in runs:
            problem(run.tolist())
            problem.reset()
        logger.close()
    results = hpcsel.load(tmp_path)
    assert results.runs["problem"].value_counts().to_dict() == {"f21_i4_d2": 4, "f1_i4_d2": 2}
    ours = results.performance("aocc", pool=True)["rs"]
    np.testing.assert_allclose(ours, aocc_by_iohinspector(tmp_path, 80)["rs"], rtol=1e-12)


def test_a_runs_result_is_its_best_and_not_its_last(tmp_path):
    results = hpcsel.load(ioh_log(tmp_path))
    assert results.runs[["best", "evaluations"]].values.tolist() == [[1e-9, 100], [0.9, 200]]
    assert results.performance("ert", target=1e-2, pool=True).to_dict() == {"B": {(1, 2): 240}}


def test_a_best_that_only_the_index_has_counts(tmp_path):
    [data] = ioh_log(tmp_path).rglob("*.dat")
    write(data, data.read_text().replace("30 0.9000000000\n", ""))
    assert hpcsel.load(tmp_path).performance("ert", target=1)["B"].tolist() == [10, 30]


def test_maximised_functions_are_measured_from_the_best_run(tmp_path):
    for name, best in ("low", 6), ("high", 8):
        ioh_log(tmp_path / name, [(1, 50, [(1, 2), (9, best)])], name, (1, "OneMax"), maximize=True)
    results = hpcsel.load(tmp_path)
    assert results.performance("precision").loc["OneMax_i1_d2"].to_dict() == {"high": 0, "low": 2}
    assert results.runs["best"].tolist() == [8, 6]


def test_values_are_precisions_unless_some_are_negative(tmp_path):
    ioh_log(tmp_path, [(1, 50, [(1, 2.0)])], function=(1, "mine"))
    ioh_log(tmp_path, [(1, 50, [(1, 2.0)]), (2, 50, [(1, -3.0)])], function=(2, "raw"))
    with pytest.warns(UserWarning, match="values of mine are taken as distances"):
        assert hpcsel.load(tmp_path).performance("precision")["B"].tolist() == [2, 0, 0]


def test_one_name_with_two_settings_is_two_algorithms(tmp_path):
    for info in "F=0.5", "F=0.9":
        ioh_log(tmp_path / info, RUNS, "DE", info=info)
    with pytest.warns(UserWarning, match="kept apart"):
        assert list(hpcsel.load(tmp_path).performance()) == ["DE (F=0.5)", "DE (F=0.9)"]


def test_the_early_format(tmp_path):
    header = """suite = "PBO", funcId = 1, funcName = "OneMax", DIM = 8, maximization = "T", """
    write(tmp_path / "f1.info", f'{header}algId = "EA"\n%\nd/f1.dat, 1:20|7')
    head = '"function evaluation" "current f(x)" "best-so-far f(x)"'
    write(tmp_path / "d/f1.dat", f"{head}\n1 3 3\n5 7 7\n20 4 7\n")
    assert hpcsel.load(tmp_path).runs.iloc[0, :4].tolist() == ["OneMax_i1_d8", "EA", 0, 7]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}]}", "", "Sphere.json is damaged"),
        ('"path"', '"way"', "scenarios: 0: path: Field required"),
    ],
)
def test_a_damaged_index_is_named(tmp_path, old, new, message):
    [index] = ioh_log(tmp_path).glob("*.json")
    write(index, index.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        hpcsel.load(tmp_path)
