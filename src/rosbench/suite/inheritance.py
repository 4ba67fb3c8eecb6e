"""A variant's settings: its parent's, with its own on top."""

from typing import Any, get_args

from rosbench.model import layout
from rosbench.model.stack import Option, Stack
from rosbench.model.suite import (
    COMMAND,
    COMPONENTS,
    CYCLONE_DDS,
    FAST_DDS,
    PACED_SPINS,
    Settings,
    VariantEntry,
)
from rosbench.suite import catalog


def inherit(entry: VariantEntry, parent: Settings | None) -> Settings:
    """An inherited setting that means nothing after the entry's change is dropped."""
    own = entry.model_dump(include=set(Settings.model_fields), exclude_unset=True)
    if given := [key for key in (COMMAND, COMPONENTS) if own.get(key)]:
        own.setdefault("stack", given[0])
    values: dict[str, Any] = (parent or Settings()).model_dump() | own
    stack = catalog.stacks().get(values["stack"])
    if stack is None:
        return Settings(**values)

    def reset(key: str, value: object) -> None:
        if own.get(key) is None:
            values[key] = value

    for key in {COMMAND, COMPONENTS} - {values["stack"]}:
        reset(key, None)
    if stack.own_nodes:
        for key in ("timer_slack_us", "transport", "priority", "lock_memory", "pinned"):
            reset(key, Settings.model_fields[key].default)
        reset("malloc_arenas", None)
        reset("memory_limit_bytes", None)
    else:
        reset("directory", None)
        reset("environment", {})
    if values["stack"] == COMPONENTS and (parent is None or parent.stack != COMPONENTS):
        reset("layout", "single")
    if values["layout"] not in layout.of_stack(stack):
        reset("layout", stack.layouts[0])
    if values["executor"] not in stack.executors:
        reset("executor", next(iter(stack.executors), None))
    if values["executor"] != "multi-threaded":
        reset("threads", None)
    if not stack.ros_packages and not stack.own_nodes:
        reset("rmw", None)
    elif stack.ros_packages and values["rmw"] is None:
        values["rmw"] = FAST_DDS
    for key in lacked_options(stack):
        reset(key, Settings.model_fields[key].default)
    if not shares_buffers(stack, values["intra_process"]) or values["layout"] == "grouped":
        reset("pooled", False)
    if values["spin"] not in stack.spins or values["layout"] != "per-node":
        reset("spin", "blocking")
    if values["spin"] not in PACED_SPINS:
        reset("spin_hz", None)
    elif values["spin_hz"] is None:
        values["spin_hz"] = 1.0
    if not stack.ros_packages or values["layout"] == "single":
        reset("transport", None)
    if not stack.ros_packages or stack.own_nodes or values["layout"] == "single":
        reset("containers", 1)
    # Only what passes between processes goes through these.
    if not _talks_through_dds(stack, values):
        reset("socket_buffer_bytes", None)
    if not _talks_through_dds(stack, values) or values["rmw"] == CYCLONE_DDS:
        reset("shm_segment_bytes", None)
    if not stack.benchmarks:
        reset("benchmark", None)
    if not stack.loanable_types:
        reset("allocation", "heap")
    if values["allocator"] != "system":
        reset("malloc_arenas", None)
    if own.get("priority"):
        reset("timer_slack_us", None)
    return Settings(**values)


def _talks_through_dds(stack: Stack, values: dict[str, Any]) -> bool:
    apart = values["layout"] != "single" or values["record"]
    return stack.own_nodes or bool(apart and (stack.ros_packages or stack.dds))


def lacked_options(stack: Stack) -> list[str]:
    return [each for each in get_args(Option) if each not in stack.options]


def shares_buffers(stack: Stack, intra_process: bool) -> bool:
    return "pooled" in stack.options and (intra_process or "intra_process" not in stack.options)
