import pandas as pd
import pytest

from tests.support import SMALL, cli, write

pytestmark = pytest.mark.slow


def test_a_second_key_is_no_algorithm(tmp_path):
    keys = [(f, d) for f in range(1, 7) for d in (2, 3, 5, 10)]
    features = "".join(f"f{f},{d},{f + d / 11}\n" for f, d in keys)
    costs = "".join(f"f{f},{d},{20 + f},{40 - d}\n" for f, d in keys)
    write(tmp_path / "f.csv", "Problem,Dim,u\n" + features)
    write(tmp_path / "p.csv", "Problem,Dim,A,B\n" + costs)
    tables = "--features f.csv --performance p.csv --out out --model mean --split leave-problem-out"
    cli(tmp_path, "evaluate", *tables.split())
    metrics = pd.read_csv(tmp_path / "out/metrics.csv")
    assert "single best (A)" in set(metrics["model"])
    assert set(metrics["split"]) == {"leave-problem-out"}


def test_model_and_split_override_those_of_a_study(tmp_path):
    write(tmp_path / "s.toml", SMALL)
    cli(tmp_path, "run", "s.toml", "--no-evaluate")
    cli(
        tmp_path,
        "evaluate",
        "s.toml",
        "--model",
        "random",
        "--split",
        "leave-problem-out",
        "--out",
        "out",
    )
    metrics = pd.read_csv(tmp_path / "out/metrics.csv")
    assert set(metrics["split"]) == {"leave-problem-out"}
    assert "random" in set(metrics["model"]) and "xgboost" not in set(metrics["model"])
