import importlib.util
import json
import re

import numpy as np
import pandas as pd
import pytest

from experiments.minimize import final_suites, policy
from experiments.minimize.final_runs import OPTIMIZERS
from tests.experiments.support import assert_files_rebuilt, numbers, tables
from tests.support import write

# These peers take part only where their package is installed, as with the extra `bench`.
OPTIONAL = {"BOBYQA": "nlopt", "ARRDE": "minionpy", "NgIohTuned": "nevergrad"}


def write_fit(folder):
    """A made-up data set in NIST's format. At b = (2, 3), each of three residuals is 0.1."""
    head = [
        "        Start 1     Start 2     Parameter     Standard Deviation",
        "  b1 =    1           3           2             0.1",
        "  b2 =    5           2           3             0.1",
        "Residual Sum of Squares:    0.03",
    ]
    data = [f"{2 * x**3 + error} {x}" for x, error in [(0, 0.1), (1, 0.1), (1, -0.1)]]
    write(folder / "DanWood.dat", "\n".join(head + [""] * (60 - len(head)) + data))


@pytest.mark.slow
def test_the_comparison_with_peers(tiny, tmp_path):
    write_fit(tmp_path / "nist")
    names = [name for name in OPTIMIZERS if importlib.util.find_spec(OPTIONAL.get(name, "scipy"))]
    tiny("experiments.minimize.final_runs", "nist", "runs", *names)
    for name in names:
        for file in (tmp_path / "runs/tiny" / name).iterdir():
            used, values = np.transpose(json.loads(file.read_text()))
            assert used[0] == 1 and used[-1] <= 200 and (np.diff(values) < 0).all()

    found = tables(tiny("experiments.minimize.final_tables", "nist", "runs"))
    shares = numbers(found["The share of the targets"])
    assert list(shares.index) == names and (shares["1000·D"] > 0).all()
    for budget, (peer, lead, _) in found["The lead"].iterrows():
        assert shares.loc[peer, budget] == shares[budget].drop("minimize").max()
        expected = shares.loc["minimize", budget] - shares.loc[peer, budget]
        assert float(lead.split()[0]) == pytest.approx(expected, abs=0.0015)
    assert found["By suite"].loc["NIST fits", "1000·D"].startswith("1.00, ")
    assert_files_rebuilt("minimize")


def test_the_tables_ask_for_runs_first(tiny, capsys):
    with pytest.raises(SystemExit):
        tiny("experiments.minimize.final_tables", "nist", "runs")
    assert "needs runs of minimize and of a peer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("spring", [0.051689, 0.356718, 11.28897]),
        ("welded beam", [0.20573, 3.470489, 9.036624, 0.20573]),
        ("pressure vessel", [0.778169, 0.384649, 40.31962, 200]),
        ("speed reducer", [3.5, 0.7, 17, 7.3, 7.71532, 3.350215, 5.286654]),
        ("three-bar truss", [0.788675, 0.408248]),
        ("cantilever", [6.016, 5.3092, 4.4943, 3.5015, 2.1527]),
    ],
)
def test_a_designs_known_optimum_has_its_cost_and_lies_on_a_constraint(name, best):
    design, _, _, known_cost = final_suites.DESIGNS[name]
    cost, *constraints = design(*best)
    assert cost == pytest.approx(known_cost, rel=0.005)
    assert max(constraints) == pytest.approx(0, abs=1e-4)


def test_the_cec_problems_lie_above_their_optima():
    pytest.importorskip("minionpy", reason="it comes with the extra: pip install '.[bench]'")
    cases = final_suites.cec_cases()
    assert len(cases) == 16
    for case in cases:
        assert (case.f_opt or -np.inf) < case.at(np.full(case.dim, 0.4)) < np.inf


@pytest.mark.slow
def test_the_published_records(tiny):
    spheres = np.eye(24)[[0, 0]]
    columns = {"weights": spheres, "iids": np.ones((2, 24), int), "opt_locs": np.eye(2, 20)}
    for name, values in columns.items():
        pd.DataFrame(values).to_csv(f"{name}.csv")
    printed = tiny("experiments.minimize.records", "competition", ".")
    assert re.fullmatch(r"(D = [25]: AOCC 0\.99\d ± 0\.00\d\n){2}", printed)

    printed = tiny("experiments.minimize.records", "bbob", 2, "--instances", 2)
    assert "D = 2, 10000 D: 1.000 ± 0.000" in printed and "f1 1.00 f2 1.00" in printed

    printed = tiny("experiments.minimize.records", "workers", 8)
    assert 1 < float(printed.removeprefix("D = 2, 2 functions:").split()[0]) <= 8


@pytest.mark.slow
def test_the_policy_is_trained_and_meets_the_fixed_schedule(tiny, tmp_path):
    (table,) = tables(tiny("experiments.minimize.ablation", "runs")).values()
    assert list(table.index) == ["applied", "generated", "BBOB", "MA-BBOB", "classic", "all"]
    budgets = table[["100·D", "250·D", "1000·D"]].replace(",", "", regex=True)
    fixed, learned = numbers(budgets), numbers(budgets, 1)
    assert fixed.loc["all", "1000·D"] > 0.5 and learned.loc["all", "1000·D"] > 0.5
    assert not fixed.equals(learned)
    leads = numbers(table["The policy's mean lead"])
    assert leads.tolist() == pytest.approx(list((learned - fixed).mean(axis=1)), abs=0.002)

    moves = policy.collected(tmp_path / "runs/tiny")
    assert moves.shape[1] - policy.FEATURES == 43  # as the page says
    assert np.isfinite(moves).all() and (moves[:, policy.GAIN] >= 0).all()
