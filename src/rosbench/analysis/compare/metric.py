"""Chooses the metrics and thresholds that gate a variant, and gives the verdict on each."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rosbench.analysis.same_work import RATE_PERCENT
from rosbench.analysis.stats import shift
from rosbench.analysis.stats.estimates import LEAST_TRIALS, by_round
from rosbench.model import kinds, rate_search
from rosbench.model.graph import Graph
from rosbench.model.judgement import LAST_SHARE, Finding, Verdict
from rosbench.model.metrics import (
    FROM_COUNTERS_TRIALS,
    INSTRUCTIONS_PER_MESSAGE,
    OF_A_WINDOW,
    QUANTITIES,
    more_is_better,
    quantity_of,
    unit_of,
)
from rosbench.model.result import Pairing, TrialKind, VariantResult
from rosbench.model.suite import Gate
from rosbench.reason import CLOCK_JUMP, PAUSE, STALL, Reason

FALSE_ALARM_RATE = 0.002
# A percentage of zero is no threshold, so a count must change by half a message in each trial.
LEAST_DIFFERENCE = 0.5
# Outliers are blamed on the head if they add up to more than this many times the base's.
LOPSIDED = 2
_LARGEST_LOG = 50
_SPREADS = 2

_PERHAPS_BETTER = Reason("perhaps-better", "no worse, and perhaps better")
NOT_SIGNIFICANT = Reason("not-significant", "past the threshold, but noise could explain it")
_WIDE_INTERVAL = Reason("wide-interval", "the interval reaches past the threshold")
WIDE_SPREAD = Reason(
    "wide-spread",
    "the base's own trials vary too much for the usual threshold, so a change smaller than the one "
    "shown would not be seen",
)
_OUTLIERS = Reason(
    "outliers", "most trials are no worse, but a few take the mean past the threshold"
)
_ONE_STALL = Reason("one-stall", "one outlying trial of the head's was taken for a stall")
NOISE_CODES = (NOT_SIGNIFICANT.code, _WIDE_INTERVAL.code, _OUTLIERS.code)
"""These reasons put an inconclusive verdict down to how much the trials vary."""


@dataclass(frozen=True)
class Samples:
    """Samples have a figure from each trial of both arms. Paired ones go round by round."""

    variant: str
    metric: str
    threshold_percent: float
    base: Sequence[float]
    head: Sequence[float]
    paired: bool = False
    floor: float = 0
    """The threshold is never less than this, in the metric's unit."""
    within_spread: bool = False
    """If the last check cannot resolve the threshold, the base's spread takes its place."""
    is_final: bool = True
    """If true, no more trials will come."""
    short: Sequence[tuple[float, float]] = ()
    """A gate left out these pairs. They count only towards the mean."""
    more_is_better: bool | None = None
    """If this is set, it overrides the metric's own direction."""
    covariates: Sequence[Sequence[float]] = ()
    """Each is a luck of the draw, such as starting first. A pair has 1 where only its head had it,
    -1 where only its base did, and otherwise 0."""

    @property
    def sign(self) -> int:
        """Returns the sign of a change for the worse."""
        more = more_is_better(self.metric) if self.more_is_better is None else self.more_is_better
        return -1 if more else 1

    def test(self, base: Sequence[float], head: Sequence[float]) -> shift.Shift:
        """Tests these figures, which are the samples' own or their logarithms."""
        if self.paired and self.covariates:
            return shift.adjusted(base, head, self.covariates)
        return shift.paired(base, head) if self.paired else shift.unpaired(base, head)


def judge_metric(samples: Samples, correction: float = 1) -> Finding:
    """Returns the verdict. `correction` multiplies p, for the other tests and interim checks."""
    base, head = samples.base, samples.head
    found = Finding(
        variant=samples.variant,
        metric=samples.metric,
        base=round(statistics.median(base), 4) if base else None,
        head=round(statistics.median(head), 4) if head else None,
        trials=(len(base), len(head)),
    )
    if (count := min(len(base), len(head))) < LEAST_TRIALS:
        unit = "pair" if samples.paired else "trial"
        cause = f"{count} {unit}{'' if count == 1 else 's'}, and it takes {LEAST_TRIALS}"
        return found.mark("inconclusive", Reason("too-few-trials", cause))
    test = samples.test
    limit = abs(statistics.median(base)) * samples.threshold_percent / 100
    if min(*base, *head) > 0 and limit >= samples.floor:
        difference = test([math.log(value) for value in base], [math.log(value) for value in head])
        logs = (min(value, _LARGEST_LOG) for value in (difference.size, *difference.interval))
        change, low, high = (round(100 * math.expm1(value), 4) for value in logs)
        threshold, per_unit = samples.threshold_percent, 100 / statistics.median(base)
    else:
        difference, found.scale = test(base, head), "difference"
        change, low, high = (round(value, 4) for value in (difference.size, *difference.interval))
        limit = max(limit, samples.floor or LEAST_DIFFERENCE)
        threshold, per_unit = round(limit, 4), 1
    found.change, found.ci_low, found.ci_high, found.threshold = change, low, high, threshold
    found.p = min(1, difference.p * correction)
    at_best, worse, at_worst = sorted(samples.sign * value for value in (low, change, high))
    found.mark(*_verdict(worse, at_worst, threshold, found.p < FALSE_ALARM_RATE))
    if found.verdict == "inconclusive" and samples.within_spread and samples.is_final:
        spread = _SPREADS * shift.spread(base)
        if at_worst <= spread * per_unit and (worse <= threshold or at_best <= 0):
            found.threshold, limit = round(spread * per_unit, 4), spread
            found.mark("unchanged", WIDE_SPREAD)
    if found.verdict in ("unchanged", "improved"):
        with_all, without_worst = (_outliers_exceed(limit, samples, stalls) for stalls in (0, 1))
        if without_worst or (with_all and not _may_be_a_stall(samples)):
            found.mark("inconclusive", _OUTLIERS)
        elif with_all:
            found.mark(found.verdict, _ONE_STALL)
    return found


