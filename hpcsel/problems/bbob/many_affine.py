"""MA-BBOB: mixtures of many BBOB functions, as ioh's `ManyAffine` defines them.

Vermetten, Ye, Bäck and Doerr (2023), "MA-BBOB: Many-Affine Combinations of BBOB Functions for
Evaluating AutoML Approaches in Noiseless Numerical Black-Box Optimization Contexts".
"""

import math

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.problems.arrays import finite_vector
from hpcsel.problems.bbob import MAX_DIM, Bbob, instance_random
from hpcsel.problems.bbob.functions import FUNCTION_COUNT
from hpcsel.problems.bbob.program import ProgramProblem, Step
from hpcsel.problems.interpreter import step

REVISION = 1  # raise it when any value changes
MAX_INSTANCE = 200_000  # beyond it, ioh's seeds approach the end of 32 bits

_CLIP = (1e-12, 1e20)
_LOG_TARGET = math.log(1e-8)
_THRESHOLD = 0.85
# The decades that each function spans above the target. Each is rescaled to span ten.
_DECADES = (
    *(11.0, 17.5, 12.3, 12.6, 11.5, 15.3, 12.1, 15.3, 15.2, 17.4, 13.4, 20.4),
    *(12.9, 10.4, 12.3, 10.3, 9.8, 10.6, 10.0, 14.7, 10.7, 10.8, 9.0, 12.1),
)


def many_affine(
    instance: int = 1,
    dim: int = 5,
    *,
    weights: ArrayLike | None = None,
    instances: ArrayLike | None = None,
    x_opt: ArrayLike | None = None,
) -> ProgramProblem:
    """Make an MA-BBOB problem, which mixes several BBOB functions, on [-5, 5], as ioh does.

    Args:
        instance: from 0 to 200,000. It decides whatever the keywords below leave out.
        dim: the number of variables, from 2 to 1,000.
        weights: one for each of the 24 functions. They are used as given.
        instances: the instance of each of the 24 functions.
        x_opt: where the optimum lies.

    Returns:
        A compiled problem. Its `f_opt` is the small positive value at `x_opt`.

    Example:
        >>> problem = hpcsel.many_affine(dim=2, weights=[0.5, 0.5] + [0] * 22, x_opt=[1, -2])
        >>> print(problem([1, -2]) == problem.f_opt)
        True
    """
    instance = whole_number("instance", instance, 0, MAX_INSTANCE)
    dim = whole_number("dim", dim, 2, MAX_DIM)
    name = f"ma_i{instance}_d{dim}"
    chosen = not (weights is None and instances is None and x_opt is None)
    if weights is None:
        weights = _drawn_weights(instance)
    if instances is None:
        instances = [instance] * FUNCTION_COUNT
    if x_opt is None:
        x_opt = 8 * instance_random.uniform(dim, 1000 + instance) - 4
    shares = finite_vector("weights", weights, FUNCTION_COUNT)
    if shares.min() < 0 or shares.max() == 0:
        raise InputError("weights must not be negative, and at least one must be positive")
    given_ids = finite_vector("instances", instances, FUNCTION_COUNT)
    ids = [whole_number("instances", i, 0, MAX_INSTANCE) for i in given_ids.tolist()]
    optimum = finite_vector("x_opt", x_opt, dim)
    if chosen:
        name += "_" + xxhash.xxh32_hexdigest(np.concatenate([shares, given_ids, optimum]).tobytes())

    steps, total = [], 0.0
    for i in np.flatnonzero(shares).tolist():
        part, exponent = Bbob(i + 1, ids[i], dim, as_ioh=True), 10 * shares[i] / _DECADES[i]
        steps += part.steps((part.x_opt, -optimum))
        steps += [step(Step.CLIP, (part.f_opt, *_CLIP)), step(Step.ADD_LOGARITHM, exponent)]
        total += exponent
    steps.append(step(Step.EXPONENTIAL, (1 - total) * _LOG_TARGET))
    problem = ProgramProblem(name, steps, optimum, 0.0)
    problem.f_opt = float(problem(optimum))
    return problem


def _drawn_weights(instance: int) -> Floats:
    """Uniform draws that pass the threshold, to which the two largest are raised."""
    draws = instance_random.uniform(FUNCTION_COUNT, 2000 + instance)
    largest = draws.argsort()[-2:]
    draws[largest] = np.maximum(draws[largest], _THRESHOLD)
    draws[draws < _THRESHOLD] = 0
    return draws / instance_random.ordered_sum(draws)
