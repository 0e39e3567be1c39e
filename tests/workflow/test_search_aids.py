import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError


def solved(search, f, n=None):
    seen = []
    while not search.done:
        points = search.ask(n)
        assert len(points)
        seen.extend(map(tuple, points))
        search.tell(points[::-1], [f(x) for x in points[::-1]])
    return search.result, seen


@pytest.mark.parametrize("n", [None, 1, 50])
@pytest.mark.parametrize("algorithm", ["auto", "DE"])
@pytest.mark.parametrize(("budget", "spent"), [(60, 60), (999, 100)])
def test_no_point_is_asked_twice(algorithm, n, budget, spent):
    search = hpcsel.Search([(0, 9), (1, 10)], budget, algorithm, integer=True)
    search.tell([5, 5], 8.0)
    result, seen = solved(search, lambda x: (x - 3) @ (x - 3), n)
    assert len({*seen, (5, 5)}) == len(seen) + 1 == result.nfev == spent
    assert sum(phase.evaluations for phase in result.phases) == spent
    assert result.success


def test_points_are_in_the_users_terms():
    kinds = {"integer": [True, False], "log_scale": [False, True]}
    search = hpcsel.Search([(0, 9), (1e-9, 1)], 300, x0=[2, 3e-4], **kinds)
    with pytest.raises(InputError, match="variable 1, which is an integer"):
        search.tell([2.5, 0.1], 1.0)
    result, seen = solved(search, lambda x: (x[0] - 7) ** 2 + np.log(x[1] / 2e-8) ** 2)
    assert seen[0] == (2, 3e-4)
    assert result.x == pytest.approx([7, 2e-8], rel=1e-4)


@pytest.mark.parametrize(("algorithm", "n"), [("auto", None), ("auto", 8), ("CMA-ES", None)])
def test_the_estimate_comes_from_fresh_values_within_the_budget(algorithm, n):
    rng, values = np.random.default_rng(0), []

    def f(x):
        values.append(rng.normal(3 - x @ x, 0.5))
        return values[-1]

    search = hpcsel.Search([(-3, 5)] * 3, 900, algorithm, noisy=True, maximize=True)
    result, seen = solved(search, f, n)
    assert (result.nfev, result.fun_samples, result.success) == (900, 30, True)
    assert set(seen[-30:]) == {tuple(result.x)}
    assert result.fun == pytest.approx(np.mean(values[-30:]))
    assert result.fun_error == pytest.approx(np.std(values[-30:], ddof=1) / 30**0.5)
    assert algorithm != "auto" or result.x @ result.x < 0.05


def test_noise_with_integers():
    rng = np.random.default_rng(0)
    search = hpcsel.Search([(-20, 20)] * 3, 600, noisy=True, integer=True)
    assert solved(search, lambda x: rng.normal((x - 7) @ (x - 7)))[0].x.tolist() == [7, 7, 7]


@pytest.mark.parametrize("budget", [3, 40])
def test_a_noisy_function_that_always_fails(budget):
    result, _ = solved(hpcsel.Search([(0, 1)], budget, noisy=True), lambda x: np.nan)
    assert (result.nfev, result.success) == (budget, False)


def test_a_target_could_be_reached_by_luck():
    with pytest.raises(InputError, match="leave target out"):
        hpcsel.Search([(0, 1)], 100, noisy=True, target=0)


def noisy_bowl(x, rng):
    return rng.normal((x[0] - 3) ** 2 + np.log(x[1]) ** 2, 0.1)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_minimize_repeats_its_noise_through_a_journal(tmp_path, workers):
    def solve(**more):
        kinds = {"integer": [True, False], "log_scale": [False, True], "noisy": True}
        return hpcsel.minimize(
            noisy_bowl, [(0, 9), (1e-3, 9)], 200, workers=workers, **kinds, **more
        )

    journal = tmp_path / "journal"
    whole = solve(journal=journal)
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-6]))
    resumed = solve(journal=journal)
    assert (resumed.fun, resumed.fun_error) == (whole.fun, whole.fun_error)
    assert whole.x[0] == 3
    assert whole.fun_error == pytest.approx(0.1 / 14**0.5, rel=0.6)
