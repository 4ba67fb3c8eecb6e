"""The dotted paths by which a graph's parameters name its values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.suite import dotted
from rosbench.suite.source import Problem
from rosbench.suite.spelling import respell


def check(graph: Graph) -> Iterator[Problem]:
    data = graph.model_dump(include=set(dotted.PARTS_OF_A_GRAPH)) if graph.parameters else {}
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
            dotted.put(data, path, value)
    return data


def respelled(graphs: Iterable[Graph], name: str, value: object) -> object:
    """A parameter's value as a clean file has it, so that names made from it are the same too.

    One that cannot be read, or that differs from path to path, is left for validation.
    """
    paths = [path for graph in graphs for path in graph.parameters.get(name, ())]
    if not paths or isinstance(value, dict | list):
        return value
    first, *others = (_respelled_at(path, value) for path in paths)
    return first if all(each == first for each in others) else value


def _respelled_at(path: str, value: object) -> object:
    parts = path.split(".")
    data: Any = value
    for part in reversed(parts):
        data = [data] if part.isdigit() else {part: data}
    data = respell(Graph, data)[0]
    for _ in parts:
        (data,) = data.values() if isinstance(data, dict) else data
    return data


def _fault(data: object, path: str) -> str | None:
    parts = path.split(".")
    for index, part in enumerate(parts):
        children = dotted.children(data)
        if part not in children:
            holder = ".".join(parts[:index]) or "what a parameter can set"
            return f"there is no '{part}' in {holder}. {suggest(part, children)}"
        data = children[part]
    if isinstance(data, dict | list):
        hint = suggest("", dotted.children(data))
        return f"{path} is not one value. Add a part to the path. {hint}"
    return None
