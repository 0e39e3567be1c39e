import pytest

import hpcsel
from hpcsel.core.errors import InputError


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
    [("csv", "features.csv"), ("aslib", "readme.txt"), ("ioh", "DE/IOHprofiler_f1_f1.json")],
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


def test_exports_share_a_folder_and_replace_only_their_own_files(store, tmp_path):
    hpcsel.export(finished(store, ["ES"], "other"), tmp_path, format="ioh", store=store)
    for algorithms in ["DE", "GA", "PSO"], ["DE"]:
        study = finished(store, algorithms)
        for form in "csv", "aslib", "ioh":
            hpcsel.export(study, tmp_path, format=form, store=store)
        (tmp_path / "GA/notes").write_text("mine")
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["DE", "ES", "GA"]
    assert list(content(tmp_path / "GA")) == ["notes"]
    assert "GA" not in (tmp_path / "runs.csv").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        hpcsel.export(finished(store, ["ES"]), tmp_path, format="ioh", store=store)


def test_a_study_without_features(store, tmp_path):
    study = finished(store, ["DE"], "bare", repeats=0)
    hpcsel.export(study, tmp_path, store=store)
    assert (tmp_path / "features.csv").read_text() == "problem,repeat\n"
    with pytest.raises(InputError, match="needs features"):
        hpcsel.export(study, tmp_path, format="aslib", store=store)
