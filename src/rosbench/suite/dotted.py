"""Setting a value, by its dotted path, in data that is yet to be validated."""

import copy
import itertools
from typing import Any

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.suite.source import Problem, ProblemsError

PARTS_OF_A_GRAPH = ("topics", "services", "nodes", "chains")

# Ways to say one thing, of which the one that is set replaces the other.
_RIVALS = {
    ("topics", "size_bytes"): ("width", "height"),
    ("topics", "width"): ("size_bytes",),
    ("topics", "height"): ("size_bytes",),
    ("nodes", "rate_hz"): ("period_ms",),
    ("nodes", "period_ms"): ("rate_hz",),
}


def put(data: dict[str, Any], path: str, value: object) -> None:
    """The last part may be new to its mapping: validation says whether it belongs there."""
    *parents, last = parts = path.split(".")
    holder: Any = data
    for index, part in enumerate(parents):
        holder = holder[_key(holder, part, parts[:index])]
    if not isinstance(holder, dict):
        holder[_key(holder, last, parents)] = copy.deepcopy(value)
        return
    if value is not None:
        for rival in _RIVALS.get((parts[0], last), ()):
            holder.pop(rival, None)
    holder[last] = copy.deepcopy(value)


def get(data: Any, path: str) -> object:
    """None where there is nothing."""
    for part in path.split("."):
        data = children(data).get(part)
    return data


def children(data: object) -> dict[str, Any]:
    """Of a mapping or a list, by the part of a path that names each."""
    if isinstance(data, list):
        return {str(index): each for index, each in enumerate(data)}
    return data if isinstance(data, dict) else {}


def rivals(path: str) -> list[str]:
    """The other ways to say what the path does."""
    holder, _, last = path.rpartition(".")
    return [f"{holder}.{each}" for each in _RIVALS.get((path.partition(".")[0], last), ())]


def holders(path: str) -> list[str]:
    """Each path that leads to it, and itself."""
    return list(itertools.accumulate(path.split("."), lambda above, part: f"{above}.{part}"))


def reaches(graph: Graph, path: str) -> bool:
    """Whether the graph has the topic, service or node that the path goes into."""
    parts = path.split(".")
    return len(parts) < 3 or parts[1] in getattr(graph, parts[0])


def _key(holder: object, part: str, above: list[str]) -> str | int:
    place = ".".join(above)
    if not isinstance(holder, dict | list):
        raise ProblemsError(Problem((), f"{place} is one value. End the key there."))
    if part not in (known := children(holder)):
        raise ProblemsError(Problem((), f"there is no '{part}' in {place}. {suggest(part, known)}"))
    return part if isinstance(holder, dict) else int(part)
