"""The trials of a run, in order, and how long they should take."""

import random
from dataclasses import dataclass, field

from rosbench.errors import InputError
from rosbench.host.system import System
from rosbench.meters.records import buffer_bytes
from rosbench.model.access import Access
from rosbench.model.result import TrialKind, VariantResult
from rosbench.model.suite import Suite
from rosbench.model.wiring import Wiring
from rosbench.run import bag
from rosbench.run.availability import NOT_RUN
from rosbench.run.window import longest_s
from rosbench.suite.tables import compile_tables

_DISCOVERY_AND_OVERHEAD_S = 0.5
# The buffers themselves, the harness's copy, its sorted copy, and the sort's keys.
_ANALYSIS_COPIES = 4


@dataclass(frozen=True)
class Step:
    variant: str
    round: int
    kind: TrialKind


@dataclass(frozen=True)
class Plan:
    suite: Suite
    variants: list[VariantResult]
    steps: list[Step]
    cpus: list[int]
    seed: int
    access: Access = field(default_factory=Access)

    @property
    def trial_s(self) -> float:
        return self.suite.warmup_s + self.suite.duration_s + _DISCOVERY_AND_OVERHEAD_S


def runnable(variants: list[VariantResult]) -> list[VariantResult]:
    return [each for each in variants if each.reason == NOT_RUN]


def schedule(names: list[str], repeats: int, counters: bool, seed: int) -> list[Step]:
    """Each round runs every variant once, shuffled, so that drift falls on all alike."""
    shuffler = random.Random(seed)
    kinds: list[TrialKind] = ["timing"] * repeats
    if counters:
        kinds.append("counters")
    return [
        Step(name, number, kind)
        for number, kind in enumerate(kinds, start=1)
        for name in shuffler.sample(names, len(names))
    ]


def countable(steps: list[Step], variants: list[VariantResult]) -> list[Step]:
    """perf attaches to running processes, so those that hyperfine times get no counters trial."""
    timed = {each.name for each in variants if each.settings.exit_on}
    return [each for each in steps if each.kind == "timing" or each.variant not in timed]


def check_room(suite: Suite, names: list[str], system: System) -> None:
    available = system.memory_bytes("MemAvailable")
    for variant in (each for each in suite.variants if each.name in names):
        wiring = Wiring(suite.graphs[variant.graph])
        tables = compile_tables(wiring, variant.settings, "/")
        seconds = suite.warmup_s + suite.duration_s
        if variant.settings.record:
            bag.check_space(wiring, longest_s(suite, wiring))
        needed = _ANALYSIS_COPIES * sum(buffer_bytes(t.records_per_s, seconds) for t in tables)
        if available and needed > available:
            raise InputError(
                f"a trial of {seconds:g} s needs {needed / 2**30:.1f} GiB for its records, and "
                f"{available / 2**30:.1f} GiB is free. Use a shorter --duration and more --repeats."
            )
