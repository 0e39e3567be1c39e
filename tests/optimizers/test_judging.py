import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError


def sphere(x, rng):
    return np.square(x).sum(axis=-1) + rng.standard_normal(x.shape[:-1])


def guessing(problem, budget, seed):
    problem(np.random.default_rng(seed).uniform(-1, 1, (budget, problem.dim)))


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("algorithm", ["DE", "auto", guessing])
def test_no_measure_holds_a_lucky_value(algorithm, maximize):
    calls = []
    problem = hpcsel.Problem(
        lambda x, rng: calls.append(0) or rng.normal(5), -1, 1, dim=2, noisy=True, maximize=maximize
    )
    result = hpcsel.optimize(problem, algorithm, 400, runs=10)
    # The luckiest of 400 values is 3 away, and the mean of 10 runs' estimates has an error of 0.07.
    assert result.best.mean() == pytest.approx(5, abs=0.25)
    assert (result.evaluations == 400).all()
    assert len(calls) <= 10 * (400 + 20 + 5 * len(result.checkpoints))
    sign = -1 if maximize else 1
    assert (sign * result.trace >= sign * result.best[:, None]).all()
    assert [result.progress(run).values[-1] for run in range(10)] == result.best.tolist()


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_run_has_its_own_stream(vectorized):
    problem = hpcsel.Problem(sphere, -5, 5, vectorized, dim=2, noisy=True)
    few, more = (hpcsel.optimize(problem, "DE", 100, runs) for runs in (2, 3))
    assert np.array_equal(few.trace, more.trace[:2])
    assert len(set(more.best - np.square(more.x).sum(axis=1))) == 3


def test_a_generator_needs_noisy():
    with pytest.raises(InputError, match="takes rng, which needs noisy = true"):
        hpcsel.Problem(sphere, -5, 5, dim=2)
