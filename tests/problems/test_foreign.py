import pickle
import subprocess
import sys

import cocoex
import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Integer
from pymoo.problems import get_problem

from hpcsel.core.errors import InputError
from hpcsel.problems.bbob import bbob
from hpcsel.problems.constrained import ConstrainedProblem
from hpcsel.problems.foreign import COCO_SUITES, as_problem, coco_problem

POINTS = np.random.default_rng(0).uniform(-5, 5, (9, 5))


@pytest.fixture
def ioh():
    return pytest.importorskip("ioh")


class Bowl(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"] = x @ x


def assert_is_f8_i71(problem):
    twin = bbob(8, 71, 5)
    np.testing.assert_allclose(problem(POINTS), twin(POINTS), rtol=1e-9)
    np.testing.assert_allclose(problem(POINTS[0]), twin(POINTS[0]), rtol=1e-9)
    for attribute in ("lower", "upper", "x_opt", "f_opt"):
        np.testing.assert_allclose(getattr(problem, attribute), getattr(twin, attribute))


def test_our_problems_pass_through():
    problem = bbob(1)
    assert as_problem(problem) is problem


def test_cocoex_problems():
    suite = cocoex.Suite("bbob", "instances: 71", "dimensions: 5 function_indices: 8")
    assert_is_f8_i71(as_problem(suite[0]))
    assert_is_f8_i71(as_problem(cocoex.BareProblem("bbob", 8, 5, 71)))
    assert_is_f8_i71(coco_problem("bbob", 8, 71, 5))


@pytest.mark.parametrize(
    ("name", "message"), [("bbob-biobj", "objectives"), ("bbob-constrained", "constraints")]
)
def test_other_kinds_of_cocoex_problem_are_refused(name, message):
    suite = cocoex.Suite(name, "instances: 1", "dimensions: 2 function_indices: 1")
    with pytest.raises(InputError, match=message):
        as_problem(suite[0])


def test_a_freed_cocoex_problem_is_refused():
    suite = cocoex.Suite("bbob", "instances: 1", "dimensions: 2")
    with pytest.raises(InputError, match="freed"):
        as_problem(list(suite)[0])  # noqa: RUF015 (iterating frees each in turn)


def test_ioh_problems(ioh):
    assert_is_f8_i71(as_problem(ioh.get_problem(8, 71, 5)))
    with pytest.raises(InputError, match="not real"):
        as_problem(ioh.get_problem(1, 1, 5, ioh.ProblemClass.PBO))


def test_a_maximised_ioh_problem_with_no_known_optimum(ioh):
    kind = {"problem_class": ioh.ProblemClass.REAL, "optimization_type": ioh.OptimizationType.MAX}
    problem = as_problem(ioh.wrap_problem(sum, "total", dimension=2, lb=-1, ub=2, **kind))
    assert (problem.maximize, problem.f_opt, problem.x_opt) == (True, None, None)
    assert (problem([1, 2]), problem.lower.tolist()) == (3, [-1, -1])


def test_pymoo_problems():
    ackley = get_problem("ackley", n_var=5)
    np.testing.assert_array_equal(as_problem(ackley)(POINTS), ackley.evaluate(POINTS)[:, 0])
    np.testing.assert_array_equal(as_problem(ackley).upper, ackley.xu)
    assert as_problem(Bowl(n_var=2, xl=0, xu=5))([3, 4]) == 25
    assert isinstance(as_problem(get_problem("tnk")), ConstrainedProblem)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (get_problem("g1"), "constraints"),
        (get_problem("dtlz2", n_obj=7), "7 objectives"),
        (Bowl(n_var=2, xl=0, xu=5, vtype=int), "not real"),
        (Bowl(vars={"n": Integer(bounds=(0, 5))}), "not real"),
        (Bowl(n_var=2), "no bounds"),
        (Bowl, "is a class"),
        (np.sum, r"hpcsel\.Problem\(function, lower, upper\)"),
        ("f1", "expected a problem"),
    ],
)
def test_what_cannot_be_solved_rightly_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        as_problem(given)


@pytest.mark.parametrize("suite", COCO_SUITES)
@pytest.mark.parametrize("function", [1, 7, 20, 24])
def test_coco_suites_by_name(suite, function, tmp_path, monkeypatch):
    problem = pickle.loads(pickle.dumps(coco_problem(suite, function, 73, 20)))
    whole = cocoex.Suite(suite, "instances: 73", "")
    theirs = whole.get_problem_by_function_dimension_instance(function, 20, 73)
    points = np.random.default_rng(0).uniform(theirs.lower_bounds, theirs.upper_bounds, (4, 20))
    assert problem.name == f"{suite}_f{function}_i73_d20"
    assert problem(points).tolist() == [theirs(point) for point in points]
    if suite != "bbob-mixint":
        monkeypatch.chdir(tmp_path)
        theirs._best_parameter("print")
        x_opt = np.loadtxt("._bbob_problem_best_parameter.txt")
        assert problem(x_opt) == pytest.approx(problem.f_opt, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("bbob-largscale", 1, 1, 20), "did you mean 'bbob-largescale'"),
        (("bbob-noisy", 101, 1, 5), "no run would repeat"),
        (("bbob-biobj", 1, 1, 5), "two objectives"),
        (("bbob", 25, 1, 5), "function must be"),
        (("bbob", 1, 0, 5), "instance must be"),
        (("bbob-largescale", 1, 1, 5), "dim must be one of"),
    ],
)
def test_bad_coco_arguments_never_reach_cocoex(arguments, message):
    with pytest.raises(InputError, match=message):
        coco_problem(*arguments)


def test_no_foreign_library_is_imported():
    script = (
        "import sys; from hpcsel.problems.foreign import Problem, as_problem\n"
        "as_problem(Problem(sum, [0], [1])); print({'cocoex', 'ioh', 'pymoo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


WITHOUT_COCOEX = """
import sys
sys.modules["cocoex"] = None
import hpcsel

def run(suite):
    problems = [{"suite": suite, "dim": 2, "functions": [1]}]
    study = hpcsel.Study(name="s", runs=1, budget_per_dim=9, algorithms=["DE"], problems=problems)
    hpcsel.run(study, evaluate=False)

run("bbob")
print(len(hpcsel.load("store/s.h5").runs))
try:
    run("bbob-boxed")
except hpcsel.InputError as error:
    print(error)
"""


@pytest.mark.slow
def test_only_its_own_suites_need_cocoex(tmp_path):
    command = [sys.executable, "-c", WITHOUT_COCOEX]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert printed[0] == "1"
    assert "pip install coco-experiment" in printed[1]
