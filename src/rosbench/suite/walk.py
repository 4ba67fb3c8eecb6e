"""The parts of a graph, each with its place in the file."""

from collections.abc import Iterator

from rosbench.model.graph import Callback, Graph
from rosbench.suite.explain import Location


def callbacks_of(graph: Graph) -> Iterator[tuple[Location, Callback]]:
    for name, node in graph.nodes.items():
        for index, callback in enumerate(node.callbacks):
            yield ("nodes", name, "callbacks", index), callback
