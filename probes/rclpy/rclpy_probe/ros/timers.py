"""Timers that keep to a schedule on the shared clock."""

from rclpy.clock import Clock
from rclpy.node import Node as RosNode
from rclpy.timer import Timer

from rclpy_probe.clock import NANOS_PER_SECOND, now
from rclpy_probe.node import Node

_UNINTERRUPTED_NS = 30_000
_ALIGNED_NS, _OFF_SCHEDULE_NS = 50_000, 200_000


def add_timer(ros_node: RosNode, clock: Clock, node: Node, index: int, first_due: int) -> None:
    """Between slices the period is stretched over the pause, one tick ahead of it."""
    period = node.row.callbacks[index].period_ns

    def on_tick() -> None:
        nonlocal period
        next_due = _next_due(timer)
        if upcoming := node.on_tick(index, next_due - period):
            due, gap = upcoming
            if gap != period:
                timer.timer_period_ns = period = gap
            if abs(due - next_due) > _OFF_SCHEDULE_NS:  # Ticks were skipped.
                _align(timer, due, period)

    timer = ros_node.create_timer(period / NANOS_PER_SECOND, on_tick, clock=clock)
    _align(timer, first_due, period)


def _align(timer: Timer, due: int, period: int) -> None:
    # rclpy has no way to set a timer's phase, but a reset makes it due in one period, so the period
    # is swapped for the moment of the reset. A reset that was interrupted is done again.
    for _ in range(5):
        timer.timer_period_ns = max(due - now(), 0)
        timer.reset()
        timer.timer_period_ns = period
        if _next_due(timer) - due < _ALIGNED_NS:
            break


def _next_due(timer: Timer) -> int:
    """The two clocks cannot be read at once, so a reading that was interrupted is taken again."""
    for _ in range(3):
        before = now()
        remaining: int = timer.time_until_next_call()
        if now() - before < _UNINTERRUPTED_NS:
            break
    return before + remaining
