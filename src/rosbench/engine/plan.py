"""A plan lists the trials of a run, in order, and how long they should take."""

import functools
import random
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from rosbench.engine.options import Options
from rosbench.engine.timing import needs_pilot, timing_of
from rosbench.errors import InputError
from rosbench.middleware.base import Setup
from rosbench.model.provenance import Access
from rosbench.model.result import PairWay, StudyKind, Timing, TrialKind, VariantResult, timed
from rosbench.model.soak import LONGEST_S
from rosbench.model.suite import Settings, Suite, Variant
from rosbench.model.wiring import Wiring
from rosbench.reason import NOT_RUN
from rosbench.workloads.base import workload_of

_DISCOVERY_AND_OVERHEAD_S = 0.5


@dataclass(frozen=True)
class Step:
    """A step asks for one trial of a variant."""

    variant: str
    round: int
    kind: TrialKind
    group: int | None = None
    """A counters trial counts this group of perf's hardware events."""
    study: StudyKind | None = None
    """This makes it an extra trial, which the variant's trials and summary leave out."""
    way: PairWay = "in turn"
    """A gate runs the trials of its two arms in this way."""
    turns: tuple[str, ...] = field(default=(), compare=False)
    """These variants take turns in slices, in this order. The steps of the others follow."""


@dataclass(frozen=True)
class Plan:
    suite: Suite
    variants: list[VariantResult]
    steps: list[Step]
    cpus: list[int]
    seed: int
    access: Access = field(default_factory=Access)

    def seconds_of(self, step: Step) -> float:
        """Returns how long a step should take. A rate search runs several trials in one."""
        variant = self._by_name[step.variant]
        search = variant.settings.highest_rate
        steps = search.usual_steps if search and not step.study else 1
        return trial_s(self.suite, variant.timing) * steps

    @property
    def total_s(self) -> float:
        return sum(map(self.seconds_of, self.steps))

    @property
    def piloted(self) -> list[VariantResult]:
        """Returns the variants that need a pilot run before their first trial."""
        names = {step.variant for step in self.steps}
        planned = (variant for variant in self.variants if variant.name in names)
        return [variant for variant in planned if needs_pilot(self.suite, variant)]

    @functools.cached_property
    def _by_name(self) -> dict[str, VariantResult]:
        return {variant.name: variant for variant in self.variants}


def trial_s(suite: Suite, timing: Timing | None = None) -> float:
    if timing is None:
        return suite.warmup_s + suite.duration_s + _DISCOVERY_AND_OVERHEAD_S
    return timing.warmup_s + timing.window_s + (timing.overhead_s or _DISCOVERY_AND_OVERHEAD_S)


def runnable(variants: list[VariantResult]) -> list[VariantResult]:
    return [variant for variant in variants if variant.is_pending]


def pending_result(variant: Variant | VariantResult) -> VariantResult:
    """Returns the entry of a variant that can run, and has no trial yet."""
    workload = workload_of(variant.settings)
    return VariantResult(
        name=variant.name,
        status="unavailable",
        reason=str(NOT_RUN),
        reason_codes=[NOT_RUN.code],
        kind=workload.kind,
        headline=workload.headline,
        settings=variant.settings,
        notes=list(variant.notes),
    )


def counts_hardware_events(settings: Settings) -> bool:
    """Tells whether the variant gets counters trials. They would make a soak twice as long."""
    return workload_of(settings).counts_hardware_events and not settings.soak


def make_plan(suite: Suite, options: Options, variants: list[VariantResult], groups: int) -> Plan:
    """Plans the rounds and the studies. perf has `groups` groups of hardware events."""
    seed = secrets.randbelow(2**31) if options.seed is None else options.seed
    names = [variant.name for variant in runnable(variants)]
    counted = {variant.name for variant in variants if counts_hardware_events(variant.settings)}
    steps = [
        step
        for step in shuffled_rounds(names, suite.repeats, groups, seed)
        if step.kind == "timing" or step.variant in counted
    ]
    # Studies come last, so that what they leave in the caches disturbs no measured trial.
    rounds = enumerate(options.studies, start=max((step.round for step in steps), default=0) + 1)
    steps += [Step(name, number, "timing", study=kind) for number, kind in rounds for name in names]
    return Plan(suite, variants, steps, options.usable_cpus(), seed, options.access)


def shuffled_rounds(names: list[str], repeats: int, groups: int, seed: int) -> list[Step]:
    """Returns rounds that each run every variant once, shuffled so that drift affects all alike.

    The last `groups` rounds count one group of hardware events each.
    """
    shuffler = random.Random(seed)
    return [
        Step(name, number, "timing" if group is None else "counters", group)
        for number, group in enumerate([*[None] * repeats, *range(groups)], start=1)
        for name in shuffler.sample(names, len(names))
    ]


def require_feasible(suite: Suite, names: Collection[str], studies: Sequence[StudyKind]) -> None:
    """Raises InputError if a trial of one of these variants would be too long or too large."""
    chosen = set(names)
    wiring_of = functools.cache(lambda graph: Wiring(suite.graphs[graph]))
    for variant in suite.variants:
        if variant.name not in chosen or variant.unsuitable:
            continue
        settings, wiring = variant.settings, wiring_of(variant.graph)
        if settings.soak and suite.duration_s > LONGEST_S:
            raise InputError(
                f"a soak lasts at most {LONGEST_S // 3600} hours, and this one has "
                f"{suite.duration_s / 3600:.6g}. Use a shorter --duration."
            )
        if settings.soak and studies:
            raise InputError(
                f"--{studies[0]} would record all of the soak {variant.name}. Give a short "
                "--duration, and leave out --soak or add --set soak=false."
            )
        setup = Setup(timed(suite, timing_of(suite, settings, wiring)), settings, wiring)
        workload_of(settings).require_resources(setup, variant.name)
