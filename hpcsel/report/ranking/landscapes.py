"""The pictures of the report's Figure 1: a study's compiled functions in two dimensions."""

import numpy as np
import pandas as pd

from hpcsel.problems.base import SingleObjective
from hpcsel.problems.bbob import bbob
from hpcsel.problems.bbob.affine import affine
from hpcsel.report.ranking.figures import Landscape
from hpcsel.report.ranking.numbers import featured_pairs

_PIXELS = 120
_ALPHAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


def landscapes_of(problems: pd.DataFrame) -> list[Landscape]:
    """The featured mixture at several alphas, else some of the BBOB functions."""
    if "suite" not in problems:
        return []
    if pairs := featured_pairs(problems):
        first, second = (bbob(int(name[1:]), 1, 2) for name in pairs[0])
        prefix = "-".join(pairs[0]) + " \N{GREEK SMALL LETTER ALPHA}="
        return [_picture(f"{prefix}{a:g}", affine(first, second, a)) for a in _ALPHAS]
    functions = problems.loc[problems["suite"] == "bbob", "function"].unique()
    numbers = sorted(int(name[1:]) for name in functions)
    shown = numbers[:: -(-len(numbers) // len(_ALPHAS)) or 1]
    return [_picture(f"f{number}", bbob(number, 1, 2)) for number in shown]


def _picture(title: str, problem: SingleObjective) -> Landscape:
    (left, bottom), (right, top) = problem.lower, problem.upper
    grid = np.meshgrid(np.linspace(left, right, _PIXELS), np.linspace(bottom, top, _PIXELS))
    values = problem(np.reshape(grid, (2, -1)).T) - (problem.f_opt or 0.0)
    return Landscape(title, (left, right, bottom, top), values.reshape(_PIXELS, -1), problem.x_opt)
