"""When a probe's timers run: all the time, or in slices that take turns with other probes."""

from typing import NamedTuple


class Schedule(NamedTuple):
    """Timers follow work time, which is the clock's time without the pauses between slices."""

    start_ns: int
    stop_ns: int
    hold_ns: int = 0
    """The first pause begins then, or there is none if this is 0."""
    first_ns: int = 0
    slice_ns: int = 0
    cycle_ns: int = 0

    def work_time(self, time: int) -> int:
        """In a pause, work time stands still just short of the slice's end."""
        if not self.hold_ns or time < self.hold_ns:
            return time
        if time < self.first_ns:
            return self.hold_ns - 1
        cycles, into = divmod(time - self.first_ns, self.cycle_ns)
        return self.hold_ns + cycles * self.slice_ns + min(into, self.slice_ns - 1)

    def clock_time(self, work: int) -> int:
        if not self.hold_ns or work < self.hold_ns:
            return work
        slices, into = divmod(work - self.hold_ns, self.slice_ns)
        return self.first_ns + slices * self.cycle_ns + into
