"""The problems on which algorithms meet their references. All have a known least value."""

from collections.abc import Callable
from typing import Any

import numpy as np

import hpcsel
from experiments.generalisation.classic import FUNCTIONS
from hpcsel.core.types import Floats

# Each is 0 at its optimum and nowhere less, even outside its box, so it may be shifted.
CLASSICS = [
    "Ackley",
    "Alpine 1",
    "Bohachevsky",
    "Brown almost linear",
    "Broyden tridiagonal",
    "Dixon-Price",
    "Griewank",
    "Levy",
    "Salomon",
    "Schwefel 2.21",
    "variably dimensioned",
    "Zakharov",
]


def _shifted(name: str, dim: int, generator: np.random.Generator) -> Any:
    formula, lower, upper = FUNCTIONS[name]
    shift, numbers = generator.uniform(-0.2, 0.2, dim) * (upper - lower), np.arange(1.0, dim + 1)
    return hpcsel.Problem(
        lambda x: formula(x - shift, numbers), lower, upper, True, dim=dim, name=name, f_opt=0
    )


def _polynomial(x: Floats, times: Floats) -> Floats:
    return x @ times ** np.arange(x.shape[1])[:, None]


def _decays(x: Floats, times: Floats) -> Floats:
    rates = x * np.arange(1, x.shape[1] + 1)
    return np.exp(-3 * rates[..., None] * times).sum(axis=1)


def _peaks(x: Floats, times: Floats) -> Floats:
    heights = np.linspace(1, 2, x.shape[1])[:, None]
    return (heights * np.exp(-np.square(8 * (x[..., None] - times)))).sum(axis=1)


def _waves(x: Floats, times: Floats) -> Floats:
    return x @ np.cos(2.5 * times * np.arange(x.shape[1])[:, None])


# The model, the loss of a residual, and the share of the true parameters that lie on a bound.
FITS: dict[str, tuple[Callable[[Floats, Floats], Floats], Callable[[Floats], Floats], float]] = {
    "polynomial": (_polynomial, np.square, 0),
    "decays": (_decays, np.square, 0),
    "peaks": (_peaks, np.square, 0),
    "waves, robust": (_waves, np.abs, 0),
    "waves, on bounds": (_waves, np.square, 0.5),
}


def _fit(name: str, dim: int, generator: np.random.Generator) -> Any:
    model, loss, on_bounds = FITS[name]
    times, truth = np.linspace(0, 1, 3 * dim + 4), generator.uniform(0.1, 0.9, (1, dim))
    truth[:, : int(on_bounds * dim)] = 0
    data = model(truth, times)

    def misfit(x: Floats) -> Floats:
        return loss(10 * (model(x, times) - data)).sum(axis=1)

    return hpcsel.Problem(misfit, 0, 1, True, dim=dim, name=name, f_opt=0)


def problems(suite: str, dim: int, instance: int) -> list[Any]:
    """The suite "bbob", or "other": shifted classic functions and fits."""
    if suite == "bbob":
        return [hpcsel.bbob(function, instance, dim) for function in range(1, 25)]
    generator = np.random.default_rng([dim, instance])
    classics = [_shifted(name, dim, generator) for name in CLASSICS]
    return classics + [_fit(name, dim, generator) for name in FITS]
