"""How a run fared against its suite's budgets."""

from typing import Literal

from rosbench.model.base import Record
from rosbench.model.suite import Budget


class BudgetCheck(Record):
    budget: Budget
    status: Literal["kept", "broken", "unchecked", "left-out"]
    """Unchecked if a variant or the metric is missing. Left out if --only left a variant out."""
    median: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    finding: str
    """The figure against its limit, or why there is none."""

    @property
    def fails(self) -> bool:
        return self.status in ("broken", "unchecked")
