"""BBOB functions with COCO's three noise models (Hansen, Finck, Ros and Auger, 2009)."""

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import SingleObjective
from hpcsel.problems.bbob import Bbob
from hpcsel.problems.noise import generator

REVISION = 1  # raise it when any value changes
MODELS, STRENGTHS = ("gaussian", "uniform", "cauchy"), ("moderate", "severe")
_LAST_TARGET = 1e-8  # no noise reaches it, and there is none below it


def disturbed(
    precisions: Floats, model: str, strength: str, dim: int, rng: np.random.Generator
) -> Floats:
    """Distances from the optimal value, with noise."""
    size, is_severe = precisions.shape, strength == "severe"
    level = 1.0 if is_severe else 0.01
    if model == "gaussian":
        noisy = precisions * rng.lognormal(0.0, level, size)
    elif model == "uniform":
        shrink, exponent = rng.random(size) ** level, level * (0.49 + 1 / dim) * rng.random(size)
        noisy = precisions * shrink * np.maximum(1e9 / (abs(precisions) + 1e-99), 1.0) ** exponent
    else:
        is_outlier = rng.random(size) < (0.2 if is_severe else 0.05)
        noisy = precisions + level * np.maximum(1000 + is_outlier * rng.standard_cauchy(size), 0.0)
    return np.where(precisions < _LAST_TARGET, precisions, noisy + 1.01 * _LAST_TARGET)


def noisy_name(plain_name: str, model: str, strength: str) -> str:
    return f"{plain_name}_{model}_{strength}"


class NoisyBbob(SingleObjective):
    """Runs on it are judged by `noise_free`, as COCO judges them."""

    noisy = True

    def __init__(self, noise_free: Bbob, model: str, strength: str) -> None:
        for what, given, known in ("noise", model, MODELS), ("strength", strength, STRENGTHS):
            if given not in known:
                raise InputError(unknown(what, given, known))
        self.noise_free, self._noise = noise_free, (model, strength)
        self.name = noisy_name(noise_free.name, model, strength)
        self.lower, self.upper = noise_free.lower, noise_free.upper
        self.x_opt, self.f_opt = noise_free.x_opt, noise_free.f_opt

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        self.noise_free.evaluate(columns, count, wanted, values)
        optimum = self.f_opt or 0.0
        precisions = values[:count] - optimum
        values[:count] = optimum + disturbed(precisions, *self._noise, self.dim, generator())
