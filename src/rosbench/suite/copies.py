"""Nodes that stand for several."""

from collections.abc import Iterator

from rosbench.model.graph import Graph, Node
from rosbench.suite.names import LONGEST
from rosbench.suite.source import Problem


def check(graph: Graph) -> Iterator[Problem]:
    for name, node in graph.nodes.items():
        if node.copies == 1:
            continue
        at, made = ("nodes", name, "copies"), _names(name, node)
        if served := [each.serve for each in node.callbacks if each.serve]:
            yield Problem(at, f"'{served[0]}' can have only one server. Keep one copy of {name}.")
        elif taken := [each for each in made if each in graph.nodes]:
            yield Problem(at, f"a copy of {name} and another node are '{taken[0]}'. Rename one.")
        elif len(made[-1]) > LONGEST:
            yield Problem(at, f"the copies' names pass {LONGEST} characters. Shorten the node's.")


def expand(graph: Graph) -> Graph:
    nodes = {
        each: node.model_copy(update={"copies": 1})
        for name, node in graph.nodes.items()
        for each in _names(name, node)
    }
    return graph.model_copy(update={"nodes": nodes})


def as_written(written: Graph, problem: Problem) -> Problem:
    """Moves a fault in a copy to the node that the file has."""
    at = problem.location
    if at[0] != "nodes" or at[1] in written.nodes:
        return problem
    return Problem(("nodes", str(at[1]).rpartition("_")[0], *at[2:]), problem.message)


def _names(name: str, node: Node) -> list[str]:
    return [name] if node.copies == 1 else [f"{name}_{n}" for n in range(1, node.copies + 1)]
