import json

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from tests.support import SMALL, cli, write

ALGORITHMS = ["CMA-ES", "DE", "ES", "GA", "PSO"]


def valley(x):
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2) + np.sum((1 - x) ** 2))


def box(function, dim=3, **more):
    return hpcsel.Problem(function, -2, 2, dim=dim, **more)


def answer(advice):
    return advice.ranking, advice.confidence, advice.evaluations, advice.reason


def test_it_knows_what_decides_the_ranking():
    rotated, separable = (hpcsel.recommend(hpcsel.bbob(function, 21)) for function in (10, 3))
    assert rotated.ranking[0] == "CMA-ES" and "ill-conditioned across" in rotated.reason
    assert separable.ranking[0] == "DE" and "looks separable, multimodal" in separable.reason
    assert sorted(rotated.ranking) == ALGORITHMS and 0.5 < rotated.confidence <= 1
    assert not rotated.warnings and rotated.budget == 10_000


def test_the_answer_ignores_scale_offset_sense_and_name():
    calls = []
    advice = hpcsel.recommend(box(lambda x: calls.append(valley(x)) or calls[-1]))
    assert advice.evaluations == len(calls) <= 3000
    assert advice.best_value == min(calls) == valley(advice.best_x)
    assert answer(hpcsel.recommend(box(lambda x: 1000 * valley(x) + 7))) == answer(advice)
    highest = hpcsel.recommend(box(lambda x: -valley(x), maximize=True))
    assert answer(highest) == answer(advice) and highest.best_value == -advice.best_value


def test_it_keeps_to_its_part_of_the_budget():
    for budget, spend, expected in ((4000, None, 1000), (4000, 300, 300), (10**6, None, 3000)):
        advice = hpcsel.recommend(box(valley), budget, spend=spend)
        assert 0.9 * expected < advice.evaluations <= expected == budget - advice.budget


@pytest.mark.parametrize(
    ("problem", "arguments", "warning"),
    [
        (box(valley, 1), {}, "dimension 2 to 20, not 1"),
        (box(valley, 30), {"spend": 3000}, "dimension 2 to 20, not 30"),
        (box(valley), {"budget": 300_000}, "runs of 50 to 2,000 evaluations"),
        (box(valley), {"spend": 30}, "probes of"),
        (box(lambda x: 1.0), {}, "this is a guess"),
    ],
)
def test_it_says_when_it_is_out_of_its_depth(problem, arguments, warning):
    advice = hpcsel.recommend(problem, **arguments)
    assert warning in " ".join(advice.warnings) and sorted(advice.ranking) == ALGORITHMS


@pytest.mark.parametrize(
    ("problem", "arguments", "message"),
    [
        (valley, {}, "needs bounds"),
        (box(lambda x: np.nan), {}, "NaN or infinity at all"),
        (box(valley), {"budget": 100, "spend": 100}, "leaves nothing"),
        (box(valley), {"budget": 5}, "at least 40"),
        (box(valley), {"spend": 10**9}, "at most"),
        (box(valley), {"model": "nowhere"}, "there is no model"),
    ],
)
def test_bad_input_is_refused(problem, arguments, message):
    with pytest.raises(InputError, match=message):
        hpcsel.recommend(problem, **arguments)


def test_a_study_saves_a_model_of_its_own_algorithms(tmp_path):
    text = (
        SMALL.replace('"bbob"', '"generated"').replace("1-4", "1-6").replace('"random"', '"robust"')
    )
    report = tmp_path / "s.report"
    hpcsel.run(write(tmp_path / "s.toml", text), store=tmp_path)
    advice = hpcsel.recommend(box(valley, 2), model=report)
    assert sorted(advice.ranking) == ["DE", "PSO"] and advice.budget == 300
    assert advice.evaluations <= 120
    assert "dimension 2, not 3" in hpcsel.recommend(box(valley), model=report).warnings[0]

    hpcsel.evaluate(write(tmp_path / "s.toml", text.replace('"robust"', '"random"')), tmp_path)
    assert not (report / "selector.npz").exists()

    (report / "selector.npz").write_text("the user's own")
    hpcsel.evaluate(tmp_path / "s.toml", tmp_path)
    with pytest.raises(InputError, match=r"would overwrite .*selector\.npz"):
        hpcsel.evaluate(write(tmp_path / "s.toml", text), tmp_path)
    assert (report / "selector.npz").read_text() == "the user's own"


def test_the_command_prints_only_its_result_and_names_a_failure(tmp_path):
    code = """
    import os, hpcsel
    print("loading")
    os.system("echo simulating")
    f = lambda x: x @ x
    g = hpcsel.Problem(lambda x: 1 / 0, [0], 1, maximize=True)
    """
    write(tmp_path / "mine.py", code)
    bounds = "--lower", "-1,-2", "--upper", "3"
    found = json.loads(cli(tmp_path, "recommend", "mine.py:f", *bounds, "--json").stdout)
    expected = hpcsel.recommend(hpcsel.Problem(lambda x: x @ x, [-1, -2], 3))
    assert (found["ranking"], found["confidence"], found["evaluations"]) == answer(expected)[:3]
    failed = cli(tmp_path, "recommend", "mine.py:g", status=1)
    assert "mine.py:g raised ZeroDivisionError" in failed.stderr
    assert "add --maximize" in cli(tmp_path, "recommend", "mine.py:g", *bounds, status=2).stderr
