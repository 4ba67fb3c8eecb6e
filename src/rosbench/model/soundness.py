"""A result can fit the schema and still make no sense, if it was edited.

Whatever reads one may rely on all that is checked here.
"""

import math
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from rosbench.model.base import Record
from rosbench.model.graph import Graph
from rosbench.model.result import Histogram, Result, VariantResult
from rosbench.model.wiring import trigger_order

# No meter gives a figure outside these, and a chart's arithmetic would overflow on one.
_SMALLEST, _LARGEST = 1e-30, 1e30
_UNMEASURABLE = "has a figure that nothing can have measured"


def first_fault(result: Result) -> str | None:
    """A clause, such as "its variant 'a' does not match its suite"."""
    return next(_faults(result), None)


def strays(result: Result) -> list[str]:
    """The variants that are there twice, or that its suite does not describe exactly once."""
    suite = result.suite
    known = {each.name for each in suite.variants if each.graph in suite.graphs}
    ran, listed = (Counter(v.name for v in each.variants) for each in (result, suite))
    return [name for name in ran if name not in known or ran[name] > 1 or listed[name] > 1]


def _faults(result: Result) -> Iterator[str]:
    suite = result.suite
    for name, graph in suite.graphs.items():
        if not _is_wired(graph):
            yield f"its graph {name!a} has an end that leads nowhere, or a cycle"
    yield from (f"its variant {name!a} does not match its suite" for name in strays(result))
    for each in result.variants:
        yield from (f"its variant {each.name!a} {fault}" for fault in _faults_of(each))
    for stray in (each for each in suite.variants if each.graph not in suite.graphs):
        yield f"its suite lacks the graph of {stray.name!a}"
    if not _are_in_range(_figures([result.elapsed_s, result.host, *result.budgets])):
        yield f"it {_UNMEASURABLE}"


def _is_wired(graph: Graph) -> bool:
    callbacks = [each for node in graph.nodes.values() for each in node.callbacks]
    topics = {name for each in callbacks for name in (*each.trigger, *each.latest, *each.publish)}
    topics |= {name for chain in graph.chains.values() for name in chain}
    services = {name for each in callbacks for name in (*each.call, each.serve) if name}
    try:
        trigger_order(graph)
    except CycleError:
        return False
    return topics <= graph.topics.keys() and services <= graph.services.keys()


def _faults_of(variant: VariantResult) -> Iterator[str]:
    estimates = variant.summary.values()
    if any((each.ci_low is None) != (each.ci_high is None) for each in estimates):
        yield "has an interval with one end"
    figures = [value for each in estimates for value in (each.median, each.ci_low, each.ci_high)]
    figures += _figures([variant.profile, variant.trace])
    for trial in variant.trials:
        if not all(map(_is_whole, trial.histograms.values())):
            yield "has a histogram that holds no times"
        figures += [trial.round, *trial.metrics.values(), *vars(trial.phases).values()]
        for each in trial.series.values():
            figures += [each.first_s, each.step_s, *each.values]
        figures += _figures([trial.conditions, trial.soak, *trial.steps])
        trends = trial.soak.trends.values() if trial.soak else ()
        judged = (each for each in trends if each.verdict != "too short")
        if any(None in (each.growth_percent, each.mib_per_hour) for each in judged):
            yield "has a verdict on memory without its figures"
    if not _are_in_range(figures):
        yield _UNMEASURABLE


def _is_whole(histogram: Histogram) -> bool:
    buckets, counts = histogram.buckets, histogram.counts
    if len(buckets) != len(counts) or histogram.growth <= 1:
        return False
    most = math.log(_LARGEST, histogram.growth) - 1
    return not counts or (
        min(*buckets, *counts) >= 0 and max(buckets) < most and sum(counts) < 2**53
    )


def _figures(parts: list[object]) -> list[float | None]:
    """At any depth, but not of a suite's keys, which hold whatever was written."""
    found: list[float | None] = []
    for each in parts:
        if isinstance(each, int | float):
            found.append(each)
        elif isinstance(each, list):
            parts += each
        elif isinstance(each, dict):
            parts += each.values()
        elif each is not None and isinstance(each, Record):
            parts += vars(each).values()
    return found


def _are_in_range(figures: list[float | None]) -> bool:
    sizes = list(map(abs, filter(None, figures)))
    return not sizes or (min(sizes) > _SMALLEST and max(sizes) < _LARGEST)
