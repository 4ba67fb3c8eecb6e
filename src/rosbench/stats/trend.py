"""Whether a process's RSS grows steadily, rose once, or holds. docs/soak.md has the rule."""

import numpy as np
from numpy.typing import NDArray

from rosbench.model.series import Series
from rosbench.model.soak import LEAK_PERCENT, SHORTEST_JUDGED_S, Trend

_PARTS = 10
_LEAST_STEP = 0.01
# In standard deviations of the rises from one part to the next.
_CLEAR_OF_NOISE = 4

_Floats = NDArray[np.float64]


def judge(rss_mib: Series, seconds: float) -> Trend:
    """Of a series that has at least one value, and covers that long."""
    from scipy.stats import median_abs_deviation  # its import takes a second

    known = [(rss_mib.first_s + n * rss_mib.step_s, v) for n, v in enumerate(rss_mib.values) if v]
    times, values = np.array(known).T
    parts = np.array_split(np.arange(len(values)), min(_PARTS, len(values)))
    levels = np.array([np.median(values[each]) for each in parts])
    first, last = round(float(levels[0]), 3), round(float(levels[-1]), 3)
    trend = Trend(verdict="too short", first_mib=first, last_mib=last, rss_mib=rss_mib)
    if seconds < SHORTEST_JUDGED_S or len(parts) < _PARTS:
        return trend

    rises = np.diff(levels)
    noise = _CLEAR_OF_NOISE * float(median_abs_deviation(rises, scale="normal"))
    # A step that takes a while is shared by two neighbouring rises.
    beyond_usual = rises[:-1] + rises[1:] - 2 * np.median(rises)
    middle = parts[int(beyond_usual.argmax()) + 1]
    if (step := float(beyond_usual.max())) > max(noise, _LEAST_STEP * first):
        around = slice(middle[0] - len(middle), middle[-1] + len(middle) + 1)
        around = slice(max(0, around.start), around.stop)
        steepest = around.start + int(np.diff(values[around]).argmax()) + 1
        trend.step_mib, trend.step_at_s = round(step, 3), round(float(times[steepest]), 1)
        values = np.delete(values - step * (times >= times[steepest]), middle)
        times = np.delete(times, middle)
    else:
        step = 0

    # The fit follows the greater part of the run. The levels show a leak that began late.
    growth = _slope(times, values) * seconds
    if (by_levels := last - first - step) - noise > max(growth, LEAK_PERCENT / 100 * first):
        growth = by_levels
    trend.growth_percent = round(100 * growth / first, 2)
    trend.mib_per_hour = round(growth / seconds * 3600, 3)
    if trend.growth_percent > LEAK_PERCENT:
        trend.verdict = "leak"
    elif step and 100 * (last - first) / first > LEAK_PERCENT:
        trend.verdict = "step"
    else:
        trend.verdict = "flat"
    return trend


def _slope(times: _Floats, values: _Floats) -> float:
    from scipy.stats import theilslopes

    return float(theilslopes(values, times).slope)
