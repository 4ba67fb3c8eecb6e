"""Setting a value, by its dotted path, in data that is yet to be validated."""

import copy
from typing import Any

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.suite.source import Problem, ProblemsError

# Ways to say one thing, of which the one that is set replaces the other.
_RIVALS = {"size_bytes": ("width", "height"), "width": ("size_bytes",), "height": ("size_bytes",)}


def put(data: dict[str, Any], path: str, value: object) -> None:
    """The last part may be new to its mapping: validation says whether it belongs there."""
    *parents, last = parts = path.split(".")
    holder: Any = data
    for index, part in enumerate(parents):
        holder = holder[_key(holder, part, parts[:index])]
    if not isinstance(holder, dict):
        holder[_key(holder, last, parents)] = copy.deepcopy(value)
        return
    if parents[:1] == ["topics"] and value is not None:
        for rival in _RIVALS.get(last, ()):
            holder.pop(rival, None)
    holder[last] = copy.deepcopy(value)


def reaches(graph: Graph, path: str) -> bool:
    """Whether the graph has the topic, service or node that the path goes into."""
    parts = path.split(".")
    return len(parts) < 3 or parts[1] in getattr(graph, parts[0])


def _key(holder: object, part: str, above: list[str]) -> str | int:
    place = ".".join(above)
    if not isinstance(holder, dict | list):
        raise ProblemsError(Problem((), f"{place} is one value. End the key there."))
    known = list(holder) if isinstance(holder, dict) else list(map(str, range(len(holder))))
    if part not in known:
        raise ProblemsError(Problem((), f"there is no '{part}' in {place}. {suggest(part, known)}"))
    return part if isinstance(holder, dict) else int(part)
