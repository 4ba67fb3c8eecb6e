"""What a soak cannot run, because its analysis needs all of a trial's records at once."""

from collections.abc import Iterator

from rosbench.model.graph import Graph
from rosbench.model.stack import Stack
from rosbench.model.suite import PACED_SPINS, Settings

_CLASHES = {
    "exit_on": "a soak's processes run throughout",
    "highest_rate": "a soak holds one rate",
    "record": "a soak cannot hold a bag to messages that it no longer has",
    "log_per_callback": "a soak's log would grow without limit",
}


def faults_with(graph: Graph, settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if not settings.soak:
        return
    if graph.played_topics:
        yield "soak", "a soak outlasts a bag. Feed your nodes from a probe's timer instead."
    elif (stack.tool and not stack.own_nodes) or settings.benchmark:
        yield "soak", f"{settings.stack} keeps no records for a soak to drain. Use another stack."
    elif graph.services:
        yield "soak", f"a soak follows topics only, and {graph.name} has calls. Remove 'soak'."
    elif settings.spin in PACED_SPINS:
        yield "spin", "a soak cannot follow a paced spin's backlog. Use blocking or polling."
    elif verified := [name for name, topic in graph.topics.items() if topic.verify]:
        yield "soak", f"a soak checks no payloads. Remove 'verify' from '{verified[0]}'."
    for key, why in _CLASHES.items():
        if getattr(settings, key):
            yield key, f"{why}. Remove '{key}' or 'soak'."
