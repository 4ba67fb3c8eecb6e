"""Checks that the head did the base's work, and lists what a comparison could not see."""

import statistics
from collections import Counter
from collections.abc import Iterator

from rosbench.analysis.compare.metric import (
    GROWTH,
    LATENCY,
    LEAST_DIFFERENCE,
    LOSSES,
    RATES,
    REACTION,
    Samples,
    aligned,
    is_final,
    judge_metric,
)
from rosbench.analysis.compare.traced import CHAINS, WORK, TracedArms
from rosbench.analysis.same_work import RATE_PERCENT, UNSEEN_WORK, listed
from rosbench.analysis.stats.estimates import by_round
from rosbench.model import kinds
from rosbench.model.graph import Graph
from rosbench.model.judgement import Finding, Verdict
from rosbench.model.metrics import quantity_of
from rosbench.model.result import Pairing, Trial, VariantResult
from rosbench.model.wiring import Wiring
from rosbench.reason import Reason

PROCESSES = "processes"

_WORK = (*RATES, *LOSSES, PROCESSES, WORK, "delivery")
_CPU_OF = "cpu_percent.process."
# A node that hangs is left with the threads of its middleware.
_BUSY_PERCENT, _HUNG_PERCENT = 0.5, 0.05

_SURPLUS = Reason("surplus", "the head publishes more than the base, and than the graph describes")
_NO_OUTPUT = Reason(
    "no-output",
    "lower, but no output shows that the head does the same work",
    "Give the base's suite a graph with a probe that listens to one",
)
_WRAPPED = Reason("wrapped-reaction", "shorter, or longer by nearly a period of the input")


def process_samples(
    base: VariantResult, head: VariantResult, pairing: Pairing | None
) -> Iterator[Samples]:
    """Counts how many of the base's processes were running at the end of each window."""
    if base.kind != kinds.OWN_NODES or base.settings.layout != head.settings.layout:
        return
    if not (lasting := _lasting(base)):
        return

    def count(trial: Trial) -> float:
        return float(trial.evidence[PROCESSES]) - len(_names(trial) - lasting)

    usual = statistics.median_low(map(count, _counted(base)))
    before, after = (
        {t.round: min(count(t), usual - len(lasting - _names(t))) for t in _counted(arm)}
        for arm in (base, head)
    )
    if before and after:
        yield Samples(
            base.name,
            PROCESSES,
            0,
            *aligned(before, after, bool(pairing)),
            paired=bool(pairing),
            floor=LEAST_DIFFERENCE,
            is_final=is_final(base, pairing),
            more_is_better=True,
        )


def judge_processes(
    samples: Samples, base: VariantResult, head: VariantResult, correction: float
) -> Finding:
    """Doubts a head that even once lacks a process which the base always has."""
    found = judge_metric(samples, correction)
    usual = max(samples.base, default=0)
    short = sum(count < usual for count in samples.head)
    if found.verdict == "regressed" or (short and min(samples.base) == usual):
        lasting = _lasting(base)
        gone = sorted({name for trial in _counted(head) for name in lasting - _names(trial)})
        cause = (
            f"in {short} of {len(samples.head)} trials the head lacks "
            f"{', '.join(gone) or 'one of the processes ' + ', '.join(sorted(lasting))}"
        )
        verdict: Verdict = "regressed" if found.verdict == "regressed" else "inconclusive"
        found.mark(verdict, Reason("missing-process", cause))
    elif hung := sorted(name for name in _lasting(base) if _is_hung(name, base, head)):
        cause = f"{', '.join(hung)} works in the base, and does next to nothing in the head"
        found.mark("inconclusive", Reason("hung-process", cause))
    return found


def doubt_surplus(graph: Graph, findings: list[Finding]) -> None:
    """Doubts a rate above the graph's, since an output may then be sent twice."""
    for finding in findings:
        quantity, _, topic = finding.metric.partition(".topic.")
        if finding.verdict == "improved" and quantity in RATES and topic in graph.listened_topics:
            due = Wiring(graph).topic_rates[topic]
            if (finding.head or 0) > due * (1 + RATE_PERCENT / 100):
                finding.mark("inconclusive", _SURPLUS)


