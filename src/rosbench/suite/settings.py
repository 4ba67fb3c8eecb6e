"""A variant's settings: its parent's, with its own on top, checked against its stack."""

from collections.abc import Iterator
from typing import Any

from rosbench.errors import suggest
from rosbench.model.graph import LOANABLE_PAYLOAD_BYTES, Graph
from rosbench.model.stack import Stack
from rosbench.model.suite import CYCLONE_DDS, FAST_DDS, Settings, VariantEntry
from rosbench.suite import catalog

_LOANING_TRANSPORTS = {FAST_DDS: "data-sharing", CYCLONE_DDS: "shared-memory"}


def inherit(entry: VariantEntry, parent: Settings | None) -> Settings:
    """An inherited setting that means nothing after the entry's change is dropped."""
    own = entry.model_dump(include=set(Settings.model_fields), exclude_unset=True)
    values: dict[str, Any] = (parent or Settings()).model_dump() | own
    stack = catalog.stacks().get(values["stack"])
    if stack is None:
        return Settings(**values)

    def reset(key: str, value: object) -> None:
        if own.get(key) is None:
            values[key] = value

    if values["layout"] not in stack.layouts:
        reset("layout", stack.layouts[0])
    if values["executor"] not in stack.executors:
        reset("executor", next(iter(stack.executors), None))
    if values["executor"] != "multi-threaded":
        reset("threads", None)
    if not stack.ros_packages:
        reset("rmw", None)
        reset("intra_process", False)
        reset("record", None)
        reset("log_per_callback", False)
    elif values["rmw"] is None:
        values["rmw"] = FAST_DDS
    if not _shares_buffers(stack, values["intra_process"]):
        reset("pooled", False)
    if not stack.ros_packages or values["layout"] == "single":
        reset("transport", None)
    if not stack.loanable_types:
        reset("allocation", "heap")
    return Settings(**values)


def faults(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key that is at fault, with a message."""
    stacks = catalog.stacks()
    if settings.stack in stacks:
        yield from _faults_on(settings, stacks[settings.stack])
        yield from _transport_faults(settings, stacks[settings.stack])
        yield from _recording_faults(settings, stacks[settings.stack])
    else:
        yield "stack", f"unknown stack '{settings.stack}'. {suggest(settings.stack, stacks)}"


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Like `faults`, for settings that have none by themselves."""
    stack = catalog.stacks()[settings.stack]
    if not stack.ros_packages:
        return  # it sends bytes in place of any type
    for name, topic in graph.topics.items():
        loanable = topic.type in LOANABLE_PAYLOAD_BYTES
        if loanable != stack.loanable_types:
            able = (n for n, each in catalog.stacks().items() if each.loanable_types == loanable)
            lacks = f"{settings.stack} has no {topic.type}, the type of '{name}'"
            yield "stack", f"{lacks}. Use {' or '.join(able)}."
            return
    nodes = graph.nodes.values()
    if stack.loanable_types and any(node.idle.subscriptions for node in nodes):
        yield "stack", f"{settings.stack} has no idle subscriptions. Remove them from the graph."
    keeps = any(each.latest or len(each.trigger) > 1 for node in nodes for each in node.callbacks)
    if keeps and settings.allocation != "heap":
        lasts = f"a {settings.allocation} message lasts only as long as its callback"
        yield "allocation", f"{lasts}. Use a graph without 'latest' and matched sets."


def _transport_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if settings.transport and not stack.ros_packages:
        yield "transport", f"{settings.stack} does not use ROS 2. Remove 'transport'."
    elif settings.transport and settings.layout == "single":
        yield "transport", "a transport runs between processes. Set 'layout: per-node'."
    elif settings.transport == "data-sharing" and settings.rmw != FAST_DDS:
        yield "transport", "only Fast DDS has data sharing. Set 'transport: shared-memory'."
    elif settings.allocation != "heap" and not stack.loanable_types:
        yield "allocation", f"{settings.stack} has no fixed-size types. Use rclcpp-fixed."
    elif settings.allocation == "loaned" and settings.rmw:
        needed = _LOANING_TRANSPORTS[settings.rmw]
        if settings.transport != needed:
            yield "allocation", f"{settings.rmw} loans only with 'transport: {needed}'. Set that."


def _recording_faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    if settings.record and stack.loanable_types:
        yield "record", f"the recorder does not know {settings.stack}'s types. Use rclcpp."
    elif settings.record and settings.intra_process and settings.stack == "rcl":
        yield (
            "record",
            "rcl's intra_process bypasses DDS, so the recorder sees nothing. Use rclcpp.",
        )


def _shares_buffers(stack: Stack, intra_process: bool) -> bool:
    return intra_process if stack.ros_packages else stack.dds is None


def _faults_on(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    for key, known in (("layout", stack.layouts), ("executor", stack.executors)):
        value = getattr(settings, key)
        if value is not None and value not in known:
            yield key, f"{settings.stack} has no {key} '{value}'. {suggest(value, known)}"
    if settings.threads and settings.executor != "multi-threaded":
        yield "threads", "only the multi-threaded executor takes 'threads'. Remove it."
    if settings.pooled and not _shares_buffers(stack, settings.intra_process):
        yield "pooled", "only a buffer that was not copied can be handed back. Set intra_process."
    if not stack.ros_packages:
        for key in ("rmw", "intra_process", "record", "log_per_callback"):
            if getattr(settings, key):
                yield key, f"{settings.stack} does not use ROS 2. Remove '{key}'."
    elif settings.intra_process and settings.layout != "single":
        yield "intra_process", "intra_process needs the nodes in one process. Set 'layout: single'."
