import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import hpcsel
from tests.support import BIN, ROOT, SMALL, SMALL_TOTAL, cli, status_of, with_own_function, write

MIXED = """
name = "mixed; <b>=1"
runs = 6
budget = 400
algorithms = ["GA", "PSO", "DE", "ES", "CMA-ES"]

[features]
samples_per_dim = 60
repeats = 2

[[problems]]
suite = "bbob"
dim = [2, 3]
functions = "1-6"

[[problems]]
set = "test"
suite = "affine"
dim = 3
pairs = [[22, 1], [3, 7]]
instances = 6
alphas = [0, 0.5, 1]

[evaluation]
models = ["xgboost", "mean", "random"]
"""


@pytest.mark.slow
def test_every_way_of_running_exports_the_same_bytes(tmp_path):
    write(tmp_path / "s.toml", MIXED)
    exports = []
    for i, (ranks, options) in enumerate([(None, []), (2, []), (4, []), (None, ["-j", 3])]):
        cli(tmp_path, "run", "s.toml", "--store", i, "--no-evaluate", *options, ranks=ranks)
        cli(tmp_path, "export", "s.toml", "--store", i, "--format", "csv", "--out", "out")
        exports.append(
            [(tmp_path / "out" / name).read_bytes() for name in ("runs.csv", "features.csv")]
        )
    assert all(export == exports[0] for export in exports)
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert list(runs) == ["problem", "algorithm", "run", "best", "precision", "evaluations"]
    assert len(runs) == 18 * 5 * 6
    assert runs.equals(runs.sort_values(["problem", "algorithm", "run"]))


@pytest.mark.slow
def test_run_ends_with_the_table_and_the_report(tmp_path):
    write(tmp_path / "s.toml", MIXED)
    ran = cli(tmp_path, "run", "s.toml", ranks=2)
    assert all(word in ran.stdout for word in ("xgboost", "mean", "random", "0.5", "index.html"))
    assert ran.stdout.count("Report:") == 1
    assert "ETA" in ran.stderr and "\r" not in ran.stderr and "\x1b" not in ran.stderr
    report = tmp_path / "store/mixed; <b>=1.report"
    page = (report / "index.html").read_text()
    assert "mixed; &lt;b&gt;=1" in page and "<b>=1" not in page
    for number in range(1, 6):
        assert all((report / f"figure{number}.{kind}").exists() for kind in ("png", "pdf"))
    metrics = (report / "metrics.csv").read_bytes()
    assert b"holdout,xgboost,pre,alpha=0.5," in metrics
    (tmp_path / "s.toml").unlink()
    cli(tmp_path, "evaluate", "store/mixed; <b>=1.h5", "--out", "again")
    assert (tmp_path / "again/metrics.csv").read_bytes() == metrics


