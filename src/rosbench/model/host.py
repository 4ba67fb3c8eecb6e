"""These records describe the machine that measured, and its condition during a trial."""

import re
from typing import Literal

from rosbench.model.base import Figure, PlainRecord, Record

ONE_KIND_WITHIN = 1.15
"""Cores of one kind can differ in their top speed, by up to this factor."""


class FrequencyPolicy(Record):
    """A frequency policy is a group of cores that share a clock."""

    name: str
    """This is the kernel's name for the policy, such as policy0."""
    cpus: list[int]
    """These cores share the clock."""
    driver: str | None
    """This cpufreq driver sets the clock."""
    governor: str | None
    """This cpufreq governor chooses the frequency."""
    min_mhz: float | None
    """This is the lowest frequency."""
    max_mhz: float | None
    """This is the highest frequency."""
    energy_preference: str | None = None
    """A laptop changes this preference between battery and mains. Older results lack it."""


class Host(Record):
    """The host is the machine that measured. Its name is never stored. An unknown fact is null."""

    architecture: str
    """This is the CPU's architecture, such as x86_64."""
    board: str | None
    """This is the board's model, such as a Raspberry Pi's."""
    cpu_model: str | None
    """This is the CPU's model, or on Arm the kinds of usable core. It is null under emulation."""
    cpu_mhz: float | None
    """This is the clock speed that the host reports."""
    online_cpus: list[int]
    """These cores were online."""
    usable_cpus: list[int]
    """The probes could run on these cores."""
    cpu_quota: float | None
    """A control group limited the run to this many cores."""
    memory_mib: float | None
    """The host has this much memory."""
    memory_limit_mib: float | None = None
    """A control group limited the run to this much memory, which is less than the host has."""
    os: str | None
    """This is the name and version of the operating system."""
    kernel: str
    """This is the kernel's release."""
    virtualization: str
    """This is the kind of virtual machine, or 'none'."""
    container: bool
    """If true, the run was in a container."""
    emulated: bool
    """If true, the CPU was emulated, and the timings mean nothing."""
    frequency_policies: list[FrequencyPolicy]
    """These are the policies as they were before the run changed anything."""
    power_mode: str | None
    """This is a Jetson's nvpmodel mode."""
    temperature_c: float | None
    """The CPU had this temperature before the run."""
    instance_type: str | None = None
    """This is the Amazon EC2 instance type, such as c7g.xlarge."""
    fixed_frequency: bool = False
    """If true, the CPU is known to have one clock speed and no governor, as a Graviton does."""
    preempt_rt: bool | None = None
    """If true, the kernel is fully preemptible."""
    isolated_cpus: list[int] = []
    """isolcpus keeps these cores out of the scheduler's load balancing."""

    @property
    def cores(self) -> float:
        """Returns how many cores' worth of time the run could use."""
        return min(len(self.usable_cpus), self.cpu_quota or len(self.usable_cpus))

    @property
    def usable_policies(self) -> list[FrequencyPolicy]:
        usable = set(self.usable_cpus)
        return [policy for policy in self.frequency_policies if usable.intersection(policy.cpus)]


class Conditions(PlainRecord):
    """The conditions say what else happened on the host during one window."""

    steal_percent: Figure | None = None
    """The hypervisor gave this share of the usable cores' time to others."""
    other_load_percent: Figure | None = None
    """Other programs used this much CPU on the usable cores, in percent of one core."""
    harness_cpu_percent: Figure | None = None
    """rosbench and its perf processes used this much CPU, in percent of one core."""
    temperature_c: float | None = None
    """This is the CPU's temperature."""
    throttled: bool | None = None
    """If true, the CPU was throttled."""
    frequency_mhz: dict[str, float] = {}
    """Each policy had this frequency at the window's end."""
    ran_on: list[str] = []
    """The probes' threads last ran on the cores of these policies."""


Outcome = Literal["applied", "unavailable", "ineffective"]


_MOST_CPUS = 8192


def parse_cpus(text: str) -> list[int]:
    """Reads a list of cores such as '0-2,5' or '0 1 2 5', or raises ValueError."""
    cpus: set[int] = set()
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < _MOST_CPUS:
            raise ValueError(part)
        cpus.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(cpus)
