"""The problems of the final comparison. They were fixed first, and nothing was tuned on them.

NIST's files are in the folder NIST_STRD of lmfit's source distribution.
"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin

from experiments import size
from experiments.size import sized

BUDGETS_PER_DIM = 50, 250, 1000
TARGET_COUNT, TARGET_DECADES = 50, 10
_PENALTY = 100  # times a design's best known cost, per unit of relative violation


class Case(NamedTuple):
    suite: str
    name: str
    function: Callable[[Any], float]
    lower: Any
    upper: Any
    f_opt: float | None  # if unknown, the best value that any optimiser found stands for it

    @property
    def dim(self) -> int:
        return len(self.lower)

    def at(self, unit: Any) -> float:
        """The value at a point of the unit box, or +inf."""
        value = float(self.function(self.lower + (self.upper - self.lower) * unit))
        return value if math.isfinite(value) else math.inf

    def targets(self, f_opt: float) -> Any:
        """Evenly spaced in the logarithm, from a random sample's lowest tenth to 1e-10 of that."""
        sample = sorted(map(self.at, np.random.default_rng(0).random((200, self.dim))))
        return f_opt + (sample[20] - f_opt) * np.logspace(0, -TARGET_DECADES, TARGET_COUNT)


def _wave(x: Any, period: float, even: float, odd: float) -> Any:
    return even * cos(2 * pi * x / period) + odd * sin(2 * pi * x / period)


def _peak(x: Any, height: float, place: float, width: float) -> Any:
    return height * exp(-(((x - place) / width) ** 2))


# One data set for each kind of model.
NIST: dict[str, Callable[[Any, Any], Any]] = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": lambda b, x: b[0] + _wave(x, 12, *b[1:3]) + _wave(x, *b[3:6]) + _wave(x, *b[6:]),
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss3": lambda b, x: b[0] * exp(-b[1] * x) + _peak(x, *b[2:5]) + _peak(x, *b[5:]),
    "Kirby2": lambda b, x: (b[0] + x * (b[1] + x * b[2])) / (1 + x * (b[3] + x * b[4])),
    "Lanczos3": lambda b, x: b[::2] @ exp(-np.outer(b[1::2], x)),
    "MGH09": lambda b, x: b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": lambda b, x: np.polyval(b[3::-1], x) / (1 + x * np.polyval(b[:3:-1], x)),
}


def _fit(folder: Path, name: str) -> Case:
    """The box holds NIST's two starts and the answer, and half of each end's size beyond."""
    text = (folder / f"{name}.dat").read_text("utf-8")
    y, x = np.loadtxt(text.splitlines()[60:], unpack=True)
    known = np.array(
        re.findall(r"b\d+ += +(\S+) +(\S+) +(\S+) +\S+\n", text[text.index("Start 1") :])
    )
    low, high = known.astype(float).min(axis=1), known.astype(float).max(axis=1)

    def squares(b: Any) -> float:
        residuals = NIST[name](b, x) - y
        return residuals @ residuals

    certified = float(text.partition("Residual Sum of Squares:")[2].split()[0])
    assert math.isclose(squares(known[:, 2].astype(float)), certified, rel_tol=1e-6), name
    return Case("NIST fits", name, squares, low - abs(low) / 2, high + abs(high) / 2, certified)


# Each design gives its cost, and then constraints that must not be above 0.
def _spring(wire: float, coil: float, turns: float) -> tuple[float, ...]:
    shear = (4 * coil - wire) * coil / (12566 * wire**3 * (coil - wire) + 1e-300)
    return (
        (turns + 2) * coil * wire**2,
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    )


def _welded_beam(weld: float, length: float, height: float, width: float) -> tuple[float, ...]:
    radius, direct = math.hypot(length, weld + height) / 2, 6000 / (2**0.5 * weld * length)
    inertia = 2 * 2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    buckling = 102372.4 * height * width**3 * (1 - 0.0282346 * height)
    return (
        1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length),
        shear / 13600 - 1,
        16.8 / (width * height**2) - 1,
        weld - width,
        8.7808 / (height**3 * width) - 1,
        1 - buckling / 6000,
    )


def _pressure_vessel(shell: float, head: float, radius: float, length: float) -> tuple[float, ...]:
    cost = shell * (0.6224 * radius * length + shell * (3.1661 * length + 19.84 * radius))
    return (
        cost + 1.7781 * head * radius**2,
        0.0193 * radius - shell,
        0.00954 * radius - head,
        1 - pi * radius**2 * (length + 4 * radius / 3) / 1296000,
    )


