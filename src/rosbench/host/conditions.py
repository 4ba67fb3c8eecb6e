"""What else the host did during a window, and whether it spoiled the figures."""

import os
import time

from rosbench.host.cpufreq import policies
from rosbench.host.system import System
from rosbench.host.thermal import Thermal
from rosbench.model.host import Conditions

_STEAL_PERCENT = 2
_OTHER_LOAD_PERCENT = 15
_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Watch:
    """Starts on construction."""

    def __init__(self, system: System, thermal: Thermal, cpus: list[int]) -> None:
        self._system, self._thermal, self._cpus = system, thermal, cpus
        self._throttling = thermal.throttling()
        self._began = time.monotonic()
        self._times = self._idle_and_stolen_s()

    def finish(self, own_cpu_percent: float, last_cpus: set[int]) -> Conditions:
        times = self._idle_and_stolen_s()
        elapsed = time.monotonic() - self._began
        found = policies(self._system)
        conditions = Conditions(
            temperature_c=self._thermal.temperature_c(),
            throttled=self._thermal.throttling().since(self._throttling),
            frequency_mhz={each.name: mhz for each in found if (mhz := each.current_mhz())},
            ran_on=[each.name for each in found if last_cpus & set(each.cpus)],
        )
        if times and self._times:
            idle, stolen = (
                100 * (now - then) / elapsed for now, then in zip(times, self._times, strict=True)
            )
            # The kernel times idleness exactly, while busy time is sampled on the tick, and a
            # periodic workload can keep in step with the tick.
            busy = 100 * len(self._cpus) - idle - stolen
            conditions.steal_percent = round(stolen / len(self._cpus), 2)
            conditions.other_load_percent = round(max(0, busy - own_cpu_percent), 2)
        return conditions

    def _idle_and_stolen_s(self) -> tuple[float, float] | None:
        names = {f"cpu{cpu}" for cpu in self._cpus}
        lines = (line.split() for line in (self._system.read("proc/stat") or "").splitlines())
        rows = [row for row in lines if row and row[0] in names]
        if len(rows) < len(names):
            return None
        idle = sum(int(row[4]) + int(row[5]) for row in rows)
        return idle / _TICKS_PER_S, sum(int(row[8]) for row in rows) / _TICKS_PER_S


def warnings_for(conditions: Conditions) -> dict[str, str]:
    found = {}
    if (steal := conditions.steal_percent or 0) > _STEAL_PERCENT:
        found["steal"] = (
            f"the hypervisor took {steal:.1f}% of the CPU time, which inflates the tails. "
            "Run again later, or on a dedicated machine."
        )
    if (load := conditions.other_load_percent or 0) > _OTHER_LOAD_PERCENT:
        found["load"] = (
            f"other programs used {load:.0f}% of a core. Close them, or keep clear with --cpus."
        )
    if conditions.throttled:
        at = f" at {conditions.temperature_c:.0f} C" if conditions.temperature_c else ""
        found["throttling"] = f"the CPU was throttled{at}. Improve its cooling or power supply."
    return found
