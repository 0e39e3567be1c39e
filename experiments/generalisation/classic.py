"""Fifty test functions from the literature, of families that are not in BBOB.

No model is trained on them, and nothing was chosen by them. The formulas are the usual scalable
ones, under their usual names; a few are scalable sums of a function of two variables. Each takes
x of shape (points, dim), and i = 1, ..., dim.
"""

from collections.abc import Callable

import numpy as np
from numpy import abs, cos, exp, log, pi, sin, sqrt

from hpcsel.core.types import Floats
from hpcsel.problems.user import Problem

Formula = Callable[[Floats, Floats], Floats]


def _sum(terms: Floats) -> Floats:
    return terms.sum(axis=1)


def _chained(pair: Callable[[Floats, Floats], Floats]) -> Formula:
    return lambda x, i: _sum(pair(x[:, :-1], x[:, 1:]))


def _ackley(x: Floats, i: Floats) -> Floats:
    return 20 + np.e - 20 * exp(-0.2 * sqrt((x * x).mean(1))) - exp(cos(2 * pi * x).mean(1))


def _levy(x: Floats, i: Floats) -> Floats:
    w = (x + 3) / 4
    middle = _sum((w[:, :-1] - 1) ** 2 * (1 + 10 * sin(pi * w[:, :-1] + 1) ** 2))
    return sin(pi * w[:, 0]) ** 2 + middle + (w[:, -1] - 1) ** 2 * (1 + sin(2 * pi * w[:, -1]) ** 2)


def _zakharov(x: Floats, i: Floats) -> Floats:
    square = _sum(0.5 * i * x) ** 2
    return _sum(x * x) + square + square**2


def _salomon(x: Floats, i: Floats) -> Floats:
    radius = sqrt(_sum(x * x))
    return 1 - cos(2 * pi * radius) + 0.1 * radius


def _pinter(x: Floats, i: Floats) -> Floats:
    before, after = np.roll(x, 1, 1), np.roll(x, -1, 1)
    a, b = before * sin(x) + sin(after), before**2 - 2 * x + 3 * after - cos(x) + 1
    return _sum(i * (x * x + 20 * sin(a) ** 2 + np.log10(1 + i * b * b)))


def _happy_cat(x: Floats, i: Floats) -> Floats:
    return abs(_sum(x * x) - len(i)) ** 0.25 + (0.5 * _sum(x * x) + _sum(x)) / len(i) + 0.5


def _hgbat(x: Floats, i: Floats) -> Floats:
    return sqrt(abs(_sum(x * x) ** 2 - _sum(x) ** 2)) + (0.5 * _sum(x * x) + _sum(x)) / len(i) + 0.5


def _perm(x: Floats, i: Floats) -> Floats:
    total, powers = 0.0, np.ones_like(x)
    for k in i:
        powers = powers * x
        total += _sum((i + 10) * (powers - i**-k)) ** 2
    return total


def _trigonometric(x: Floats, i: Floats) -> Floats:
    cosines = cos(x)
    return _sum((len(i) - _sum(cosines)[:, None] + i * (1 - cosines) - sin(x)) ** 2)


def _broyden(x: Floats, i: Floats) -> Floats:
    padded = np.pad(x, ((0, 0), (1, 1)))
    return _sum(((3 - 2 * x) * x - padded[:, :-2] - 2 * padded[:, 2:] + 1) ** 2)


def _brown_almost_linear(x: Floats, i: Floats) -> Floats:
    return _sum((x[:, :-1] + _sum(x)[:, None] - len(i) - 1) ** 2) + (x.prod(1) - 1) ** 2


def _chebyquad(x: Floats, i: Floats) -> Floats:
    total, before, now = 0.0, np.ones_like(x), 2 * x - 1
    for k in i:
        total += (now.mean(1) + (0 if k % 2 else 1 / (k * k - 1))) ** 2
        before, now = now, 2 * (2 * x - 1) * now - before
    return total


def _keane(x: Floats, i: Floats) -> Floats:
    squares = cos(x) ** 2
    return -abs(_sum(squares**2) - 2 * squares.prod(1)) / sqrt(_sum(i * x * x))


