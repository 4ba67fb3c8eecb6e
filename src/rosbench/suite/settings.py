"""Checking a variant's settings against its stack and its graph."""

import re
from collections.abc import Iterator
from pathlib import Path

from rosbench.errors import suggest
from rosbench.model import layout
from rosbench.model.graph import Graph
from rosbench.model.stack import Stack
from rosbench.model.suite import (
    CYCLONE_DDS,
    FAST_DDS,
    PACED_SPINS,
    ZENOH,
    Settings,
)
from rosbench.model.wiring import Wiring
from rosbench.suite import (
    benchmarks,
    bounds,
    catalog,
    outside,
    own_nodes,
    placement,
    soaking,
    topics,
)
from rosbench.suite.inheritance import lacked_options, shares_buffers
from rosbench.suite.tables import AROUND_OWN_NODES

_LOANING_TRANSPORTS = {FAST_DDS: "data-sharing", CYCLONE_DDS: "shared-memory"}


def in_folder(settings: Settings, suite_path: Path) -> Settings:
    """The user's nodes run in a folder that is relative to the suite's."""
    if not settings.runs_own_nodes:
        return settings
    folder = suite_path.absolute().parent / (settings.directory or "")
    return settings.model_copy(update={"directory": str(folder)})


def faults(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key that is at fault, with a message."""
    stacks = catalog.stacks()
    if settings.stack in stacks:
        stack = stacks[settings.stack]
        if found := [*own_nodes.faults(settings, stack), *benchmarks.faults(settings, stack)]:
            yield from found
            return
        yield from _faults_on(settings, stacks[settings.stack])
        yield from _transport_faults(settings, stacks[settings.stack])
        yield from _buffer_faults(settings, stack)
        yield from _container_faults(settings, stacks[settings.stack])
        yield from _spin_faults(settings, stacks[settings.stack])
    else:
        yield "stack", f"unknown stack '{settings.stack}'. {suggest(settings.stack, stacks)}"


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Like `faults`, for settings that have none by themselves."""
    stack = catalog.stacks()[settings.stack]
    yield from soaking.faults_with(graph, settings, stack)
    if settings.benchmark:
        yield from benchmarks.faults_with(graph)
        return
    yield from bounds.faults_with(graph, settings)
    if graph.own_nodes or stack.own_nodes:
        yield from own_nodes.faults_with(graph, settings)
        yield from topics.faults_with(graph, AROUND_OWN_NODES)
        return
    yield from outside.faults(graph, settings, stack)
    for name, service in graph.services.items():
        if service.carrier == "action" and "action" not in stack.calls:
            callers = " or ".join(n for n, s in catalog.stacks().items() if "action" in s.calls)
            yield "stack", f"{settings.stack} has no actions, and '{name}' is one. Use {callers}."
    if settings.spin != "blocking" and not graph.nodes_without_timers:
        yield "spin", f"spin is for nodes that have no timer, and {graph.name} has none."
    wiring = Wiring(graph)
    for key in ("intra_process", "pooled", "allocation"):
        changed = getattr(settings, key) != Settings.model_fields[key].default
        if changed and wiring.clients and not wiring.subscriptions:
            yield key, f"{key} is for topics, and {graph.name} has only calls. Remove it."
    if settings.transport and not wiring.links_nodes:
        yield "transport", f"nothing in {graph.name} goes between nodes. Remove 'transport'."
    if settings.containers > 1 and not _crosses_containers(wiring, settings):
        yield (
            "containers",
            f"the second container takes the processes that have no timer, and in {graph.name} "
            "none of those hears from one that has. Remove 'containers'.",
        )
    if settings.layout == "grouped":
        yield from _grouping_faults(wiring, settings)
    if settings.record and not graph.topics:
        yield "record", f"{graph.name} has no topic to record. Remove 'record'."
    yield from placement.faults_with(graph, settings)
    yield from topics.faults_with(graph, settings)
    for other in placement.elsewhere(graph, settings):
        for key, text in topics.faults_with(graph, other):
            yield key, re.sub(f"^{other.stack}(?= )", placement.described(graph, other.stack), text)
    nodes = graph.nodes.values()
    if stack.loanable_types and any(node.idle.subscriptions for node in nodes):
        yield "stack", f"{settings.stack} has no idle subscriptions. Remove them from the graph."
    keeps = any(each.latest or len(each.trigger) > 1 for node in nodes for each in node.callbacks)
    if keeps and settings.allocation != "heap":
        lasts = f"a {settings.allocation} message lasts only as long as its callback"
        yield "allocation", f"{lasts}. Use a graph without 'latest' and matched sets."


def _grouping_faults(wiring: Wiring, settings: Settings) -> Iterator[tuple[str, str]]:
    graph = wiring.graph
    named = {node.process: name for name, node in graph.nodes.items() if node.process}
    if not named:
        yield "layout", f"no node of {graph.name} names its process. Give some a 'process'."
    for name, node in graph.nodes.items():
        if name in named and not node.process:
            yield (
                "layout",
                f"the process of {named[name]} is named like the node {name}, which would have one "
                f"of its own. Rename the process, or give {name} 'process: {name}' to share it.",
            )
    read = {each.topic for each in wiring.subscriptions}
    local = {each for each in (*read, *graph.services) if layout.is_local(wiring, settings, each)}
    if settings.intra_process and not local & read:
        yield "intra_process", f"no topic of {graph.name} stays in one process. Remove it."
    if settings.transport and local == {*read, *graph.services}:
        yield "transport", f"nothing in {graph.name} goes between processes. Remove 'transport'."


def _transport_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if settings.transport and not stack.ros_packages:
        yield "transport", f"{settings.stack} does not use ROS 2. Remove 'transport'."
    elif settings.transport and settings.layout == "single":
        yield "transport", "a transport runs between processes. Set 'layout: per-node'."
    elif settings.transport == "data-sharing" and settings.rmw != FAST_DDS:
        yield "transport", "only Fast DDS has data sharing. Set 'transport: shared-memory'."
    elif settings.transport == "udp" and settings.rmw == ZENOH:
        yield "transport", "Zenoh links processes by TCP, not UDP. Set 'transport: tcp'."
    elif settings.transport == "tcp" and settings.rmw != ZENOH:
        yield "transport", "only Zenoh runs over TCP. Set 'transport: udp'."
    elif settings.allocation != "heap" and not stack.loanable_types:
        yield "allocation", f"{settings.stack} has no fixed-size types. Use rclcpp-fixed."
    elif settings.allocation == "loaned" and settings.rmw == ZENOH:
        yield "allocation", f"{ZENOH} has no loans. Set 'allocation: preallocated'."
    elif settings.allocation == "loaned" and settings.rmw:
        needed = _LOANING_TRANSPORTS[settings.rmw]
        if settings.transport != needed:
            yield "allocation", f"{settings.rmw} loans only with 'transport: {needed}'. Set that."


def _buffer_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    # Own nodes that name no RMW get the one of the user's shell.
    rmw = settings.rmw or FAST_DDS if stack.own_nodes else catalog.dds_of(settings)
    if settings.shm_segment_bytes and rmw not in (FAST_DDS, ZENOH):
        yield "shm_segment_bytes", "only Fast DDS and Zenoh have a segment. Remove it."
    if settings.socket_buffer_bytes and rmw not in (FAST_DDS, CYCLONE_DDS):
        yield "socket_buffer_bytes", "only Fast DDS and Cyclone send by UDP. Remove it."


def _container_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if settings.containers == 1:
        return
    if stack.own_nodes or not stack.ros_packages:
        yield "containers", "only a probe on ROS 2 runs in a second container. Remove 'containers'."
    elif settings.layout == "single":
        yield "containers", "one process cannot be in two containers. Set 'layout: per-node'."
    elif settings.record:
        yield "record", "the recorder does not run beside a second container. Remove 'record'."
    elif settings.rmw not in (FAST_DDS, CYCLONE_DDS):
        yield "containers", f"{settings.rmw} does not run in two containers. Remove 'containers'."
    elif settings.rmw == CYCLONE_DDS and settings.transport == "shared-memory":
        yield "containers", "iceoryx does not reach a second container. Set 'transport: udp'."


def _crosses_containers(wiring: Wiring, settings: Settings) -> bool:
    second = layout.in_second_container(wiring.graph, settings)
    links = [(*wiring.writers[name], *wiring.readers[name]) for name in wiring.graph.topics]
    links += [(c, wiring.servers[c.topic]) for c in wiring.clients if c.topic in wiring.servers]
    spans = (layout.processes_of(wiring, settings, ends) for ends in links)
    return any(each & second and each - second for each in spans)


def _spin_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if settings.spin not in (known := ["blocking", *stack.spins]):
        hint = f"Choose from: {', '.join(known)}."
        yield "spin", f"{settings.stack} has no spin '{settings.spin}'. {hint}"
    elif settings.spin != "blocking" and settings.layout != "per-node":
        yield "spin", "a node spins its own way only in its own process. Set 'layout: per-node'."
    elif settings.spin != "blocking" and settings.executor == "multi-threaded":
        yield "spin", "the multi-threaded executor uses its pool only when it blocks. Use another."
    elif settings.spin_hz and settings.spin not in PACED_SPINS:
        yield "spin_hz", f"only these spins have a rate: {', '.join(PACED_SPINS)}. Remove spin_hz."


def _faults_on(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    for key, known in (("layout", layout.of_stack(stack)), ("executor", stack.executors)):
        value = getattr(settings, key)
        if value is not None and value not in known:
            yield key, f"{settings.stack} has no {key} '{value}'. {suggest(value, known)}"
    if settings.threads and settings.executor != "multi-threaded":
        yield "threads", "only the multi-threaded executor takes 'threads'. Remove it."
    if settings.malloc_arenas and settings.allocator != "system":
        yield (
            "malloc_arenas",
            f"{settings.allocator} has no arenas of glibc's. Remove one of the two.",
        )
    if settings.memory_limit_bytes and settings.containers > 1:
        yield "memory_limit_bytes", "one limit cannot hold in two containers. Remove it."
    if settings.priority and settings.timer_slack_us:
        yield "timer_slack_us", "the kernel gives no slack to a thread with a 'priority'. Keep one."
    if settings.rmw and not (stack.ros_packages or stack.own_nodes):
        yield "rmw", f"{settings.stack} does not use ROS 2. Remove 'rmw'."
    if lacked := [key for key in lacked_options(stack) if getattr(settings, key)]:
        for key in lacked:
            able = " or ".join(n for n, each in catalog.stacks().items() if key in each.options)
            yield key, f"{settings.stack} does not take '{key}'. Remove it, or use {able}."
    elif settings.pooled and not shares_buffers(stack, settings.intra_process):
        yield "pooled", "only a buffer that was not copied can be handed back. Set intra_process."
    elif settings.intra_process and settings.layout == "per-node":
        yield "intra_process", "intra_process needs the nodes in one process. Set 'layout: single'."
    elif settings.pooled and settings.layout == "grouped":
        yield "pooled", "a buffer is handed back only within one process. Set 'layout: single'."
    elif settings.record and settings.intra_process and settings.stack == "rcl":
        yield "record", "with rcl's intra_process the recorder sees nothing. Use rclcpp."
