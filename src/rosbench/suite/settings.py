"""A variant's settings: its parent's, with its own on top, checked against its stack."""

from collections.abc import Iterator
from typing import Any

from rosbench.errors import suggest
from rosbench.model.stack import Stack
from rosbench.model.suite import FAST_DDS, Settings, VariantEntry
from rosbench.suite import catalog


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
    elif values["rmw"] is None:
        values["rmw"] = FAST_DDS
    if not _shares_buffers(stack, values["intra_process"]):
        reset("pooled", False)
    return Settings(**values)


def faults(settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key that is at fault, with a message."""
    stacks = catalog.stacks()
    if settings.stack in stacks:
        yield from _faults_on(settings, stacks[settings.stack])
    else:
        yield "stack", f"unknown stack '{settings.stack}'. {suggest(settings.stack, stacks)}"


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
        for key in ("rmw", "intra_process"):
            if getattr(settings, key):
                yield key, f"{settings.stack} does not use ROS 2. Remove '{key}'."
    elif settings.intra_process and settings.layout != "single":
        yield "intra_process", "intra_process needs the nodes in one process. Set 'layout: single'."
