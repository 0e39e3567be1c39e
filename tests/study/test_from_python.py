"""Studies that are made in Python, with functions and problems that exist only in memory."""

import functools
import importlib
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from pymoo.problems import get_problem
from sklearn.tree import DecisionTreeRegressor

import hpcsel
from hpcsel.core.records import LabelledAlgorithm
from hpcsel.study.plan import read_plan
from hpcsel.study.spec import StudyKeys
from tests.support import write

BBOB = {"suite": "bbob", "dim": 2, "functions": "1-2"}


def study(**keys):
    usual = {"name": "s", "runs": 2, "budget": 50, "algorithms": "DE", "problems": BBOB}
    return hpcsel.Study(**usual | {"features": {"samples_per_dim": 20}} | keys)


def keys_of(study):
    manifest = read_plan(study).manifest
    return manifest.problems["key"], list(manifest.by_key)


def corner(problem, budget, seed, side="lower"):
    problem(getattr(problem, side))


def test_a_study_has_the_keys_of_the_file_that_it_gives(tmp_path):
    mine = study(
        runs=np.int64(2),
        algorithms=("GA", {"name": "DE", "CR": np.float64(0.5)}),
        problems=[{"suite": "bbob", "dim": np.array([2]), "functions": range(1, 3)}],
    )
    plain = study(algorithms=["GA", {"name": "DE", "CR": 0.5}])
    mine.require_files()
    assert keys_of(mine) == keys_of(plain) == keys_of(write(tmp_path / "s.json", mine.text))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"rnus": 3}, "unknown key 'rnus'; did you mean 'runs'"),
        ({"features": {"repeat": 1}}, r"\[features\]: .*did you mean 'repeats'"),
        ({"problems": []}, "problems is empty"),
        ({"problems": BBOB | {"instances": range(1, 10**12)}}, "instances must be"),
        ({"problems": [corner]}, "'lower' and 'upper' are missing: corner has no box"),
        ({"problems": [object()]}, "expected a problem"),
        ({"algorithms": [lambda x: x]}, r"must be a function \(problem, budget, seed"),
        ({"algorithms": [{"name": corner, "side": object()}]}, "a parameter must be a number"),
        ({"algorithms": [corner, functools.partial(corner, side="upper")]}, "its own label"),
        ({"algorithms": functools.partial(corner, side=threading.Lock())}, "cannot be sent.*lock"),
    ],
)
def test_a_mistake_gets_one_message_that_names_it(keys, expected):
    with pytest.raises(hpcsel.InputError, match=expected):
        read_plan(study(**keys))


def test_a_recommended_algorithm_keeps_its_parameters():
    advised = study(algorithms=[LabelledAlgorithm("DE", "DE", {"CR": 0.9}, Path.cwd())])
    assert keys_of(advised) == keys_of(study(algorithms=[{"name": "DE", "CR": 0.9}]))


@pytest.mark.slow
def test_the_file_that_submit_writes_is_evaluated_as_a_study(tmp_path):
    file = write(tmp_path / "s.hpcsel.json", study(features={"repeats": 0}).text)
    hpcsel.run(file, tmp_path / "store", evaluate=False)
    assert hpcsel.evaluate(file, tmp_path / "store").report.parent == tmp_path / "store/s.report"


def test_a_changed_copy_is_checked_too():
    assert study(algorithms=corner).model_copy(update={"runs": 5}).runs == 5
    with pytest.raises(hpcsel.InputError, match="runs must be at least 1"):
        study().model_copy(update={"runs": 0})


def test_objects_keep_their_names_and_relatives():
    mixture = hpcsel.affine(hpcsel.bbob(1, 3, 2), hpcsel.bbob(2, 3, 2), 0.5)
    sums = [hpcsel.Problem(sum, 0, 1, dim=dim) for dim in (2, 3)]
    function = {"function": max, "lower": 0, "upper": 1, "dim": 2}
    mine = study(
        problems=[mixture, *sums, function, get_problem("ackley")],
        algorithms=[corner, {"name": corner, "side": "upper"}],
    )
    manifest = read_plan(mine).manifest
    assert manifest.algorithms == ["corner", "corner(side=upper)"]
    assert manifest.problems["problem"] == [mixture.name, "sum_d2", "sum_d3", "max_d2", "Ackley"]
    assert manifest.problems["function"] == ["f1", "sum", "sum", "max", "Ackley"]
    assert (manifest.problems["second"][0], sums[0].name) == ("f2", "sum")
    with pytest.raises(hpcsel.InputError, match="move it to a file"):
        mine.require_files()


