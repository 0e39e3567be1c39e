"""What guards a store's results, and what its exports and failures say of them."""

import contextlib
import re
import shutil
import tomllib

import pytest

import hpcsel
from hpcsel.archive.catalogue import NO_FILE, Catalogue
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.formats.tables.problem_tables import read_problem_tables
from hpcsel.workflow import ledger
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.slurm.frozen_copy import frozen_path
from tests.support import ROOT, with_own_function, write


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = shutil.copytree(
        ROOT / "tests/data/released",
        tmp_path_factory.mktemp("finished") / "study",
        ignore=shutil.ignore_patterns("store"),
    )
    hpcsel.run(folder / "single.toml", folder / "store", evaluate=False)
    return folder


@pytest.fixture
def study(finished, tmp_path):
    """Complete, with 40 runs and 4 feature vectors. Its problem `own.hill_d2` is maximised."""
    return shutil.copytree(finished, tmp_path / "study") / "single.toml"


class Notes(Observer):
    text = ""

    def note(self, text):
        self.text += text


def fewer_runs(study, name=None):
    """The study without the last of its runs, in the same file or in another."""
    text = re.sub(r"runs = (\d+)", lambda runs: f"runs = {int(runs[1]) - 1}", study.read_text())
    return write(study.with_name(name or study.name), text)


def test_prune_spares_the_results_after_a_slip_in_the_study(study):
    store = study.with_name("store")
    write(study, "seed = 1\n" + study.read_text())
    with pytest.raises(InputError, match="would remove 44 results while 44 of 44"):
        hpcsel.prune(study, store)
    assert hpcsel.verify(study, store).rows == 44
    assert hpcsel.prune(study, store, partial=True) == 44


def test_prune_keeps_the_results_of_another_study_file_of_the_same_name(study):
    store, notes = study.with_name("store"), Notes()
    other = fewer_runs(study, "other.toml")
    assert hpcsel.prune(other, store, observer=notes) == 0
    assert hpcsel.prune(store / "single.h5") == 0
    assert hpcsel.status(study, store).done == 44
    assert str(study) in notes.text and "--all" in notes.text
    fewer_runs(study)
    removed = hpcsel.prune(study, store, dry_run=True)
    assert 0 < removed == hpcsel.prune(study, store) == 44 - hpcsel.verify(study, store).rows


@pytest.mark.parametrize("source", ["released", "Python"])
def test_prune_keeps_results_whose_file_is_not_known_unless_told(study, source):
    store, notes = study.with_name("store"), Notes()
    if source == "released":
        shutil.rmtree(store)
        shutil.copytree(ROOT / "tests/data/released/store", store)
    else:
        with contextlib.chdir(study.parent):
            hpcsel.merge(hpcsel.Study(**tomllib.loads(study.read_text())), store)
    assert hpcsel.prune(fewer_runs(study), store, observer=notes) == 0
    assert "whose file is not recorded" in notes.text
    done = hpcsel.status(study, store).done
    assert hpcsel.prune(study, store, partial=True, everything=True) == 44 - done > 0


def test_a_study_without_an_origin_is_taken_for_the_file_that_has_the_same_results():
    same = {"tasks": [{"key": "a", "count": 2}], "problems": {"key": [1]}}
    other = same | {"problems": {"key": [2]}}
    catalogue = Catalogue()
    for document in (same, other):
        catalogue.record(document, None)
    catalogue.record(same | {"a new field": 1}, "s.toml")
    origins = [catalogue.origins(name) for name in catalogue.studies()]
    assert origins == [["s.toml"], [NO_FILE], ["s.toml"]]


def test_a_submitted_copy_and_a_moved_folder_count_as_the_same_file(study, tmp_path):
    store = study.with_name("store")
    copy = frozen_path(store / "single.jobs" / "1", study)
    shutil.copytree(study.parent, copy.parent, ignore=shutil.ignore_patterns("store"))
    hpcsel.merge(copy, store)
    moved = study.parent.rename(tmp_path / "moved")
    assert hpcsel.prune(fewer_runs(moved / study.name), moved / "store") > 0


def test_status_of_a_large_store_reads_no_values_unless_a_file_is_cut(study, monkeypatch):
    store = study.with_name("store")
    assert hpcsel.status(study, store).values_checked
    monkeypatch.setattr(ledger, "_SKIM_ABOVE_BYTES", 0)
    assert not hpcsel.status(study, store).values_checked
    archive = store / "single.h5"
    content = archive.read_bytes()
    bests = hpcsel.load(archive).runs["best"].to_numpy()
    at = max(content.find(best.tobytes()) for best in bests)
    archive.write_bytes(content[:at] + bytes(8) + content[at + 8 :])
    assert hpcsel.status(study, store).done == 44
    assert hpcsel.verify(study, store).damage
    archive.write_bytes(content[:at])
    assert hpcsel.status(study, store).done < 44


def test_a_maximised_problem_keeps_its_direction_through_csv(study, tmp_path):
    store = study.with_name("store")
    out = hpcsel.export(study, tmp_path / "csv", store=store)
    tables = out / "features.csv", out / "runs.csv", tmp_path / "report"
    with pytest.raises(InputError, match="leave out --maximize"):
        hpcsel.evaluate_tables(*tables, maximize=True)
    runs = hpcsel.load(store / "single.h5").runs.query("problem == 'own.hill_d2'")
    expected = -runs.pivot(index="run", columns="algorithm", values="best")
    performance = read_problem_tables(*tables[:2], note=print).performance
    assert performance.loc["own.hill_d2"].to_dict("list") == expected.to_dict("list")


def test_probes_count_with_their_features_and_tracebacks_start_in_the_users_code(tmp_path):
    study = with_own_function(tmp_path, "def f(X):\n raise KeyError('no licence')", runs=1)
    write(study, study.read_text().replace('["mean", "random"]', '["robust"]'))
    seen = []

    class Recorder(Observer):
        def advance(self, activity, done, total, failed=0):
            seen.append((done, total, failed))

    with pytest.raises(HpcselError, match=r"^3 runs or feature vectors failed"):
        hpcsel.run(study, tmp_path / "store", observer=Recorder())
    assert seen[-1] == (9, 9, 3)
    for failure in hpcsel.status(study, tmp_path / "store").failures:
        assert "own.py" in failure.error.splitlines()[1]
