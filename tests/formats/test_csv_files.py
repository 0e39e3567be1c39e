import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcsel.formats import csv_files
from hpcsel.formats.csv_files import guard, unguard, write_csv, write_csv_chunks
from hpcsel.formats.tables.problem_tables import read_problem_tables

NAMES = [
    *("=SUM(A1)", "<b>", "a; b", "a,b", "+x", "-x", "@x", "'=x", "'x", 'say "x"', "a\nb", "a\tb"),
    *("NA", "-3", "007", "Ø 函数", "# 1", "=SUM"),
]


def test_bytes(tmp_path):
    frame = pd.DataFrame(
        {"=n": ["=SUM(A1)", "a; b", None], "x": [-0.1, np.nan, 1e-300], "i": [-1, 2, 3]},
        index=[7, 8, 9],
    )
    write_csv(frame, tmp_path / "new" / "t.csv")
    assert (tmp_path / "new" / "t.csv").read_bytes() == (
        b"'=n,x,i\n'=SUM(A1),-0.1,-1\n\"a; b\",,2\n,1e-300,3\n"
    )


def test_names_and_every_bit_come_back(tmp_path):
    rng = np.random.default_rng(0)
    shape = (len(NAMES), len(NAMES))
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, size=shape)
    values[0, :3] = np.inf, -np.inf, np.nan
    frame = pd.DataFrame(values, columns=NAMES)
    frame.insert(0, "problem", pd.Categorical(NAMES))
    write_csv(frame, tmp_path / "t.csv")
    write_csv(frame[["problem"]].assign(DE=1.5), tmp_path / "p.csv")

    table = read_problem_tables(tmp_path / "t.csv", tmp_path / "p.csv").features
    assert list(table.index) == list(table.columns) == NAMES
    np.testing.assert_array_equal(table.to_numpy(), values)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    texts = rows[0] + [row[0] for row in rows]
    assert {text for text in texts if text[0] in "=+-@"} == {"-3"}


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@ \t1.x", max_size=5))
def test_guarding_is_reversible(text):
    assert unguard(guard(text)) == text


def test_chunks_do_not_change_the_bytes(tmp_path, monkeypatch):
    frame = pd.DataFrame({"problem": list("abcabca"), "best": np.arange(7) / 7})
    write_csv(frame, tmp_path / "whole.csv")
    monkeypatch.setattr(csv_files, "CELLS_AT_ONCE", 4)
    write_csv_chunks(iter([frame[:0], frame[:5], frame[5:]]), tmp_path / "parts.csv")
    assert (tmp_path / "parts.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_an_interrupted_export_keeps_the_old_file(saved):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    path = saved("old")
    with pytest.raises(KeyboardInterrupt):
        write_csv_chunks(frames(), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"
