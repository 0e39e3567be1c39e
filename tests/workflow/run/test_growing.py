"""Resuming, growing and changing a study."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hpcsel
from hpcsel.core.errors import InputError, StoreError
from hpcsel.study.plan import read_plan
from hpcsel.workflow.ledger import Ledger
from tests.support import SMALL, SMALL_TOTAL, exported, undisturbed, with_own_function, write


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "s.toml", SMALL)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return undisturbed(write(tmp_path_factory.mktemp("expected") / "s.toml", SMALL))


def computed(study, store, **options):
    return hpcsel.run(study, store, evaluate=False, **options).computed


def test_a_study_gives_the_runs_of_optimize(study, store):
    computed(study, store)
    results = hpcsel.load(store / "s.h5", columns=["best", "precision", "x", "trace"])
    ours = results.runs.query("problem == 'f3_i2_d2' and algorithm == 'PSO'")
    f = hpcsel.bbob(3, 2, 2)
    direct = hpcsel.optimize(f, "PSO", budget=300, runs=5)
    np.testing.assert_array_equal(ours["best"], direct.best)
    np.testing.assert_array_equal(ours["precision"], direct.best - f.f_opt)
    np.testing.assert_array_equal(ours[["x1", "x2"]], direct.x)
    np.testing.assert_array_equal(ours.filter(like="best_at_"), direct.trace)
    assert results.features.shape == (8, 2 + 55)
    assert len(results.problems) == 8


@pytest.mark.slow
def test_a_notebook_shows_what_was_computed(study, store):
    outcome = hpcsel.run(study, store)
    assert f"Computed {SMALL_TOTAL} runs" in outcome._repr_html_()
    assert outcome._repr_html_().endswith(outcome.evaluation._repr_html_())


def test_load_selects_rows_and_columns(study, store):
    computed(study, store)
    whole = hpcsel.load(store / "s.h5").runs
    part = hpcsel.load(
        store / "s.h5", columns=["best"], algorithms=["PSO"], problems=lambda p: p["instance"] == 2
    )
    rows = whole[whole["problem"].str.contains("_i2_") & (whole["algorithm"] == "PSO")]
    pd.testing.assert_frame_equal(part.runs, rows.iloc[:, :4].reset_index(drop=True))
    assert hpcsel.load(store / "s.h5", problems=["f1_i1_d2"]).features["problem"].tolist() == [
        "f1_i1_d2"
    ]
    with pytest.raises(InputError, match="did you mean 'precision'"):
        hpcsel.load(store / "s.h5", columns=["precison"])


@pytest.mark.slow
def test_an_addition_costs_just_the_addition(study, store, expected):
    assert computed(study, store) == SMALL_TOTAL
    assert computed(study, store) == 0
    grown = SMALL.replace("runs = 5", "runs = 7").replace('["DE", "PSO"]', '["ES", "PSO", "DE"]')
    write(study, grown.replace('"1-4"', '"5, 1-4"'))
    assert computed(study, store) == 10 * (3 * 7 + 1) - SMALL_TOTAL
    assert exported(study, store) == undisturbed(study)
    assert exported(write(study, SMALL), store) == expected


@pytest.mark.slow
def test_a_change_neither_reuses_nor_destroys_until_pruned(study, store, expected):
    computed(study, store)
    write(study, SMALL.replace("budget = 300", "budget = 500"))
    assert computed(study, store) == 80
    archive = store / "s.h5"
    assert [s["budget"] for s in hpcsel.studies(archive).values()] == [300, 500]
    assert set(hpcsel.load(archive).runs["evaluations"]) == {500}
    assert set(hpcsel.load(archive, study=0).runs["evaluations"]) == {300}
    assert exported(write(store.parent / "old.toml", SMALL), store) == expected
    before = exported(study, store)
    assert hpcsel.prune(study, store, dry_run=True) == hpcsel.prune(study, store) == 80
    assert exported(study, store) == before
    assert hpcsel.status(store.parent / "old.toml", store).done == 8


@pytest.mark.slow
def test_editing_a_users_file_or_what_it_needs_recomputes_its_results(tmp_path, store):
    write(tmp_path / "shift.py", "AMOUNT = 1.0")
    write(tmp_path / "data.txt", "1")
    code = "import shift\ndef f(X): return (X**2).sum(axis=1) + shift.AMOUNT"
    study = with_own_function(tmp_path, code, extra='depends_on = ["data.txt"]')
    assert computed(study, store) == 27
    write(tmp_path / "data.txt", "2")
    assert computed(study, store) == 9
    write(tmp_path / "shift.py", "AMOUNT = 5.0")
    assert computed(study, store) == 9
    assert hpcsel.load(store / "s.h5", problems=["own.f_d2"]).runs["best"].between(5, 5.1).all()


@pytest.mark.slow
def test_shards_of_any_number_and_other_machines_add_up(study, store, expected, tmp_path):
    counts = [computed(study, store, shard=shard) for shard in ("3/8", "7/8", "3/8", "0/3")]
    assert 9 <= counts[0] <= 13 and counts[2] == 0
    with pytest.raises(InputError, match=r"incomplete: \d+ of 88 .* missing: .* of DE \(on f"):
        hpcsel.evaluate(study, store)
    assert hpcsel.evaluate(study, store, partial=True).report.exists()
    for shard in ("1/3", "2/3"):
        computed(study, tmp_path / "elsewhere", shard=shard)
    assert hpcsel.merge(study, store, sources=[tmp_path / "elsewhere"]).rows == SMALL_TOTAL
    assert exported(study, store) == expected
    assert len(list((tmp_path / "elsewhere" / "s.parts").iterdir())) == 2


@settings(derandomize=True, deadline=None, max_examples=40)
@given(shards=st.integers(1, 200))
def test_shards_are_a_balanced_partition(tmp_path_factory, shards):
    ledger = Ledger(read_plan(write(tmp_path_factory.getbasetemp() / "s.toml", SMALL)).manifest)
    for task in ledger.manifest.tasks:
        sizes = np.bincount(ledger.shard_numbers(task, shards).ravel(), minlength=shards)
        assert len(sizes) == shards and np.ptp(sizes) <= 1


@pytest.mark.slow
def test_at_budget_ranks_as_a_shorter_study_does(study, store, tmp_path):
    computed(study, store)
    early = hpcsel.evaluate(store / "s.h5", at_budget=100)
    short = hpcsel.run(write(study, SMALL.replace("= 300", "= 100")), tmp_path / "short")
    pd.testing.assert_frame_equal(early.metrics, short.evaluation.metrics)
    with pytest.raises(InputError, match=r"no checkpoint at 123.*100, 200, 300"):
        hpcsel.evaluate(store / "s.h5", at_budget=123)


@pytest.mark.slow
@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("harm", ["flip", "zero", "cut", "empty"])
def test_damage_is_found_refused_and_repaired(study, store, expected, merged, harm):
    computed(study, store, shard=None if merged else "0/1")
    (path,) = store.rglob("*.h5")
    content = bytearray(path.read_bytes())
    best = hpcsel.optimize(hpcsel.bbob(3, 2, 2), "PSO", budget=300, runs=1).best
    at = content.index(best.tobytes())
    if harm == "flip":
        content[at] ^= 1
    elif harm == "zero":
        content[at : at + 4096] = bytes(len(content[at : at + 4096]))
    else:
        del content[at if harm == "cut" else 0 :]
    path.write_bytes(content)
    assert list(hpcsel.verify(study, store).damage) == [path]
    assert hpcsel.status(study, store).done < SMALL_TOTAL
    for use in (hpcsel.evaluate, exported):
        with pytest.raises(StoreError, match="is damaged"):
            use(study, store)
    assert computed(study, store, shard=None if merged else "0/1") > 0
    assert computed(study, store) == 0
    assert not hpcsel.verify(study, store).damage
    assert exported(study, store) == expected
    assert [aside.read_bytes() for aside in (store / "s.damaged").iterdir()] == [content]
