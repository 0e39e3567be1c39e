import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.problem_tables import read_problem_tables
from hpcsel.formats.tables.samples import read_sample

FEATURES = "problem,f.a,f.b\np1,0.5,1\np2,NA,2\np3,1.5,\n"
PERFORMANCE = "problem,DE,GA\np1,0.1,0.2\np2,0.4,0.3\np3,0.5,0.6\n"
RUNS = (
    "problem,algorithm,run,best,precision,evaluations\n"
    "p1,DE,0,10.5,0.5,100\np1,DE,1,10.25,0.25,100\np1,GA,1,12.0,2.0,100\np1,GA,0,11.0,1.0,100\n"
    "p2,DE,0,-3.0,,100\np2,DE,1,inf,,100\np2,GA,0,-5.0,,100\np2,GA,1,-6.0,,100\n"
)


@pytest.fixture
def read(saved):
    def both(features=FEATURES, performance=PERFORMANCE, group_column=None, **options):
        notes = []
        paths = saved(features, "f.csv"), saved(performance, "p.csv")
        t = read_problem_tables(*paths, group_column, note=notes.append, **options)
        return t.features, t.performance, t.groups, notes

    return both


@pytest.mark.parametrize(
    "text",
    [
        FEATURES,
        "\ufeffFeatures, 2027\r\n;;\r\nPROBLEM;f.a;f.b\r\np1;0,5;1\r\np2;#NV;2\r\np3;1,5;-\r\n",
        ",f.a,f.b\np1,0.5,1\np2,,2\np3,1.5,NaN\n",
        ",what,f.a,f.b\n0,p1,0.5,1\n0,p2,,2\n0,p3,1.5,\n",
        '"f.a"\t"f.b"\n"p1"\t0.5\t1\n"p2"\tNA\t2\n"p3"\t1.5\tNA\n',
        '"what" "f.a" "f.b"\n"1" "p1" 0.5 1\n"2" "p2" NA 2\n"3" "p3" 1.5 NA\n',
        "f.a,f.b,Problem\n0.5,1,p1\n,2,p2\n1.5,,p3\n",
        "problem,repeat,f.a,f.b\np1,0,0.5,1\np2,0,,2\np3,0,1.5,\nMean,0,1,1.5\n",
    ],
)
def test_ways_to_save_features(read, text):
    features, performance, groups, _ = read(text)
    assert list(features.index) == list(performance.index) == ["p1", "p2", "p3"]
    assert list(features.columns) == ["f.a", "f.b"]
    np.testing.assert_array_equal(features, [[0.5, 1], [np.nan, 2], [1.5, np.nan]])
    assert groups is None


@pytest.mark.parametrize(
    ("text", "names", "columns"),
    [
        ("fid,a\n007,0.5\n1.10,0.6\n", ["007", "1.10"], ["a"]),
        (",fid,a\n0,21,0.5\n1,22,0.6\n", ["21", "22"], ["a"]),
        (",dim,a\n0,2,0.5\n1,5,0.6\n", ["0", "1"], ["dim", "a"]),
        (",group,a\n0,u,0.5\n1,v,0.6\n", ["0", "1"], ["a"]),
        ("problem,10,20\np,1,2\nq,3,4\n", ["p", "q"], ["10", "20"]),
        (",a\np,1\np,2\n", ["p", "p"], ["a"]),
    ],
)
def test_which_column_names_the_problems(read, text, names, columns):
    table, *_ = read(text, "name,DE\n" + "".join(f"{name},0.5\n" for name in names))
    assert (list(table.index), list(table.columns)) == (names, columns)


def test_a_title_in_both_tables_marks_the_names(read):
    features, performance, *_ = read(",case,a\n0,7,.5\n1,9,.6\n", ",case,DE\n0,9,.2\n1,7,.1\n")
    assert features["a"].to_dict() == {"7": 0.5, "9": 0.6}
    assert list(performance["DE"].items()) == [("7", 0.1), ("9", 0.2)]


def test_our_own_exports(read):
    exported = "problem,repeat,a\np2,0,1\np1,0,3\np2,1,2\np1,1,4\n"
    features, performance, _, notes = read(exported, RUNS)
    assert list(features["a"].items()) == [("p2", 1), ("p2", 2), ("p1", 3), ("p1", 4)]
    assert list(performance.index) == ["p2", "p2", "p1", "p1"]
    assert performance.to_dict("list") == {"DE": [-3, np.inf, 0.5, 0.25], "GA": [-5, -6, 1, 2]}
    assert len(notes) == 2  # the other is of the infinite value
    assert "'best' is used for 'p2'" in notes[0]


def test_an_exported_run_with_no_finite_value_is_the_worst(read):
    _, performance, _, notes = read(performance=RUNS.replace("10.5,0.5", ",").replace("-5.0", ""))
    assert performance.to_dict("list") == {
        "DE": [np.inf, 0.25, -3, np.inf],
        "GA": [1, 2, np.inf, -6],
    }
    assert "Runs with no value (2) count as worst" in notes[1]


@pytest.mark.parametrize(
    ("rows", "maximize", "expected"),
    [
        ("p1,DE,0,7,,9,1\np2,DE,0,8,,9,0\np3,DE,0,5,2,9,1\n", False, [-7, 8, 2]),
        ("p1,DE,0,7,,9,1\np2,DE,0,8,,9,1\n", True, [7, 8]),
    ],
)
def test_an_export_says_which_problems_are_maximised(read, rows, maximize, expected):
    header = "problem,algorithm,run,best,precision,evaluations,maximize\n"
    assert read(performance=header + rows, maximize=maximize)[1]["DE"].tolist() == expected


