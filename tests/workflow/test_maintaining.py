"""What guards a store's results, and what its exports and failures say of them."""

import shutil

import pytest

import hpcsel
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.formats.tables.problem_tables import read_features_and_performance
from hpcsel.workflow import ledger
from hpcsel.workflow.observer import Observer
from tests.support import ROOT, with_own_function, write


@pytest.fixture
def study(tmp_path):
    """Complete, with 40 runs and 4 feature vectors. Its problem `own.hill_d2` is maximised."""
    return shutil.copytree(ROOT / "tests/data/released", tmp_path / "released") / "single.toml"


def test_prune_spares_the_results_after_a_slip_in_the_study(study):
    store = study.with_name("store")
    slip = write(study.with_name("slip.toml"), "seed = 1\n" + study.read_text())
    with pytest.raises(InputError, match="would remove 44 results while 44 of 44"):
        hpcsel.prune(slip, store)
    assert hpcsel.status(study, store).done == 44
    assert hpcsel.prune(slip, store, partial=True) == 44


def test_status_of_a_large_store_reads_no_values_unless_a_file_is_cut(study, monkeypatch):
    store = study.with_name("store")
    monkeypatch.setattr(ledger, "_SKIM_ABOVE_BYTES", 0)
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
    _, performance, _ = read_features_and_performance(*tables[:2], note=print)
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
