import itertools
from pathlib import Path

import pytest

from hpcsel.core.errors import InputError
from hpcsel.study.plan import read_plan
from hpcsel.workflow.presets import init
from tests.support import SMALL, write

AFFINE = '[[problems]]\nsuite = "affine"\ndim = 2\npairs = [[1, 2]]\nalphas = [0.5]\n'
OWN = '[[problems]]\nsuite = "python"\nfunction = "own.py:f"\nlower = [0, 0]\nupper = 1\n'


@pytest.fixture
def plan_of(tmp_path):
    code = (
        "import hpcsel\nf = lambda x: x.sum()\npeak = hpcsel.Problem(f, [0, 0], 1, maximize=True)"
    )
    write(tmp_path / "own.py", code)
    return lambda text: read_plan(write(tmp_path / "s.toml", text))


def keys(plan):
    return sorted(plan.manifest.problems["key"]), sorted(plan.manifest.by_key)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("runs =", "rnus =", "unknown key 'rnus'; did you mean 'runs'"),
        ("algorithms =", "algoritms =", "did you mean 'algorithms'"),
        ("[features]", "[feature]", "did you mean 'features'"),
        ("samples_per_dim", "sample_per_dim", r"\[features\].*did you mean 'samples_per_dim'"),
        ("instances", "instance", r"\[\[problems\]\] number 1.*did you mean 'instances'"),
        ("models", "model", r"\[evaluation\].*did you mean 'models'"),
        ('"bbob"', '"bbbob"', "unknown suite 'bbbob'; did you mean 'bbob'"),
        ('"DE"', '"CMAES"', "algorithms: .*did you mean 'CMA-ES'"),
        ('"DE"', '{ name = "DE", cr = 0.1 }', "did you mean 'CR'"),
        ('"DE"', '{ name = "DE", CR = 1.5 }', "CR"),
        ('"DE"', '{ name = "pymoo:GA", popsize = 20 }', "pop_size"),
        ('"DE"', "{ CR = 0.1 }", "algorithms.*lacks 'name'"),
        ('"DE"', '"PSO"', "PSO is listed twice"),
        ('"DE"', '"NSGA-III"', "NSGA-III cannot run on problems with one objective"),
        ('"mean"', '"xgbost"', "did you mean 'xgboost'"),
        ("runs = 5", "runs = 0", "runs must be at least 1"),
        ("runs = 5", "runs = true", "runs must be a whole number"),
        ("runs = 5", "seed = -1", "seed must be at least 0"),
        ("budget = 300", "budget = 10.000", "budget: 10.000 is ambiguous; write 10 or 10000"),
        ("budget = 300", "", "exactly one of the keys 'budget' and 'budget_per_dim'"),
        ("budget = 300", "budget = 300\ncheckpoints = [400]", "checkpoints must not pass"),
        ('name = "s"', "", "the key 'name' is missing"),
        ('name = "s"', 'name = "../s"', "name names files"),
        ('name = "s"', "name = \u201cs\u201d", "line 2.*curly quotes"),
        ("runs = 5", "runs =\u00a05", "line 3.*no-break spaces"),
        ('"1-4"', "1-4", "in `functions = 1-4`; put a range in quotes"),
        (
            '"bbob"\ndim = 2\nfunctions = "1-4"\ninstances = [1, 2]',
            '"bbob-boxed"\ndim = 2\nfunctions = 1\ninstances = [1, 300000]',
            "instance must be at most",
        ),
        ('["DE", "PSO"]', "[]", "algorithms is empty"),
        ("dim = 2", "dimension = 2", "did you mean 'dim'"),
        ("[evaluation]", "[evaluation]\nlevels = [50]", "levels is for problems with two"),
        ("[evaluation]", OWN + "tolerance = 1\n[evaluation]", "tolerance is for a function with"),
        ("[evaluation]", OWN.replace(":f", ":peak") + "[evaluation]", "add maximize = true"),
        ('"1-4"', '"1-25"', "functions must be at most 24"),
        ('"1-4"', '"4-1"', "functions: '4-1' is not a rising range"),
        ("dim = 2", "dim = 1", "dim must be at least 2"),
        ("dim = 2", 'dim = 2\nset = "tset"', "set: .*did you mean 'test'"),
        ("dim = 2", "dim = 2\nruns = 3", "'runs' belongs at the top of the file"),
        ("[1, 2]", '"1-1000000000"', "instances passes the limit"),
        ("[1, 2]", '"1-1000000"', "4,000,000 problems.*past the limit"),
        ("[evaluation]", AFFINE.replace("0.5", "1.5") + "[evaluation]", "alphas must be less"),
        ("[evaluation]", AFFINE.replace("[[1, 2]]", "[1, 2]") + "[evaluation]", "list of pairs"),
        ("[evaluation]", AFFINE + "clip = [1, 0]\n[evaluation]", "clip must have"),
        ("[evaluation]", OWN.replace(":f", ":g") + "[evaluation]", "own.py: unknown name 'g'"),
        ("[evaluation]", OWN.replace("own.py", "no.py") + "[evaluation]", "there is no file"),
        ("[evaluation]", OWN + "dim = 3\n[evaluation]", "different dimensions"),
        ("[evaluation]", '[[problems]]\nsuite = "cmop"\n[evaluation]', "cannot mix"),
        ("[evaluation]", '[evaluation]\nsplit = "holdout"', "split"),
        ("[evaluation]", "[evaluation]\nmissed_tie = 2", "missed_tie must be less than or equal"),
        (
            "[evaluation]",
            '[[problems]]\nset = "test"\nsuite = "bbob"\ndim = 2\ninstances = 2\n[evaluation]',
            "f1_i2_d2 is in both the train and the test set",
        ),
    ],
)
def test_a_mistake_gets_one_message_that_names_it(plan_of, old, new, expected):
    with pytest.raises(InputError, match=expected) as raised:
        plan_of(SMALL.replace(old, new))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        SMALL.replace('"1-4"', '[4, "2 - 3", 1, 1]').replace("[1, 2]", '"2,1"'),
        SMALL.replace('"bbob"', '"BBOB"\nset = "Train"').replace("= 300", '= "300"'),
        SMALL.replace("budget = 300", "budget_per_dim = 1.5e2"),
        SMALL.replace('["DE", "PSO"]', '["PSO", { name = "DE", CR = 0.2, label = "mine" }]'),
        SMALL.replace('"mean", ', "").replace("runs = 5", "runs = 50\nseed = 0"),
    ],
)
def test_spelling_order_and_evaluation_are_no_part_of_a_key(plan_of, text):
    assert keys(plan_of(text)) == keys(plan_of(SMALL))


