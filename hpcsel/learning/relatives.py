"""Finding the problems that are near copies of each other, by their names and their features.

A model that has trained on a near copy of a problem can recognise it. That looks like a gain from
the features, and says nothing about new problems. So relatives count as one case.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, squareform
from scipy.special import ndtri

from hpcsel.core.types import Floats, Ints
from hpcsel.core.wording import counted
from hpcsel.learning.dataset import LANDSCAPE, units
from hpcsel.learning.inputs import inputs_of
from hpcsel.learning.measures import Measured
from hpcsel.learning.splits import label_codes
from hpcsel.learning.wording import FEWEST_UNITS

_PART = re.compile(r"[^\W\d_]*\d+(?:\.\d+)?|[^\W\d_]+")  # such as f3, 0.5 or sphere
_INSTANCE = re.compile(
    r"(?<![a-z])(i|iid|inst|instance|seed|rep|run|copy)[\W_]?\d+", flags=re.IGNORECASE
)
_MOST_PARTS = 8
_PROBED = 500  # points whose nearest neighbours decide whether there are copies
_CLUSTERED = 1000  # further points join the family of the nearest of these
_MANY = 8  # families


def with_relatives(data: Measured) -> Measured:
    """`data` with relatives in one `function`, or one `group` if it has no functions.

    A user's own groups are trusted, and so are the functions of the benchmarks.
    """
    own = np.flatnonzero(~data.column("standard_units", False))
    names = units(data.problems)[0].astype(object)
    distinct, codes = np.unique(names[own].astype(str), return_inverse=True)
    if "group" in data.problems or LANDSCAPE not in data.features or len(distinct) < FEWEST_UNITS:
        return data
    rows, places, _ = inputs_of(data, [LANDSCAPE]).for_testing(own)
    points = _ranked(pd.DataFrame(rows).groupby(codes[places]).mean())
    if not points.size:
        return data
    by_name = _by_names(distinct.tolist(), points)
    centres = _ranked(pd.DataFrame(points).groupby(by_name).mean())
    families = _by_features(centres)[by_name]
    count = int(families.max()) + 1
    if count == len(distinct):
        return data
    names[own] = pd.Series(distinct).groupby(families).transform("min").to_numpy()[codes]
    signs = ["names"] * (len(centres) < len(distinct)) + ["features"] * (count < len(centres))
    note = (
        f"By their {' and '.join(signs)}, {len(own):,} problems form {counted(count, 'group')} of"
        " close relatives, and each group counts as one case."
    )
    problems = data.problems.assign(
        **{"function" if "function" in data.problems else "group": names}
    )
    return replace(data, problems=problems, notes=[*data.notes, note])


def _ranked(table: pd.DataFrame) -> Floats:
    """Each feature that varies as its centred rank, with a missing value in the middle."""
    ranks = table.rank(pct=True)
    points = (ranks - ranks.mean()).fillna(0).to_numpy()
    return points[:, np.ptp(points, axis=0) > 0]


def _by_names(names: Sequence[str], points: Floats) -> Ints:
    """The coarsest way to read the names whose families are alike in their features."""
    count = len(names)
    likeness = []
    for codes in map(label_codes, _readings(names)):
        if 1 < (families := codes.max() + 1) < count:
            # The share of the variance between the families, less what chance gives.
            centres = pd.DataFrame(points).groupby(codes).transform("mean").to_numpy()
            within = np.square(points - centres).sum() / (count - families)
            share = 1 - within / (np.square(points).sum() / (count - 1))
            chance = np.sqrt(2 * (families - 1) / (count - families) / (count - 1))
            if share > (min(2 * chance, 0.6) if families >= FEWEST_UNITS else 0.6):
                likeness.append((families, share, codes))
    best = max((share for _, share, _ in likeness), default=0)
    for families, share, codes in sorted(likeness, key=lambda reading: reading[0]):
        if share >= best * (0.5 if families >= FEWEST_UNITS else 0.8):
            return codes
    # Names that speak of instances are believed, even if the features do not show it.
    codes = label_codes([_INSTANCE.sub("", name) for name in names])
    return codes if codes.max() + 1 >= FEWEST_UNITS else np.arange(count)


def _readings(names: Sequence[str]) -> Iterator[list[str]]:
    """What may name each problem's family: one part of its name, its beginning, or its letters."""
    parts = [_PART.findall(name) for name in names]
    for place in range(min(_MOST_PARTS, max(map(len, parts)))):
        yield ["".join(own[place : place + 1]) for own in parts]
        yield [" ".join(own[: place + 1]) for own in parts]
    yield [" ".join(own[:-1]) for own in parts]
    yield [re.sub(r"\d+", "", name) for name in names]
    yield [re.sub(r"\d+\D*$", "", name) for name in names]
    yield [_INSTANCE.sub("", name) for name in names]


