"""One cpufreq policy: the governor and the limits of cores that share a clock."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from rosbench.host.system import System, parse_cpus, read_int, read_text
from rosbench.model.host import FrequencyPolicy
from rosbench.model.suite import Frequency

_DYNAMIC = ("schedutil", "ondemand", "interactive", "conservative")
# These drivers offer two governors only, and their 'powersave' scales with load.
_SELF_SCALING_DRIVERS = ("intel_pstate", "amd-pstate-epp", "amd_pstate_epp")
# The kernel applies new limits from a work queue, so they read back a moment later.
_SETTLE_S = 0.25


@dataclass(frozen=True)
class PolicyState:
    governor: str
    min_khz: int
    max_khz: int

    def __str__(self) -> str:
        low, high = self.min_khz // 1000, self.max_khz // 1000
        return f"{self.governor}, {low if low == high else f'{low}-{high}'} MHz"


class Policy:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.cpus = parse_cpus(read_text(folder / "affected_cpus") or "")
        self.driver = read_text(folder / "scaling_driver")

    def state(self) -> PolicyState:
        return PolicyState(
            read_text(self.folder / "scaling_governor") or "",
            read_int(self.folder / "scaling_min_freq") or 0,
            read_int(self.folder / "scaling_max_freq") or 0,
        )

    def describe(self) -> FrequencyPolicy:
        state = self.state()
        return FrequencyPolicy(
            name=self.name,
            cpus=self.cpus,
            driver=self.driver,
            governor=state.governor or None,
            min_mhz=state.min_khz / 1000 or None,
            max_mhz=state.max_khz / 1000 or None,
        )

    def current_mhz(self) -> float | None:
        return (read_int(self.folder / "scaling_cur_freq") or 0) / 1000 or None

    def writable(self) -> bool:
        return os.access(self.folder / "scaling_governor", os.W_OK)

    def governors(self) -> list[str]:
        return (read_text(self.folder / "scaling_available_governors") or "").split()

    def governor_for(self, wanted: str, current: str) -> str | None:
        """The offered governor that `wanted` means here."""
        choices = [wanted]
        if wanted == "dynamic":
            choices = ["powersave"] if self.driver in _SELF_SCALING_DRIVERS else list(_DYNAMIC)
        if current in choices:
            return current
        return next((each for each in choices if each in self.governors()), None)

    def frequencies_khz(self) -> list[int]:
        """The steps, where the driver lists them. Otherwise the two ends of its range."""
        return self._steps() or [
            read_int(self.folder / f"cpuinfo_{end}_freq") or 0 for end in ("min", "max")
        ]

    def khz_for(self, wanted: Frequency) -> int | None:
        offered = self.frequencies_khz()
        if isinstance(wanted, str):
            return offered[0] if wanted == "min" else offered[-1]
        if self._steps():
            return next((khz for khz in offered if abs(khz - wanted * 1000) < 1000), None)
        return wanted * 1000 if offered[0] <= wanted * 1000 <= offered[-1] else None

    def set(self, wanted: PolicyState) -> PolicyState:
        """Returns what reads back. Raises OSError if the kernel refuses a write."""
        before = self.state()
        writes = [
            ("scaling_min_freq", before.min_khz, wanted.min_khz),
            ("scaling_max_freq", before.max_khz, wanted.max_khz),
        ]
        if wanted.min_khz > before.max_khz:  # the floor may never pass the ceiling
            writes.reverse()
        for name, old, new in [("scaling_governor", before.governor, wanted.governor), *writes]:
            if new != old:
                (self.folder / name).write_text(f"{new}\n")
        deadline = time.monotonic() + _SETTLE_S
        while (state := self.state()) != wanted and time.monotonic() < deadline:
            time.sleep(0.01)
        return state

    def _steps(self) -> list[int]:
        listed = read_text(self.folder / "scaling_available_frequencies") or ""
        return sorted(int(khz) for khz in listed.split())


def policies(system: System) -> list[Policy]:
    """Those with a core online."""
    found = (Policy(folder) for folder in system.glob("sys/devices/system/cpu/cpufreq/policy*"))
    return [policy for policy in found if policy.cpus]
