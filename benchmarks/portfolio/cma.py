"""pycma's restarted strategies, from the same kind of start and with the same step size as ours."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import cma
import numpy as np

_SIGMA, _RESTARTS = 0.2, 9


def pycma(minimize: Callable[..., object], problem: Any, budget: int, seed: int) -> None:
    generator = np.random.default_rng(seed)

    def start() -> Any:
        return generator.uniform(0.1, 0.9, problem.dim)

    while True:
        options = {"bounds": [0, 1], "verbose": -9, "seed": int(generator.integers(1, 2**31))}
        options["tolx"] = 1e-12  # its default, on BBOB's box of width 10
        with warnings.catch_warnings(action="ignore"):
            minimize(lambda x: float(problem(x)), start, _SIGMA, options, restarts=_RESTARTS)


REFERENCES = {
    "IPOP-CMA-ES": functools.partial(pycma, cma.fmin2),
    "BIPOP-CMA-ES": functools.partial(pycma, functools.partial(cma.fmin2, bipop=True)),
    "lq-CMA-ES": functools.partial(pycma, cma.fmin_lq_surr2),
}