def _rana(a: Floats, b: Floats) -> Floats:
    s, t = sqrt(abs(b + 1 - a)), sqrt(abs(b + 1 + a))
    return a * sin(s) * cos(t) + (b + 1) * cos(s) * sin(t)


def _egg_holder(a: Floats, b: Floats) -> Floats:
    return -(b + 47) * sin(sqrt(abs(b + a / 2 + 47))) - a * sin(sqrt(abs(a - b - 47)))


def _bohachevsky(a: Floats, b: Floats) -> Floats:
    return a * a + 2 * b * b - 0.3 * cos(3 * pi * a) - 0.4 * cos(4 * pi * b) + 0.7


def _pathological(a: Floats, b: Floats) -> Floats:
    return 0.5 + (sin(sqrt(100 * a * a + b * b)) ** 2 - 0.5) / (1 + 0.001 * ((a - b) ** 2) ** 2)


def _masters(a: Floats, b: Floats) -> Floats:
    square = a * a + b * b + 0.5 * a * b
    return -exp(-square / 8) * cos(4 * sqrt(square))


def _beale(a: Floats, b: Floats) -> Floats:
    return (1.5 - a + a * b) ** 2 + (2.25 - a + a * b * b) ** 2 + (2.625 - a + a * b * b * b) ** 2


def _freudenstein_roth(a: Floats, b: Floats) -> Floats:
    return (a - 13 + ((5 - b) * b - 2) * b) ** 2 + (a - 29 + ((b + 1) * b - 14) * b) ** 2


def _camel(a: Floats, b: Floats) -> Floats:
    return (4 - 2.1 * a * a + (a * a) ** 2 / 3) * a * a + a * b + (4 * b * b - 4) * b * b


def _yang(x: Floats, i: Floats) -> Floats:
    return (_sum(sin(x) ** 2) - exp(-_sum(x * x))) * exp(-_sum(sin(sqrt(abs(x))) ** 2))


def _paviani(x: Floats, i: Floats) -> Floats:
    return _sum(log(x - 2) ** 2 + log(10 - x) ** 2) - x.prod(1) ** 0.2


def _dixon_price(x: Floats, i: Floats) -> Floats:
    return (x[:, 0] - 1) ** 2 + _sum(i[1:] * (2 * x[:, 1:] ** 2 - x[:, :-1]) ** 2)


def _variably_dimensioned(x: Floats, i: Floats) -> Floats:
    square = _sum(i * (x - 1)) ** 2
    return _sum((x - 1) ** 2) + square + square**2


