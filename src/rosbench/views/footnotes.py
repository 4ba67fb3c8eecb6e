"""The sentences that tell a reader how to read a result's tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from rosbench.analysis import ratios
from rosbench.analysis.key_times import MOST_TIMED, chains_and_services, timed_distributions
from rosbench.analysis.stats.estimates import LEAST_TRIALS
from rosbench.model import kinds, offsets
from rosbench.model.metrics import nearest_to, statistic_of
from rosbench.model.result import Result, Status
from rosbench.model.wiring import Wiring
from rosbench.views import figures, rates, soak
from rosbench.views.columns import has_two_clocks
from rosbench.views.ladder import is_ladder
from rosbench.views.measures import estimate_of

_NOT_MEASURED = "none of the variants that are ok measures it"
_LEAST_SHARE_SENT = 0.95


def method_line(result: Result) -> str:
    repeats, window = result.suite.repeats, figures.window(result)
    if result.observation:
        method = f"{figures.plural(repeats, 'window')} of {window} in a row"
    else:
        warmup = figures.warmup(result)
        method = f"{figures.plural(repeats, 'trial')} of {window}, each after {warmup} of warm-up"
    if all(variant.kind == kinds.MICROBENCHMARK for variant in result.variants):
        return f"Medians of {method}. Times are of one operation."
    return f"Medians of {method}. CPU is in percent of one core."


def faults(result: Result) -> dict[tuple[Status, str | None], list[str]]:
    """Groups the variants that are not ok by status and reason. A soak reports its own leak."""
    faulty = (v for v in result.variants if v.status != "ok" and not soak.failed_by_a_leak(v))
    return figures.grouped(((variant.status, variant.reason), variant.name) for variant in faulty)


def interval_remarks(result: Result) -> Iterator[str]:
    repeats = result.suite.repeats
    if result.observation:
        yield "Windows in a row are not independent, so an interval holds only for this period."
    elif repeats < LEAST_TRIALS and not all(variant.settings.soak for variant in result.variants):
        yield f"An interval takes {LEAST_TRIALS} trials, and this run has {repeats}."


def remarks(result: Result) -> Iterator[str]:
    yield from _precision_remarks(result)
    yield from _chosen_windows(result)
    if has_two_clocks(result):
        yield (
            "CPU is what the scheduler charges, from a thread's wake-up. perf's task-clock starts "
            "at the context switch, and gives other ratios here."
        )
    if len({tuple(run.variants) for run in result.merged if run.variants}) > 1:
        yield "Variants that did not run together have no ratio between them."
    yield from _time_remarks(result)
    yield from absent_columns(result)
    yield from _absent_comparisons(result)
    yield from less_work(result)
    yield from figures.remark_lines({v.name: rates.remarks(v) for v in result.variants})
    yield from _load_remarks(result)
    yield from _setup_remarks(result)


def _precision_remarks(result: Result) -> Iterator[str]:
    """Says whether a run that chose its number of rounds has reached its precision."""
    stopping = result.suite.stopping
    if not (stopping and result.planned and result.complete) or result.host.emulated:
        return
    if not (found := ratios.awaited(result, stopping)):
        return
    noun = "ratio" if found[0].unit == "ratio" else "main figure"
    if wide := sum(not ratios.is_precise(one, stopping) for one in found):
        yield (
            f"The time was up with {wide} of {figures.plural(len(found), noun)} not known to "
            f"within {stopping.percent:g}%. A longer --budget adds rounds."
        )
    else:
        others = ", apart from those to the first rung" * (noun == "ratio" and is_ladder(result))
        yield f"Every {noun} is known to within {stopping.percent:g}%{others}."


def _chosen_windows(result: Result) -> Iterator[str]:
    """Says why a window has its length. A system that never settles gets a warning instead."""
    names = defaultdict(list)
    for variant in result.variants:
        if (timing := variant.timing) and timing.state == "steady" and variant.trials:
            warmup = "" if result.observation else f" after {timing.warmup_s:g} s"
            reason = timing.reason
            if timing.sliced and not variant.was_sliced:
                reason = "it was to be sliced, but found no partner or no second round"
            text = f"measured for {timing.window_s:g} s{warmup}, since {reason}"
            if timing.ended:
                text += f". {figures.some(timing.ended)} ended before that, and is not counted"
            names[text].append(variant.name)
    return (f"{figures.some(found)}: {text}." for text, found in names.items())


def _time_remarks(result: Result) -> Iterator[str]:
    tails = [
        tail
        for distribution in timed_distributions(result).values()
        for variant in result.variants
        if statistic_of(distribution, "max") in variant.summary
        and (tail := estimate_of(variant, statistic_of(distribution, "p99")))
    ]
    if any(tail.pooled for tail in tails):
        yield f"{figures.POOLED} Pooled over all trials, because one has too few samples."
    if any(tail.median is None for tail in tails):
        yield "A p99 takes 100 samples. Raise --duration or --repeats for the missing ones."
    if any("probes_cpu_percent" in variant.summary for variant in result.variants):
        yield (
            "CPU and memory are your nodes' alone. Latency runs from a fed input to a listened "
            "output, so it needs both."
        )
    chains, services = chains_and_services(result)
    for noun, names in (("chains", chains), ("services", services)):
        if len(names) > MOST_TIMED:
            first = f"The table has the first {MOST_TIMED} of {len(names):,} {noun}"
            yield f"{first}. The rest are in the result, and the suite's 'columns' can add them."
    waiting = offsets.chains(result)
    for name in (name for name in chains[:MOST_TIMED] if name in waiting):
        yield f"{name} includes the wait for a timer, so it shows that timer's offset."


def absent_columns(result: Result, explained: Collection[str] = ()) -> Iterator[str]:
    """Says why columns that the suite asks for are not in its table, if any variant is ok."""
    working = [variant for variant in result.variants if variant.status == "ok"]
    by_reason = defaultdict(list)
    for metric in result.suite.columns if working else ():
        estimates = [variant.summary[metric] for variant in working if metric in variant.summary]
        if metric not in explained and all(estimate.median is None for estimate in estimates):
            known = (name for variant in working for name in variant.summary)
            reason = next(filter(None, (found.reason for found in estimates)), None)
            reason = reason or _NOT_MEASURED + nearest_to(metric, known)
            by_reason[reason.rstrip(".")].append(metric)
    for reason, metrics in by_reason.items():
        yield f"No column for {', '.join(metrics)}: {reason}."


def _absent_comparisons(result: Result) -> Iterator[str]:
    """Names the parts that a comparison asks for, and that the run turned out not to have."""
    working = {variant.name: variant for variant in result.variants if variant.status == "ok"}
    asked = ((name, it.metric) for it in result.suite.comparisons for name in (it.of, it.to))
    for name, metric in dict.fromkeys(asked):
        if name in working and "." in metric and metric not in (known := working[name].summary):
            yield f"{name} has no {metric} to compare{nearest_to(metric, known)}."


def less_work(result: Result) -> Iterator[str]:
    """Says which variants did less than others, with what shows that against the first of them."""
    working = [variant for variant in result.variants if variant.status == "ok"]
    for variant in working:
        if others := [other.name for other in working if other.name in variant.less_work]:
            yield (
                f"{variant.name} did less work than {figures.some(others)}, so it has no ratio "
                f"where it looks cheaper: {variant.less_work[others[0]]}."
            )


def _load_remarks(result: Result) -> Iterator[str]:
    """Names the variants that did not keep up with their load."""
    for variant in result.variants if "sent_per_s" in result.suite.columns else ():
        sent = estimate_of(variant, "sent_per_s")
        if variant.kind == kinds.RATE_SEARCH or sent is None or sent.median is None:
            continue
        due = sum(Wiring(result.suite.graph_of(variant.name)).topic_rates.values())
        if sent.median < _LEAST_SHARE_SENT * due:
            yield (
                f"{variant.name}: it sent {figures.median(sent)} of {due:g} messages a second, so "
                "its CPU and latency are for less work."
            )
    backlogs = ((variant.name, variant.summary.get("backlog")) for variant in result.variants)
    if behind := [name for name, backlog in backlogs if backlog and backlog.median]:
        yield f"{', '.join(behind)}: it keeps falling behind, so the age grows with the window."


def _setup_remarks(result: Result) -> Iterator[str]:
    variants = result.variants
    if pooled := [variant.name for variant in variants if variant.settings.pooled]:
        yield f"{', '.join(pooled)}: reusing buffers takes changes to the nodes' code."
    if result.host.preempt_rt is not None and any(v.settings.priority for v in variants):
        yield f"The kernel is {'' if result.host.preempt_rt else 'not '}PREEMPT_RT."
    graphs = (result.suite.graph_of(variant.name) for variant in variants)
    pinned = {
        tuple(f"{name} on {node.stack}" for name, node in graph.nodes.items() if node.stack)
        for graph in graphs
    }
    if len(pinned) == 1 and (nodes := pinned.pop()):  # Otherwise each variant has its own note.
        yield f"In every variant, the graph keeps {figures.some(nodes)}."
    if any(variant.settings.stress for variant in variants):
        yield "CPU and memory leave out stress-ng."


def published_source(result: Result) -> Iterator[str]:
    source, hardware = result.suite.published_source, result.suite.published_hardware
    if source and any(variant.published for variant in result.suite.variants):
        yield f"Published, not measured here: {source}{f', on {hardware}' if hardware else ''}."


def published_figures(result: Result) -> Iterator[str]:
    yield from published_source(result)
    for variant in result.suite.variants:
        if variant.published and (metrics := variant.published.metrics):
            listed = ", ".join(f"{metric} {value:g}" for metric, value in metrics.items())
            yield f"  for {variant.name}: {listed}"