@pytest.mark.slow
def test_an_edit_computes_what_it_touches_and_nothing_is_stored_of_the_code(tmp_path):
    offset = np.zeros(1)

    class Loss:
        @functools.cached_property
        def unusual_name(self):
            return square

        def __call__(self, x):
            return offset[0] + self.unusual_name(x[0])

    square = numba.njit(lambda x: x * x)
    mine = study(
        algorithms=["DE", corner],
        problems=[hpcsel.Problem(Loss(), -2, 1, dim=2), hpcsel.bbob(1, dim=2)],
        features={"samples_per_dim": 20, "groups": lambda X, y: {"rows": len(y)}},
    )
    computed = []
    for offset[0] in (0, 0, 100):
        outcome = hpcsel.run(mine, tmp_path, evaluate=False, workers=2)
        computed.append(outcome.computed)
        results = hpcsel.load(outcome.archive, problems=["Loss"], algorithms=["corner"])
        assert results.runs["best"].tolist() == [4 + offset[0]] * 2
    assert computed == [10, 0, 5]
    assert results.features["rows"].tolist() == [40]
    assert b"unusual_name" not in outcome.archive.read_bytes()


@pytest.mark.slow
def test_workers_run_a_users_modules_as_this_session_has_them(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path / "tuned.py", "LEVEL = 1\ndef level():\n    return LEVEL")
    write(tmp_path / "late.py", "LEVEL = 10")
    write(tmp_path / "locked.py", "import threading\nLOCK, LEVEL = threading.Lock(), 100")
    tuned, locked = map(importlib.import_module, ("tuned", "locked"))
    tuned.LEVEL = 2

    def imports_late(x):
        import late

        return late.LEVEL

    functions = {"a": lambda x: tuned.level(), "b": imports_late, "c": lambda x: locked.LEVEL}
    problems = [hpcsel.Problem(f, 0, 1, dim=1, name=name) for name, f in functions.items()]
    mine = study(problems=problems, runs=1, features={"repeats": 0})
    archive = hpcsel.run(mine, tmp_path, evaluate=False).archive
    assert hpcsel.load(archive).runs["best"].tolist() == [2, 10, 100]

    before = keys_of(mine)[0]
    for name in ("tuned", "late", "locked"):
        path = Path(tmp_path, f"{name}.py")
        path.write_text(path.read_text().replace("1", "33"))
    with pytest.warns(UserWarning, match="tuned.py was edited after"):
        read_plan(mine)
    importlib.reload(tuned)
    assert not set(before) & set(keys_of(mine)[0])


@pytest.mark.slow
def test_a_model_in_memory_is_evaluated_in_its_present_form_and_never_submitted(tmp_path):
    tree = DecisionTreeRegressor()
    mine = study(
        algorithms=["DE", corner],
        problems=BBOB | {"functions": "1-6"},
        evaluation={"models": [{"name": tree, "label": "mine"}]},
    )
    assert "mine" in set(hpcsel.run(mine, tmp_path).evaluation.metrics["model"])
    tree.max_depth = -1
    with pytest.raises(hpcsel.InputError, match="max_depth"):
        hpcsel.evaluate(mine, tmp_path)
    with pytest.raises(hpcsel.InputError, match="mine exists only in this Python session"):
        mine.model_copy(update={"algorithms": "DE"}).require_files()


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"algorithms": ["DE", "GA"], "problems": BBOB | {"functions": "1-6"}},
        {
            "algorithms": "NSGA-III",
            "budget": 400,
            "checkpoints": 300,
            "front_evaluations": 2000,
            "problems": {"suite": "cmop", "names": ["MW3", "TNK"]},
        },
    ],
)
def test_a_study_without_features_is_evaluated_and_exported(tmp_path, keys):
    mine = study(features={"repeats": 0}, **keys)
    outcome = hpcsel.run(mine, tmp_path)
    assert outcome.evaluation.report.is_file()
    assert hpcsel.load(outcome.archive).features.empty
    assert (hpcsel.export(mine, tmp_path / "out", store=tmp_path) / "runs.csv").is_file()


def test_the_typed_keywords_are_a_studys_fields():
    fields = hpcsel.Study.model_fields
    assert StudyKeys.__annotations__.keys() == fields.keys()
    assert StudyKeys.__required_keys__ == {key for key in fields if fields[key].is_required()}
