"""What an evaluation gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Evaluation:
    finding: str
    summary: "pd.DataFrame"  # the result table, as text
    metrics: "pd.DataFrame"  # the rows of metrics.csv
    report: Path
