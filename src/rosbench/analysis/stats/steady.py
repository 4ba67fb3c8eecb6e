"""Finds when a system has settled, and how long a window must be to measure its mean.

The second half of the observed time stands for the steady state. A window is good if it gives that
half's mean wherever it lies. A window of whole periods does, whatever the shape of the load.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# These are errors of one window, as shares of the mean.
_CLOSE, _CHANGED = 0.05, 0.25
# What passes as noise grows with the time that was spent on finding a better window.
_NOISE_BY_SEEN_S = ([30, 120], [0.1, 0.2])
_SLACK = 1.5
_STEP_S, _FINE_STEP_S = 0.1, 0.01
# An event on a window's edge falls on either side by chance, for a step or two.
_SMOOTHED_STEPS = 5
_EARLY_STEPS, _CALM_STEPS = 10, 40
_LASTING_S = 1
# A start that takes this much more CPU time than the rest may be the first of rare bursts.
_BUSY_START_CPU_S, _SEEN_AFTER_BUSY_START_S = 4, 60


@dataclass(frozen=True)
class Signal:
    """A signal is a running total, such as CPU time or a count of messages."""

    times_s: Floats
    totals: Floats
    least_rate: float
    """Errors are shares of the mean rate, or of this if that is smaller."""
    sets_window: bool = True
    """If false, the signal only has to settle, and has no say in the window's length."""

    def rates(self, starts_s: Floats, window_s: float) -> Floats:
        before, after = (
            np.interp(times_s, self.times_s, self.totals)
            for times_s in (starts_s, starts_s + window_s)
        )
        found: Floats = (after - before) / window_s
        return found


@dataclass(frozen=True)
class Steady:
    settled_s: float
    window_s: float
    is_periodic: bool
    """If true, a window of another length would not do."""


def find(
    signals: Sequence[Signal], changed_s: float, seen_s: float, least_window_s: float, is_last: bool
) -> Steady | None:
    """Returns the steady state, or None unless the system settled in the first third of `seen_s`.

    The first signal is CPU time. `changed_s` is when a process last started or ended. With
    `is_last` the observation cannot go on, so a quiet second half is enough.
    """
    loads = [signal for signal in signals if signal.sets_window]
    window_s = _window_s(loads, seen_s, least_window_s)
    if (error := _error(loads, seen_s, window_s)) > np.interp(seen_s, *_NOISE_BY_SEEN_S):
        return None
    settled_s = max([changed_s, *(_settled_s(signal, seen_s, window_s) for signal in signals)])
    if settled_s > seen_s / (2 if is_last and error <= 2 * _CLOSE else 3):
        return None
    whole, late = (signals[0].rates(np.array([s]), seen_s - s)[0] for s in (0, seen_s / 2))
    may_come_again = settled_s > 0 and (whole - late) * seen_s > _BUSY_START_CPU_S
    if may_come_again and seen_s < _SEEN_AFTER_BUSY_START_S and not is_last:
        return None
    # Noise makes a shorter window worse too, but only a period makes a longer one so.
    shorter, longer = (
        max(_error(loads, seen_s, share * window_s) for share in shares)
        for shares in ((0.7, 0.85), (1.15, 1.3))
    )
    is_periodic = shorter > max(2 * error, 2 * _CLOSE) and longer > _SLACK * error
    calm_s = _first_calm_s(signals, changed_s, seen_s, window_s)
    return Steady(min(settled_s, calm_s), window_s, is_periodic)


def last_change_s(sightings: Iterable[Collection[int]], times_s: Sequence[float]) -> float:
    """Returns when a process last started or ended. A short-lived one does not count.

    Each sighting has the indexes into `times_s` at which one process was running.
    """
    changes = [0.0]
    for places in sightings:
        if len(places) * times_s[-1] / len(times_s) >= _LASTING_S:
            first, last = min(places), max(places)
            is_gone = last + 1 < len(times_s) and len(places) == last + 1 - first
            changes.append(times_s[min(last + 1 if is_gone else first - 1, len(times_s) - 1)])
    return max(changes)


