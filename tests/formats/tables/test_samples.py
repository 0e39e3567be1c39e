import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.cells import number
from hpcsel.formats.tables.samples import read_sample

ROWS = ["0.25,-1.5,1234.5", "-3.125,2.75,0.001", "4.5,0.125,-20", "1.234,3,7.75", "-0.5,4,2e-3"]
VALUES = np.array([row.split(",") for row in ROWS], dtype=float)
BODY = "\n".join(ROWS) + "\n"
PLAIN = "x1,x2,y\n" + BODY
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def labelled(header, labels=range(1, 6)):
    return header + "".join(f"{label},{row}\n" for label, row in zip(labels, ROWS, strict=True))


SAME_SAMPLE = {
    "plain": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "CR CR LF": PLAIN.replace("\n", "\r\r\n"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', GERMAN).replace(";", ","),
    "spaces": PLAIN.replace(",", "   "),
    "padding": PLAIN.replace(",", " ,\t\xa0"),
    "thousands": PLAIN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u202f234,5"),
    "minus sign": PLAIN.replace("-", "\u2212"),
    "percent and Fortran": PLAIN.replace("0.25", "25%").replace("2e-3", "2.D-03"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "My sample, 2 January, 2027\n\n" + PLAIN,
    "title with other separators": "Runs 1, 2, 3, and more\n;;\n" + GERMAN,
    "metadata": "Name,my study,\nseed,42,\n,,\n" + PLAIN,
    "two-row header": "inputs,,output\n" + PLAIN,
    "units": "x1,x2,y\n[m],-,(kg)\n" + BODY,
    "comments": "# seed, 1, 2\n" + PLAIN.replace("\n4.5", "\n# restarted\n4.5"),
    "empty rows and columns": ",,,,\n" + re.sub(r"(?m)^(.+?),(.*)$", r",\1,,\2,\n", PLAIN),
    "trailing separators": "x1,x2,y\n" + BODY.replace("\n", ",\n"),
    "total and footnote": PLAIN + "Total,8.375,1222\n\nSource: our simulator\n",
    "joined files": PLAIN.replace("4.5,0", "\ufeffx1,x2,y\n4.5,0"),
    "a remark beside": PLAIN.replace("-20", "-20,odd"),
    "remarks": "x1,x2,y,Remarks\n" + BODY.replace("\n", ",checked\n"),
    "capitals": PLAIN.upper(),
    "no y": "a,b,cost\n" + BODY,
    "no header": BODY,
    "no header, decimal commas": GERMAN.partition("\n")[2],
    "no header, title": "My sample\n" + BODY,
    "no header, index": labelled("", range(5)),
    "NumPy": "# x1 x2 y\n" + BODY.replace(",", " "),
    "pandas": labelled(",x1,x2,y\n", [9, 3, 3, 0, 4]),
    "pandas twice": labelled(",Unnamed: 0,x1,x2,y\n", [f"{i},{i}" for i in range(5)]),
    "pandas' titles": "0,1,2\n" + BODY,
    "pandas' titles and index": labelled(",0,1,y\n", range(5)),
    "R write.csv": labelled('"","x1","x2","y"\n', [f'"{i}"' for i in range(1, 6)]),
    "R write.table": labelled('"x1","x2","y"\n', [f'"{i}"' for i in (2, 5, 6, 8, 9)]),
    "R's defaults": labelled('"x1","x2","y"\n').replace(",", " "),
    "R twice": labelled('"X","x1","x2","y"\n'),
    "named index": labelled("Run No.,x1,x2,y\n", [3, 1, 2, 8, 9]),
    "labels": labelled("design,x1,x2,y\n", "abcde"),
    "index last": "a,b,f,ID\n" + "".join(f"{row},{i}\n" for i, row in enumerate(ROWS)),
}


@pytest.mark.parametrize("variant", SAME_SAMPLE)
def test_ways_to_save_one_sample(saved, variant):
    sample = read_sample(saved(SAME_SAMPLE[variant]))
    np.testing.assert_array_equal(sample.X, VALUES[:, :2])
    np.testing.assert_array_equal(sample.y, VALUES[:, 2])


def test_names_and_notes(saved):
    assert read_sample(saved(PLAIN)).notes == []
    sample = read_sample(saved(labelled("A title\nid,a,b,cost\n")))
    assert (sample.variables, sample.objective) == (["a", "b"], "cost")
    assert sample.notes == [
        "Row 1 ('A title') is not part of the table and was skipped.",
        "The index in column 1 ('id') was set aside: it is no variable.",
        "No column is named y, so the objective is column 4 ('cost').",
    ]


@pytest.mark.parametrize(
    ("header", "objective"), [("Y,a,b", None), ("y (kg),a,b", None), ("Cost,a,y", "cost")]
)
def test_objective_need_not_be_last(saved, header, objective):
    sample = read_sample(saved(f"{header}\n{BODY}"), objective)
    np.testing.assert_array_equal(sample.y, VALUES[:, 0])
    np.testing.assert_array_equal(sample.X, VALUES[:, 1:])


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("x0,x1,x2,y\n", [1, 2, 3, 4, 5]),
        ("layers,a,b,y\n", [2, 1, 5, 3, 4]),
        ("Reynolds number,a,b,y\n", [100, 200, 300, 400, 500]),
        ("index,a,b,y\n", [1.33, 1.5, 1.52, 1.6, 2.4]),
        ("", [3, 1, 1, 2, 3]),
    ],
)
def test_real_variables_are_kept(saved, header, first):
    assert read_sample(saved(labelled(header, first))).X[:, 0].tolist() == first


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1,4\n2,5\n3,6\n4,7\n5,9\n", [[1, 4], [2, 5], [3, 6], [4, 7], [5, 9]]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("x;y\n1,234;5,678\n2,000;3\n", [[1.234, 5.678], [2, 3]]),
        ("x;y\n1.234;0.5\n2.000;3\n", [[1.234, 0.5], [2, 3]]),
        ("x;y\n1.234;0,5\n2.000,5;3\n", [[1234, 0.5], [2000.5, 3]]),
    ],
)
def test_small_tables(saved, text, expected):
    sample = read_sample(saved(text))
    assert np.column_stack([sample.X, sample.y]).tolist() == expected


