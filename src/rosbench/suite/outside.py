"""Refusing what an outside tool, or a search for the highest rate, could not measure as written."""

from collections.abc import Iterator

from rosbench.model.graph import Callback, Graph, Idle
from rosbench.model.stack import Stack
from rosbench.model.suite import Settings
from rosbench.suite import catalog

# Their evidence comes from records, mappings or logs, which a process that has ended cannot show.
_UNPROVEN = (
    *("allocator", "transport", "allocation", "spin", "record", "log_per_callback"),
    *("tcp_nodelay", "persistent", "priority", "lock_memory", "containers"),
    *("pinned", "malloc_arenas"),
)
# ddsperf reports once a second, and keeps this many samples for each report's percentiles.
_DDSPERF_HZ = (1, 20_000)
# cyclictest keeps 16,384 samples for its other thread to print, and counts whole microseconds.
_CYCLICTEST_HZ = (1, 10_000)
_ONLY_FOR_PROBES = ("allocator", "malloc_arenas", "memory_limit_bytes", "soak")
_SCHEDULING = ("timer_slack_us", "priority", "lock_memory", "pinned")
_WORK = ("work_us", "control", "garbage_bytes", "leak_bytes")


def faults(graph: Graph, settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    """The first key that is at fault, with a message."""
    if settings.highest_rate and (refusal := _why_no_search(settings, stack)):
        yield "highest_rate", refusal
        return
    if settings.exit_on:
        found = _exit_fault(settings, stack) or _timed_node_fault(graph, settings)
    elif settings.stack == "cyclictest":
        found = _cyclictest_fault(graph, settings)
    elif stack.tool:
        found = _ddsperf_fault(graph, settings)
    elif not stack.runs_any_graph:
        found = "stack", f"{settings.stack} only times transitions. Set 'exit_on: lifecycle'."
    else:
        found = None
    if found:
        yield found


def _changed(settings: Settings, *keys: str) -> str | None:
    return next((key for key in keys if getattr(settings, key) != getattr(Settings(), key)), None)


def _why_no_search(settings: Settings, stack: Stack) -> str | None:
    if not stack.runs_any_graph:
        return f"{settings.stack} cannot search for a rate. Remove 'highest_rate'."
    if key := _changed(settings, "exit_on", "soak", "record"):
        return f"a search for the highest rate does not go with '{key}'. Keep one."
    return None


def _exit_fault(settings: Settings, stack: Stack) -> tuple[str, str] | None:
    if settings.exit_on not in stack.exits or "per-node" not in stack.layouts:
        able = ", ".join(
            name
            for name, each in catalog.stacks().items()
            if settings.exit_on in each.exits and "per-node" in each.layouts
        )
        return "exit_on", f"{settings.stack} has no exit_on '{settings.exit_on}'. Use {able}."
    if settings.layout != "per-node":
        return "layout", "exit_on times one node's own process. Set 'layout: per-node'."
    if key := _changed(settings, *_UNPROVEN):
        return key, f"a process that exit_on times leaves no evidence of '{key}'. Remove it."
    return None


def _timed_node_fault(graph: Graph, settings: Settings) -> tuple[str, str] | None:
    *peers, timed = graph.nodes
    callbacks = graph.nodes[timed].callbacks
    last = f"{timed}, the last node of {graph.name},"
    if settings.exit_on == "message":
        read = {topic for each in callbacks for topic in (*each.trigger, *each.latest)}
        if not read & _driven_by(peers, graph):
            return "exit_on", f"{last} has no subscription to what another node's timer sends."
    elif settings.exit_on == "reply":
        called = {name for each in callbacks if each.rate_hz for name in each.call}
        if not called & {each.serve for name in peers for each in graph.nodes[name].callbacks}:
            return "exit_on", f"{last} has no timer that calls a service of another node."
    elif settings.exit_on == "lifecycle" and (peers or graph.topics or graph.services):
        return "exit_on", "a lifecycle node runs alone. Use a graph of one node with only a timer."
    return None


def _driven_by(nodes: list[str], graph: Graph) -> set[str]:
    """The topics and services that are busy while only these nodes run."""
    callbacks = [each for name in nodes for each in graph.nodes[name].callbacks]
    driven: set[str] = set()
    while True:
        found = {
            name for each in callbacks if driven.issuperset(each.causes) for name in each.outputs
        }
        if found == driven:
            return driven
        driven = found


def _ddsperf_fault(graph: Graph, settings: Settings) -> tuple[str, str] | None:
    if key := _changed(settings, *_ONLY_FOR_PROBES, *_SCHEDULING):
        return key, f"ddsperf does not take '{key}'. Remove it."
    if lack := _what_ddsperf_lacks(graph):
        return "stack", f"ddsperf cannot mimic {graph.name}: {lack}."
    return None


def _what_ddsperf_lacks(graph: Graph) -> str | None:
    nodes = graph.nodes.values()
    callbacks = [each for node in nodes for each in node.callbacks]
    rates = [each.rate_hz for each in callbacks if each.rate_hz and each.call]
    servers = [each for each in callbacks if each.serve and not each.call]
    shape = (len(nodes), len(callbacks), len(rates), len(servers), len(graph.services))
    if graph.topics or shape != (2, 2, 1, 1, 1):
        return "it has one client on a timer, one server and no topics, as topic-round-trip does"
    if lack := _lack_of_work(callbacks):
        return lack
    if any(node.idle.subscriptions or node.idle.timers for node in nodes):
        return "it has no idle entities. Remove them"
    if not _DDSPERF_HZ[0] <= rates[0] <= _DDSPERF_HZ[1]:
        return "its reports cover rates from {} to {} Hz".format(*_DDSPERF_HZ)
    return None


def _cyclictest_fault(graph: Graph, settings: Settings) -> tuple[str, str] | None:
    if key := _changed(settings, *_ONLY_FOR_PROBES):
        return key, f"cyclictest does not take '{key}'. Remove it."
    if lack := _what_cyclictest_lacks(graph):
        return "stack", f"cyclictest cannot mimic {graph.name}: {lack}."
    return None


def _what_cyclictest_lacks(graph: Graph) -> str | None:
    node, *others = graph.nodes.values()
    if others or graph.topics or graph.services or len(node.callbacks) != 1 or node.idle != Idle():
        return "it is one node with one timer and nothing else, as the graph 'timer' is"
    (timer,) = node.callbacks
    if node.stack:
        return "it runs the node itself. Remove the node's stack"
    if lack := _lack_of_work([timer]):
        return lack
    if not _CYCLICTEST_HZ[0] <= (timer.rate_hz or 0) <= _CYCLICTEST_HZ[1]:
        return "it runs at rates from {} to {} Hz".format(*_CYCLICTEST_HZ)
    return None


def _lack_of_work(callbacks: list[Callback]) -> str | None:
    key = next((key for each in callbacks for key in _WORK if getattr(each, key)), None)
    return key and f"it does no work. Remove {key}"
