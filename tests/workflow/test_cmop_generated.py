"""A small study with generated constrained problems, from its file to its report."""

import numpy as np
import pytest

import hpcsel
from hpcsel.study.manifest import FEATURES, PROBES
from hpcsel.study.plan import read_plan
from hpcsel.workflow.presets import init
from tests.support import write

STUDY = """
name = "g"
runs = 2
budget = 600
front_evaluations = 20000
algorithms = ["NSGA-III"]

[features]
samples_per_dim = 100
known_front = false
probes_per_dim = 60

[[problems]]
suite = "cmop"
names = ["TNK", "BNH", "MW3"]

[[problems]]
suite = "cmop-generated"
dim = [2, 3]
instances = "3-6"

[evaluation]
models = [
    "dummy",
    { name = "ordinal-kernel", features = ["landscape", "scale-free"] },
    { name = "decision-tree", features = "probe", train_on = "generated" },
    "selected",
]
"""


@pytest.mark.slow
def test_a_study_with_generated_problems(tmp_path):
    study = write(tmp_path / "g.toml", STUDY)
    evaluation = hpcsel.run(study, store=tmp_path / "store").evaluation
    splits = {"leave-problem-out", "leave-suite-out", "generated-problems"}
    assert set(evaluation.metrics["split"]) == splits
    assert np.isfinite(evaluation.metrics["value"]).all()
    assert "On 3 unseen problems (leave-problem-out)" in evaluation.finding
    page = evaluation.report.read_text()
    for part in ("with a probing run", "60 per variable", "Generated problems in each class"):
        assert part in page


def test_the_preset_hides_every_front_from_the_models(tmp_path):
    manifest = read_plan(init("cmop-generated", tmp_path)).manifest
    assert manifest.problems["suite"].count("cmop-generated") >= 1000
    tasks = manifest.of_kind(FEATURES) + manifest.of_kind(PROBES)
    assert len(tasks) == 2 * 9 and not any(task.needs_front for task in tasks)
