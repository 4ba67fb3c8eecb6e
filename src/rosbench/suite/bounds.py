"""Refusing a graph or a variant that is past the limits, before anything of that size is made."""

from collections.abc import Iterator

from rosbench.model import limits
from rosbench.model.graph import Graph, Node
from rosbench.model.layout import processes
from rosbench.model.suite import Settings
from rosbench.suite.source import Problem


def check(graph: Graph) -> Iterator[Problem]:
    """Of the graph as written, whose copies are yet to be made."""
    for key in ("topics", "services", "chains"):
        if (count := len(getattr(graph, key))) > limits.MOST_TOPICS:
            yield Problem((key,), _past(graph, f"{count:,} {key}", limits.MOST_TOPICS))
    nodes = {name: node.copies for name, node in graph.nodes.items()}
    for counts, noun, most in (
        (nodes, "nodes", limits.MOST_NODES),
        (endpoints_by_node(graph), "callbacks and endpoints", limits.MOST_ENDPOINTS),
    ):
        if (total := sum(counts.values())) > most:
            largest = max(counts, key=counts.__getitem__)
            many = f"{total:,} {noun}, copies included"
            yield Problem(("nodes", largest, "copies"), _past(graph, many, most))
            return


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key of a variant that is at fault, with a message."""
    if (count := len(processes(graph, settings))) > limits.MOST_PROCESSES:
        yield (
            "layout",
            f"this layout runs {graph.name} in {count:,} processes, and the limit is "
            f"{limits.MOST_PROCESSES}. Set 'layout: single', or 'layout: grouped' with fewer.",
        )


def endpoints_by_node(graph: Graph) -> dict[str, int]:
    """With those of its copies."""
    return {name: node.copies * _endpoints(node) for name, node in graph.nodes.items()}


def _endpoints(node: Node) -> int:
    read = {topic for each in node.callbacks for topic in (*each.trigger, *each.latest)}
    own = sum(1 + len(each.outputs) for each in node.callbacks)
    return own + len(read) + node.idle.subscriptions + node.idle.timers


def _past(graph: Graph, many: str, most: int) -> str:
    return f"{graph.name} has {many}, and the limit is {most:,}. Measure a part of it."
