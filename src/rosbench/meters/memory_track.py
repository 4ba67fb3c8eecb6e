"""A process's RSS through a window of any length, in a bounded number of steps."""

import numpy as np

from rosbench.model.series import Series

MOST_STEPS = 240


class MemoryTrack:
    """The mean of each step. When the steps run out, each two become one."""

    def __init__(self, step_s: float) -> None:
        self._step_s, self._used = step_s, 0
        self._sums_and_counts = np.zeros((MOST_STEPS, 2))

    def add(self, at_s: float, mib: float) -> None:
        while (step := int(at_s / self._step_s)) >= MOST_STEPS:
            pairs = self._sums_and_counts.reshape(-1, 2, 2).sum(axis=1)
            self._sums_and_counts = np.concatenate([pairs, np.zeros_like(pairs)])
            self._step_s *= 2
        self._sums_and_counts[step] += mib, 1
        self._used = step + 1

    def series(self) -> Series:
        steps = self._sums_and_counts[: self._used].tolist()
        values = [round(total / count, 3) if count else None for total, count in steps]
        return Series(first_s=self._step_s / 2, step_s=self._step_s, values=values)
