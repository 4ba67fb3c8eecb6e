"""Refusing what could not run as written around the user's own nodes."""

from collections.abc import Iterator

from rosbench.model.graph import Graph, Node
from rosbench.model.stack import Stack
from rosbench.model.suite import COMMAND, COMPONENTS, Settings
from rosbench.suite.source import Problem
from rosbench.suite.walk import callbacks_of

NO_GRAPH = Graph(name="no-probes", nodes={"own": Node(own=True)})
"""For own nodes that nothing feeds or listens to."""

# A probe sets these up or proves them from the inside.
_FOR_PROBES = (
    "highest_rate",
    *("timer_slack_us", "transport", "exit_on", "priority", "lock_memory"),
    *("pinned", "malloc_arenas", "memory_limit_bytes"),
)


def check(graph: Graph) -> Iterator[Problem]:
    if not graph.own_nodes:
        for name in (name for name, node in graph.nodes.items() if node.bag):
            yield Problem(
                ("nodes", name, "bag"), "a bag feeds your own nodes. Mark one with 'own'."
            )
        return
    for name in graph.services:
        yield Problem(("services", name), "probes reach your own nodes by topics only. Remove it.")
    for at, callback in callbacks_of(graph):
        relays = callback.trigger and callback.publish
        joins = callback.latest or len(callback.trigger) > 1
        if (relays or joins) and not graph.nodes[str(at[1])].own:
            yield Problem(
                at,
                "beside your own nodes, a probe either feeds them (rate_hz and publish) or listens "
                f"(one trigger). If {at[1]} is one of yours, give it 'own: true'.",
            )


def faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    """Each key that is at fault, with a message."""
    for key in (COMMAND, COMPONENTS):
        if settings.stack == key and not getattr(settings, key):
            yield "stack", f"the stack {key} needs the key '{key}'. Add it."
        elif settings.stack != key and getattr(settings, key):
            other = f"'{settings.stack}'" if stack.own_nodes else "'stack'"
            yield key, f"a variant has '{key}' or {other}, not both. Keep one."
    if "RMW_IMPLEMENTATION" in settings.environment:
        yield "environment", "rosbench sets RMW_IMPLEMENTATION. Use the key 'rmw'."
    for key in _FOR_PROBES if stack.own_nodes else ("directory", "environment"):
        if getattr(settings, key):
            whose = "rosbench's own probes" if stack.own_nodes else "a command or components"
            yield key, f"'{key}' is only for {whose}. Remove it."


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    if graph.own_nodes and not settings.runs_own_nodes:
        if graph == NO_GRAPH:
            yield "graph", "the key 'graph' is missing. Add it, or a 'command' or 'components'."
        else:
            name = graph.own_nodes[0]
            yield "stack", f"{name} is one of your own nodes. Give it a 'command' or 'components'."
    elif settings.runs_own_nodes and not graph.own_nodes:
        yield (
            settings.stack,
            f"{graph.name} does not say what your nodes read and publish. Mark each of them in it "
            "with 'own: true'.",
        )
