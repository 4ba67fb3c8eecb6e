"""Adds pairs of trials until every variant's verdict is clear, or the gate's budget is spent."""

import math
import statistics
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from rosbench.analysis import validity
from rosbench.analysis.compare.metric import LATENCY, REACTION
from rosbench.analysis.compare.results import JOIN, find_changes
from rosbench.analysis.stats.estimates import LEAST_TRIALS, by_round
from rosbench.build.steps import Say
from rosbench.engine.plan import Step, counts_hardware_events
from rosbench.engine.schedules.base import Schedule, keep_one_graph
from rosbench.model.graph import Graph
from rosbench.model.judgement import LAST_SHARE, Finding, outcome_of
from rosbench.model.metrics import INSTRUCTIONS_PER_MESSAGE
from rosbench.model.result import Result, Trial, TrialKind, VariantResult
from rosbench.model.wiring import Wiring
from rosbench.reason import NOT_RUN

EARLY_LOOKS = (8, 12, 16, 24, 32, 48, 64, 128)
"""A look is an interim analysis. These come after so many rounds, and the last at the end."""
EARLY_SHARE = (1 - LAST_SHARE) / len(EARLY_LOOKS)


def instructions_are_steadier(base: VariantResult) -> bool:
    """Tells which varies less between the base's trials, so the head has no part in the choice."""
    counted = by_round(base, INSTRUCTIONS_PER_MESSAGE, "counters")
    return _spread(list(counted.values())) < _spread(list(by_round(base, "cpu_percent").values()))


def _spread(values: list[float]) -> float:
    if len(values) < LEAST_TRIALS or min(values) <= 0:
        return math.inf
    return statistics.stdev(map(math.log, values))


_LATENCIES = (LATENCY, REACTION, "round_trip_p50_us")
_SLOW_US = 2000


def load_percent(trial: Trial) -> float:
    return sum(trial.metrics.get(metric) or 0 for metric in ("cpu_percent", "probes_cpu_percent"))


def slow_latencies(variant: VariantResult, graph: Graph) -> dict[str, float]:
    """Returns the least of each median latency that more cores could shorten notably.

    The tracer's are left out. Among hundreds, one would always seem distorted by chance. So is the
    median of all topics together, which can jump from one topic's to another's.
    """
    names = {"topic": [*graph.topics], "service": [*graph.services], "chain": [*graph.chains]}
    parts = [f".{scope}.{name}" for scope in names for name in names[scope]]
    metrics = (name + part for name in _LATENCIES for part in parts)
    least = {metric: min(by_round(variant, metric).values(), default=0) for metric in metrics}
    return {metric: us for metric, us in least.items() if us > _SLOW_US}


# Past these shares of their one core or of all cores, two trials would hold each other up.
_CROWDED_PERCENT = {"interleaved": 75, "side by side": 60}
# In a trial by itself, a latency must be at least this share of its least beside the other arm.
_LEAST_LATENCY_SHARE = 0.7


@dataclass
class _PairedVariant:
    """A paired variant is one variant's entries in the base and in the head."""

    name: str
    arms: list[VariantResult]
    wiring: Wiring
    counts_instructions: bool
    rounds: int = 0
    round_s: float = 0

    @property
    def short_counts(self) -> list[int]:
        """Returns how many timing trials of each arm delivered too little."""
        spoiled = ("timing", "spoiled")
        return [sum((t.kind, t.status) == spoiled for t in arm.trials) for arm in self.arms]

    @property
    def load_percent(self) -> float:
        """Returns the median pair's load, so that one stall does not end the interleaving."""
        pairs = zip(*(arm.trials for arm in self.arms), strict=True)
        return statistics.median_low(sum(map(load_percent, pair)) for pair in pairs)

    @property
    def has_failed(self) -> bool:
        return any(t.status in ("failed", "invalid") for arm in self.arms for t in arm.trials)


