"""Times that are mostly the wait for a timer. Their metrics say latency, and no heading may."""

from rosbench.model.graph import Graph
from rosbench.model.result import Result

OFFSET = "offset"


def chains(result: Result) -> list[str]:
    """Those in which a timer reads a cached message, so that its phase sets the time."""
    found = []
    for graph in result.suite.graphs.values():
        timed = _outputs_of_timers(graph)
        found += [name for name, topics in graph.chains.items() if timed.intersection(topics[1:])]
    return list(dict.fromkeys(found))


def are_all_outputs(graph: Graph) -> bool:
    """Whether timers publish all that the probes hear of the user's own nodes."""
    heard = graph.listened_topics
    return bool(heard) and _outputs_of_timers(graph).issuperset(heard)


def is_offset(result: Result, metric: str) -> bool:
    """Of a metric or of a distribution."""
    parts = [f"chain.{name}" for name in chains(result)]
    # Between probes, a topic's latency is of one hop, whatever published it.
    for graph in (each for each in result.suite.graphs.values() if each.own_nodes):
        parts += [f"topic.{name}" for name in _outputs_of_timers(graph)]
    quantity, _, part = metric.partition(".")
    return quantity.startswith("latency") and part in parts


def heading(result: Result, metric: str) -> str:
    return metric.replace("latency", OFFSET, 1) if is_offset(result, metric) else metric


def _outputs_of_timers(graph: Graph) -> set[str]:
    callbacks = (each for node in graph.nodes.values() for each in node.callbacks)
    return {topic for each in callbacks if each.rate_hz and each.latest for topic in each.publish}
