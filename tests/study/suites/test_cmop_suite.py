import pytest

from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.problems.cmop import NAMES
from hpcsel.study.plan import read_plan
from hpcsel.study.spec import Study


def problems(**keys):
    study = Study(name="s", budget=400, algorithms="NSGA-III", problems={"suite": "cmop", **keys})
    return read_plan(study).manifest.problems


def test_all_is_the_papers_36_under_their_keys():
    for listed in problems(), problems(names="all", dim=2):
        assert list(listed["problem"]) == list(NAMES)
        assert listed["key"][0] == key_of({"cmop": "MW3", "revision": 1})


def test_suites_and_names_in_several_dimensions():
    listed = problems(names=["MW", "ZDT1", "MW3"], dim=[2, 5])
    assert list(listed["dim"]) == [2] * 10 + [5] * 15
    assert (listed["problem"][-1], listed["function"][-1]) == ("ZDT1_d5", "ZDT1")


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"dim": 5}, "BNH has two variables.*'scalable'"), ({"names": "zdt"}, "did you mean 'ZDT'")],
)
def test_bad_input(keys, message):
    with pytest.raises(InputError, match=message):
        problems(**keys)