# Each with the lower and the upper bound of every variable.
FUNCTIONS: dict[str, tuple[Formula, float, float]] = {
    "Ackley": (_ackley, -32.768, 32.768),
    "Alpine 1": (lambda x, i: _sum(abs(x * sin(x) + 0.1 * x)), -10, 10),
    "Alpine 2": (lambda x, i: -(sqrt(x) * sin(x)).prod(1), 0, 10),
    "Beale": (_chained(_beale), -4.5, 4.5),
    "Bohachevsky": (_chained(_bohachevsky), -15, 15),
    "Brown": (_chained(lambda a, b: (a * a) ** (b * b + 1) + (b * b) ** (a * a + 1)), -1, 4),
    "Brown almost linear": (_brown_almost_linear, -2, 2),
    "Broyden tridiagonal": (_broyden, -2, 2),
    "Chebyquad": (_chebyquad, 0, 1),
    "cosine mixture": (lambda x, i: _sum(x * x - 0.1 * cos(5 * pi * x)), -1, 1),
    "Csendes": (lambda x, i: _sum((x * x) ** 3 * (2 + sin(1 / (x + 1e-300)))), -1, 1),
    "Deb 1": (lambda x, i: -((sin(5 * pi * x) ** 2) ** 3).mean(1), -1, 1),
    "Dixon-Price": (_dixon_price, -10, 10),
    "drop wave": (lambda x, i: -(1 + cos(12 * sqrt(_sum(x * x)))) / (_sum(x * x) / 2 + 2), -5, 5),
    "egg holder": (_chained(_egg_holder), -512, 512),
    "exponential": (lambda x, i: -exp(-0.5 * _sum(x * x)), -1, 1),
    "Freudenstein-Roth": (_chained(_freudenstein_roth), -10, 10),
    "Griewank": (lambda x, i: 1 + _sum(x * x) / 4000 - cos(x / sqrt(i)).prod(1), -600, 600),
    "happy cat": (_happy_cat, -2, 2),
    "HGBat": (_hgbat, -2, 2),
    "Himmelblau": (_chained(lambda a, b: (a * a + b - 11) ** 2 + (a + b * b - 7) ** 2), -5, 5),
    "Keane's bump": (_keane, 0.1, 10),
    "Levy": (_levy, -10, 10),
    "Masters' cosine wave": (_chained(_masters), -5, 5),
    "McCormick": (_chained(lambda a, b: sin(a + b) + (a - b) ** 2 - 1.5 * a + 2.5 * b), -1.5, 3),
    "Michalewicz": (lambda x, i: -_sum(sin(x) * (sin(i * x * x / pi) ** 2) ** 10), 0, pi),
    "pathological": (_chained(_pathological), -100, 100),
    "Paviani": (_paviani, 2.001, 9.999),
    "penalty 1": (lambda x, i: 1e-5 * _sum((x - 1) ** 2) + (_sum(x * x) - 0.25) ** 2, -5, 5),
    "periodic": (lambda x, i: 1 + _sum(sin(x) ** 2) - 0.1 * exp(-_sum(x * x)), -10, 10),
    "perm": (_perm, -1, 1),
    "Pinter": (_pinter, -10, 10),
    "Qing": (lambda x, i: _sum((x * x - i) ** 2), -500, 500),
    "quintic": (lambda x, i: _sum(abs(np.polyval([1, -3, 4, 2, -10, -4], x))), -10, 10),
    "Rana": (_chained(_rana), -500, 500),
    "Salomon": (_salomon, -100, 100),
    "Schwefel 2.21": (lambda x, i: abs(x).max(1), -100, 100),
    "Schwefel 2.22": (lambda x, i: _sum(abs(x)) + abs(x).prod(1), -10, 10),
    "Shubert 3": (lambda x, i: _sum(sum(j * sin((j + 1) * x + j) for j in range(1, 6))), -10, 10),
    "six-hump camel": (_chained(_camel), -3, 3),
    "Styblinski-Tang": (lambda x, i: _sum((x * x) ** 2 - 16 * x * x + 5 * x) / 2, -5, 5),
    "trid": (lambda x, i: _sum((x - 1) ** 2) - _sum(x[:, 1:] * x[:, :-1]), -100, 100),
    "trigonometric": (_trigonometric, 0, pi),
    "variably dimensioned": (_variably_dimensioned, -2, 2),
    "Vincent": (lambda x, i: -_sum(sin(10 * log(x))), 0.25, 10),
    "wavy": (lambda x, i: 1 - (cos(10 * x) * exp(-x * x / 2)).mean(1), -pi, pi),
    "Xin-She Yang 2": (lambda x, i: _sum(abs(x)) * exp(-_sum(sin(x * x))), -2 * pi, 2 * pi),
    "Xin-She Yang 4": (_yang, -10, 10),
    "Zakharov": (_zakharov, -5, 10),
    "Bukin 6": (
        _chained(lambda a, b: 100 * sqrt(abs(b - 0.01 * a * a)) + abs(a + 10) / 100),
        -15,
        3,
    ),
}
CASES = [(name, dim) for dim in (5, 2, 10) for name in FUNCTIONS]


def classic(name: str, dim: int) -> Problem:
    formula, lower, upper = FUNCTIONS[name]
    numbers = np.arange(1.0, dim + 1)
    return Problem(
        lambda x: formula(x, numbers), lower, upper, True, dim=dim, name=f"{name}, D={dim}"
    )
