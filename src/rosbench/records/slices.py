"""Probes can work in slices of time, and their records then have the pauses taken out.

Work time is the clock's time without those pauses. A sliced trial's window is in work time.
"""

from dataclasses import dataclass

import numpy as np

from rosbench.records.buffer import Batch, Kind


@dataclass(frozen=True)
class Slices:
    hold_ns: int
    """The warm-up ends then, and the first pause begins."""
    first_ns: int
    slice_ns: int
    cycle_ns: int
    """This is the time from one slice's beginning to the next one's."""
    count: int

    def beginning_ns(self, number: int) -> int:
        return self.first_ns + number * self.cycle_ns

    @property
    def end_ns(self) -> int:
        return self.beginning_ns(self.count - 1) + self.slice_ns


class WorkClock:
    """This clock puts a trial's batches into work time, and must get them in order.

    What happens in a pause belongs to the slice before, so a message that is under way as the
    timers stop has its true latency. The next slice is put off if it would otherwise overlap that.
    """

    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        self._number, self._shift_ns, self._newest_ns = -1, 0, 0

    def convert(self, batch: Batch) -> Batch:
        slices, records = self._slices, batch.records.copy()
        numbers = ((records["time"] - slices.first_ns) // slices.cycle_ns).clip(
            self._number, slices.count - 1
        )
        for number in np.unique(numbers).tolist():
            rows = numbers == number
            times = records["time"][rows]
            if number > self._number:
                pauses_ns = slices.beginning_ns(number) - slices.hold_ns - number * slices.slice_ns
                self._shift_ns = min(pauses_ns, int(times.min()) - self._newest_ns)
                self._number = number
            records["time"][rows] -= self._shift_ns
            records["detail"][rows & (records["kind"] == Kind.TICK)] -= self._shift_ns
            # The harness asks for a count of the heap during a pause, and that is no work.
            work_ns = records["time"][rows & (records["kind"] != Kind.HEAP)]
            self._newest_ns = int(work_ns.max(initial=self._newest_ns))
        return Batch([records], batch.until_ns - self._shift_ns)