def test_a_long_table_without_run_numbers(read):
    _, performance, *_ = read(
        performance="id,Algorithm,auc\np1,A,1\np1,É,2\np2,E\u0301,4\np2,A,3\n"
    )
    assert performance.to_dict("index") == {"p1": {"A": 1, "É": 2}, "p2": {"A": 3, "É": 4}}


def test_names_match_across_spellings_and_the_rest_is_named(read):
    features, performance, _, notes = read(
        "id,a\nBig  One,1\n7,2\nF,3\nf,4\nextra,5\n", "id,DE\nf,4\nF,3\n7.0,2\nbig one,1\nother,6\n"
    )
    assert list(features.index) == list(performance.index) == ["Big  One", "7", "F", "f"]
    assert performance["DE"].tolist() == [1, 2, 3, 4]
    assert "f.csv has 'extra'" in notes[0]
    assert "p.csv has 'other'" in notes[1]


def test_groups_are_returned_apart(read):
    features, _, groups, _ = read("problem,GROUP,a\np1,Hard,1\np2,easy,2\np3,hard,3\n")
    assert list(features.columns) == ["a"]
    assert groups.to_dict() == {"p1": "Hard", "p2": "easy", "p3": "Hard"}
    _, performance, groups, _ = read(FEATURES, "id,DE,Family\np2,1,4\np1,2,5\np3,3,4\n", "family")
    assert list(performance.columns) == ["DE"]
    assert groups.to_dict() == {"p1": "5", "p2": "4", "p3": "4"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"performance": PERFORMANCE.replace("0.3", "NA")}, "p.csv, row 3, column 3 ('GA'): 'NA'"),
        ({"features": FEATURES.replace("1.5", "big")}, "f.csv, row 4, column 2 ('f.a'): 'big'"),
        ({"features": FEATURES.replace("p2", "")}, "row 3, column 1 ('problem'): the cell is"),
        ({"performance": PERFORMANCE.partition("\n")[2]}, "row 1: the table starts with numbers"),
        ({"performance": PERFORMANCE.replace("GA", "DE")}, "have one name"),
        ({"performance": PERFORMANCE.replace("\np", "\nq")}, "none of the names match"),
        ({"performance": RUNS.replace("p1,GA,1,12.0,2.0,100\n", "")}, "'GA' lacks run 1 of 'p1'"),
        ({"performance": RUNS, "maximize": True}, "lower is better for 'p1'; leave out"),
        ({"performance": "id,algorithm,a,b\np1,DE,1,2\n"}, "but has 'a', 'b'"),
        ({"group_column": "f.c"}, "unknown column of groups 'f.c'"),
        ({"features": "id,group,a\np1,u,1\np1,v,2\n"}, "row 3, column 2 ('group'): 'p1' is in"),
        (
            {"features": "id,group,a\np1,u,1\n", "performance": "id,group,DE\np1,v,1\n"},
            "'p1' is in group 'u'",
        ),
    ],
)
def test_refusals(read, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(**change)


def test_notes_are_warnings_by_default(saved):
    with pytest.warns(UserWarning, match="Row 1"):
        read_problem_tables(saved("My features\n" + FEATURES), saved(PERFORMANCE, "p"))


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([FEATURES, RUNS, ",x,group,y\n0,1,2,3\n1,4,2,6\n", "1,2\n3,4\n"]),
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9), st.text(',;\t\n "#.1y', max_size=3))),
)
def test_damaged_files_are_read_or_refused(tmp_path_factory, text, edits):
    for start, length, inserted in edits[:4]:
        text = text[:start] + inserted + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text)
    for reader in (
        lambda: read_sample(path).X,
        lambda: read_problem_tables(path, path, note=print).performance.to_numpy(),
    ):
        try:
            assert not np.isnan(reader()).any()
        except InputError as error:
            assert path.name in str(error)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"na_rep": "NA"}])
def test_every_bit_of_a_long_file_is_read(read, options):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-300, 300, size=(300, 3))
    values[250, 1] = np.nan
    frame = pd.DataFrame(values, [f"{i:04}" for i in range(300)], list("uvw"))
    features, *_ = read(frame.to_csv(**options), frame[["u"]].add_prefix("A").to_csv())
    assert list(features.index) == list(frame.index)
    np.testing.assert_array_equal(features, values)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", None),
        (",,", None),
        ("# restarted", None),
        ("problem,u,v", None),
        ("p,1", "row 152: the row ends after column 2"),
        ("p,1,2,3", "row 152, column 4: '3' has no name"),
        ("p,1,x", "row 152, column 3 ('v'): 'x' is not a number"),
        (",1,2", "row 152, column 1 ('problem'): the cell is empty"),
    ],
)
def test_an_odd_row_far_down_is_noticed(read, line, message):
    rows = [f"p{i},{i}.5,1" for i in range(200)]
    performance = "\n".join(["problem,A,B", *rows])
    features = "\n".join(["problem,u,v", *rows[:150], line, *rows[150:]])
    if message is None:
        assert read(features, performance)[0]["u"].tolist() == [i + 0.5 for i in range(200)]
    else:
        with pytest.raises(InputError, match=re.escape(message)):
            read(features, performance)


def test_lists_in_cells_are_named(read):
    with pytest.raises(InputError, match="lists of numbers in its cells"):
        read(performance='problem,A\np1,"[-0.4 0.2 0.3\n 0.1 0.5 0.6]"\n')
