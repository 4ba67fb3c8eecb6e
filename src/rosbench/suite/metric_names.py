"""Checking the metrics and variants that a suite's columns and comparisons name."""

from collections.abc import Iterator

from rosbench.errors import suggest
from rosbench.model.layout import SINGLE_PROCESS
from rosbench.model.metrics import QUANTITIES, quantity_of
from rosbench.model.suite import RECORDER, ROS1_MASTER, ROUDI, Suite
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem


def check_references(suite: Suite) -> Iterator[Problem]:
    for index, metric in enumerate(suite.columns):
        yield from _check_metric(("columns", index), metric, suite)
    for index, variant in enumerate(suite.variants):
        for metric in variant.published.metrics if variant.published else ():
            at = ("variants", index, "published", "metrics", metric)
            yield from _check_metric(at, metric, suite)
    names = [variant.name for variant in suite.variants]
    for index, comparison in enumerate(suite.comparisons):
        yield from _check_metric(("comparisons", index, "metric"), comparison.metric, suite)
        low, high = comparison.at_least, comparison.at_most
        if low is not None and high is not None and low > high:
            yield Problem(("comparisons", index, "at_least"), "at_least is above at_most.")
        for key in ("of", "to"):
            if (name := getattr(comparison, key)) not in names:
                message = f"no variant is '{name}'. {suggest(name, names)}"
                yield Problem(("comparisons", index, key), message)


def _check_metric(at: Location, metric: str, suite: Suite) -> Iterator[Problem]:
    quantity, part = quantity_of(metric), metric.partition(".")[2]
    parts = [f"process.{name}" for name in (SINGLE_PROCESS, ROUDI, RECORDER, ROS1_MASTER)]
    for graph in suite.graphs.values():
        parts += [f"process.{name}" for name in graph.nodes]
        parts += [f"process.{node.process}" for node in graph.nodes.values() if node.process]
        parts += [f"topic.{name}" for name in graph.topics]
        parts += [f"service.{name}" for name in graph.services]
        parts += [f"chain.{name}" for name in graph.chains]
    if any(each.settings.runs_own_nodes for each in suite.variants) and part.startswith("process."):
        parts.append(part)  # only a run shows which processes a command starts
    if quantity not in QUANTITIES:
        yield Problem(at, f"unknown metric '{quantity}'. {suggest(quantity, QUANTITIES)}")
    elif part and part not in parts:
        yield Problem(at, f"no graph has '{part}'. {suggest(part, parts)}")