def test_names_in_the_plan_are_those_of_the_built_problems(plan_of):
    others = "".join(
        f"[[problems]]\n{table}\n"
        for table in (
            'suite = "many-affine"\ndim = [2, 3]\ninstances = 7',
            'suite = "bbob-largescale"\ndim = 20\nfunctions = 2',
            'suite = "pymoo"\nnames = "ackley"\ndim = 3',
        )
    )
    plan = plan_of(SMALL + AFFINE + "clip = [1e-8, 100]\n" + OWN + others)
    built = [
        suite.build(plan.study.base, *choice).name
        for suite in plan.study.problems
        for choice in itertools.product(*suite.axes())
    ]
    assert built == plan.manifest.problems["problem"]


def test_one_function_on_two_boxes_and_one_algorithm_twice_get_distinct_names(plan_of):
    text = SMALL.replace('"PSO"', '{ name = "DE", F = 0.7 }') + OWN + OWN.replace("= 1", "= 2")
    manifest = plan_of(text).manifest
    assert manifest.algorithms == ["DE", "DE(F=0.7)"]
    assert len(set(manifest.problems["problem"])) == 10


def test_functions_may_be_all(plan_of):
    assert keys(plan_of(SMALL.replace("1-4", "all"))) == keys(plan_of(SMALL.replace("-4", "-24")))


def test_two_local_modules_of_one_name_are_refused(plan_of, tmp_path):
    for folder in "ab":
        write(tmp_path / folder / "own.py", "import scale\nf = lambda x: scale.NAME")
        write(tmp_path / folder / "scale.py", f"NAME = {folder!r}")
    with pytest.raises(InputError, match=r"a/scale\.py and .*b/scale\.py differ.*rename"):
        plan_of(SMALL + OWN.replace("own.py", "a/own.py") + OWN.replace("own.py", "b/own.py"))


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (f'{OWN}name = "a"\n{OWN}name = "b"', "number 3 has the same code .* as number 2"),
        (f'{OWN}depends_on = "."', "holds the study file"),
    ],
)
def test_what_is_probably_not_meant_gets_a_warning(plan_of, tables, expected):
    with pytest.warns(UserWarning, match=expected):
        assert len(plan_of(SMALL + tables).choices) == 9


def test_a_users_code_cannot_move_the_store(plan_of, tmp_path):
    write(tmp_path / "own.py", "import os\nos.chdir(os.path.dirname(__file__))\nf = sum")
    before = Path.cwd()
    plan_of(SMALL + OWN)
    assert Path.cwd() == before


def test_the_first_paper_has_its_size(tmp_path):
    manifest = read_plan(init("affine-ranking", tmp_path)).manifest
    assert manifest.problems["set"].count("train") == 5760
    assert manifest.problems["set"].count("test") == 30_360


@pytest.mark.parametrize(("preset", "problems"), [("quickstart", 472), ("cmop-quickstart", 36)])
def test_quickstarts_are_valid(tmp_path, preset, problems):
    assert len(read_plan(init(preset, tmp_path)).choices) == problems


def test_init_never_overwrites_an_edited_file(tmp_path):
    path = write(tmp_path / "mine.toml", "edited")
    with pytest.raises(InputError, match="--force"):
        init("quickstart", path)
    assert path.read_text() == "edited"
