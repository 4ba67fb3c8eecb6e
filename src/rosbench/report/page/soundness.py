"""A result can fit the schema and still make no sense, if it was edited."""

import math
from collections.abc import Iterator

from rosbench.compare.comparable import strays
from rosbench.errors import InputError
from rosbench.model.result import Histogram, Result, Trial, VariantResult
from rosbench.report.markdown import printable

# No meter gives a figure outside these, and a chart's arithmetic would overflow on one.
_SMALLEST, _LARGEST = 1e-30, 1e30


def check(result: Result, name: str) -> None:
    unmatched = strays(result)
    for each in result.variants:
        fault = None
        if each.name in unmatched:
            fault = "does not match its suite"
        elif not all(_is_whole(h) for trial in each.trials for h in trial.histograms.values()):
            fault = "has a histogram that holds no times"
        elif not all(map(_is_in_range, _figures(each))):
            fault = "has a figure that nothing can have measured"
        if fault:
            raise InputError(f"{name} is damaged: its variant '{printable(each.name)}' {fault}.")


def _is_whole(histogram: Histogram) -> bool:
    buckets, counts = histogram.buckets, histogram.counts
    if len(buckets) != len(counts) or histogram.growth <= 1:
        return False
    most = math.log(_LARGEST, histogram.growth) - 1
    return not counts or (
        min(*buckets, *counts) >= 0 and max(buckets) < most and sum(counts) < 2**53
    )


def _is_in_range(value: float | None) -> bool:
    return not value or _SMALLEST < abs(value) < _LARGEST


def _figures(variant: VariantResult) -> Iterator[float | None]:
    for each in variant.summary.values():
        yield from (each.median, each.ci_low, each.ci_high)
    for trial in variant.trials:
        yield from _of_trial(trial)


def _of_trial(trial: Trial) -> Iterator[float | None]:
    yield from trial.metrics.values()
    for each in trial.series.values():
        yield from (each.first_s, each.step_s, *each.values)