@pytest.mark.slow
def test_status_merge_and_verify(tmp_path):
    write(tmp_path / "s.toml", SMALL)
    assert status_of(tmp_path).items() >= {"total": SMALL_TOTAL, "done": 0, "failed": 0}.items()
    assert not (tmp_path / "store").exists()
    cli(tmp_path, "run", "s.toml", "--shard", "0/2")
    status = status_of(tmp_path)
    assert status["done"] == SMALL_TOTAL // 2 and status["core_hours_left"] > 0
    assert "44 of 88" in cli(tmp_path, "evaluate", "s.toml", status=2).stderr
    cli(tmp_path, "merge", "s.toml")
    cli(tmp_path, "verify", "s.toml")
    os.truncate(tmp_path / "store/s.h5", 5000)
    assert "cut off" in cli(tmp_path, "verify", "s.toml", status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "~none.toml"], "no study file"),
        (["run", "s"], "did you mean s.toml"),
        (["evaluate", "s.toml"], "store holds none of its results"),
        (["run", "s.toml", "--shard", "2/2"], "I from 0"),
        (["run", "s.toml", "--store", "s.toml"], "must be a folder"),
        (["run", "s.toml", "--max-time", "soon"], "not a time"),
        (["init", "quikstart"], "did you mean 'quickstart'"),
        (["export", "s.toml", "--format", "cvs", "--out", "o"], "did you mean 'csv'"),
        (["verify", "s.toml"], "no results"),
        (["evaluate"], "--features"),
        (["features", "none.csv"], "none.csv"),
    ],
)
def test_bad_input_exits_with_2(tmp_path, arguments, expected):
    write(tmp_path / "s.toml", SMALL)
    assert expected in cli(tmp_path, *arguments, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["s.toml"]


@pytest.mark.slow
def test_status_counts_a_feature_vector_once_though_its_probes_failed_too(tmp_path):
    code = """
    import argparse
    print(argparse.ArgumentParser().parse_args())
    f = lambda X: 1 / 0
    """
    study = with_own_function(tmp_path, code)
    write(study, study.read_text().replace('"random"', '"robust"'))
    cli(tmp_path, "run", "s.toml", status=1)
    assert status_of(tmp_path).items() >= {"total": 27, "done": 18, "failed": 9}.items()


@pytest.mark.slow
def test_status_counts_all_that_a_failed_front_holds_up(tmp_path):
    write(tmp_path / "own.py", "f = lambda x: 1 / 0")
    text = """
    name = "s"
    runs = 3
    budget = 400
    algorithms = ["NSGA-III"]
    [[problems]]
    suite = "python"
    function = "own.py:f"
    lower = [0, 0]
    upper = 1
    objectives = 2
    """
    cli(tmp_path, "run", write(tmp_path / "s.toml", text), status=1)
    assert status_of(tmp_path).items() >= {"total": 4, "done": 0, "failed": 4}.items()


@pytest.mark.slow
def test_under_mpi_a_mistake_is_reported_once(tmp_path):
    write(tmp_path / "s.toml", SMALL.replace("runs", "rnus"))
    assert cli(tmp_path, "run", "s.toml", ranks=3, status=2).stderr.count("did you mean") == 1


def test_a_wrong_launcher_is_refused(tmp_path):
    write(tmp_path / "s.toml", SMALL)
    ran = cli(tmp_path, "run", "s.toml", status=2, env={"SLURM_STEP_NUM_TASKS": "4"})
    assert "started 4 processes" in ran.stderr and "--mpi=pmi2" in ran.stderr
    ran = cli(tmp_path, "run", "s.toml", status=2, env={"OMPI_COMM_WORLD_SIZE": "4"})
    assert "pip uninstall mpich" in ran.stderr


@pytest.mark.slow
def test_with_no_mpi_library_j_works_and_a_launcher_names_the_fix(tmp_path):
    write(tmp_path / "s.toml", SMALL)
    no_mpi = {"MPI4PY_LIBMPI": str(tmp_path / "libmpi.so")}
    cli(tmp_path, "run", "s.toml", "--no-evaluate", "-j", 2, env=no_mpi)
    assert "'.[mpi]'" in cli(tmp_path, "run", "s.toml", ranks=2, status=2, env=no_mpi).stderr


@pytest.mark.slow
def test_a_script_may_call_run_twice_under_mpi(tmp_path):
    write(tmp_path / "s.toml", SMALL)
    script = """
    import hpcsel
    for store in "ab":
        hpcsel.run("s.toml", store, evaluate=False)
        assert len(hpcsel.load(f"{store}/s.h5").runs) == 80
    """
    command = [BIN / "mpiexec", "-n", "2", sys.executable, write(tmp_path / "twice.py", script)]
    assert subprocess.run(command, cwd=tmp_path, timeout=300).returncode == 0


@pytest.mark.slow
def test_doctor(tmp_path):
    assert cli(tmp_path, "doctor").stdout.count("ok") >= 5
    assert "FAILED  launcher" in cli(tmp_path, "doctor", "--launcher", "true", status=1).stdout


def test_features_of_a_sample(tmp_path):
    case = ROOT / "tests/data/ela/bbob_f01_d2_n200"
    expected = json.loads(case.with_suffix(".json").read_text())["features"]
    found = json.loads(cli(tmp_path, "features", case.with_suffix(".csv"), "--json").stdout)
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.slow
def test_an_export_evaluates_as_a_users_tables(tmp_path):
    study = write(tmp_path / "s.toml", SMALL)
    hpcsel.run(study, tmp_path / "store", evaluate=False)
    hpcsel.export(study, tmp_path, store=tmp_path / "store")
    tables = "--features", "features.csv", "--performance", "runs.csv"
    assert "xgboost" in cli(tmp_path, "evaluate", *tables, "--out", "report").stdout
    assert (tmp_path / "report/metrics.csv").exists()
