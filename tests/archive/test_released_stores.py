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


def but_for_outdated(columns):
    """CMA-ES no longer depends on the units of a user's function, so those runs are made anew."""
    runs, features = columns
    return [row for row in runs if row[:2] != [b"own.hill_d2", b"CMA-ES"]], features


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "results", "fronts", "outdated"), [("single", 44, 0, 2), ("constrained", 14, 2, 0)]
)
def test_a_released_store_is_whole_and_resumes(tmp_path, name, results, fronts, outdated):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    study, store = folder / f"{name}.toml", folder / "store"
    archive = store / f"{name}.h5"
    expected = released_columns(
        (folder / name / f).read_bytes() for f in ("runs.csv", "features.csv")
    )

    for source, done in (study, results - outdated), (archive, results):
        status = hpcsel.status(source, store)
        assert (status.done, status.total, status.damaged_files) == (done, results, [])
        assert not hpcsel.verify(source, store).damage
    assert released_columns(exported(archive, store)) == expected

    assert hpcsel.run(study, store, evaluate=False).computed == outdated
    assert not list(store.glob(f"{name}.parts/*.h5"))
    assert hpcsel.verify(study, store).rows == results + fronts + outdated
    assert hpcsel.prune(study, store, dry_run=True, everything=True) == outdated
    for source in study, archive:
        now = released_columns(exported(source, store))
        assert but_for_outdated(now) == but_for_outdated(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "results", "outdated"), [("bowl", 5, 0), ("pair", 3, 2)])
def test_released_results_are_not_mixed_with_a_changed_function(
    tmp_path, monkeypatch, name, results, outdated
):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    study, store = folder / f"{name}.toml", folder / "store"
    released = hpcsel.load(store / f"{name}.h5").runs
    for shift, expected in ("0.01", results), ("0", outdated):
        monkeypatch.setenv("SHIFT", shift)
        assert hpcsel.run(study, store, evaluate=False).computed == expected
    assert hpcsel.load(store / f"{name}.h5", study=0).runs.equals(released)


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
