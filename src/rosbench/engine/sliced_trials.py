"""Runs the trials of several variants in turns of a fifth of a second.

A host's speed changes within a second. Trials that take turns so quickly meet the same changes,
which then cancel in their ratio. Each is still one sample, in fresh processes.
"""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import methodcaller

from rosbench.engine.trial import LEAD_NS, Hooks, Measurement, start_trial
from rosbench.instruments.base import HostTools
from rosbench.instruments.cpu import CpuMeter
from rosbench.model.result import Trial
from rosbench.records.slices import Slices
from rosbench.workloads.shared.launch import Job

# Each slice begins with cold caches, so shorter ones would add more to the CPU of a light load.
SLICE_NS = 200_000_000
# The instruments are read this long before and after a slice.
_MARGIN_NS = 25_000_000
# Each trial's instruments have this long to open, between the warm-up and the first slice.
_OPENING_NS = 25_000_000


class _Member:
    """A member is one of the trials. Its fault ends it, and leaves the others running."""

    def __init__(self, trial: Trial, job: Job, host: HostTools, hooks: Hooks) -> None:
        self.stack = contextlib.ExitStack()
        self.measurement: Measurement | None = None
        with contextlib.ExitStack() as stack:
            self.measurement = start_trial(stack, trial, job, host, hooks)
            self.stack.push(stack.pop_all())

    def attempt(self, action: Callable[[Measurement], object]) -> None:
        measurement, self.measurement = self.measurement, None
        if measurement:
            with self.stack.pop_all() as stack:
                action(measurement)
                self.stack.push(stack.pop_all())
                self.measurement = measurement

    def wait(self, until_ns: int) -> None:
        self.attempt(methodcaller("watch_until", until_ns))
        time.sleep(max(0, until_ns - time.monotonic_ns()) / 1e9)


def run_sliced(trials: Sequence[tuple[Trial, Job]], host: HostTools, hooks: Hooks) -> None:
    """Fills in the trials, whose jobs have one warm-up and one window. They turn in this order."""
    suite, members, cue_ns = trials[0][1].suite, [], 0
    began = time.monotonic()
    count = round(suite.duration_s * 1e9 / SLICE_NS)
    with contextlib.ExitStack() as stack:
        for trial, job in trials:
            members.append(_Member(trial, job, host, replace(hooks, cue=lambda: cue_ns)))
            stack.push(members[-1].stack)
        # They warm up all at once.
        cue_ns = time.monotonic_ns()
        hold_ns = cue_ns + LEAD_NS + round(suite.warmup_s * 1e9)
        first_ns = hold_ns + len(members) * _OPENING_NS + 2 * _MARGIN_NS
        for place, member in enumerate(members):
            own_ns, cycle_ns = first_ns + place * SLICE_NS, len(members) * SLICE_NS
            member.attempt(
                methodcaller("warm_up", Slices(hold_ns, own_ns, SLICE_NS, cycle_ns, count))
            )
        members[0].wait(hold_ns + _MARGIN_NS)
        for member in members:
            member.attempt(Measurement.open)
        cpu_percent = _take_turns(members, first_ns, count, hooks)
        for member in members:
            member.attempt(methodcaller("close", cpu_percent))
    # The stack has ended and judged each trial. Their overhead has a share of the common warm-up.
    share_s = (time.monotonic() - began) / len(trials)
    for phases in (trial.phases for trial, _ in trials):
        phases.overhead_s = round(max(0, share_s - phases.total_s + phases.warmup_s), 4)


def _take_turns(members: list[_Member], first_ns: int, count: int, hooks: Hooks) -> float:
    """Reads the instruments around each slice, and returns the CPU that all the trials used."""
    meters = {member: CpuMeter(member.measurement.pids) for member in members if member.measurement}
    turns = [(number, member) for number in range(count) for member in members]
    previous: tuple[int, _Member] | None = None
    for place, turn in enumerate([*turns, None]):
        edge_ns = first_ns + place * SLICE_NS
        if turn:
            turn[1].wait(edge_ns - _MARGIN_NS)
            turn[1].attempt(Measurement.resume)
        if previous:
            number, member = previous
            member.wait(edge_ns + _MARGIN_NS)
            member.attempt(methodcaller("pause", (number + 1) * SLICE_NS))
        previous = turn
    hooks.heartbeat()
    return sum(sum(meters[member].percent().values()) for member in members if member.measurement)
