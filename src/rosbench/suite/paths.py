"""The dotted paths by which a graph's parameters name its values."""

from collections.abc import Iterator, Mapping
from typing import Any

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.suite.source import Problem

_SETTABLE = {"topics", "services", "nodes", "chains"}


def check(graph: Graph) -> Iterator[Problem]:
    data = graph.model_dump(include=_SETTABLE)
    owners: dict[str, str] = {}
    for name, paths in graph.parameters.items():
        for index, path in enumerate(paths):
            if fault := _fault(data, path):
                yield Problem(("parameters", name, index), f"parameter '{name}': {fault}")
            elif path in owners:
                message = f"parameter '{name}': '{owners[path]}' already sets {path}. Keep one."
                yield Problem(("parameters", name, index), message)
            owners.setdefault(path, name)


def with_values(graph: Graph, values: Mapping[str, object]) -> dict[str, Any]:
    """The graph as data that is yet to be validated."""
    data = graph.model_dump()
    for name, value in values.items():
        for path in graph.parameters[name]:
            *parents, last = path.split(".")
            holder = data
            for part in parents:
                holder = _children(holder)[part]
            holder[int(last) if isinstance(holder, list) else last] = value
    return data


def _fault(data: object, path: str) -> str | None:
    parts = path.split(".")
    for index, part in enumerate(parts):
        children = _children(data)
        if part not in children:
            holder = ".".join(parts[:index]) or "what a parameter can set"
            return f"there is no '{part}' in {holder}. {suggest(part, children)}"
        data = children[part]
    if isinstance(data, dict | list):
        return f"{path} is not one value. Add a part to the path. {suggest('', _children(data))}"
    return None


def _children(data: object) -> dict[str, Any]:
    if isinstance(data, list):
        return {str(index): each for index, each in enumerate(data)}
    return data if isinstance(data, dict) else {}
