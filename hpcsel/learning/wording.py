"""How both kinds of study state a number, and judge a difference."""

import math
from enum import Enum

METRIC_COLUMNS = ["split", "model", "metric", "group", "value", "low", "high"]  # of metrics.csv
FEWEST_UNITS = 5  # a bootstrap over fewer functions gives intervals that are far too narrow


class Verdict(Enum):
    BETTER = "clearly better"
    WORSE = "clearly worse"
    UNCLEAR = "no clear difference"
    TOO_FEW = "too few cases"


def verdict_on(low: float, high: float, units: int) -> Verdict:
    """From the interval of a gain over that many independent cases."""
    if math.isnan(low) or units < FEWEST_UNITS:
        return Verdict.TOO_FEW
    return Verdict.BETTER if low > 0 else Verdict.WORSE if high < 0 else Verdict.UNCLEAR


def number(value: float, metric: str) -> str:
    """A metric's value as the terminal and the report show it."""
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return str(value)
    if metric.startswith("gap_closed"):
        return f"{round(100 * value):,}%"
    if metric.startswith("performance"):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:z#.4g}".rstrip(".")
    return f"{value:z.3f}"


def with_interval(value: float, low: float, high: float, metric: str) -> str:
    ends = "" if math.isnan(low) else f" ({number(low, metric)} to {number(high, metric)})"
    return number(value, metric) + ends


def with_cost(conclusion: str, runs: float) -> str:
    """The sentence, with what the model's features cost if that is more than a run."""
    if runs <= 1:
        return conclusion
    times = f"{runs:,.0f}" if runs >= 10 else f"{runs:.3g}"
    return f"{conclusion[:-1]}; the features cost {times} times the evaluations of a whole run."