REFUSED = [
    (PLAIN.replace("2.75", "abc"), "row 3, column 2 ('x2'): 'abc' is not a number"),
    ("Title\n\n" + PLAIN.replace("-20", ""), "row 6, column 3 ('y'): the cell is empty"),
    (PLAIN.replace("-20", "NA"), "row 4, column 3 ('y'): 'NA' is a missing value"),
    (PLAIN.replace("-20", "-Inf"), "row 4, column 3 ('y'): '-Inf' is not finite"),
    (PLAIN.replace("-20", "1_0"), "'1_0' is not a number"),
    (PLAIN.replace(ROWS[2], "#N/A,#N/A,#N/A"), "row 4, column 1"),
    (PLAIN.replace(ROWS[0], "failed,failed,failed"), "row 2, column 1"),
    (PLAIN.replace(ROWS[4], "not run,not run,not run"), "row 6, column 1"),
    (BODY.replace("-1.5,1234.5", "oops,oops"), "row 1, column 2: 'oops'"),
    (BODY.replace("0.25", "o.25"), "row 1, column 1: 'o.25'"),
    (PLAIN.replace("2.75", "2,75"), "row 3, column 4: '0.001' has no name"),
    (PLAIN.replace(".", ","), "a decimal comma needs quotation marks"),
    (PLAIN.replace("2.75,", ""), "row 3: the row ends after column 2"),
    (PLAIN.replace("4.5,0", '"4.5,0'), "row 4: a quotation mark is never closed"),
    ("x1,y\n" + BODY, "row 2, column 3"),
    ("x;y\n1.234;5\n2.000;3\n", "row 2, column 1 ('x'): '1.234' could be 1.234 or 1234"),
    (GERMAN.replace("1,234", "1.234"), "row 5, column 1 ('x1'): '1.234' could be"),
    (labelled("layers,a,b,y\n"), "name it 'index' if"),
    (labelled("colour,a,b,y\n", "rgbrg"), "column 1 ('colour'): 'r' is not a number"),
    ("a,b,c\nmm,kg,s\n" + BODY, "rows 1 and 2 both look like the header"),
    ("x,x,y\n" + BODY, "have one name"),
    ("x,y,Y\n" + BODY, "could both be the objective"),
    ("y\n1.5\n2.5\n", "no variable"),
    ("x1,x2,y\n", "no rows of numbers"),
    (" \n", "is empty"),
    (("Title\nGröße\n" + PLAIN).encode("cp1252"), "line 2: this is not UTF-8 text"),
    (PLAIN.encode("utf-16"), "save the table as 'CSV UTF-8'"),
    (PLAIN.encode("utf-16-le"), "save the table as 'CSV UTF-8'"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals_name_the_place(saved, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_sample(saved(content))


def test_no_such_file_or_column(saved, tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_sample(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="did you mean 'cost'"):
        read_sample(saved("a,b,cost\n" + BODY), "costs")


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"decimal": ","}])
def test_every_bit_is_read(tmp_path, options):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-20, 20, size=(300, 3))
    pd.DataFrame(values).to_csv(tmp_path / "t.csv", **options)
    sample = read_sample(tmp_path / "t.csv")
    np.testing.assert_array_equal(np.column_stack([sample.X, sample.y]), values)


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False))
def test_numbers_are_correctly_rounded(value):
    assert number(repr(value), ".") == number(repr(value).replace(".", ","), ",") == value


@pytest.mark.parametrize(
    ("header", "objective"),
    [
        ("x,y,f", "f"),
        ("X,Y,Z,Fitness", "Fitness"),
        ("f,x,y", "f"),
        ("x [m],y [m],cost (EUR)", "cost (EUR)"),
        ("y,z,f(y z)", "f(y z)"),
        ("f,x1,x2", "f"),
        ("x,y", "y"),
        ("t,x,y", "y"),
        ("c,d,e,f,y", "y"),
        ("u,v,z", "z"),
        ("x,y,z", None),
        ("x,y,z,w", None),
        ("x,y,height", None),
        ("height,x,y", None),
        ("x,y,f,g", None),
        ("x1,x2,y,f", None),
        ("energy,pos_x,pos_y", None),
    ],
)
def test_a_coordinate_is_not_taken_for_the_objective(saved, header, objective):
    titles = header.split(",")
    frame = pd.DataFrame(np.random.default_rng(0).random((6, len(titles))), columns=titles)
    path = saved(frame.to_csv(index=False))
    if objective is None:
        with pytest.raises(InputError, match="could both be the objective; name it with"):
            read_sample(path)
        assert read_sample(path, titles[0]).y.tolist() == frame[titles[0]].tolist()
    else:
        assert read_sample(path).y.tolist() == frame[objective].tolist()


def test_a_last_point_may_be_called_mean(saved):
    assert len(read_sample(saved(labelled("design,x1,x2,y\n", [*"abcd", "mean"]))).y) == 5
