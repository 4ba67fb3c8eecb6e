"""The live part of a trial: warm-up, window and drain, with every meter read at its edges."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from rosbench.host.conditions import Watch
from rosbench.host.system import System
from rosbench.host.thermal import Thermal
from rosbench.meters.cpu import CpuMeter, last_cpus
from rosbench.meters.delivery import Window, deliveries
from rosbench.meters.perf import PerfMeter
from rosbench.meters.process import ProcessView, loopback_bytes, view_process
from rosbench.meters.records import Log
from rosbench.model.host import Conditions
from rosbench.run.launch import Job
from rosbench.run.probe_group import ProbeGroup

# Time for every probe to hear the start and set its timers.
_LEAD_NS = 50_000_000
# After the window, looks at whether every message has arrived. The rest are lost.
_DRAIN_LOOKS_NS = (10_000_000, 100_000_000, 400_000_000, 1_000_000_000)
_SETTLE_NS = 200_000_000
_HEARTBEAT_NS = 5_000_000_000

EXTRA_RECORDING_S = (_LEAD_NS + _DRAIN_LOOKS_NS[-1]) / 1e9


@dataclass(frozen=True)
class Surroundings:
    system: System
    thermal: Thermal
    heartbeat: Callable[[], None]
    """Called every few seconds of a long wait."""


@dataclass(frozen=True)
class Observation:
    window: Window
    log: Log
    cpu_percent: dict[str, float]
    views: dict[str, ProcessView]
    loopback_bytes: int
    conditions: Conditions
    late_s: float
    """How long after an edge of the window its meters were read."""


def observe(job: Job, group: ProbeGroup, perf: PerfMeter, around: Surroundings) -> Observation:
    start_ns = time.monotonic_ns() + _LEAD_NS
    open_ns = start_ns + round(job.suite.warmup_s * 1e9)
    window = Window(start_ns, open_ns, open_ns + round(job.suite.duration_s * 1e9))
    # Timers go on through the drain, so that the last messages meet the same load as the rest.
    group.start(start_ns, window.close_ns + _DRAIN_LOOKS_NS[-1])
    any_pid = group.probes[0].process.pid

    _wait(group, window.open_ns, around.heartbeat)
    probes_cpu = CpuMeter(group.pids)
    late_ns = time.monotonic_ns() - window.open_ns
    perf.start()
    watch = Watch(around.system, around.thermal, job.cpus)
    loopback_before = loopback_bytes(any_pid)
    harness_cpu = CpuMeter({"harness": os.getpid(), **perf.pids})

    _wait(group, window.close_ns, around.heartbeat)
    cpu_percent = probes_cpu.percent()
    late_ns = max(late_ns, time.monotonic_ns() - window.close_ns)
    harness_percent = sum(harness_cpu.percent().values())
    perf.stop()
    cpus = set().union(*map(last_cpus, group.pids.values()))
    conditions = watch.finish(sum(cpu_percent.values()) + harness_percent, cpus)
    conditions.harness_cpu_percent = round(harness_percent, 4)

    log = _drain(job, group, window)
    # Reading smaps holds a lock that the probe's allocator needs, so it waits for the drain.
    views = {p.name: view_process(p.process.pid, p.buffer.size) for p in group.probes}
    views |= {each.name: view_process(each.process.pid, 0) for each in group.companions}
    sent_bytes = loopback_bytes(any_pid) - loopback_before
    return Observation(window, log, cpu_percent, views, sent_bytes, conditions, late_ns / 1e9)


def await_silence(group: ProbeGroup, window: Window) -> None:
    """Until the timers have ended, and their last messages have had time to arrive."""
    group.sleep_until(window.close_ns + _DRAIN_LOOKS_NS[-1] + _SETTLE_NS)


def _wait(group: ProbeGroup, until_ns: int, heartbeat: Callable[[], None]) -> None:
    while until_ns - time.monotonic_ns() > _HEARTBEAT_NS + 1e9:
        group.sleep_until(time.monotonic_ns() + _HEARTBEAT_NS)
        heartbeat()
    group.sleep_until(until_ns)


def _drain(job: Job, group: ProbeGroup, window: Window) -> Log:
    for delay_ns in _DRAIN_LOOKS_NS:
        group.sleep_until(window.close_ns + delay_ns)
        log = group.read_log()
        if not any(each.lost for each in deliveries(log, job.wiring, window)):
            break
    return log
