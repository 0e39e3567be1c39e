"""Features of a global sample, and of small designs about the best point, on the unit box.

A design is planned first and read afterwards, since its own points may turn out to be the best.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.features.probing.runs import Best, decades

RADII = {"1e-2": 1e-2, "1e-4": 1e-4, "1e-1": 1e-1, "1e-3": 1e-3, "1e-6": 1e-6}  # by priority
_FEWEST_ON_A_LINE = 12


class Design(NamedTuple):
    name: str
    points: Floats  # (..., dim)
    read: Callable[[Floats, float], dict[str, float]]  # from their values and the centre's


def sample_features(points: Floats, values: Floats, best: Best) -> dict[str, float]:
    """The shape of the values' distribution, and how much of their order a bowl explains."""
    count, dim = points.shape
    ordered = np.sort(values)
    heights = decades(ordered[[0, count // 10, count // 2, count * 9 // 10]] - best.value)
    found = dict(zip(("least", "low", "median", "high"), heights, strict=True))
    found["ties"] = np.count_nonzero(np.diff(ordered) == 0) / count
    found["best_on_bounds"] = np.mean(np.abs(best.point - 0.5) > 0.499)
    found["best_off_centre"] = np.abs(best.point - 0.5).mean()
    ranks = np.searchsorted(ordered, values) / count
    ranks -= ranks.mean()
    if count > 2 * dim + 3 and (total := np.square(ranks).sum()):
        distances = np.sqrt(np.square(points - best.point).sum(axis=1))
        distances -= distances.mean()
        found["funnel"] = (ranks * distances).sum() / np.sqrt(total * np.square(distances).sum())
        terms = np.hstack([points, np.square(points - 0.5)])
        terms -= terms.mean(axis=0)
        for name, columns in (("linear", terms[:, :dim]), ("bowl", terms)):
            # einsum, because the rounding of BLAS may depend on its threads.
            moments = np.einsum("ni,n->i", columns, ranks)
            weights = np.linalg.solve(np.einsum("ni,nj->ij", columns, columns), moments)
            unexplained = 1 - (weights * moments).sum() / total
            found[f"{name}_fit"] = 1 - unexplained * (count - 1) / (count - 1 - len(weights))
    return found


def designs(centre: Floats, budget: int, rng: np.random.Generator) -> Iterator[Design]:
    """Stars, swaps and lines about `centre`, of at most `budget` points in all."""
    dim = len(centre)
    stars = list(RADII.items())[: budget // 2 // (4 * dim)]
    oblique = rng.standard_normal((dim, dim)) if stars else np.ones((1, dim))
    oblique /= np.sqrt(np.square(oblique).sum(axis=1, keepdims=True))
    for name, radius in stars:
        steps = radius * np.array([np.eye(dim), oblique])
        yield Design(f"star_{name}", _reflected(centre + np.array([steps, -steps])), _read_star)

    budget -= len(stars) * 4 * dim
    if swaps := budget // 2 // 12:
        for name, radius in (("far", 1.0), ("near", 0.05), ("close", 0.002)):
            pairs = _reflected(centre + rng.uniform(-radius, radius, (2, swaps, dim)))
            chosen = np.arange(dim) == (np.arange(swaps) % dim)[:, None]
            crossed = np.where(chosen, pairs[::-1], pairs)
            yield Design(f"swaps_{name}", np.concatenate([pairs, crossed]), _read_swaps)

    budget = (budget - 12 * swaps) // 2
    if lines := min(dim, budget // (2 * _FEWEST_ON_A_LINE)) or budget // _FEWEST_ON_A_LINE:
        length = budget // lines
        places = (np.arange(length) + rng.random((lines, 1))) / length
        axes = np.eye(dim)[rng.permutation(dim)[:lines], None]
        whole = centre + axes * (places[..., None] - centre)
        yield Design("lines_far", whole, _read_lines)
        close = _reflected(centre + axes * 0.1 * (places[..., None] - 0.5))
        yield Design("lines_near", close, _read_lines)


def _reflected(points: Floats) -> Floats:
    return 1 - np.abs(1 - np.abs(points))


def _read_star(values: Floats, centre: float) -> dict[str, float]:
    """`values` is (forward and back, along the axes and oblique, directions)."""
    rises = decades(np.abs(values - centre).sum(axis=0))
    return {
        "axis_rise": rises[0].mean(),
        "axis_range": np.ptp(rises[0]),
        "oblique_excess": rises[1].mean() - rises[0].mean(),
        "oblique_range": np.ptp(rises[1]),
        "asymmetry": (decades(values[0] - values[1]) - rises).mean(),
        "downhill": np.mean(values < centre),
    }


def _read_swaps(values: Floats, centre: float) -> dict[str, float]:
    """Two points swap one variable. In a separable function each gains what the other loses."""
    first, second = values[2] - values[0], values[1] - values[3]
    mismatch = np.abs(first - second) / (np.abs(first) + np.abs(second) + 1e-11)
    return {
        "interaction": np.log10(mismatch + 1e-4).mean(),
        "disagreement": np.mean(first * second < 0),
        "neutral": np.mean(first == 0),
    }


def _read_lines(values: Floats, centre: float) -> dict[str, float]:
    slopes = np.sign(np.diff(values))
    turns = np.count_nonzero(slopes[:, 1:] * slopes[:, :-1] < 0, axis=1)
    travel = np.abs(np.diff(values)).sum(axis=1) / (np.ptp(values, axis=1) + 1e-11)
    return {
        "turns": np.log2(1 + turns).mean(),
        "most_turns": turns.max() / values.shape[1],
        "travel": np.log2(1 + travel).mean(),
        "flat": np.mean(slopes == 0),
        "downhill": np.mean(values.min(axis=1) < centre),
    }