def withhold_gains(variant: VariantResult, findings: list[Finding]) -> None:
    """Takes back one variant's improvements, unless it is known to do the same work."""
    work = [finding for finding in findings if quantity_of(finding.metric) in _WORK]
    doubted = [
        finding.metric for finding in work if finding.verdict in ("regressed", "inconclusive")
    ]
    has_no_output = variant.kind == kinds.OWN_NODES and not any(
        finding.reason_code != UNSEEN_WORK
        if finding.metric == WORK
        else quantity_of(finding.metric) in RATES
        for finding in work
    )
    for finding in (
        finding for finding in findings if finding.verdict == "improved" and finding not in work
    ):
        if doubted:
            cause = f"better, but not for the same work: see {listed(doubted)}"
            finding.mark("inconclusive", Reason("other-work", cause))
        elif has_no_output:  # A node that hangs takes less CPU too, so that may not pass.
            finding.mark(
                "inconclusive" if finding.metric == "cpu_percent" else "unchanged", _NO_OUTPUT
            )
        elif quantity_of(finding.metric).startswith("reaction_"):
            finding.mark("unchanged", _WRAPPED)


def unseen(
    variant: VariantResult,
    graph: Graph,
    findings: list[Finding],
    pairing: Pairing | None,
    traced: TracedArms | None,
) -> Iterator[str]:
    """Lists the faults of the user's own nodes that no finding would have shown."""
    judged = {finding.metric for finding in findings if finding.variant == variant.name}
    if variant.kind != kinds.OWN_NODES or not judged - {"status"}:
        return
    gaps = list(traced.gaps()) if traced else []
    if not graph.listened_topics and WORK not in judged:
        gaps.append("rates, loss and latency, because no probe listens to an output")
    if variant.discovered and not traced:
        gaps.append("callbacks, topics and chains, because the head was not traced")
    chains = traced.before.graph.chains.values() if traced and CHAINS in judged else ()
    timed = {hop.topic for chain in chains for hop in chain.hops}
    for topic in graph.listened_topics:
        part = f".topic.{topic}"
        if REACTION + part in judged:
            gaps.append(
                f"a delay of {topic} by whole periods of its input, because it does not carry the "
                "input's stamp"
            )
        elif not {LATENCY, LATENCY + part} & judged and topic not in timed:
            gaps.append(f"the latency of {topic}, because {_gap_reason(variant, LATENCY + part)}")
        if (lost := variant.summary.get(f"lost{part}")) and lost.median is None:
            gaps.append(f"a loss on {topic} too small to show in its rate")
    others = {"CPU": "cpu_percent", "memory": "rss_mib", "the growth of memory": GROWTH}
    gaps += [
        f"{what}, because {_gap_reason(variant, metric)}"
        for what, metric in others.items()
        if metric not in judged
    ]
    if pairing and (way := pairing.way_of(variant.name)) != "in turn":
        shared = "one" if way == "interleaved" else "them"
        gaps.append(f"how work spreads over cores, because the arms shared {shared}")
    if gaps:
        yield f"Not seen in {variant.name}: {'; '.join(gaps)}."


def _gap_reason(variant: VariantResult, metric: str) -> str:
    if (found := variant.summary.get(metric)) is None:
        return "the base has no such figure"
    return found.reason or "it is not among the gated metrics"


def _is_hung(name: str, base: VariantResult, head: VariantResult) -> bool:
    before, after = (by_round(variant, _CPU_OF + name).values() for variant in (base, head))
    return min(before, default=0) >= _BUSY_PERCENT and max(after, default=0) < _HUNG_PERCENT


def _counted(variant: VariantResult) -> list[Trial]:
    return [
        trial
        for trial in variant.trials
        if (trial.kind, trial.status) == ("timing", "ok") and PROCESSES in trial.evidence
    ]


def _names(trial: Trial) -> set[str]:
    names = {metric.removeprefix(_CPU_OF) for metric in trial.metrics if metric.startswith(_CPU_OF)}
    return names - {"short-lived"}


def _lasting(base: VariantResult) -> set[str]:
    """Returns the processes that nearly every trial has under the same name."""
    trials = _counted(base)
    seen = Counter(name for trial in trials for name in _names(trial))
    return {name for name, count in seen.items() if count >= 0.9 * len(trials)}
