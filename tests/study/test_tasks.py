"""A study plans the work that its evaluation needs, no more, and knows what it costs."""

import numpy as np
import pytest

from hpcsel import ConstrainedProblem, InputError, Problem, Study
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.study.kinds import kind_of
from hpcsel.study.plan import read_plan

BBOB = {"suite": "bbob", "dim": 2}
SINGLE = {"name": "s", "runs": 1, "budget": 300, "algorithms": ["DE", "GA"], "problems": BBOB}
CONSTRAINED = SINGLE | {
    "algorithms": "NSGA-III",
    "front_evaluations": 2000,
    "problems": {"suite": "cmop", "names": ["MW3", "TNK"]},
    "evaluation": {"models": {"name": "svc", "features": ["scale-free", "probe"]}},
}
SMALL_SAMPLES = {"features": {"samples_per_dim": 60, "probes_per_dim": 60}}


@pytest.mark.parametrize(
    ("keys", "kinds"),
    [
        (SINGLE, "features probes runs"),
        (SINGLE | {"algorithms": "DE"}, "features runs"),
        (SINGLE | {"problems": BBOB | {"functions": 1}}, "features runs"),
        (SINGLE | {"features": {"repeats": 0}}, "runs"),
        (CONSTRAINED, "features front probes runs"),
        (CONSTRAINED | {"problems": {"suite": "cmop", "names": "TNK"}}, "features front runs"),
        (CONSTRAINED | {"features": {"repeats": 0}, "evaluation": {}}, "front runs"),
    ],
)
def test_only_what_can_be_used_is_planned(keys, kinds):
    assert {task.kind for task in read_plan(Study(**keys)).manifest.tasks} == set(kinds.split())


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"evaluation": {"precision_floor": 0}}, "precision_floor is for problems with one obj"),
        ({"evaluation": {"missed_tie": 1}}, "missed_tie is for problems with one objective"),
        ({"front_evaluations": 10}, "front_evaluations must be at least 1,000"),
        ({"features": {"samples_per_dim": 10**6}}, "samples_per_dim times dim must be at most"),
    ],
)
def test_a_constrained_study_refuses_at_once_what_it_would_ignore_or_fail_on(keys, expected):
    with pytest.raises(InputError, match=expected):
        read_plan(Study(**CONSTRAINED | keys))


def test_the_checkpoints_that_the_classes_need_are_added():
    plan = read_plan(Study(**CONSTRAINED | {"budget": 6000, "checkpoints": [700]}))
    assert plan.manifest.of_kind("runs")[0].identity["checkpoints"] == [200, 700, 2000, 6000]


def test_features_do_not_see_the_true_front_unless_asked():
    assert not read_plan(Study(**CONSTRAINED)).manifest.of_kind("features")[0].needs_front


def value(x, objectives):
    return np.sin(x) @ x if objectives == 1 else ([x @ x, (x - 1) @ (x - 1)], [x[0] - 0.8])


@pytest.mark.parametrize(("objectives", "keys"), [(1, SINGLE), (2, CONSTRAINED)])
def test_no_task_makes_more_calls_than_it_says(objectives, keys):
    points = []
    make = Problem if objectives == 1 else ConstrainedProblem
    problem = make(lambda x: points.append(x) or value(x, objectives), -1, 1, dim=2)
    if objectives == 2:
        problem.front = estimate_front(problem, 2000)
    for task in kind_of(objectives).tasks(Study(**keys | SMALL_SAMPLES), 2):
        points.clear()
        task.compute(problem, 0, 1)
        assert task.calls / 2 < len(points) <= task.calls, task.label


@pytest.mark.parametrize("free", [1, 2])
@pytest.mark.parametrize(("objectives", "keys"), [(1, SINGLE), (2, CONSTRAINED)])
def test_a_fixed_variable_changes_no_feature(objectives, keys, free):
    make = Problem if objectives == 1 else ConstrainedProblem
    plain = make(lambda x: value(x, objectives), -1, 1, dim=free)
    fixed = make(lambda x: value(x[1:], objectives), [3] + [-1] * free, [3] + [1] * free)
    study = Study(**keys | SMALL_SAMPLES)
    found = [
        [
            task.compute(problem, 0, 1)[0][1]["values"]
            for task in kind_of(objectives).tasks(study, problem.dim)
            if task.kind in ("features", "probes") and not task.standard_units
        ]
        for problem in (plain, fixed)
    ]
    assert len(found[0]) == 2
    np.testing.assert_equal(*found)


def test_a_probing_run_on_a_users_function_has_a_key_of_its_own():
    mine = ConstrainedProblem(lambda x: value(x, 2), -1, 1, dim=2)
    both = Study(**CONSTRAINED | {"problems": [CONSTRAINED["problems"], mine]})
    (before,) = read_plan(Study(**CONSTRAINED)).manifest.of_kind("probes")
    standard, own = read_plan(both).manifest.of_kind("probes")
    assert before.key == standard.key != own.key
