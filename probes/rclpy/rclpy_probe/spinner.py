"""Spinning at a fixed rate, with a record of what each spin handled."""

import threading
from collections.abc import Callable

from rclpy_probe.clock import NANOS_PER_SECOND, latest_due, now
from rclpy_probe.node import Node
from rclpy_probe.recorder import SPIN, Record

# For the last messages to arrive, once the timers have ended.
_SETTLE_NS = 50_000_000
# One empty spin proves nothing: rclpy ends each pass over its entities with one.
_EMPTY_SPINS = 100
_FLUSHED = 1


class PacedSpinner:
    def __init__(
        self, node: Node, spin_once: Callable[[], None], record: Record, stopped: threading.Event
    ) -> None:
        self._node, self._spin_once, self._record, self._stopped = node, spin_once, record, stopped

    def spin(self, start: int, stop: int, period: int) -> None:
        source = self._node.row.callbacks[0].id
        due = start + period
        while due < stop and self._sleep_until(due):
            self._record(now(), due, self._count_one_spin(), source, 0, SPIN)
            due = latest_due(due, period, now()) + period
        if self._sleep_until(stop + _SETTLE_NS):
            time = now()
            self._flush()
            self._record(time, 0, 0, source, _FLUSHED, SPIN)

    def _flush(self) -> None:
        """Takes what is still queued, which tells a backlog from a loss."""
        empty = 0
        while empty < _EMPTY_SPINS and not self._stopped.is_set():
            empty = 0 if self._count_one_spin() else empty + 1

    def _count_one_spin(self) -> int:
        before = self._node.handled
        self._spin_once()
        return self._node.handled - before

    def _sleep_until(self, time: int) -> bool:
        """False if the stop came first."""
        while (left := time - now()) > 0 and not self._stopped.wait(left / NANOS_PER_SECOND):
            pass
        return not self._stopped.is_set()
