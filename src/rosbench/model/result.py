"""A result holds all that one run found. results-schema/README.md has the rules for changing it."""

import math
from collections import Counter
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, model_validator

from rosbench.model import kinds
from rosbench.model.base import STORED, Figure, PlainRecord, Record
from rosbench.model.discovered import DiscoveredGraph
from rosbench.model.host import Conditions, Host
from rosbench.model.metrics import Series
from rosbench.model.profiling import Profile, Trace
from rosbench.model.provenance import Provenance
from rosbench.model.rate_search import RateStep
from rosbench.model.soak import Soak
from rosbench.model.suite import Budget, Settings, Suite
from rosbench.reason import LEAK, NOT_RUN, Reason, explain

SCHEMA_VERSION = 1
MOST_SHARDS = 1000
_LONGEST_NS = 1e30

Status = Literal["ok", "unavailable", "invalid", "failed"]
TrialStatus = Literal["ok", "invalid", "failed", "spoiled"]
TrialKind = Literal["timing", "counters"]
StudyKind = Literal["profile", "trace"]
Evidence = dict[str, str | int | float | bool]


class Timing(Record):
    """A timing is the warm-up and window that rosbench chose, where the user left them open."""

    warmup_s: float = Field(ge=0)
    """This much time passed before each window opened."""
    window_s: float = Field(gt=0)
    """Each window lasted this long."""
    state: Literal["steady", "idle", "unsettled"] = "steady"
    """The state says whether the processes settled, did no work, or never settled."""
    reason: str
    """The reason says what these lengths were chosen from."""
    periodic: bool = False
    """If true, the window spans whole periods of the load, so no other length would do."""
    sliced: bool = False
    """If true, the window is short so that the variant can take turns with others in slices."""
    ended: list[str] = []
    """These processes ended while they were watched, and so are in no figure."""
    watched_s: float = 0
    """The processes were watched for this long. With 0, the lengths follow from the graph."""
    started_s: float | None = None
    """The last process, regular callback or topic started this long after the launch."""
    period_s: float | None = None
    """The slowest regular callback or topic repeats this often. It is 0 if all are fast, and null
    if none was traced."""
    overhead_s: float | None = None
    """The processes took this long to start and to stop when they were watched."""
    recurring: list[str] = []
    """These processes, callbacks and topics stopped and started again, so a stop is no fault."""


def timed(suite: Suite, timing: Timing | None) -> Suite:
    """Returns the suite with the warm-up and window of one variant."""
    if timing is None:
        return suite
    return suite.model_copy(update={"warmup_s": timing.warmup_s, "duration_s": timing.window_s})


class BudgetCheck(Record):
    """A budget check says how a run fared against one of its suite's budgets."""

    budget: Budget
    """This is the budget as the suite states it."""
    status: Literal["kept", "broken", "unchecked", "left-out"]
    """It is unchecked if a figure is missing, and left out if --only left a variant out."""
    median: float | None = None
    """This is the figure that was checked against the limit."""
    ci_low: float | None = None
    """This is the lower end of the figure's 95% interval."""
    ci_high: float | None = None
    """This is the upper end of the figure's 95% interval."""
    finding: str
    """The finding states the figure and its limit, or says why there is no figure."""

    @property
    def fails(self) -> bool:
        return self.status in ("broken", "unchecked")


class Shard(Record):
    """A shard is the part of a suite that one machine runs."""

    index: int = Field(ge=1, le=MOST_SHARDS)
    """This is the shard's number, which starts at 1."""
    count: int = Field(ge=1, le=MOST_SHARDS)
    """The suite was divided into this many shards."""
    only: list[str] = []
    """These variants were divided, if --only left out some of the suite's."""

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class MergedRun(Record):
    """A merged run is one of the runs that `merge` made a result of."""

    started_at: str
    """The run started at this time, in ISO 8601."""
    seed: int
    """The seed set the order of the run's trials."""
    shard: Shard | None
    """The run measured this part of the suite, or all of it if this is null."""
    kernel: str
    """The run's host had this kernel release."""
    repeats: int
    """The run planned this many trials of each variant."""
    variants: list[str]
    """The run has trials of these variants."""
    round_offset: int
    """This was added to its trials' rounds, so that none pairs with another run's trial."""


