"""Which process runs each node."""

from rosbench.model.graph import Graph
from rosbench.model.suite import Settings

SINGLE_PROCESS = "all"
PROBES = "probes"


def processes(graph: Graph, settings: Settings) -> dict[str, list[str]]:
    """The probes' processes, each with its nodes. Those around the user's own nodes share one."""
    found: dict[str, list[str]] = {}
    for name, node in graph.nodes.items():
        if not node.own:
            found.setdefault(process_of(graph, settings, name), []).append(name)
    return found


def process_of(graph: Graph, settings: Settings, name: str) -> str:
    node = graph.nodes[name]
    if settings.runs_own_nodes:
        return name if node.bag else PROBES
    if settings.layout == "single":
        return SINGLE_PROCESS
    return node.process if settings.layout == "grouped" and node.process else name
