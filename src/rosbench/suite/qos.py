"""Refusing QoS under which two ends would never match, or which a stack cannot give."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from rosbench.errors import suggest
from rosbench.model.graph import Graph, Node
from rosbench.model.stack import Stack
from rosbench.model.suite import ZENOH, Settings
from rosbench.model.topic import MISMATCHES, Qos
from rosbench.suite.source import Problem

_DEFAULT = Qos()


def check(graph: Graph) -> Iterator[Problem]:
    if not any(node.qos for node in graph.nodes.values()):
        return
    declared = graph.topics | graph.services
    senders: dict[str, list[str]] = defaultdict(list)
    receivers: dict[str, list[str]] = defaultdict(list)
    for name, node in graph.nodes.items():
        sends, receives = _ends(node)
        for ends, names in ((senders, sends), (receivers, receives)):
            for each in names:
                ends[each].append(name)
        for key in node.qos:
            if key not in sends and key not in receives:
                hint = "Remove it." if key in declared else suggest(key, sorted(sends | receives))
                message = f"{name} uses no topic or service '{key}'. {hint}"
                yield Problem(("nodes", name, "qos", key), message)
    for name in declared:
        if name in graph.topics and graph.topics[name].allow_incompatible:
            found = _unreportable(graph, name, senders[name], receivers[name])
        else:
            found = _mismatches(graph, name, senders[name], receivers[name])
        yield from itertools.islice(found, 1)


def faults_with(graph: Graph, settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if stack.lacks_qos and (found := _first_changed(graph, list(stack.lacks_qos))):
        yield "stack", f"{settings.stack} has no {found}. Remove that, or use another stack."
    if settings.rmw == ZENOH and (found := _first_changed(graph, ["liveliness"])):
        yield "rmw", f"{ZENOH} ignores {found}. Remove that, or use another RMW."
    by_rclcpp = settings.intra_process and settings.stack == "rclcpp"
    if by_rclcpp and (found := _first_changed(graph, ["history", "durability"], services=False)):
        yield "intra_process", f"rclcpp's intra_process refuses {found}. Remove one of the two."


def _ends(node: Node) -> tuple[set[str], set[str]]:
    """What it sends on, and what it receives on. Each end of a service does both."""
    calls = {name for each in node.callbacks for name in (*each.call, each.serve) if name}
    published = {name for each in node.callbacks for name in each.publish}
    read = {name for each in node.callbacks for name in (*each.trigger, *each.latest)}
    return published | calls, read | calls


def _mismatches(
    graph: Graph, name: str, senders: list[str], receivers: list[str]
) -> Iterator[Problem]:
    def having(nodes: list[str], policy: str, value: str) -> str | None:
        return next((n for n in nodes if getattr(graph.qos_of(n, name), policy) == value), None)

    for policy, (offered, asked) in MISMATCHES.items():
        sender, receiver = having(senders, policy, offered), having(receivers, policy, asked)
        if not (sender and receiver):
            continue
        if name in graph.services:
            cause = f"'{name}' is {offered} in {sender} and {asked} in {receiver}"
        else:
            cause = f"{sender} publishes '{name}' as {offered} and {receiver} asks for {asked}"
        changed = receiver if name in graph.nodes[receiver].qos else sender
        yield Problem(
            ("nodes", changed, "qos", name),
            f"{cause}, which can never match. Give both the same {policy}.",
        )


def _unreportable(
    graph: Graph, name: str, senders: list[str], receivers: list[str]
) -> Iterator[Problem]:
    """A subscription that is barred must be barred from all, and nothing may depend on it."""
    for receiver in receivers:
        asked = graph.qos_of(receiver, name)
        clashing = [each for each in senders if graph.qos_of(each, name).clashes_with(asked)]
        at = ("topics", name, "allow_incompatible")
        if clashing and len(clashing) < len(senders):
            some = f"{receiver} can match some publishers of '{name}', but not {clashing[0]}"
            yield Problem(at, f"{some}. Give that one a topic of its own.")
        readers = (e for e in graph.nodes[receiver].callbacks if name in (*e.trigger, *e.latest))
        if clashing and any(each.outputs or len(each.trigger) > 1 for each in readers):
            never = f"'{name}' never reaches {receiver}, and other messages depend on it there"
            yield Problem(at, f"{never}. Read it in a callback that does nothing else.")
        if clashing and any(chain[-1] == name for chain in graph.chains.values()):
            yield Problem(at, f"'{name}' never reaches {receiver}, so no chain can end in it.")


def _first_changed(graph: Graph, policies: list[str], services: bool = True) -> str | None:
    """A policy that some end has at other than its default."""
    for node, spec in graph.nodes.items():
        for name in sorted(set().union(*_ends(spec))):
            if not services and name in graph.services and graph.services[name].carrier != "topics":
                continue
            qos = graph.qos_of(node, name)
            for policy in policies:
                if (value := getattr(qos, policy)) != getattr(_DEFAULT, policy):
                    return f"'{policy}: {value}', which '{name}' has"
    return None