class Histogram(PlainRecord):
    """A histogram counts times. Bucket b spans growth**b to growth**(b+1) nanoseconds."""

    growth: float = Field(gt=1)
    """Each bucket is wider than the one before it by this factor."""
    buckets: list[Annotated[int, Field(ge=0)]]
    """These are the numbers of the buckets that have samples."""
    counts: list[Annotated[int, Field(ge=0, le=2**53)]]
    """These are the numbers of samples in those buckets."""

    @model_validator(mode="after")
    def _check_buckets(self) -> "Histogram":
        if len(self.buckets) != len(self.counts):
            raise ValueError("the histogram does not have one count for each bucket")
        if max(self.buckets, default=0) >= math.log(_LONGEST_NS, self.growth):
            raise ValueError("the histogram has a bucket beyond any time that can be measured")
        return self


class Phases(PlainRecord):
    """The phases say where a trial's wall time went, in seconds."""

    cooling_s: float = 0
    """The trial waited this long for the CPU to cool."""
    discovery_s: float = 0
    """This time passed from starting the probes until every endpoint was matched."""
    warmup_s: float = 0
    """The workload ran for this long before it was measured."""
    window_s: float = 0
    """The workload was measured for this long."""
    overhead_s: float = 0
    """Isolation, attaching perf, draining, stopping and analysis took this long."""

    @property
    def total_s(self) -> float:
        return self.cooling_s + self.discovery_s + self.warmup_s + self.window_s + self.overhead_s


class Trial(Record):
    """A trial is one measurement of a variant, in fresh processes."""

    round: int
    """Trials with the same round ran close together, and are compared in pairs."""
    kind: TrialKind
    """Hardware counters slow a virtual machine down, so they get a trial of their own."""
    status: TrialStatus = "ok"
    """The status says whether the trial counts.

    A spoiled trial fell short on a disturbed host, or is an interrupted soak. It was run again, and
    is in no summary.
    """
    reason: str | None = None
    """The reason says why the status is not ok."""
    reason_codes: list[str] = []
    """Each cause in the reason has a code, which stays the same when the wording changes."""
    phases: Phases = Phases()
    """The phases say where the trial's wall time went."""
    sliced: bool = False
    """If true, its window was made of short slices, in turn with other variants of its round."""
    conditions: Conditions = Conditions()
    """The conditions say what else happened on the host during the window."""
    evidence: Evidence = {}
    """The evidence shows which mechanisms and settings were really in effect."""
    metrics: dict[str, Figure | None] = {}
    """These are the figures by metric. One that could not be measured is null."""
    absent: dict[str, str] = {}
    """For each metric that is null, this says why."""
    histograms: dict[str, Histogram] = {}
    """These are the distributions of times, such as latency, by name."""
    series: dict[str, Series] = {}
    """Each series follows the metric of its name through the window."""
    warnings: dict[str, str] = {}
    """These sentences, by code, say what may have affected the figures."""
    remedy_for_loss: str | None = None
    """If the trial lost messages, this says what to change in its middleware."""
    steps: list[RateStep] = []
    """A rate search took these steps, in order. The trial's figures are those of the best one."""
    soak: Soak | None = None
    """If the trial is a soak, this says what became of its memory."""
    programs: dict[str, str] = {}
    """This has a digest of each file or folder of code that the user's nodes ran, by path."""
    discovered: DiscoveredGraph | None = None
    """The tracer found this graph in the user's nodes. Only a variant's newest trials keep it."""

    def mark(self, status: TrialStatus, *reasons: Reason) -> None:
        self.status, self.reason = status, explain(reasons) or None
        self.reason_codes = list(dict.fromkeys(reason.code for reason in reasons))

    def warn(self, *warnings: Reason) -> None:
        self.warnings |= {warning.code: f"{warning}." for warning in warnings}

    @property
    def interrupted(self) -> bool:
        """Returns whether a signal ended this soak, whose status is then only a checkpoint's."""
        if self.soak is None or self.soak.complete or self.status == "spoiled":
            return False
        return self.status == "ok" or self.reason_codes == [LEAK]


