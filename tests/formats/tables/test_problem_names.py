"""Several key columns, rows of totals and infinite costs, from files and from DataFrames."""

import io
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.problem_tables import read_problem_tables


@pytest.fixture(params=["files", "frames"])
def read(request, saved):
    def both(features, performance, groups=None):
        tables = [saved(features, "f.csv"), saved(performance, "p.csv")]
        if request.param == "frames":
            tables = [pd.read_csv(io.StringIO(text)) for text in (features, performance)]
        both.notes = []
        return read_problem_tables(*tables, groups, note=both.notes.append)

    return both


def keyed(*titles):
    frame = pd.DataFrame(list(product([1, 2, 3], *[[2, 5]] * (len(titles) - 1))), columns=titles)
    return frame.assign(u=frame.index + 0.5, A=frame.index * 2, B=7)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Problem Dim", "problem DIM"),
        ("fid iid", "FID IID"),
        ("function instance dimension", "funcId iid D"),
        ("f i d", "f i d"),
        ("Problem Dim", "Problem n"),
        ("Problem size", "Function size"),
    ],
)
def test_several_keys_name_a_problem_in_any_order(read, ours, theirs):
    ours, theirs = ours.split(), theirs.split()
    for order in list(permutations([*ours, "u"]))[:: len(ours) ** 2 // 3]:
        performance = keyed(*theirs)[["A", *reversed(theirs), "B"]][::-1]
        tables = read(
            keyed(*ours)[list(order)].to_csv(index=False), performance.to_csv(index=False)
        )
        assert (list(tables.features), list(tables.performance)) == (["u"], ["A", "B"])
        assert tables.features.index.is_unique
        assert (tables.performance["A"] == 2 * tables.features["u"] - 1).all()
        assert list(tables.functions) == [str(key) for key in keyed(*ours)[ours[0]]]


def test_keys_match_across_spellings(read):
    tables = read(
        "Problem,Dim,alpha,u\nF1,2,0.50,1\nF1,3,0.50,2\nF1,3,1,3\n",
        "alpha,dim,problem,A\n1.0,3.0,f1,30\n0.5,2,f1,10\n.5,03,f1,20\n",
    )
    expected = {"F1 Dim=2 alpha=0.5": 10, "F1 Dim=3 alpha=0.5": 20, "F1 Dim=3 alpha=1": 30}
    assert tables.performance["A"].to_dict() == expected


@pytest.mark.parametrize("performance", ["problem,A\np,1\nq,2\n", "problem,dim,A\np,2,1\nq,5,2\n"])
def test_a_dimension_that_the_names_do_not_need_is_a_feature(read, performance):
    tables = read("problem,dim,u\np,2,0.5\nq,5,0.7\n", performance)
    assert (list(tables.features), list(tables.performance)) == (["dim", "u"], ["A"])
    assert list(tables.features.index) == ["p", "q"]
    assert tables.functions is None


def test_a_feature_and_an_algorithm_may_share_a_title(read):
    tables = read("problem,d,u\np,2,0.5\nq,5,0.7\n", "problem,C,D\np,1,5\nq,2,3\n")
    assert (list(tables.features), list(tables.performance)) == (["d", "u"], ["C", "D"])


def test_keys_that_only_one_table_has(read):
    tables = read("problem,fid,iid,u\na,1,1,.5\nb,1,2,.6\n", "problem,Dim,A\na,2,1\nb,2,3\n")
    assert (list(tables.features), list(tables.performance)) == (["u"], ["A"])
    assert tables.functions.to_dict() == {"a": "1", "b": "1"}
    tables = read("fid,iid,u\n1,1,.5\n1,2,.6\n2,1,.7\n", "fid,A\n1,4\n2,5\n")
    assert list(tables.features["u"].items()) == [("1", 0.5), ("1", 0.6), ("2", 0.7)]
    with pytest.raises(InputError, match=r"'Dim'\) tells problems of one name apart"):
        read("Problem,u\nf1,.5\n", "Problem,Dim,A\nf1,2,1\nf1,3,2\n")
    with pytest.raises(InputError, match="none of the names match"):
        read("Problem,Dim,u\nf1,5,.5\n", "Problem,Dim,A\nf1,10,1\n")


def test_a_long_table_whose_key_is_also_the_group(read):
    tables = read(
        "fid,dim,u\n1,2,.5\n1,3,.6\n",
        "algorithm,dim,fid,ert\nA,3,1,4\nB,3,1,5\nA,2,1,6\nB,2,1,7\n",
        "fid",
    )
    assert tables.performance.to_dict("list") == {"A": [6, 4], "B": [7, 5]}
    assert list(tables.groups) == ["1", "1"]


@pytest.mark.parametrize("names", [["fid", "iid"], ["case", "size"], [None, None]])
def test_the_levels_of_an_index_are_keys(names):
    frame = keyed("a", "b").set_index(["a", "b"]).rename_axis(names)
    tables = read_problem_tables(frame[["u"]], frame[["A"]][::-1], note=print)
    assert list(tables.performance["A"]) == [0, 2, 4, 6, 8, 10]
    assert list(tables.functions) == list("112233")


def test_numbers_in_an_index_name_the_problems_and_their_groups():
    features = pd.DataFrame({"dim": [2, 2, 5], "u": [0.1, None, 1 / 3]}, [7, 8, 9])
    performance = pd.DataFrame({"dim": [5, 2, 2], "A": [3, 2, 1]}, [9, 8, 7])
    tables = read_problem_tables(features, performance, {7: "a", 8: "a", 9: "b"}, note=print)
    np.testing.assert_array_equal(tables.features, features)
    assert tables.performance.to_dict() == {"A": {"7": 1, "8": 2, "9": 3}}
    assert list(tables.groups) == ["a", "a", "b"]
    with pytest.raises(InputError, match="no group for '9'"):
        read_problem_tables(features, performance, {7: "a", 8: "a"}, note=print)
    with pytest.raises(InputError, match=r"the performance table, row 2, column 3 \('u'\)"):
        read_problem_tables(performance, features)


FEATURES = "problem,u,v\np,1.5,3\nq,2.25,4\nr,4.1,9\n"
PERFORMANCE = "problem,A,B\np,10,0.31\nq,20,0.12\nr,40,0.58\n"


@pytest.mark.parametrize("name", ["sum", "Total", "mean", "max"])
@pytest.mark.parametrize("totals", ["", "Total,81,1.9\n"])
def test_a_last_problem_named_like_a_total_stays(read, name, totals):
    tables = read(FEATURES + f"{name},0.7,2\n", PERFORMANCE + f"{name},11,0.89\n" + totals)
    assert tables.performance["A"].to_dict() == {"p": 10, "q": 20, "r": 40, name: 11}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Sum,7.85,16\n", "Sum,70,1.01\n"),
        ("Total,,16\n", "Total,23.3,0.34\n"),
        ("Mean,2.62,5.33\nStd,1.34,3.21\n", "Mean,23.33,0.337\nStd,15.28,0.231\n"),
        ("", "Total,999,\n"),
        ("Total,,\n", "Total,70,1.01\n"),
    ],
)
def test_real_totals_are_no_problem(read, ours, theirs):
    assert list(read(FEATURES + ours, PERFORMANCE + theirs).performance.index) == ["p", "q", "r"]
    assert not any("Only" in note for note in read.notes)


def test_totals_in_only_one_table_of_two_that_have_the_name_are_ambiguous(read):
    with pytest.raises(InputError, match="'sum' could be a problem or a row of totals"):
        read(FEATURES + "sum,0.7,2\n", PERFORMANCE + "sum,70,1.01\n")


def test_infinite_costs_keep_their_sign(read):
    tables = read(FEATURES, PERFORMANCE.replace("10", "Inf").replace("0.12", "-inf"))
    assert tables.performance.to_dict("list") == {"A": [np.inf, 20, 40], "B": [0.31, -np.inf, 0.58]}
    assert "Infinite values (2) are failures" in read.notes[-1]
