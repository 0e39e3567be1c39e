"""The random numbers that define BBOB's instances.

Each operation is rounded as in COCO (libm, sums from left to right), because far from the box
Schaffers' functions turn one changed bit of a rotation into a different value.
"""

import math

import numpy as np

from hpcsel.core.types import Floats

_MODULUS, _MULTIPLIER = 2**31 - 1, 16807
_TABLE_SIZE, _WARM_UP = 32, 8


def uniform(count: int, seed: int) -> Floats:
    """Park and Miller's generator behind a Bays-Durham shuffle."""
    states = [seed := seed * _MULTIPLIER % _MODULUS for _ in range(_WARM_UP + _TABLE_SIZE + count)]
    table = states[_WARM_UP : _WARM_UP + _TABLE_SIZE][::-1]
    drawn, numbers = table[0], []
    for state in states[_WARM_UP + _TABLE_SIZE :]:
        slot = drawn // (2**26 + 1)
        drawn, table[slot] = table[slot], state
        numbers.append(drawn)
    return np.maximum(np.array(numbers) / _MODULUS, 1e-99)


def normal(count: int, seed: int) -> Floats:
    """Box-Muller on the two halves of one uniform stream."""
    pairs = uniform(2 * count, seed).reshape(2, count).T.tolist()
    return np.array([math.sqrt(-2 * math.log(u)) * math.cos(2 * math.pi * v) for u, v in pairs])


def ordered_sum(terms: Floats) -> Floats:
    """The sum over the last axis, from left to right on any CPU."""
    return terms.cumsum(axis=-1)[..., -1]


def rotation(dim: int, seed: int) -> Floats:
    """An orthogonal matrix: normal columns after Gram-Schmidt."""
    vectors = normal(dim * dim, seed).reshape(dim, dim)
    for i, vector in enumerate(vectors):
        vector /= np.sqrt(ordered_sum(vector * vector))
        later = vectors[i + 1 :]
        later -= np.outer(ordered_sum(later * vector), vector)
    return vectors.T


def optimal_point(dim: int, seed: int) -> Floats:
    """A point on a grid in [-4, 4), with no coordinate zero."""
    point = 8 * np.floor(1e4 * uniform(dim, seed)) / 1e4 - 4
    return np.where(point == 0, -1e-5, point)


def optimal_value(seed: int) -> float:
    """A Cauchy number with two decimals, in [-1000, 1000]."""
    hundredths = math.floor(1e4 * normal(1, seed)[0] / normal(1, seed + 1)[0] + 0.5)
    return min(max(hundredths / 100, -1000.0), 1000.0)