class Estimate(PlainRecord):
    """An estimate is a metric's median over trials, with a distribution-free 95% interval."""

    median: Figure | None
    """The median is null if no trial has a figure."""
    ci_low: Figure | None
    """The interval's lower end is null with fewer than six trials, and if pooled."""
    ci_high: Figure | None
    """The interval's upper end is null whenever its lower end is."""
    unit: str
    """The median and its interval are in this unit."""
    trials: int
    """The estimate comes from this many trials."""
    pooled: bool = False
    """If true, one trial had too few samples for this percentile, so all were pooled."""
    reason: str | None = None
    """The reason says why the median is null."""


class VariantResult(Record):
    """A variant's result has its trials, their summary, and the verdict on them."""

    name: str
    """This is the variant's name in the suite."""
    status: Status
    """Only the figures of a variant that is ok may be cited or compared."""
    reason: str | None
    """The reason says why the status is not ok, and what to do about it."""
    reason_codes: list[str] = []
    """Each cause in the reason has a code, which stays the same when the wording changes."""
    kind: str = kinds.PROBES
    """The kind names the workload, such as probes, own-nodes, startup or microbenchmark."""
    headline: str = "cpu_percent"
    """This kind of workload is judged first by this metric."""
    settings: Settings
    """The variant ran with these settings. A note says where they are not the suite's."""
    notes: list[str] = []
    """The notes say how the variant ran differently from what the suite asked."""
    less_work: dict[str, str] = {}
    """Its traced nodes did less than those of these variants, and each sentence says how."""
    dds: dict[str, str] | None = None
    """These settings of the middleware differ from its defaults.

    It is null without a middleware, and in results from when every variant ran on tuned settings.
    """
    evidence: Evidence = {}
    """The last trial showed these mechanisms and settings to be in effect."""
    timing: Timing | None = None
    """rosbench chose this warm-up and window. It is null where the suite's apply."""
    trials: list[Trial] = []
    """These are the variant's trials, in the order in which they ran."""
    summary: dict[str, Estimate] = {}
    """The summary has an estimate of each metric over the trials."""
    profile: Profile | None = None
    """The profile comes from the extra trial of `run --profile`."""
    trace: Trace | None = None
    """The trace comes from the extra trial of `run --trace`."""

    def mark(self, status: Status, *reasons: Reason) -> None:
        self.status, self.reason = status, explain(reasons) or None
        self.reason_codes = list(dict.fromkeys(reason.code for reason in reasons))

    def mark_like(self, trial: Trial, interference: Reason | None = None) -> None:
        """Takes over the reason of a trial that went wrong, after what was done to it, if any."""
        self.status = "failed" if trial.status == "failed" else "invalid"
        self.reason, self.reason_codes = trial.reason, list(trial.reason_codes)
        if interference:
            self.reason = f"{interference.cause}, and {trial.reason}"
            self.reason_codes.insert(0, interference.code)

    @property
    def is_pending(self) -> bool:
        """Returns whether the variant can run here, but has no trial that counts yet."""
        return NOT_RUN.code in self.reason_codes

    @property
    def may_be_sliced(self) -> bool:
        return bool(self.timing and self.timing.sliced)

    @property
    def was_sliced(self) -> bool:
        """Tells whether a trial ran in slices, for which the variant must also find a partner."""
        return any(trial.sliced for trial in self.trials)

    @property
    def predates_stock_dds(self) -> bool:
        """Returns whether it is from when every variant ran with larger DDS buffers."""
        return self.dds is None and "dds_library" in self.evidence

    @property
    def dds_summary(self) -> str:
        """Returns the same text for variants whose middleware settings are the same."""
        listed = ", ".join(f"{key}={value}" for key, value in sorted((self.dds or {}).items()))
        return "those of an older rosbench" if self.predates_stock_dds else listed or "stock"

    @property
    def discovered(self) -> DiscoveredGraph | None:
        """Returns the graph of the last trial that has one, and of a good trial if possible."""
        traced = [trial for trial in self.trials if trial.discovered]
        good = [trial for trial in traced if trial.status == "ok"]
        return (good or traced)[-1].discovered if traced else None

    @property
    def programs(self) -> dict[str, str]:
        return {path: digest for trial in self.trials for path, digest in trial.programs.items()}


PairWay = Literal["interleaved", "side by side", "in turn"]


