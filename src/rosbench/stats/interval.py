"""The median of trials, with an interval that assumes nothing about their distribution."""

import functools
import math
import statistics

from rosbench.model.result import Estimate

CONFIDENCE = 0.95
LEAST_TRIALS = 6


def estimate(values: list[float], unit: str) -> Estimate:
    ordered = sorted(values)
    ranks = interval_ranks(len(ordered))
    return Estimate(
        median=round(statistics.median(ordered), 4),
        ci_low=ordered[ranks[0]] if ranks else None,
        ci_high=ordered[ranks[1]] if ranks else None,
        unit=unit,
        trials=len(ordered),
    )


@functools.cache
def interval_ranks(count: int) -> tuple[int, int] | None:
    """The order statistics that bound the median. They depend on the count alone."""
    if count < LEAST_TRIALS:
        return None
    from scipy.stats import quantile_test  # takes a second, which a short command should not pay

    low, high = quantile_test(list(range(count))).confidence_interval(CONFIDENCE)
    return None if math.isnan(low) or math.isnan(high) else (int(low), int(high))