class GatePairs(Schedule):
    """This schedule fills in a base and a head, each of which must have its pairing."""

    def __init__(
        self,
        base: Result,
        head: Result,
        counters: bool,
        say: Say,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(base, head)
        assert base.pairing
        self._base, self._head, self._pairing = base, head, base.pairing
        self._say, self._clock = say, clock
        self._is_checking_distortion = False
        self._unshared: Trial | None = None
        """The base ran this trial by itself, to show whether the other arm distorts it."""
        self._paired = [
            _PairedVariant(
                name,
                (arms := self.variants(name)),
                self.wiring(name),
                counters and counts_hardware_events(arms[0].settings),
            )
            for name in self.names()
        ]
        self._pairing.shares = {variant.name: EARLY_SHARE for variant in self._paired}

    def steps(self) -> Iterator[Step]:
        """Yields pairs until one variant regresses. One that passes leaves its time to the rest."""
        deadline, undecided = self._clock() + self._base.suite.gate.budget_s, list(self._paired)
        if outcome_of(self._findings()) == "regression":  # The head cannot run a variant.
            undecided = []
        while undecided:
            variant = min(undecided, key=lambda variant: variant.rounds)
            if variant.rounds and self._clock() + variant.round_s > deadline:
                self._pairing.shares |= {variant.name: LAST_SHARE for variant in undecided}
                break
            yield from self._round(variant)
            if variant.has_failed:
                undecided.remove(variant)
                self._judge(variant)
                if outcome_of(self._findings()) == "regression":
                    break
            elif variant.rounds in EARLY_LOOKS:
                if (outcome := (yield from self._look(variant))) == "regression":
                    break
                if outcome == "pass" or variant.arms[0].status == "invalid":
                    undecided.remove(variant)
        for variant in self._paired:
            self._judge(variant)
        self._base.complete = self._head.complete = True

    def record(self, step: Step, trials: list[Trial]) -> None:
        """Adds the pair to the results, unless it only checks for distortion."""
        if self._is_checking_distortion:
            self._unshared, self._is_checking_distortion = trials[0], False
            return
        arms = self.variants(step.variant)
        for name, arm, trial in zip(("base", "head"), arms, trials, strict=True):
            validity.spoil_if_short(trial, self._suite, self.wiring(step.variant))
            arm.trials.append(trial)
            keep_one_graph(arm)
            if trial.status != "ok":
                reason = (trial.reason or "").partition("\n")[0]
                self._say(f"{step.variant}: the {name}'s trial is {trial.status}: {reason}")

    def before_saving(self) -> None:
        assert self._head.pairing
        own = {"arm": self._head.pairing.arm, "source": self._head.pairing.source}
        self._head.pairing = self._pairing.model_copy(update=own)
        trials = (trial for variant in self._base.variants for trial in variant.trials)
        rounds = max((trial.round for trial in trials), default=1)
        for result in self.results:
            result.suite = result.suite.model_copy(update={"repeats": rounds})

    def _round(self, variant: _PairedVariant) -> Iterator[Step]:
        began, way = self._clock(), self._pairing.way_of(variant.name)
        variant.rounds += 1
        kinds: list[TrialKind] = (
            ["timing", "counters"] if variant.counts_instructions else ["timing"]
        )
        for kind in kinds:
            yield Step(variant.name, variant.rounds, kind, way=way)
            if variant.has_failed:
                # Two copies may exclude each other, as over a lock file. That shows at once.
                if way != "in turn" and variant.rounds == 1:
                    self._restart(variant, "a trial of the first pair failed beside the other")
                return
            cores = self._base.host.cores if way == "side by side" else 1
            if way != "in turn" and (load := variant.load_percent) > cores * _CROWDED_PERCENT[way]:
                self._restart(variant, f"a pair took {load:.0f}% of a core")
                return
        variant.round_s = self._clock() - began

    def _restart(self, variant: _PairedVariant, cause: str, least_cores: int = 2) -> None:
        """Gives the arms more room, and starts over, since that changes their figures."""
        name, pairing = variant.name, self._pairing
        if (was := pairing.way_of(name)) == "interleaved":
            pairing.interleaved.remove(name)
            pairing.side_by_side += [name] if self._base.host.cores >= least_cores else []
        else:
            pairing.side_by_side.remove(name)
        note = f"{name} could not run {was}, because {cause}"
        self._say(f"{note}. It starts over {pairing.way_of(name)}")
        pairing.notes.append(f"{note}.")
        variant.rounds = 0
        for arm in variant.arms:
            arm.trials, arm.summary = [], {}
            arm.mark("unavailable", NOT_RUN)

    def _look(self, variant: _PairedVariant) -> Generator[Step, None, str]:
        """Makes an interim analysis of the variant, and returns its outcome so far."""
        for other in self._paired:
            self._judge(other)
        is_at_once = self._pairing.way_of(variant.name) != "in turn"
        if is_at_once and 2 * max(variant.short_counts) >= variant.rounds:
            self._restart(variant, "it delivered too little")
            return "inconclusive"
        if variant.counts_instructions and variant.name not in self._pairing.counted:
            variant.counts_instructions = instructions_are_steadier(variant.arms[0])
            self._pairing.counted += [variant.name] if variant.counts_instructions else []
        findings = [
            finding for finding in self._findings() if variant.name in finding.variant.split(JOIN)
        ]
        outcome = outcome_of(findings) if findings else "pass"
        if outcome != "regression" and (cause := (yield from self._check_distortion(variant))):
            self._restart(variant, cause, least_cores=4)  # Each arm works on two or more.
            return "inconclusive"
        changes = (
            f"{row.heading} {row.change:+.1f}%"
            for row in findings
            if row.change and row.scale == "percent"
        )
        self._say(f"{variant.name}: {', '.join([f'{variant.rounds} pairs', *changes])}: {outcome}")
        return outcome

    def _check_distortion(self, variant: _PairedVariant) -> Generator[Step, None, str | None]:
        """Returns how running at once distorts the variant's latency, if it does.

        Work that runs in parallel is slower on shared cores, which hides a head that serializes it.
        So the first interim analysis compares the base's latency with one pair's, run in turn.
        """
        if self._pairing.way_of(variant.name) == "in turn" or variant.rounds != EARLY_LOOKS[0]:
            return None
        if not (shared := slow_latencies(variant.arms[0], variant.wiring.graph)):
            return None
        self._is_checking_distortion = True
        yield Step(variant.name, variant.rounds, "timing")
        alone = self._unshared
        assert alone
        for metric, least in shared.items():
            if (found := alone.metrics.get(metric)) and found < _LEAST_LATENCY_SHARE * least:
                return f"its {metric} is {least:.0f} in a pair, and {found:.0f} by itself"
        return None

    def _findings(self) -> list[Finding]:
        return find_changes(self._base, self._head)

    def _judge(self, variant: _PairedVariant) -> None:
        for arm in variant.arms:
            validity.judge(arm, self._suite, variant.wiring)
        # With every trial short, an arm is as invalid as `run` would find it. The head is so only
        # beside a base that never was, which no noisy host can bring about.
        (base, head), short_counts = variant.arms, variant.short_counts
        if variant.rounds >= LEAST_TRIALS and not variant.has_failed:
            if short_counts[0] == variant.rounds:
                base.mark_like(base.trials[-1])
            if short_counts[1] == variant.rounds and short_counts[0] in (0, variant.rounds):
                head.mark_like(head.trials[-1])
