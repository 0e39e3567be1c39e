"""Each algorithm reaches as many targets as the stored runs of another library's version of it.

`python -m benchmarks.portfolio` makes the whole comparison, of which this is a small part.
"""

import pytest

from benchmarks.portfolio.shares import MARGIN, Case, compare

# For each algorithm, a case that is quick, and a wrong parameter that the case must expose.
QUICK: dict[str, tuple[Case, dict]] = {
    # CMA-ES with restarts
    "IPOP-CMA-ES": (Case("bbob", 5, 1000), {"diagonal": True}),
    "BIPOP-CMA-ES": (Case("bbob", 10, 100), {"pop_size": 40}),
    "lq-CMA-ES": (Case("bbob", 2, 100), {"diagonal": True}),
    # Differential evolution and random search
    "L-SHADE": (Case("bbob", 5, 1000), {"p": 1}),
    "jSO": (Case("bbob", 5, 1000), {"min_pop_size": 80}),
    # Local searches
    "BFGS": (Case("bbob", 2, 1000), {"restarts": 0}),
    "trust-region": (Case("other", 2, 100), {"step": 1e-6}),
    "Nelder-Mead": (Case("bbob", 5, 100), {"step": 1e-6}),
    "Brent-STEP": (Case("other", 10, 100), {"step": 1e-12}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", QUICK)
def test_reaches_the_targets_of_its_reference_but_not_with_a_wrong_parameter(name):
    case, wrong = QUICK[name]
    assert compare(name, case, runs=4, instances=5).lead >= -MARGIN
    assert compare(name, case, runs=4, instances=5, **wrong).lead < -MARGIN
