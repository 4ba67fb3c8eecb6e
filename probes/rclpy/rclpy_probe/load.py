"""What a callback does beside busy work: a control step, garbage and a leak."""

import math
import weakref
from collections import deque
from collections.abc import Callable

from rclpy_probe.clock import now
from rclpy_probe.control import Controller, Loopback
from rclpy_probe.endpoint import payload
from rclpy_probe.recorder import CONTROL, Record
from rclpy_probe.table import CallbackRow

Load = Callable[[int], None]
"""Takes the run's sequence number."""

_NODE_BYTES, _KEPT_LISTS = 64, 256
_UNSIGNED = 2**64 - 1


def loads_of(row: CallbackRow, record: Record) -> list[Load]:
    """In the order in which they run."""
    loads: list[Load] = []
    if row.control:
        loads.append(_control(row, record))
    if row.garbage_bytes:
        loads.append(Garbage(row.garbage_bytes).churn)
    if row.leak_bytes:
        leaked: list[object] = []
        loads.append(lambda _sequence: leaked.append(payload(row.leak_bytes)))
    return loads


def _control(row: CallbackRow, record: Record) -> Load:
    controller, loopback = Controller(row.period_ns), Loopback()
    weakref.finalize(controller, loopback.close)

    def step(sequence: int) -> None:
        state = controller.step()
        read_back, nanoradians = loopback.carry(state), round(state[1] * 1e9) & _UNSIGNED
        record(now(), sequence, nanoradians, row.id, read_back, CONTROL)

    return step


class Link:
    __slots__ = ("next", "previous", "sequence")

    def __init__(self, previous: "Link | None", sequence: int) -> None:
        self.previous, self.sequence = previous, sequence
        self.next: Link | None = None


class Garbage:
    """Allocation pressure. Links both ways make cycles, which only the collector can free."""

    def __init__(self, size: int) -> None:
        self._after_first = range(math.ceil(size / _NODE_BYTES) - 1)
        self.kept: deque[Link] = deque(maxlen=_KEPT_LISTS)

    def churn(self, sequence: int) -> None:
        first = last = Link(None, sequence)
        for _ in self._after_first:
            last.next = link = Link(last, sequence)
            last = link
        self.kept.append(first)
