import contextlib

import cocoex
import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from tests.formats.outside_files import RUNS, coco_log, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pooled(path, target):
    return hpcsel.load(path).performance("ert", target=target, pool=True).to_numpy().tolist()


def edit(folder, pattern, old, new):
    [path] = folder.rglob(pattern)
    text = path.read_bytes().decode("latin-1")
    assert old in text
    write(path, text.replace(old, new))


@pytest.mark.parametrize("old", [False, True])
def test_ert_counts_failed_runs_to_their_end(tmp_path, old):
    results = hpcsel.load(coco_log(tmp_path, old=old))
    assert results.performance("ert", target=1e-2).to_dict() == {
        "A": {"f1_i1_d2": 40, "f1_i2_d2": np.inf}
    }
    assert results.performance("ert", target=1e-2, pool=True).to_dict() == {"A": {(1, 2): 240}}
    assert pooled(tmp_path, 1) == [[20]]
    assert results.runs[["precision", "evaluations"]].values.tolist() == [[1e-9, 100], [0.9, 200]]


def test_what_cocos_own_logger_writes(tmp_path):
    values = []
    with contextlib.chdir(tmp_path):
        observer = cocoex.Observer("bbob", "result_folder: own algorithm_name: rs")
        for problem in cocoex.Suite("bbob", "instances:1-2", "dimensions:2 function_indices:3"):
            problem.observe_with(observer)
            optimum = hpcsel.bbob(3, problem.id_instance, 2).f_opt
            values.append([problem(x) - optimum for x in hpcsel.lhs(300, [-5, -5], [5, 5], 0)])
            problem.free()
    results, best = hpcsel.load(tmp_path), np.minimum.accumulate(values, axis=1)
    assert results.performance("ert", target=100)["rs"].tolist() == [*(best > 100).sum(1) + 1]
    for budget in 20, 200, 300:
        found = results.performance("precision", budget=budget)["rs"]
        np.testing.assert_allclose(found, best[:, budget - 1], rtol=1e-8)


def test_repeats_of_an_instance_do_not_outweigh_the_others(tmp_path):
    assert pooled(coco_log(tmp_path, [RUNS[0], RUNS[1], RUNS[0]]), 1) == [[20]]


def test_an_unfinished_run_counts_up_to_its_last_whole_line(tmp_path):
    edit(coco_log(tmp_path), "*.info", "2:200|9.0e-01", "2")
    [data] = tmp_path.rglob("*.dat")
    data.write_bytes(data.read_bytes() + b"77 0 +1.5e-0")
    with pytest.warns(UserWarning, match="Unfinished runs .* f1_i2_d2"):
        assert pooled(tmp_path, 1e-2) == [[240]]


def test_data_that_no_index_lists_is_named_and_left_out(tmp_path):
    coco_log(coco_log(tmp_path), dim=3)
    (tmp_path / "f1_3.info").unlink()
    edit(tmp_path, "*.info", ", 2:200|9.0e-01", "")
    with pytest.warns(UserWarning) as caught:
        assert pooled(tmp_path, 1e-2) == [[40]]
    assert ["DIM2.dat" in str(caught[0].message), "DIM3.dat" in str(caught[1].message)] == [1, 1]


def test_two_entries_may_share_a_data_file(tmp_path):
    header = "\nfuncId = 1, DIM = 2, algId = 'A'\ndata_f1/any name_DIM2.dat, 2:200"
    edit(coco_log(tmp_path, old=True), "*.info", ", 2:200", header)
    assert pooled(tmp_path, 1e-2) == [[240]]


def test_contradictions_are_settled_as_cocopp_does(tmp_path):
    coco_log(tmp_path, [(1, 300, [(1, 6.0), (100, 11.0), (200, 4.0)])])
    edit(tmp_path, "*.tdat", "300 0 +4.000000000e+00", "300 0 +1.0e-03")
    assert [pooled(tmp_path, target) for target in (100, 10, 1)] == [[[1]], [[200]], [[np.inf]]]


def test_calls_of_constraints_count(tmp_path):
    edit(coco_log(tmp_path), "*.dat", "10 0 ", "10 4 ")
    assert pooled(tmp_path, 1) == [[22]]


def test_batches_join_and_namesakes_stay_apart(tmp_path):
    coco_log(tmp_path / "one"), coco_log(tmp_path / "two", function=2)
    assert list(hpcsel.load(tmp_path).performance()) == ["A"]
    coco_log(tmp_path / "two")
    with pytest.warns(UserWarning, match="kept apart"):
        assert list(hpcsel.load(tmp_path).performance()) == ["A (one)", "A (two)"]


@pytest.mark.parametrize("names", [("PUT ALGORITHM NAME",) * 2, ("mine f1", "mine f2")])
def test_the_folder_names_an_algorithm_without_a_steady_name(tmp_path, names):
    for function, name in enumerate(names, start=1):
        coco_log(tmp_path / "mine", name=name, function=function)
    assert list(hpcsel.load(tmp_path / "mine").performance()) == ["mine"]


def test_the_noisy_suite_is_not_taken_for_bbob(tmp_path):
    results = hpcsel.load(coco_log(tmp_path, function=101, old=True))
    assert results.problems["problem"][0] == "bbob-noisy_f101_i1_d2"
    assert results.features.empty


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("*.dat", "10 0 +5", "10 0 x5", r"DIM2.dat is damaged: line 3 is '10 0 x5"),
        ("*.dat", "\n10 0 ", "\n-10 0 ", "line 3"),
        ("*.info", "2:200|", "2:200|1, 3:200|", "has fewer runs than f1_2.info lists"),
        ("*.info", "any name", "other", "other_DIM2.dat is missing"),
        ("*.info", "DIM = 2", "DIM = two", "line 1: funcId and DIM"),
        ("*.info", "1:100", "one:100", "line 3: 'one:100"),
        ("*.info", "funcId = 1", "indicator = 'hyp'", "two objectives"),
    ],
)
def test_damage_is_named(tmp_path, pattern, old, new, message):
    edit(coco_log(tmp_path), pattern, old, new)
    with pytest.raises(InputError, match=message):
        hpcsel.load(tmp_path)
