"""A revision follows all that an object reaches, and nothing that is only this interpreter's."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from hpcsel.core.object_revision import Walk
from hpcsel.problems.cmop.mw import mw
from tests.support import ROOT

_HEAD = "import dataclasses, enum, functools, typing, numba, numpy as np, hpcsel\n"
# Each defines `f`. An edit changes the 7.
CELLS = {
    "constant": "f = lambda x: x + 7",
    "default": "def f(x, a=7): return a",
    "keyword": "def f(x, *, a=7): return a",
    "closure": "f = (lambda a: lambda x: a)(7)",
    "global": "A = {'a': [7]}\ndef f(x): return [A for _ in x]",
    "set": "A = {'a', 'b', 'c', ('d', 7)}\ndef f(x): return x in {'u', 'v', 'w'} or A",
    "array": "A = np.zeros(5000); A[2500] = 7\nf = lambda x: A",
    "records": "A = np.array([(1, 7)], np.dtype('i1, f8', align=True))\nf = lambda x: A",
    "table": "import pandas as pd\nA = pd.DataFrame({'a': [7], 'b': 'x'})\nf = lambda x: A",
    "helpers": "def g(x): return f(x) + 7\ndef f(x): return g(x)",
    "attribute": "def f(x): return f.a\nf.a = 7",
    "partial": "f = functools.partial(np.add, 7)",
    "cache": "@functools.cache\ndef f(x): return 7\nf(1)",
    "instance": "class F:\n    def __call__(self): return self.a\nf = F(); f.a = 7; f.me = f",
    "base class": "class A:\n    @property\n    def a(self): return 7\nclass B(A): pass\nf = B()",
    "method": "class F:\n    @functools.cached_property\n    def a(self): return 7\n"
    "    def go(self): return self.a\nf = F().go",
    "dataclass": "@dataclasses.dataclass(slots=True)\nclass F:\n    a: int = 7\nf = lambda: F()",
    "named tuple": "class F(typing.NamedTuple):\n    a: int\nf = F(7)",
    "enum": "class E(enum.Enum):\n    A = 7\nf = lambda: E.A",
    "numba": "A = 7\n@numba.njit\ndef g(x): return A\n@numba.njit\ndef f(x): return g(x)",
    "ufunc": "@numba.vectorize\ndef f(x): return 7",
    "generator": "rng = np.random.default_rng(7)\nf = lambda: rng",
    "distribution": "from scipy.stats import norm\nf = norm(7).pdf",
    "problem": "f = hpcsel.Problem(sum, 0, 7, dim=2)",
    "bbob": "f = hpcsel.bbob(7)",
    "pymoo": "from pymoo.problems import get_problem\nf = get_problem('zdt1', n_var=7)",
}


def revision(cell, name="<cell 1>"):
    namespace = {"__name__": "__main__"}
    exec(compile(_HEAD + cell, name, "exec"), namespace)
    return Walk(namespace["f"], into_modules=True).revision


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_an_edit_changes_it_and_a_move_does_not(cell):
    moved = revision(f"\n# a comment\nunused = 1\n{cell}", "<cell 2>")
    assert revision(cell) == moved != revision(cell.replace("7", "8"))


@pytest.mark.slow
def test_a_new_interpreter_agrees():
    script = """
        import json
        from tests.core.test_object_revision import CELLS, revision
        print(json.dumps({name: revision(cell) for name, cell in CELLS.items()}))
    """
    printed = subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": "5"},
    )
    assert json.loads(printed) == {name: revision(cell) for name, cell in CELLS.items()}


@pytest.mark.parametrize(
    "cell",
    [
        "f = numba.njit(lambda x: x)\n#f(1)",
        "f = hpcsel.ConstrainedProblem(list, 0, 1, dim=2)\n#f([0, 0])",
        "class F: pass\nf = F()\n#import copy; copy.copy(f); F.__annotations__",
    ],
)
def test_using_an_object_does_not_change_it(cell):
    assert revision(cell) == revision(cell.replace("#", ""))


def test_a_kernel_keeps_the_revision_that_stored_keys_hold():
    """A user's function reaches one through a problem from `hpcsel.cmop`."""
    assert Walk(mw, into_modules=True).revision == "3de0413fbc5b7473a8dfbc29104303a5"