def is_cpu(metric: str) -> bool:
    """Returns whether the metric says how much work the CPU did."""
    quantity = quantity_of(metric)
    others = (*FROM_COUNTERS_TRIALS, "task_clock_percent", "busy_percent")
    return "cpu" in quantity.split("_") or quantity in others


def _may_be_a_stall(samples: Samples) -> bool:
    """Returns whether one stall can explain an outlier, and no more trials will tell."""
    return _is_time(samples.metric) and samples.is_final


def _is_time(metric: str) -> bool:
    is_cpu_time = quantity_of(metric).endswith(("cpu_percent", "task_clock_percent"))
    return is_cpu_time or unit_of(metric) == "us"


def _outliers_exceed(limit: float, samples: Samples, stalls: int) -> bool:
    """Returns whether outliers take the head's mean past the limit, without each arm's worst."""
    sign = samples.sign
    base, head = (
        [sign * value for value in (*figures, *(pair[arm] for pair in samples.short))]
        for arm, figures in enumerate((samples.base, samples.head))
    )
    if samples.paired:
        changes = sorted(after - before for before, after in zip(base, head, strict=True))
        changes = changes[stalls : len(changes) - stalls]
        worse, ours, theirs = statistics.fmean(changes), changes, [-value for value in changes]
    else:
        theirs, ours = (sorted(value)[: len(value) - stalls] for value in (base, head))
        worse = statistics.fmean(ours) - statistics.fmean(theirs)
    return worse > limit and _upper_tail(ours) > LOPSIDED * _upper_tail(theirs)


def _upper_tail(values: list[float]) -> float:
    middle = statistics.median(values)
    return statistics.fmean(max(0, value - middle) for value in values)


def _verdict(
    worse: float, at_worst: float, threshold: float, significant: bool
) -> tuple[Verdict, Reason | None]:
    if abs(worse) > threshold and significant:
        return "regressed" if worse > 0 else "improved", None
    if at_worst <= threshold:
        return "unchanged", _PERHAPS_BETTER if -worse > threshold else None
    if worse > threshold:
        return "inconclusive", NOT_SIGNIFICANT
    return "inconclusive", _WIDE_INTERVAL


RATES = ("rate_per_s", "sent_per_s")
LOSSES = ("lost", "timeouts")
LATENCY, REACTION, GROWTH = "latency_p50_us", "reaction_p50_us", "rss_growth_mib"

# A rare fault has had its chance to show by then, so a gate need not spend its whole budget.
_ENOUGH_PAIRS = 32
_INTERRUPTIONS = {STALL, PAUSE, CLOCK_JUMP}


@dataclass(frozen=True)
class Threshold:
    percent: float | None = None
    """By default, the percentage is the gate's own."""
    floor: float = 0
    """A change must also be larger than this, in the metric's unit."""
    within_spread: bool = False


MEDIAN, TAIL = Threshold(5, 500, True), Threshold(50, 5000, True)
_DEFAULTS = {
    "cpu_percent": Threshold(floor=0.02),
    **dict.fromkeys(("process_time_p50_us", "op_time_us"), Threshold()),
    **dict.fromkeys(LOSSES, Threshold(within_spread=True)),
    "round_trip_p50_us": MEDIAN,
    "round_trip_p90_us": TAIL,
    "rss_mib": Threshold(10, 2, True),
    GROWTH: Threshold(25, 0.5, True),
}
_OF_EACH_OUTPUT = {
    **dict.fromkeys((LATENCY, REACTION), MEDIAN),
    **dict.fromkeys(("latency_p90_us", "reaction_p90_us"), TAIL),
}


