"""disp: how close together the best points lie (Lunacek and Whitley, 2006)."""

import math

from hpcsel.features.ela.pairs import survey
from hpcsel.features.ela.sample import ElaSample, Value

PERCENTS = (2, 5, 10, 25)
NAMES = tuple(
    f"{comparison}_{average}_{percent:02}"
    for comparison in ("ratio", "diff")
    for average in ("mean", "median")
    for percent in PERCENTS
)


def compute(sample: ElaSample) -> list[Value] | str:
    whole = sample.pairs
    if math.isnan(whole.mean):
        return "there are fewer than two distinct points"
    surveys = {sample.n: whole}  # on a plateau, several percentages hold the same points
    by_percent: list[list[Value]] = []
    for percent in PERCENTS:
        count = int(sample.sorted_y.searchsorted(sample.quantile(percent / 100), "right"))
        if count not in surveys:
            surveys[count] = survey(sample.points, count)
        best = surveys[count]
        if math.isnan(best.mean):
            by_percent.append([f"the best {percent} % hold fewer than two distinct points"] * 4)
            continue
        ratios = best.mean / whole.mean, best.median / whole.median
        differences = best.mean - whole.mean, best.median - whole.median
        by_percent.append([*ratios, *(d * sample.length_unit for d in differences)])
    return [value for values in zip(*by_percent, strict=True) for value in values]