class Pairing(Record):
    """A pairing marks one arm of a gate, whose rounds pair with those of the other arm."""

    id: str
    """Both arms of a gate have the same id."""
    arm: Literal["base", "head"]
    """The arm says whether this result is of the base or of the head."""
    source: str
    """This commit, workspace or image was measured."""
    shares: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """Each variant's last check could spend this share of the false-alarm rate."""
    interleaved: list[str] = []
    """The two trials of each pair ran at the same time and on one core for these variants."""
    side_by_side: list[str] = []
    """They ran at the same time and on all cores for these."""
    counted: list[str] = []
    """These variants are also gated on their count of instructions."""
    notes: list[str] = []
    """`compare` repeats these notes on how the gate ran."""

    def way_of(self, variant: str) -> PairWay:
        if variant in self.interleaved:
            return "interleaved"
        return "side by side" if variant in self.side_by_side else "in turn"


class Planned(Record):
    """The plan has what `run --resume` must know beside the rest of a result."""

    studies: list[StudyKind]
    """Each variant gets an extra trial of these kinds."""
    counter_groups: int = Field(ge=0, le=100)
    """This many groups of hardware counters each get a round of their own."""
    perf: Literal["none", "user mode only", "user+kernel"]
    """This says what perf was allowed to count."""
    namespaces: bool
    """If true, each trial ran in namespaces of its own."""
    sources: str
    """This is a digest of the harness, the probes and the executor, as they were on disk."""
    domain: int | None = None
    """This is the user's DDS domain, if the trials were let into it."""


class Resumption(Record):
    """A resumption records that `run --resume` continued a run."""

    at: str
    """The run was resumed at this time, in ISO 8601."""
    elapsed_s: Figure
    """The run had taken this long until then."""
    trials: int
    """The run had this many trials by then."""


class Result(Record):
    """A result has all that one run of a suite found."""

    schema_version: Literal[1]
    """This is the version of the file's format."""
    suite: Suite
    """This is the suite as it ran, with its graphs and the command line's changes."""
    quick: bool
    """If true, it was a smoke run, whose figures are not for citing."""
    observation: bool = False
    """If true, `attach` watched a running system. Nothing was controlled, and trials are windows.
    """
    complete: bool
    """This is false while the run goes on, and if it was interrupted."""
    elapsed_s: Figure
    """The run took this long, without any pauses before it was resumed."""
    host: Host
    """This machine made the measurements."""
    provenance: Provenance
    """The provenance says which software made the measurements."""
    warnings: list[str]
    """These sentences say what may have affected the figures."""
    variants: list[VariantResult]
    """These are the results of the variants that were chosen to run."""
    budgets: list[BudgetCheck] = []
    """There is one check for each of the suite's budgets."""
    pairing: Pairing | None = None
    """This is set if the result is one arm of a gate."""
    shard: Shard | None = None
    """`run --shard` gave the run this part of the suite."""
    merged: list[MergedRun] = []
    """`merge` made the result of these runs. Its host and provenance are the first run's."""
    planned: Planned | None = None
    """The plan is null if the run cannot be resumed."""
    resumed: list[Resumption] = []
    """There is an entry for each time that `run --resume` continued the run."""

    @model_validator(mode="after")
    def _check_against_the_suite(self, info: ValidationInfo) -> "Result":
        """Checks the names by which readers look things up, in a result that comes from a file."""
        if info.context != STORED:
            return self
        for variant in self.suite.variants:
            if variant.graph not in self.suite.graphs:
                raise ValueError(f"its suite lacks the graph of {variant.name!a}")
        planned = Counter(variant.name for variant in self.suite.variants)
        for name, count in Counter(variant.name for variant in self.variants).items():
            if count != 1 or planned[name] != 1:
                raise ValueError(f"its variant {name!a} does not match its suite")
        return self

    @property
    def sources(self) -> str | None:
        return self.planned.sources if self.planned else self.provenance.sources

    @property
    def faulty(self) -> list[VariantResult]:
        return [variant for variant in self.variants if variant.status in ("failed", "invalid")]

    @property
    def timed_suites(self) -> list[Suite]:
        """Returns the suite with the warm-up and window of each variant that has trials."""
        return [timed(self.suite, v.timing) for v in self.variants if v.trials] or [self.suite]

    def window_s(self, variant: VariantResult) -> float:
        return timed(self.suite, variant.timing).duration_s
