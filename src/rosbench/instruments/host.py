"""Controls the host for a trial, and measures what else the host does meanwhile."""

import contextlib
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rosbench.errors import TrialError
from rosbench.instruments.base import Instrument
from rosbench.instruments.cpu import TreeMeter, last_cpus
from rosbench.machine.cgroups import FIRST_VICTIM
from rosbench.machine.conditions import Watch, warnings_for
from rosbench.machine.free_pages import scattered_pages_held
from rosbench.machine.process import Daemon, DaemonProcess
from rosbench.machine.system import format_cpus
from rosbench.model.host import Conditions
from rosbench.model.metrics import Readings
from rosbench.reason import CLOCK_JUMP, Reason

STRESS_NG = "stress-ng"
_STRESS_STOP_S = 5
_WEEK_S = 7 * 86400
# NTP's slewing moves both clocks alike, and it steps the wall clock by no less than 128 ms.
_JUMP_NS = 100_000_000
_CLOCK_READING_NS = 1_000_000


class CpuFrequency(Instrument):
    """This instrument waits for a hot board to cool, and sets the governor and the frequency."""

    order, takes_slices = 5, True

    def applies(self) -> bool:
        return not self.observation.is_passive

    @contextlib.contextmanager
    def around(self) -> Iterator[None]:
        host, trial = self.observation.host, self.observation.trial
        settings, began = self.observation.settings, time.monotonic()
        host.thermal.cool_down(host.say)
        trial.phases.cooling_s = round(time.monotonic() - began, 2)
        change = host.clocks.apply(settings.governor, settings.frequency_mhz)
        trial.evidence |= {
            f"cpufreq.{name}": str(state) for name, state in change.read_back.items()
        }
        if settings.governor or settings.frequency_mhz:
            trial.evidence["cpufreq"] = change.outcome
        if change.reason:
            raise TrialError(change.reason, "invalid")
        yield
        if trial.status == "ok" and (drift := host.clocks.drift_from(change)):
            trial.mark("invalid", drift)


class FreePages(Instrument):
    """This instrument has the processes start in contiguous memory."""

    order, takes_slices = 6, True

    def applies(self) -> bool:
        return not (self.observation.is_passive or self.observation.settings.soak)

    @contextlib.contextmanager
    def around(self) -> Iterator[None]:
        with scattered_pages_held(self.observation.host.system, self.observation.cpus):
            yield


class HostConditions(Instrument):
    """This instrument measures stolen time, other programs' load, temperature and throttling."""

    order, takes_slices = 30, True

    def applies(self) -> bool:
        return True

    def open(self) -> None:
        host = self.observation.host
        self._watch = Watch(host.system, host.thermal, self.observation.cpus)
        self._final: Conditions | None = None

    def close(self) -> None:
        self._final = self._read()

    def write(self, readings: Readings) -> None:
        observation, trial = self.observation, self.observation.trial
        trial.conditions = self._final or self._read()
        if observation.settings.stress:  # stress-ng takes whatever CPU is left.
            trial.conditions.other_load_percent = None
        trial.warn(*warnings_for(trial.conditions))
        if observation.is_passive:  # The rest of a robot is meant to be running.
            trial.warnings.pop("load", None)

    def _read(self) -> Conditions:
        observation = self.observation
        ours = sum(observation.cpu_percent.values()) + observation.other_cpu_percent
        ours = observation.shared_cpu_percent or ours
        pids = observation.subject.pids | observation.subject.helpers
        cpus = set().union(*map(last_cpus, pids.values()))
        conditions = self._watch.finish(ours + observation.harness_cpu_percent, cpus)
        conditions.harness_cpu_percent = round(observation.harness_cpu_percent, 4)
        return conditions


class WallClock(Instrument):
    """This instrument warns if the wall clock jumps during the trial.

    No figure comes from that clock, but DDS orders samples and times its waits by it.
    """

    order, takes_slices = 6, True

    def applies(self) -> bool:
        return not self.observation.is_passive

    @contextlib.contextmanager
    def around(self) -> Iterator[None]:
        before_ns = _wall_clock_lead_ns()
        yield
        if abs(jump_ns := _wall_clock_lead_ns() - before_ns) > _JUMP_NS:
            way = "forwards" if jump_ns > 0 else "back"
            cause = f"the wall clock jumped {way} by {abs(jump_ns) / 1e9:,.1f} s"
            self.observation.trial.warn(Reason(CLOCK_JUMP, cause))


def _wall_clock_lead_ns() -> int:
    """Returns the wall clock minus the monotonic one, and reads again if it was preempted."""
    while True:
        before_ns, wall_ns, after_ns = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if after_ns - before_ns < _CLOCK_READING_NS:
            return wall_ns - after_ns


class Stress(Instrument):
    """This instrument runs stress-ng beside the trial. Its CPU is not the variant's."""

    order = 20

    def applies(self) -> bool:
        return self.observation.settings.stress

    @contextlib.contextmanager
    def around(self) -> Iterator[None]:
        observation, trial = self.observation, self.observation.trial
        identity, cpus = observation.identity, observation.cpus
        # There is a worker for each core, and one that maps, dirties and unmaps memory.
        load = ["--cpu", str(len(cpus)), "--vm", "1", "--vm-bytes", "64M"]
        command = [STRESS_NG, *load, "--timeout", str(_WEEK_S)]
        daemon = Daemon(STRESS_NG, command, "dispatching hogs", stop_signal=signal.SIGINT)
        with tempfile.TemporaryDirectory(prefix="rosbench-") as folder:
            os.chown(folder, identity.uid, identity.gid)
            prefix = [*FIRST_VICTIM, *identity.prefix, "taskset", "--cpu-list", format_cpus(cpus)]
            process = DaemonProcess(daemon, [*prefix, "env", f"--chdir={folder}"], Path(folder))
            try:
                process.await_ready(observation.suite.timeout_s)
                trial.evidence["stress"] = " ".join(load)
                workers = TreeMeter([process.process.pid])
                yield
                if process.wait_readable(0):
                    raise process.exit_error()
                percent = sum(workers.usage().by_name().values())
                trial.evidence["stress_cpu_percent"] = round(percent, 1)
            finally:
                process.stop(_STRESS_STOP_S)


INSTRUMENTS = [CpuFrequency, FreePages, WallClock, Stress, HostConditions]
