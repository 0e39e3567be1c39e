import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import hpcsel
from experiments.generalisation import problem_sets
from hpcsel.core.errors import InputError
from hpcsel.learning.ranking.selector.file import SHIPPED
from hpcsel.workflow.recommendation_text import call_of
from tests.support import SMALL, cli, write

ALGORITHMS = sorted(problem_sets.ALGORITHMS)
OWN_MODEL = (
    SMALL.replace('"bbob"', '"generated"').replace("1-4", "1-6").replace('"random"', '"robust"')
)


def valley(x):
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2) + np.sum((1 - x) ** 2))


def box(function, dim=3, **more):
    return hpcsel.Problem(function, -2, 2, dim=dim, **more)


def answer(advice):
    return advice.ranking, advice.confidence, advice.evaluations, advice.reason


def test_it_knows_what_decides_the_ranking():
    rotated, separable = (hpcsel.recommend(hpcsel.bbob(function, 21)) for function in (10, 3))
    assert {*rotated.ranking[:3]} == {"trust-region", "lq-CMA-ES", "BFGS"}
    assert {*separable.ranking[:2]} == {"Brent-STEP", "DE"}
    assert "ill-conditioned across" in rotated.reason
    assert "looks separable, multimodal" in separable.reason
    assert sorted(rotated.ranking) == ALGORITHMS and 0.5 < rotated.confidence <= 1
    assert not rotated.warnings and rotated.budget == 10_000


def test_all_fifteen_have_possible_ranks_and_run_on_the_least_budget():
    problem = hpcsel.Problem(lambda x: np.sum(x * x - 10 * np.cos(2 * np.pi * x)), -5, 5, dim=5)
    ranks = list(hpcsel.recommend(problem).expected_ranks.values())
    assert len(ranks) == 15 and ranks == sorted(ranks) and ranks[0] >= 1 and ranks[-1] <= 15
    advice = hpcsel.recommend(problem, 40)
    for algorithm in advice.ranking:
        assert 0 < hpcsel.optimize(problem, algorithm, advice.budget, runs=1).evaluations <= 20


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
        (hpcsel.Problem(valley, [1, 2], [1, 2]), {}, "fix every variable"),
        (box(valley), {"budget": 5}, "at least 40"),
        (box(valley), {"spend": 10**9}, "at most"),
        (box(valley), {"model": "nowhere"}, "there is no model"),
    ],
)
def test_bad_input_is_refused(problem, arguments, message):
    with pytest.raises(InputError, match=message):
        hpcsel.recommend(problem, **arguments)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_units_and_fixed_variables_change_nothing(unit):
    advice = hpcsel.recommend(box(valley))
    wider = hpcsel.Problem(lambda x: unit * valley(x[[0, 2, 3]]), [-2, 7, -2, -2], [2, 7, 2, 2])
    other = hpcsel.recommend(wider)
    assert answer(other) == answer(advice) and not other.warnings
    assert other.best_x[1] == 7 and other.best_value == wider(other.best_x)


@pytest.mark.parametrize("disturb", [lambda y, z: y + 1e-4 * z, lambda y, z: y * (1 + 0.01 * z)])
@pytest.mark.parametrize("unit", [1e-20, 1, -1e20])
def test_noise_is_noticed(disturb, unit):
    rng = np.random.default_rng(0)
    advice = hpcsel.recommend(box(lambda x: unit * disturb(x @ x, rng.normal()), maximize=unit < 0))
    assert "noisy" in advice.warnings[0] and advice.confidence == 0.5


def test_a_notebook_shows_names_as_text():
    advice = hpcsel.recommend(box(valley), 400)
    shown = replace(advice, expected_ranks={"<b>": 1.0})._repr_html_()
    assert "<td>&lt;b&gt;</td>" in shown and advice.reason in shown
    assert "hpcsel.minimize(problem)" in shown


@pytest.mark.slow
def test_the_answer_of_a_studys_model_runs_as_the_study_did(tmp_path, monkeypatch):
    code = "def corner(problem, budget, seed, share=0.0): problem(share * problem.upper)"
    write(tmp_path / "lab" / "mine.py", code)
    algorithms = """[
        { name = "DE", CR = 0.9 }, { name = "DE", label = "GA", pop_size = 8 },
        { name = "mine.py:corner", label = "mine", share = 0.5 }]"""
    text = OWN_MODEL.replace('["DE", "PSO"]', algorithms)
    hpcsel.run(write(tmp_path / "lab" / "s.toml", text), tmp_path / "store")
    monkeypatch.chdir(tmp_path)
    problem, corner = box(valley, 2), f"{tmp_path}/lab/mine.py:corner"
    recipes = {
        "DE": {"name": "DE", "parameters": {"CR": 0.9}},
        "GA": {"name": "DE", "parameters": {"pop_size": 8}},
        "mine": {"name": corner, "parameters": {"share": 0.5}},
    }
    advice = hpcsel.recommend(problem, model="store/s.report")
    for algorithm in copy.deepcopy(advice.ranking):
        name, parameters = recipes[algorithm].values()
        expected = hpcsel.optimize(problem, name, 300, runs=1, **parameters).best
        assert hpcsel.optimize(problem, algorithm, 300, runs=1).best == expected
    write(tmp_path / "f.py", "f = lambda x: x @ x")
    line = "recommend f.py:f --lower -1 --upper 1 --dim 2 --model store/s.report --json"
    assert json.loads(cli(tmp_path, *line.split()).stdout)["algorithms"] == recipes
    assert call_of(advice.ranking[advice.ranking.index("GA")], 9).endswith(
        "'DE', 9, runs=1, pop_size=8)"
    )


def test_a_model_without_parameters_opens_and_says_so(tmp_path):
    advice = hpcsel.recommend(box(valley), model=shutil.copy(SHIPPED, tmp_path))
    assert sorted(advice.ranking) == ALGORITHMS and "parameters" in advice.warnings[0]


@pytest.mark.slow
def test_a_study_saves_a_model_of_its_own_algorithms(tmp_path):
    text, report = OWN_MODEL, tmp_path / "s.report"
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_command_probes_a_program(tmp_path):
    write(tmp_path / "valley.awk", 'BEGIN { printf "%.17g", (ARGV[1] - 2) ^ 2 + 9 * ARGV[2] }')
    given = "--command", "awk -f valley.awk", "--lower", "1", "--upper", "3", "--dim", "2"
    found = json.loads(cli(tmp_path, "recommend", *given, "--spend", "40", "--json").stdout)
    program = hpcsel.command("awk -f valley.awk", folder=tmp_path)
    expected = hpcsel.recommend(hpcsel.Problem(program, 1, 3, dim=2), spend=40)
    assert (found["ranking"], found["confidence"], found["evaluations"]) == answer(expected)[:3]
    x, y = found["best_x"]
    assert found["best_value"] == pytest.approx((x - 2) ** 2 + 9 * y, rel=1e-14)
