"""`performance`, which the results of every source offer."""

from abc import ABC, abstractmethod

import pandas as pd

from hpcsel.learning.dataset import Dataset
from hpcsel.workflow.results.budget import Budget


class Measurable(ABC):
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
        """A row per problem and a column per algorithm. Lower is better, except for AOCC.

        A precision is the distance from the optimum or, where that is unknown, from the best
        value that any of the runs found. No features are charged.

        Args:
            measure: "rank", "precision", "ert" (inf if no run reaches the target) or "aocc".
            target: for ERT, the precision to reach; 1e-8 unless given.
            relative: divide each ERT by the least of its row, and penalise the failures.
            bounds: for AOCC, the precisions that score 1 and 0; (1e-8, 1e2) unless given.
            pool: a row per function and dimension, with its instances pooled as COCO does.
            budget: judge the runs after this many evaluations.
            budget_per_dim: the same, per variable.

        Example:
            >>> import hpcsel
            >>> problems = [{"suite": "bbob", "dim": 2, "functions": "1-2", "instances": "1-3"}]
            >>> study = hpcsel.Study(name="two", budget=200, algorithms="DE", problems=problems)
            >>> results = hpcsel.load(hpcsel.run(study, evaluate=False).archive)
            >>> results.performance("ert", target=1e-2, pool=True).index.tolist()
            [(1, 2), (2, 2)]
        """
        from hpcsel.learning.performance import performance_table  # it imports numba

        data = self._measured(measure, Budget.given("budget", budget, budget_per_dim))
        return performance_table(
            data, measure, target=target, bounds=bounds, relative=relative, pool=pool
        )

    @abstractmethod
    def _measured(self, measure: str, at_budget: Budget | None) -> Dataset:
        """The runs as `measure` is to see them."""
