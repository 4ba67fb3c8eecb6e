"""Parameters and paths that reach one value of a graph. A timer's rate and period are one."""

import itertools
from collections.abc import Iterator, Mapping

from rosbench.model.graph import Graph
from rosbench.suite import dotted
from rosbench.suite.source import Problem

Values = Mapping[str, object]
"""By a parameter's name, or by a dotted path."""


def shared(graph: Graph, one: Values, other: Values) -> str | None:
    """A value that both reach, in words."""
    for ours, theirs in itertools.permutations((_paths(graph, one), _paths(graph, other))):
        for path, value in ours.items():
            if any(each in theirs for each in dotted.holders(path)):
                return path
            for rival in dotted.rivals(path):
                if value is not None and theirs.get(rival) is not None:
                    return f"one value, as {path} and as {rival.rpartition('.')[2]}"
    return None


def not_replaced(graph: Graph, earlier: Values, later: Values) -> dict[str, object]:
    """Those of the earlier values of which the later ones leave something."""
    paths = _paths(graph, later)

    def is_replaced(path: str) -> bool:
        return any(each in paths for each in (*dotted.holders(path), *dotted.rivals(path)))

    return {
        key: value
        for key, value in earlier.items()
        if not (own := _paths(graph, {key: value})) or not all(map(is_replaced, own))
    }


def check(graph: Graph, values: Values) -> Iterator[Problem]:
    """Of a variant's parameters, and located within its entry."""
    for one, other in itertools.combinations(values, 2):
        if what := shared(graph, {one: values[one]}, {other: values[other]}):
            message = f"the parameters '{one}' and '{other}' both set {what}. Keep one."
            yield Problem(("parameters", other), message)


def _paths(graph: Graph, values: Values) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in values.items():
        is_path = key.partition(".")[0] in dotted.PARTS_OF_A_GRAPH
        found |= dict.fromkeys(graph.parameters.get(key, [key] if is_path else []), value)
    return found