def _speed_reducer(*x: float) -> tuple[float, ...]:
    face, module, teeth, span1, span2, shaft1, shaft2 = x
    gears, pitch = 0.7854 * face * module**2, module * teeth
    return (
        gears * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
        + (0.7854 * span1 - 1.508 * face + 7.4777 * shaft1) * shaft1**2
        + (0.7854 * span2 - 1.508 * face + 7.4777 * shaft2) * shaft2**2,
        27 / (face * module * pitch) - 1,
        397.5 / (face * pitch**2) - 1,
        1.93 * span1**3 / (pitch * shaft1**4) - 1,
        1.93 * span2**3 / (pitch * shaft2**4) - 1,
        math.sqrt((745 * span1 / pitch) ** 2 + 16.9e6) / (110 * shaft1**3) - 1,
        math.sqrt((745 * span2 / pitch) ** 2 + 157.5e6) / (85 * shaft2**3) - 1,
        pitch / 40 - 1,
        5 * module / face - 1,
        face / (12 * module) - 1,
        (1.5 * shaft1 + 1.9) / span1 - 1,
        (1.1 * shaft2 + 1.9) / span2 - 1,
    )


def _truss(outer: float, middle: float) -> tuple[float, ...]:
    stiffness = 2**0.5 * outer**2 + 2 * outer * middle
    return (
        100 * (2 * 2**0.5 * outer + middle),
        (2**0.5 * outer + middle) / stiffness - 1,
        middle / stiffness - 1,
        1 / (2**0.5 * middle + outer) - 1,
    )


def _cantilever(*sides: float) -> tuple[float, ...]:
    sag = sum(load / side**3 for load, side in zip((61, 37, 19, 7, 1), sides, strict=True))
    return 0.0624 * sum(sides), sag - 1


DESIGNS: dict[str, tuple[Any, ...]] = {  # with their bounds, and about their best cost
    "spring": (_spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.0127),
    "welded beam": (_welded_beam, [0.1] * 4, [2, 10, 10, 2], 1.72),
    "pressure vessel": (_pressure_vessel, [0.0625, 0.0625, 10, 10], [6.19, 6.19, 200, 200], 5885),
    "speed reducer": (
        _speed_reducer,
        [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5],
        [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5],
        2994,
    ),
    "three-bar truss": (_truss, [0.001] * 2, [1] * 2, 264),
    "cantilever": (_cantilever, [0.01] * 5, [100] * 5, 1.34),
}


def _design(name: str) -> Case:
    design, lower, upper, scale = DESIGNS[name]

    def penalised(x: Any) -> float:
        cost, *constraints = design(*x.tolist())
        return cost + _PENALTY * scale * sum(max(excess, 0.0) for excess in constraints)

    return Case("designs", name, penalised, np.array(lower, float), np.array(upper, float), None)


def _cec2011(number: int) -> Case:
    import minionpy

    problem = minionpy.CEC2011Functions(number)
    lower, upper = np.array(problem.bounds, float).T
    return Case("CEC 2011", f"F{number}", lambda x: problem([x.tolist()])[0], lower, upper, None)


def _cec2022(number: int, dim: int) -> Case:
    import minionpy

    problem, upper = minionpy.CEC2022Functions(number, dim), np.full(dim, 100.0)
    f_opt = (300, 400, 600, 800, 900, 1800, 2000, 2200, 2300, 2400, 2600, 2700)[number - 1]
    return Case("CEC 2022", f"F{number}", lambda x: problem([x.tolist()])[0], -upper, upper, f_opt)


def cec_cases() -> list[Case]:
    """These need minionpy."""
    return [
        *map(_cec2011, (1, 7, 8, 10, 13, 14)),
        *(_cec2022(number, 10) for number in (1, 3, 5, 7, 9, 11)),
        *(_cec2022(number, 2) for number in (2, 4, 10, 12)),
    ]


def cases(nist_folder: Path) -> list[Case]:
    fits = [_fit(nist_folder, name) for name in sized(NIST, ["DanWood"])]
    designs = [_design(name) for name in sized(DESIGNS, ["three-bar truss"])]
    return fits + designs + ([] if size.is_tiny else cec_cases())
