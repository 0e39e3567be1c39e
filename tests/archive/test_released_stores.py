"""Stores that a release wrote, half merged and half in a segment, must stay usable."""

import shutil

import pytest

import hpcsel
from hpcsel.archive.store import Store
from hpcsel.core.errors import InputError
from tests.support import ROOT, exported


def released_columns(files):
    """runs.csv has since gained a last column for maximised problems."""
    runs, features = files
    return [line.split(b",")[:6] for line in runs.splitlines()], features


@pytest.mark.parametrize(("name", "results", "fronts"), [("single", 44, 0), ("constrained", 14, 2)])
def test_a_released_store_is_whole_and_needs_no_computing(tmp_path, name, results, fronts):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    study, store = folder / f"{name}.toml", folder / "store"
    archive = store / f"{name}.h5"
    expected = released_columns(
        (folder / name / f).read_bytes() for f in ("runs.csv", "features.csv")
    )

    for source in (study, archive):
        status = hpcsel.status(source, store)
        assert (status.done, status.total, status.damaged_files) == (results, results, [])
        assert not hpcsel.verify(source, store).damage
        assert released_columns(exported(source, store)) == expected

    assert hpcsel.run(study, store, evaluate=False).computed == 0
    assert not list(store.glob(f"{name}.parts/*.h5"))
    assert hpcsel.verify(study, store).rows == results + fronts
    assert hpcsel.prune(study, store, dry_run=True) == 0
    assert released_columns(exported(archive, store)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("name", "results"), [("bowl", 5), ("pair", 3)])
def test_released_results_are_not_mixed_with_a_changed_function(
    tmp_path, monkeypatch, name, results
):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    study, store = folder / f"{name}.toml", folder / "store"
    outdated = results - hpcsel.status(study, store).done
    released = hpcsel.load(store / f"{name}.h5").runs
    for shift, expected in ("0.01", results), ("0", outdated):
        monkeypatch.setenv("SHIFT", shift)
        assert hpcsel.run(study, store, evaluate=False).computed == expected
    assert hpcsel.load(store / f"{name}.h5", study=0).runs.equals(released) and outdated < results


@pytest.mark.slow
def test_released_stores_of_different_functions_are_not_merged(tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    blocks = [b._replace(values=b.values.copy()) for b in Store(folder / "store", "bowl").blocks()]
    for block in blocks:
        if "best" in block.values.dtype.names:
            block.values["best"] += 1
    Store(folder / "other", "bowl").commit(blocks, {})
    with pytest.raises(InputError, match="different functions"):
        hpcsel.merge(folder / "bowl.toml", folder / "store", sources=[folder / "other"])
