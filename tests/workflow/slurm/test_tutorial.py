"""The tutorial "From a laptop to a cluster", whose first half needs no Slurm."""

import re
import shutil

import pytest

import hpcsel
from tests.tutorials import ACTIVATED, FOLDER, follow, steps_in

pytestmark = pytest.mark.slow

PAGE = (FOLDER / "laptop-to-cluster.md").read_text("utf-8")
ON_LAPTOP, ON_CLUSTER = PAGE.split("## 5. Move to the cluster")


def computed(text):
    return sum(map(int, re.findall(r"Computed (\d+) runs", text)))


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    return folder, follow(steps_in(ON_LAPTOP), folder)


def test_on_the_laptop(laptop):
    folder, (first, _, status, resumed) = laptop
    done = int(re.search(r"(\d+) of 112 done", status)[1])
    assert computed(first) == 28 < done < 112
    assert computed(resumed) == 112 - done
    assert len(hpcsel.load(folder / "store/growing.h5").runs) == 7 * 3 * 5


def test_on_the_cluster(cluster, laptop, tmp_path):
    def on_login_node(step, folder):
        ran = cluster.call("bash", "-c", step.code, cwd=folder, env=ACTIVATED)
        cluster.drain()
        return ran.stdout + ran.stderr

    for name in "study.toml", "model.py", "store/growing.h5":
        shutil.copy(laptop[0] / name, tmp_path)
    *_, status, _ = follow(steps_in(ON_CLUSTER), tmp_path, on_login_node)

    assert "175 of 175 done, 0 failed" in status
    logs = tmp_path.glob("store/growing.jobs/*/shard-*.log")
    assert computed("".join(log.read_text() for log in logs)) == 175 - 112
    assert "Nelder-Mead" in (tmp_path / "store/growing.report/index.html").read_text("utf-8")