def _by_features(points: Floats) -> Ints:
    """Ward's clusters, as many as the silhouette says, if the points have near copies at all."""
    rng = np.random.default_rng(0)
    if len(points) < _MANY or not points.size or not _has_copies(points, rng):
        return np.arange(len(points))
    sample = points[np.sort(rng.permutation(len(points))[:_CLUSTERED])]
    distances = cdist(sample, sample)
    tree = ward(squareform(distances, checks=False))
    counts = np.unique(np.geomspace(2, len(sample) - 1, 50).round())
    cuts = [fcluster(tree, count, "maxclust").astype(np.int64) - 1 for count in counts]
    scores = np.array([_silhouette(distances, cut) for cut in cuts])
    # Features that vary smoothly fall into a few clusters as readily as into many. A few would
    # hide a real gain, so they must stand out.
    best = scores[counts >= min(_MANY, len(sample) // 2)].max()
    needed = np.where(counts >= min(_MANY, len(sample) // 2), 0.95 * best, 1.1 * best)
    needed = np.where(counts < FEWEST_UNITS, np.maximum(needed, 0.55), needed)
    cut = cuts[np.argmax(scores >= needed)] if (scores >= needed).any() else cuts[-1]
    parts = np.array_split(points, 1 + len(points) // _CLUSTERED)
    return label_codes(cut[np.concatenate([cdist(part, sample).argmin(axis=1) for part in parts])])


def _has_copies(points: Floats, rng: np.random.Generator) -> bool:
    """Whether more points have a close neighbour than in a like table of independent ones."""
    probed = rng.permutation(len(points))[:_PROBED]

    def nearest(table: Floats) -> Floats:
        return np.partition(cdist(table[probed], table), 1, axis=1)[:, 1]

    tables = (_without_copies(points, rng) for _ in range(-(-_PROBED // len(points))))
    shares = np.array([0.1, 0.5])
    usual = np.quantile(np.concatenate([nearest(table) for table in tables]), shares)
    excess = (nearest(points)[:, None] < usual - 1e-9).mean(axis=0) - shares
    return bool(
        (excess > np.maximum(0.1, 3.5 * np.sqrt(shares * (1 - shares) / len(probed)))).any()
    )


def _without_copies(points: Floats, rng: np.random.Generator) -> Floats:
    """Independent points with the same values in each column, and like correlations."""
    scores = ndtri(0.5 + points * len(points) / (len(points) + 1))
    drawn = rng.standard_normal((len(points), min(points.shape))) @ np.linalg.qr(scores, "r")
    return np.take_along_axis(np.sort(points, axis=0), drawn.argsort(0).argsort(0), axis=0)


def _silhouette(distances: Floats, clusters: Ints) -> float:
    """Rousseeuw's: near 1 if each point is much closer to its own cluster than to the next."""
    sizes, rows = np.bincount(clusters), np.arange(len(clusters))
    sums = np.add.reduceat(distances[np.argsort(clusters)], sizes.cumsum() - sizes)
    own, others = sums[clusters, rows] / np.maximum(sizes[clusters] - 1, 1), sums / sizes[:, None]
    others[clusters, rows] = np.inf
    other = others.min(axis=0) if len(sizes) > 1 else own
    return float(
        np.mean((sizes[clusters] > 1) * (other - own) / np.maximum(own, other).clip(1e-12))
    )
