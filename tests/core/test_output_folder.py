import json
import os

import numpy as np
import pytest

from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.output_folder import REPORT, OutputFolder


def write(folder, files, kind="csv"):
    with OutputFolder(folder, kind).writing() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)


def content(folder, pattern="[!.]*"):
    return {
        str(path.relative_to(folder)): path.read_text() if path.is_file() else None
        for path in folder.rglob(pattern)
    }


def test_an_output_replaces_the_last_of_its_kind_and_nothing_else(tmp_path):
    write(tmp_path, {"a": "1", "stale": "1", "edited": "1", "x/y/z": "1", "kept/z": "1"})
    write(tmp_path, {"page": "1"}, REPORT)
    (tmp_path / "edited").write_text("2")
    (tmp_path / "kept/notes").write_text("mine")
    write(tmp_path, {"a": "3"})
    expected = {"a": "3", "edited": "2", "page": "1", "kept": None, "kept/notes": "mine"}
    assert content(tmp_path) == expected


@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize(
    ("change", "name", "reason"),
    [
        (lambda out: (out / "new").write_text("mine"), "new", "not on the list"),
        (lambda out: (out / "new").mkdir(), "new", "not on the list"),
        (lambda out: (out / "new").symlink_to("nowhere"), "new", "a link"),
        (lambda out: (out / "new").symlink_to("sub"), "new/b", "a link"),
        (lambda out: (out / "new").write_text("mine"), "new/b", "no folder"),
        (lambda out: (out / "sub/b").write_text("9"), "sub/b", "has changed"),
        (lambda out: (out / ".hpcsel-csv.json").write_text("mine"), "a", "not a list"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(tmp_path, change, name, reason, early):
    write(tmp_path, {"a": "1", "sub/b": "1"})
    change(tmp_path)
    before = content(tmp_path, "*")
    with pytest.raises(InputError, match=reason):
        if early:
            OutputFolder(tmp_path, "csv").check(name.replace("sub/b", "sub/*"))
        else:
            write(tmp_path, {"a": "2", name: "2"})
    assert content(tmp_path, "*") == before


def test_nothing_outside_the_folder_is_removed(tmp_path):
    out = tmp_path / "out"
    write(out, {"sub/b": "1"})
    (out / "sub").rename(tmp_path / "moved")
    (out / "sub").symlink_to(tmp_path / "moved")
    write(out, {"a": "1"})
    listed = json.loads((out / ".hpcsel-csv.json").read_text())
    (out / ".hpcsel-csv.json").write_text(json.dumps({"../moved/b": listed["a"]}))
    with pytest.raises(InputError, match="not a list"):
        write(out, {"a": "2"})
    assert (tmp_path / "moved/b").read_text() == "1"


def test_a_failure_is_explained_and_leaves_no_new_folder(tmp_path):
    output = OutputFolder(tmp_path / "new/out", "csv")
    with pytest.raises(HpcselError, match="No space"), output.writing():
        raise OSError(28, "No space left on device")
    assert not content(tmp_path, "*")
    (tmp_path / "new").write_text("mine")
    with pytest.raises(InputError, match="new is a file"):
        output.check()


def test_an_unlisted_export_with_the_same_content_is_taken_over(tmp_path):
    (tmp_path / "a").write_text("1")
    write(tmp_path, {"a": "1"})
    write(tmp_path, {"a": "2"})
    assert content(tmp_path) == {"a": "2"}


def test_a_report_of_the_first_release_is_replaced_but_for_what_was_edited(tmp_path):
    names = ["index.html", "stale.csv", "edited.csv"]
    for name in names:
        (tmp_path / name).write_text("selector.npz")
    np.savez(tmp_path / "selector.npz", revision=1)
    (tmp_path / ".report-files").write_text("\n".join(names))
    for path in tmp_path.iterdir():
        os.utime(path, (0, 1e9 + {"edited.csv": 0.01, "stale.csv": -1}.get(path.name, 0)))
    with pytest.raises(InputError, match="has changed"):
        write(tmp_path, {"edited.csv": "new"}, REPORT)
    write(tmp_path, {"index.html": "new"}, REPORT)
    assert content(tmp_path) == {"index.html": "new", "edited.csv": "selector.npz"}
    assert not (tmp_path / ".report-files").exists()