def default_thresholds(variant: VariantResult, graph: Graph) -> dict[str, Threshold]:
    """Returns thresholds by metric. All probes count as one output of the graph."""
    own = variant.kind == kinds.OWN_NODES
    parts = [f".topic.{name}" for name in graph.listened_topics] if own else [""]
    # A window's edge may fall on either side of a message.
    rate = Threshold(RATE_PERCENT, LEAST_DIFFERENCE / _window_s(variant), True)
    found = {f"rate_per_s{part}" if own else "sent_per_s": rate for part in parts}
    found |= {
        name + part: threshold for part in parts for name, threshold in _OF_EACH_OUTPUT.items()
    }
    if quantity_of(variant.headline) not in QUANTITIES:  # A plug-in's workload brought it.
        found[variant.headline] = Threshold()
    return {"cpu_percent": _DEFAULTS["cpu_percent"]} | found | _DEFAULTS


def samples_of(
    base: VariantResult, head: VariantResult, graph: Graph, gate: Gate, pairing: Pairing | None
) -> Iterator[Samples]:
    named = {gated.metric: Threshold(gated.threshold_percent) for gated in gate.metrics}
    thresholds = default_thresholds(base, graph)
    if named:  # The rates are always gated, since a metric counts only for the same work.
        rates = {k: v for k, v in thresholds.items() if quantity_of(k) in RATES and k not in named}
        thresholds = named | rates
    if base.kind == kinds.RATE_SEARCH:  # Its other figures are from different rates.
        thresholds = {rate_search.METRIC: named.get(rate_search.METRIC, Threshold())}
    if pairing and base.name in pairing.counted:
        thresholds.setdefault(INSTRUCTIONS_PER_MESSAGE, Threshold())
    for metric, threshold in thresholds.items():
        quantity = quantity_of(metric)
        kind: TrialKind = "counters" if quantity in FROM_COUNTERS_TRIALS else "timing"
        before, after = (by_round(variant, metric, kind) for variant in (base, head))
        if metric not in named and (not before or _is_mostly_absent(base, metric, kind)):
            continue
        # A metric of another graph's topic is none of this variant's.
        if not before and metric not in base.summary:
            continue
        if quantity in OF_A_WINDOW:
            after = {n: value * _window_s(base) / _window_s(head) for n, value in after.items()}
        figures = aligned(before, after, bool(pairing))
        yield Samples(
            base.name,
            metric,
            threshold.percent or gate.threshold_percent,
            *figures,
            paired=bool(pairing),
            floor=threshold.floor,
            within_spread=threshold.within_spread,
            is_final=is_final(base, pairing),
            covariates=order_of(metric, before, after),
            short=_short_pairs(base, head, metric) if pairing and quantity in LOSSES else (),
        )


def aligned(
    before: dict[int, float], after: dict[int, float], paired: bool
) -> tuple[list[float], list[float]]:
    """Returns the figures of both arms as lists. A paired round needs a figure in both."""
    if not paired:
        return list(before.values()), list(after.values())
    rounds = [number for number in before if number in after]
    return [before[number] for number in rounds], [after[number] for number in rounds]


def order_of(metric: str, before: dict[int, float], after: dict[int, float]) -> list[list[float]]:
    """Returns the covariate of starting first, which a gate's base does in odd rounds.

    The second finds the core still warm from the first, or still taken. That changes only times.
    """
    order: list[float] = [(-1) ** number for number in before if number in after]
    return [order] if _is_time(metric) else []


def is_final(base: VariantResult, pairing: Pairing | None) -> bool:
    if pairing is None or pairing.shares.get(base.name, 1) >= LAST_SHARE:
        return True
    return max((trial.round for trial in base.trials), default=0) >= _ENOUGH_PAIRS


def _is_mostly_absent(base: VariantResult, metric: str, kind: TrialKind) -> bool:
    """Returns whether most trials lack the metric, as with a percentile of few samples."""
    trials = [trial for trial in base.trials if (trial.kind, trial.status) == (kind, "ok")]
    return 2 * len(by_round(base, metric, kind)) < len(trials)


def _window_s(variant: VariantResult) -> float:
    windows = [trial.phases.window_s for trial in variant.trials if trial.phases.window_s]
    return statistics.median(windows) if windows else 1


def _short_pairs(
    base: VariantResult, head: VariantResult, metric: str
) -> list[tuple[float, float]]:
    """Returns the pairs that were left out for their losses, unless the host stopped them."""
    found = []
    for pair in zip(base.trials, head.trials, strict=False):
        before, after = (trial.metrics.get(metric) for trial in pair)
        short = any(trial.status == "spoiled" for trial in pair)
        interrupted = any(_INTERRUPTIONS & trial.warnings.keys() for trial in pair)
        if short and not interrupted and before is not None and after is not None:
            found.append((before, after))
    return found
