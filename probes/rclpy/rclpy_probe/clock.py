"""The one clock that the harness and every probe share, and the kernel's timer slack."""

import ctypes
import time

NANOS_PER_SECOND = 1_000_000_000

_SET_TIMER_SLACK, _GET_TIMER_SLACK = 29, 30
_STEPS_PER_READING = range(50)

now = time.monotonic_ns


def latest_due(oldest_due: int, period: int, moment: int) -> int:
    """The latest point of a schedule that has passed. Missed periods are skipped, as in ROS."""
    return moment - (moment - oldest_due) % period


def burn_cpu(duration: int) -> None:
    """Uses that much of the thread's CPU time. Like any work in Python, it needs the GIL."""
    end = time.thread_time_ns() + duration
    while time.thread_time_ns() < end:
        for _ in _STEPS_PER_READING:  # reading the clock is a system call; this is user time
            pass


def set_timer_slack(nanos: int) -> None:
    """Of this thread, and of those that it starts from now on."""
    _prctl(_SET_TIMER_SLACK, nanos)


def timer_slack() -> int:
    return _prctl(_GET_TIMER_SLACK, 0)


def _prctl(option: int, argument: int) -> int:
    return int(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (argument, 0, 0, 0))))
