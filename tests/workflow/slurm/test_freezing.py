from hpcsel.study.plan import read_plan
from hpcsel.workflow.slurm.frozen_copy import freeze, frozen_path
from tests.support import SMALL, write


def test_frozen_code_keeps_its_keys_and_reaches_unlisted_files_of_the_study(tmp_path):
    code = """
    import pathlib
    SHIFT = float((pathlib.Path(__file__).parents[1] / "data/shift.txt").read_text())
    f = lambda x: x.sum() + SHIFT
    """
    own = write(tmp_path / "code/own.py", code)
    write(tmp_path / "data/shift.txt", "3")
    table = '[[problems]]\nsuite = "python"\nfunction = "code/own.py:f"\nlower = [0]\nupper = 1'
    study, folder = write(tmp_path / "s.toml", SMALL + table), tmp_path / "store/job"
    plan = read_plan(study)
    freeze(plan.study, study, folder)
    write(own, "edited")
    frozen = read_plan(frozen_path(folder, study))
    assert frozen.manifest.problems["key"] == plan.manifest.problems["key"]
    assert frozen.study.problems[1].build(frozen.study.base, None)([[1.0]]).tolist() == [4.0]