def whole_periods_s(weights: Mapping[float, float], least_s: float, most_s: float) -> float:
    """Returns the shortest window that measures periodic loads well, or else the best one.

    `weights` has each period's share of the load. The longest period may exceed `most_s`.
    """

    def error(window_s: float) -> float:
        return sum(weight * _miscount(window_s / period) for period, weight in weights.items())

    candidates = {least_s}
    for period in (period for period in weights if period * 20 > least_s):
        first = math.ceil(least_s / period)
        candidates |= {n * period for n in range(first, max(first, int(most_s / period)) + 1)}
    return round(min(candidates, key=lambda window_s: (max(error(window_s), _CLOSE), window_s)), 6)


def _miscount(periods: float) -> float:
    """Returns the likely relative error of the count of ticks in this many periods."""
    near, far = sorted((periods % 1, 1 - periods % 1))
    return (near if near < _CLOSE and periods > 1 - _CLOSE else far) / periods


def _window_s(signals: Sequence[Signal], seen_s: float, least_s: float) -> float:
    lengths = np.arange(least_s, max(least_s, seen_s / 4) + _STEP_S / 2, _STEP_S)
    errors = np.array([_error(signals, seen_s, length) for length in lengths])
    first = int(np.argmax(errors <= max(_CLOSE, _SLACK * errors.min())))
    if not first:
        return least_s
    # The windows that are good enough lie around a whole number of periods, which is the best.
    near = lengths[first] * np.arange(0.97, 1.2, _FINE_STEP_S / least_s)
    spreads = [
        sum(np.square(_deviations(signal, seen_s, length)).mean() for signal in signals)
        for length in near
    ]
    return max(least_s, round(float(near[np.argmin(spreads)]), 2))


def _error(signals: Sequence[Signal], seen_s: float, window_s: float) -> float:
    return max(float(_smoothed(_deviations(signal, seen_s, window_s)).max()) for signal in signals)


def _deviations(signal: Signal, seen_s: float, window_s: float, whole: bool = False) -> Floats:
    """Returns how far a window at each step is from the mean of the second half."""
    starts = np.arange(0, max(0, seen_s - window_s) + _STEP_S / 2, _STEP_S)
    rates = signal.rates(starts, window_s)
    late = rates[starts >= min(seen_s / 2, starts[-1])]
    mean = float(late.mean())
    found: Floats = np.abs((rates if whole else late) - mean) / max(mean, signal.least_rate)
    return found


def _smoothed(values: Floats) -> Floats:
    width = min(_SMOOTHED_STEPS, len(values))
    medians = np.median(sliding_window_view(values, width), axis=1)
    found: Floats = np.pad(medians, width // 2, mode="edge")
    return found


def _settled_s(signal: Signal, seen_s: float, window_s: float) -> float:
    """Returns the first time at which windows are accurate, and after which none is far off.

    Later windows may be further off than the first ones, since a shared host's speed wanders.
    """
    is_off, is_far = _departures(signal, seen_s, window_s)
    start = int(np.flatnonzero(is_far)[-1]) + 1 if is_far.any() else 0
    while is_off[start : start + _EARLY_STEPS].any():
        start += 1
    return start * _STEP_S


def _first_calm_s(
    signals: Sequence[Signal], changed_s: float, seen_s: float, window_s: float
) -> float:
    """Returns when all signals first stay at their steady level for some seconds.

    A trial need not wait for a later episode, such as a stall of the host, which then passes.
    """
    is_off, is_far = np.any([_departures(signal, seen_s, window_s) for signal in signals], axis=0)
    start = math.ceil(changed_s / _STEP_S)
    while is_off[start : start + _EARLY_STEPS].any() or is_far[start : start + _CALM_STEPS].any():
        start += 1
    return start * _STEP_S


def _departures(signal: Signal, seen_s: float, window_s: float) -> NDArray[np.bool_]:
    """Returns whether the window at each step is inaccurate, and whether it is far off."""
    noise = _error([signal], seen_s, window_s)
    errors = _smoothed(_deviations(signal, seen_s, window_s, whole=True))
    return np.array([errors > max(_CLOSE, noise) * _SLACK, errors > max(_CHANGED, 2 * noise)])
