"""All that a soak has measured so far, and writing that into its trial."""

import os
import time

from rosbench.meters.cpu import cpu_time_ns
from rosbench.meters.delivery import Window
from rosbench.meters.memory_track import MOST_STEPS, HeldMemory, MemoryTrack
from rosbench.meters.tally import Tally
from rosbench.model.metrics import Readings
from rosbench.model.result import Trial
from rosbench.model.series import Series
from rosbench.model.soak import CHECK_EVERY_S, HARNESS, Checkpoint, LeakCheck, Soak, Trend
from rosbench.model.wiring import Wiring
from rosbench.run import findings
from rosbench.run.probe_group import ProbeGroup
from rosbench.run.window import LOST_AFTER_NS
from rosbench.stats import trend
from rosbench.stats.distribution import Accumulator

DRAIN_EVERY_S = 0.5


def rehearse() -> None:
    """A fit loads SciPy and takes scratch memory, which must not count as the harness's growth."""
    series = Series(first_s=0, step_s=1, values=[1.0 + n for n in range(MOST_STEPS)])
    for _ in range(2):  # malloc keeps a large block only from its second use on
        trend.judge(series, MOST_STEPS)


class SoakState:
    def __init__(self, wiring: Wiring, group: ProbeGroup, window: Window) -> None:
        self.tally, self._window = Tally(wiring, window), window
        self._pids = group.pids | {HARNESS: os.getpid()}
        buffers = {each.name: each.buffer.size for each in group.probes}
        self._held = {
            name: HeldMemory(pid, buffers.get(name, 0)) for name, pid in self._pids.items()
        }
        self._collects = any(each.collects for each in group.probes)
        self._tracks = {name: MemoryTrack(DRAIN_EVERY_S) for name in self._pids}
        self._rss_mib: dict[str, float] = {}
        self._cpu_ns: dict[str, int] = {}
        self._cpu_at_opening_ns: dict[str, int] = {}
        self._opened_ns = self._sampled_ns = self._until_ns = window.open_ns
        self._trends: dict[str, Trend] = {}
        self._checks: list[LeakCheck] = []

    @property
    def measured_s(self) -> float:
        return (self._until_ns - self._window.open_ns) / 1e9

    @property
    def check_is_due(self) -> bool:
        return self.measured_s // CHECK_EVERY_S > self._last_check_s // CHECK_EVERY_S

    def open(self) -> None:
        self._opened_ns, self._cpu_at_opening_ns = time.monotonic_ns(), self._read_cpu()

    def sample(self, drained_ns: int) -> None:
        """Raises OSError, and changes nothing, if a process is gone."""
        cpu_ns, now_ns = self._read_cpu(), time.monotonic_ns()
        rss = {name: each.read_mib() for name, each in self._held.items()}
        self._cpu_ns, self._sampled_ns, self._rss_mib = cpu_ns, now_ns, rss
        self._until_ns = min(drained_ns, self._window.close_ns)
        for name, track in self._tracks.items():
            # A drain comes at the end of the step that it stands for.
            track.add(max(0, self.measured_s - DRAIN_EVERY_S / 2), rss[name])

    def checkpoint(self, complete: bool = False) -> Checkpoint:
        """With the verdicts of the last `write_into`."""
        in_flight = self._in_flight(complete)
        counts = self.tally.totals(self._until_ns, in_flight)
        return Checkpoint(
            at_s=round(self.measured_s, 3),
            counts=counts | {"in_flight": sum(in_flight.values())},
            latency_us=self.tally.recent.statistics_us(),
            cpu_s={name: round(used / 1e9, 4) for name, used in self._cpu_used_ns().items()},
            rss_mib={name: round(mib, 3) for name, mib in self._rss_mib.items()},
            verdicts={name: each.verdict for name, each in self._trends.items()},
            growth_percent=self._growth_percent(),
        )

    def write_into(self, trial: Trial, readings: Readings, complete: bool) -> Checkpoint:
        """Judges the trends, and brings the trial up to date. `readings` may hold more already."""
        seconds, in_flight = self.measured_s, self._in_flight(complete)
        self._trends = {n: trend.judge(t.series(), seconds) for n, t in self._tracks.items()}
        if self.check_is_due and (growth := self._growth_percent()):
            leaking = [name for name, each in self._trends.items() if each.verdict == "leak"]
            worst = max(growth.values())
            self._checks.append(
                LeakCheck(at_s=round(seconds), growth_percent=worst, leaking=leaking)
            )
        probes = {name: each for name, each in self._trends.items() if name != HARNESS}
        trial.soak = Soak(
            planned_s=(self._window.close_ns - self._window.open_ns) / 1e9,
            measured_s=round(seconds, 3),
            complete=complete,
            in_flight=sum(in_flight.values()),
            processes=probes,
            harness=self._trends[HARNESS],
            checks=list(self._checks),
        )
        self.tally.read(self._until_ns, in_flight, readings)
        self._add_footprint(readings, probes)
        if self._collects:
            readings.values.setdefault("gc_cycles", 0)
            readings.add_absent("allocations_per_message", "a soak does not count allocations")
        findings.record(trial, readings, {}, trial.conditions)
        trial.histograms = {n: each.histogram() for n, each in self.tally.distributions.items()}
        trial.phases.window_s = trial.soak.measured_s
        checkpoint = self.checkpoint(complete)
        self.tally.recent = Accumulator()
        return checkpoint

    def _add_footprint(self, readings: Readings, probes: dict[str, Trend]) -> None:
        used_ns, elapsed_ns = self._cpu_used_ns(), self._sampled_ns - self._opened_ns
        readings.add_per_process("cpu_percent", {n: 100 * used_ns[n] / elapsed_ns for n in probes})
        if events := readings.values["events"]:
            readings.values["cpu_per_event_us"] = sum(used_ns[n] for n in probes) / 1000 / events
        readings.add_per_process("rss_mib", {name: self._rss_mib[name] for name in probes})
        growth = {name: each.last_mib - each.first_mib for name, each in probes.items()}
        readings.add_per_process("rss_growth_mib", growth)

    @property
    def _last_check_s(self) -> float:
        return self._checks[-1].at_s if self._checks else 0

    def _in_flight(self, complete: bool) -> dict[str, int]:
        return self.tally.in_flight(self._until_ns - (0 if complete else LOST_AFTER_NS))

    def _growth_percent(self) -> dict[str, float]:
        found = {name: each.growth_percent for name, each in self._trends.items()}
        return {name: percent for name, percent in found.items() if percent is not None}

    def _read_cpu(self) -> dict[str, int]:
        return {name: cpu_time_ns(pid) for name, pid in self._pids.items()}

    def _cpu_used_ns(self) -> dict[str, int]:
        return {name: used - self._cpu_at_opening_ns[name] for name, used in self._cpu_ns.items()}
