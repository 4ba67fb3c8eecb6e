"""Nodes that name a stack of their own, so that one graph runs in several languages."""

from collections.abc import Iterator

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.model.layout import processes
from rosbench.model.stack import Stack
from rosbench.model.suite import Settings, VariantEntry
from rosbench.suite import catalog
from rosbench.suite.inheritance import inherit
from rosbench.suite.source import Problem

# Their evidence is of the whole graph, so no process may go without one.
_OF_EVERY_NODE = ("intra_process", "pooled", "record", "log_per_callback", "spin", "exit_on")


def by_process(graph: Graph, settings: Settings) -> dict[str, Settings]:
    """Each process has those of the variant's settings that its stack takes."""
    stacks = {
        name: graph.nodes[nodes[0]].stack or settings.stack
        for name, nodes in processes(graph, settings).items()
    }
    adapted = {each: _on(each, settings) for each in set(stacks.values())}
    return {name: adapted[stack] for name, stack in stacks.items()}


def elsewhere(graph: Graph, settings: Settings) -> list[Settings]:
    """For each stack that some node names, other than the variant's."""
    named = dict.fromkeys(node.stack for node in graph.nodes.values())
    return [_on(each, settings) for each in named if each and each != settings.stack]


def described(graph: Graph, stack: str) -> str:
    """With the first node that names it."""
    node = next(name for name, each in graph.nodes.items() if each.stack == stack)
    return f"{stack}, which {node} is on,"


def check(graph: Graph) -> Iterator[Problem]:
    for name, node in graph.nodes.items():
        if node.stack is None:
            continue
        at, able = ("nodes", name, "stack"), _mixable()
        if node.stack not in catalog.stacks():
            yield Problem(at, f"unknown stack '{node.stack}'. {suggest(node.stack, able)}")
        elif node.stack not in able:
            yield Problem(at, f"{node.stack} cannot talk to other stacks. Use {', '.join(able)}.")
        elif graph.own_nodes or node.bag:
            yield Problem(at, "the probes around your own nodes run on rcl. Remove 'stack'.")


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key of a variant that is at fault, with a message."""
    if not (others := elsewhere(graph, settings)):
        return
    stacks = catalog.stacks()
    if settings.stack not in (able := _mixable()):
        apart = f"{settings.stack} cannot talk to the nodes of {graph.name} on {others[0].stack}"
        yield "stack", f"{apart}. Use {', '.join(able)}."
        return
    for nodes in processes(graph, settings).values():
        on = {graph.nodes[name].stack or settings.stack: name for name in nodes}
        if len(on) > 1:
            listed = " and ".join(f"{name} on {stack}" for stack, name in on.items())
            shared = f"'layout: {settings.layout}' would put {listed} in one process"
            yield "layout", f"{shared}. Remove it, or those nodes' own stacks."
            return
    for other in others:
        for key in _OF_EVERY_NODE:
            lacks_exit = key == "exit_on" and settings.exit_on not in (
                None,
                *stacks[other.stack].exits,
            )
            if lacks_exit or getattr(other, key) != getattr(settings, key):
                yield key, f"{described(graph, other.stack)} does not take '{key}'. Remove it."
        for name, service in graph.services.items():
            if len({stacks[each.stack].carrier_of(service) for each in (settings, other)}) > 1:
                yield (
                    "stack",
                    f"only one of {settings.stack} and {other.stack} has {service.carrier}s, and "
                    f"'{name}' is one. Give it a message type, which a pair of topics carries.",
                )


def _on(stack: str, settings: Settings) -> Settings:
    if stack == settings.stack:
        return settings
    return inherit(VariantEntry(name="placed", stack=stack), settings)


def _mixable() -> list[str]:
    return [name for name, each in catalog.stacks().items() if speaks_ros(each)]


def speaks_ros(stack: Stack) -> bool:
    """It sends ROS 2's standard types, checks them, and reports incompatible QoS."""
    return bool(stack.ros_packages) and stack.runs_any_graph and not stack.loanable_types
