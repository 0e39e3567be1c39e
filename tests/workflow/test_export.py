import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.learning.dataset import NoProgressError
from tests.formats.outside_readers import aocc_by_iohinspector


def finished(store, algorithms, name="s", repeats=1):
    study = hpcsel.Study(
        name=name,
        runs=2,
        budget=200,
        algorithms=algorithms,
        problems=[{"suite": "bbob", "dim": 2, "functions": "1-2", "instances": 1}],
        features={"repeats": repeats, "samples_per_dim": 30},
        evaluation={"models": ["mean"]},
    )
    hpcsel.run(study, store, evaluate=False)
    return study


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


def content(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("csv", "features.csv"),
        ("aslib", "readme.txt"),
        ("ioh", "DE/IOHprofiler_f1_f1.json"),
        ("coco", "DE/bbobexp_f1.info"),
    ],
)
@pytest.mark.parametrize("edited", [False, True])
def test_an_export_keeps_a_file_that_it_did_not_write(store, tmp_path, form, name, edited):
    study = finished(store, ["DE"])
    if edited:
        hpcsel.export(study, tmp_path, format=form, store=store)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = content(tmp_path)
    with pytest.raises(InputError, match=f"would overwrite .*{name}"):
        hpcsel.export(study, tmp_path, format=form, store=store)
    assert content(tmp_path) == before


@pytest.mark.slow
def test_exports_share_a_folder_and_replace_only_their_own_files(store, tmp_path):
    hpcsel.export(finished(store, ["ES"], "other"), tmp_path, format="ioh", store=store)
    for algorithms in ["DE", "GA", "PSO"], ["DE"]:
        study = finished(store, algorithms)
        for form in "csv", "aslib", "ioh", "coco":
            hpcsel.export(study, tmp_path, format=form, store=store)
        (tmp_path / "GA/notes").write_text("mine")
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["DE", "ES", "GA"]
    assert list(content(tmp_path / "GA")) == ["notes"]
    assert "GA" not in (tmp_path / "runs.csv").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        hpcsel.export(finished(store, ["ES"]), tmp_path, format="ioh", store=store)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_partial_export_tells_of_its_gaps_only_once(store, tmp_path, caplog):
    longer = finished(store, ["DE"]).model_copy(update={"runs": 3})
    with caplog.at_level("INFO", "hpcsel"):
        hpcsel.export(longer, tmp_path, store=store, partial=True)
    assert caplog.text.count("are missing") == 1


def test_a_study_without_features(store, tmp_path):
    study = finished(store, ["DE"], "bare", repeats=0)
    hpcsel.export(study, tmp_path, store=store)
    assert (tmp_path / "features.csv").read_text() == "problem,repeat\n"
    with pytest.raises(InputError, match="needs features"):
        hpcsel.export(study, tmp_path, format="aslib", store=store)


def hill(x):
    return 3 - float(x @ x)


@pytest.fixture(scope="module")
def mixed(store):
    problems = [
        {"suite": "bbob", "dim": [2, 3], "functions": [1, 21], "instances": "1-2"},
        {"suite": "affine", "dim": 2, "pairs": [[1, 2]], "alphas": [0.5]},
        hpcsel.Problem(hill, -1, 1, dim=2, maximize=True),
    ]
    keys = {"runs": 2, "budget": 1500, "features": {"repeats": 0}}
    study = hpcsel.Study(name="mixed", algorithms=["DE", "CMA-ES"], problems=problems, **keys)
    return hpcsel.run(study, store, evaluate=False).archive


@pytest.mark.parametrize(("form", "problems"), [("coco", 9), ("ioh", 10)])
def test_logs_carry_the_exact_hitting_times(mixed, tmp_path, caplog, form, problems):
    stored, read = hpcsel.load(mixed), hpcsel.load(hpcsel.export(mixed, tmp_path, format=form))
    assert len(read.problems) == problems
    assert ("optimum is unknown: hill" in caplog.text) == (form == "coco")
    for target in (10 ** (k / 5) for k in range(-40, 11)):
        ours, theirs = (results.performance("ert", target=target) for results in (stored, read))
        assert theirs.equals(ours.loc[theirs.index, theirs.columns])
    for budget in 100, 1500:
        ours, theirs = (r.performance("precision", budget=budget) for r in (stored, read))
        np.testing.assert_allclose(theirs, ours.loc[theirs.index, theirs.columns], rtol=1e-12)


@pytest.mark.parametrize("form", ["coco", "ioh"])
def test_logs_are_the_same_whatever_is_written_at_once(mixed, tmp_path, monkeypatch, form):
    whole = content(hpcsel.export(mixed, tmp_path / "whole", format=form))
    for module in "writing", "ioh_writer":
        monkeypatch.setattr(f"hpcsel.formats.logs.{module}.RUNS_AT_ONCE", 3)
    assert content(hpcsel.export(mixed, tmp_path / "pieces", format=form)) == whole


def test_iohinspector_finds_our_aocc_in_the_export(mixed, tmp_path):
    theirs = aocc_by_iohinspector(hpcsel.export(mixed, tmp_path, format="ioh"), 1500).loc[[1, 21]]
    for path, tolerance in (tmp_path, 1e-12), (mixed, 0.003):
        results = hpcsel.load(path, problems=lambda table: table.suite == "bbob")
        ours = results.performance("aocc", pool=True).groupby("function").mean()
        np.testing.assert_allclose(ours[theirs.columns], theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("form", ["coco", "ioh"])
def test_old_runs_are_exported_with_a_warning(mixed, tmp_path, monkeypatch, caplog, form):
    exact = hpcsel.load(mixed).performance("ert", target=1)

    def lacking(selection):
        raise NoProgressError

    monkeypatch.setattr("hpcsel.workflow.results.progress.PackedProgress", lacking)
    rounded = hpcsel.load(hpcsel.export(mixed, tmp_path, format=form)).performance("ert", target=1)
    assert "hitting times are rounded up" in caplog.text
    later = (rounded - exact).fillna(0).to_numpy()
    assert later.min() == 0 < later.max()


def test_a_scenario_reads_back(store, tmp_path):
    archive = store / "s.h5"
    study = finished(store, ["DE", {"name": "GA", "label": "it's é"}])
    read = hpcsel.load(hpcsel.export(study, tmp_path, format="aslib", store=store))
    assert read.performance().equals(hpcsel.load(archive).performance("precision"))


@pytest.mark.parametrize("form", ["coco", "ioh"])
def test_logs_of_noisy_problems_keep_their_noise_apart_and_read_back(store, tmp_path, form):
    box = {"dim": 2, "functions": 8, "instances": 1}
    problems = [{"suite": "bbob", **box}, {"suite": "bbob-noisy", "strength": "severe", **box}]
    keys = {"runs": 3, "budget": 600, "features": {"repeats": 0}}
    study = hpcsel.Study(name="noisy", algorithms="DE", problems=problems, **keys)
    stored = hpcsel.load(hpcsel.run(study, store, evaluate=False).archive)
    read = hpcsel.load(hpcsel.export(study, tmp_path, format=form, store=store))
    assert read.problems["suite"].nunique() == 4
    for measure, options in ("ert", {"target": 1}), ("precision", {}):
        ours, theirs = (results.performance(measure, **options) for results in (stored, read))
        np.testing.assert_allclose(theirs, ours.loc[theirs.index], rtol=1e-12)
