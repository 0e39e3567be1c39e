"""What the results of every source offer: `performance`, and a view for notebooks."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

from hpcsel.learning.dataset import Dataset
from hpcsel.workflow.results.budget import Budget


class Measurable(ABC):
    problems: pd.DataFrame

    def performance(
        self,
        measure: str = "rank",
        *,
        target: float | None = None,
        relative: bool = False,
        bounds: tuple[float, float] | None = None,
        pool: bool = False,
        budget: int | None = None,
        budget_per_dim: int | None = None,
    ) -> pd.DataFrame:
        """Turn the runs into one number per problem and algorithm. No features are charged.

        A precision is the distance from the optimum or, where that is unknown, from the best
        value that any of the runs found. See docs/measures.md for the measures.

        Args:
            measure: "rank", "precision", "ert" (inf if no run reaches the target) or "aocc".
            target: for ERT, the precision to reach. By default it is 1e-8.
            relative: whether to divide each ERT by the least of its row, and penalise failures.
            bounds: for AOCC, the precisions that score 1 and 0. By default they are (1e-8, 1e2).
            pool: whether to join the instances of a function in one dimension, as COCO does.
            budget: judge the runs after this many evaluations, and not at their end.
            budget_per_dim: the same, per variable.

        Returns:
            A DataFrame with a row per problem and a column per algorithm. Lower is better, except
            for AOCC.

        Example:
            >>> table = hpcsel.load("store/mine.h5").performance("ert", target=0.1)
            >>> table.index[0], table.columns.tolist()
            ('f1_i1_d2', ['DE', 'PSO'])
        """
        from hpcsel.learning.performance import performance_table  # it imports numba

        data = self._measured(measure, Budget.given("budget", budget, budget_per_dim))
        return performance_table(
            data, measure, target=target, bounds=bounds, relative=relative, pool=pool
        )

    def _repr_html_(self) -> str:
        """For notebooks. It reads no runs, which may be many."""
        return f"<p>{escape(repr(self))}</p>{self.problems.to_html(max_rows=10, na_rep='')}"

    @abstractmethod
    def _measured(self, measure: str, at_budget: Budget | None) -> Dataset:
        """The runs as `measure` is to see them."""
