"""Refusing topics whose type, size or QoS could not run as written."""

import functools
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from rosbench.model.graph import Graph
from rosbench.model.message_types import (
    BUILT_IN_TYPES,
    IMAGE,
    LOANABLE_PAYLOAD_BYTES,
    MAX_PAYLOAD_BYTES,
    STANDARD_TYPES,
    is_built_in,
    takes_size,
)
from rosbench.model.stack import Stack
from rosbench.model.suite import ZENOH, Settings
from rosbench.model.topic import Topic
from rosbench.model.wiring import Wiring
from rosbench.suite import catalog, placement, qos
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem

_TYPE_NAME = re.compile(r"[a-z][a-z0-9_]{0,99}/[A-Z][A-Za-z0-9]{0,99}")
_PACKAGES = {each.partition("/")[0] for each in BUILT_IN_TYPES}
_VERIFIABLE = (IMAGE, "sensor_msgs/Imu")
_OF_ROS_STACKS = ("verify", "allow_incompatible")
# Real types, though they look like slips.
_LOOK_ALIKES = ("sensor_msgs/PointCloud",)


def check(graph: Graph) -> Iterator[Problem]:
    for name, topic in graph.topics.items():
        if fault := type_fault(topic.type):
            yield Problem(("topics", name, "type"), fault)
        else:
            yield from _check_size(("topics", name), topic)
        if topic.verify and topic.type not in _VERIFIABLE:
            listed = " and ".join(_VERIFIABLE)
            yield Problem(("topics", name, "verify"), f"only {listed} can be verified. Remove it.")
        for key in _OF_ROS_STACKS:
            if getattr(topic, key) and graph.own_nodes:
                yield Problem(("topics", name, key), f"{key} needs probes at both ends. Remove it.")
    yield from qos.check(graph)


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key of a variant that does not suit the graph's topics, with a message."""
    stack = catalog.stacks()[settings.stack]
    own = {name: each for name, each in graph.topics.items() if not is_built_in(each.type)}
    if lack := _lacked_type(graph, stack):
        yield "stack", f"{settings.stack} has no {lack}."
    elif _sends_bytes(stack) and (bare := [n for n, each in own.items() if not each.size_bytes]):
        sends = f"{settings.stack} sends bytes in place of {own[bare[0]].type}"
        yield "stack", f"{sends}, and needs to know how many. Give '{bare[0]}' size_bytes."
    if own and settings.intra_process and settings.stack == "rclcpp":
        name, topic = next(iter(own.items()))
        cannot = (
            f"rclcpp's intra_process cannot carry a generic topic, as '{name}' ({topic.type}) is"
        )
        yield "intra_process", f"{cannot}. Use a standard type of its size, or 'stack: rcl'."
    for key in _OF_ROS_STACKS:
        name = next((name for name, each in graph.topics.items() if getattr(each, key)), "")
        if name and not placement.speaks_ros(stack):
            yield "stack", f"{settings.stack} has no '{key}', which '{name}' sets. Use rcl."
    allowed = any(each.allow_incompatible for each in graph.topics.values())
    if allowed and any(Wiring(graph).barred.values()):
        yield from _barring_faults(settings)
    yield from qos.faults_with(graph, settings, stack)
    if settings.pooled and not _has_image_with_reader(graph):
        yield (
            "pooled",
            f"pooled reuses the buffers of {IMAGE}, and no node of {graph.name} reads one.",
        )


def _barring_faults(settings: Settings) -> Iterator[tuple[str, str]]:
    if settings.rmw == ZENOH:
        yield "rmw", f"{ZENOH} matches ends whatever their QoS, so none is incompatible. Use DDS."
    for key in ("intra_process", "record", "exit_on"):
        if getattr(settings, key):
            yield key, f"{key} does not go with a subscription that cannot match. Remove it."


@functools.lru_cache(maxsize=1024)
def type_fault(name: str) -> str | None:
    """Why this is neither a built-in type nor the name of a team's own."""
    if is_built_in(name) or name in _LOOK_ALIKES:
        return None
    valid = _TYPE_NAME.fullmatch(name)
    if meant := _slip_for(name) if valid else _nearest(name[:200]):
        return f"unknown message type '{name}'. Did you mean '{meant}'?"
    if valid:
        return None
    return (
        f"'{name}' is not the name of a message type. Write it as package/Type: one that you have "
        f"installed, or one of {', '.join(STANDARD_TYPES)}."
    )


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def _slip_for(name: str) -> str | None:
    """A letter or so from a built-in type, or that type in another's package."""
    package, _, bare = name.partition("/")
    for known in BUILT_IN_TYPES:
        its_package, _, its_bare = known.partition("/")
        if bare == its_bare and package in _PACKAGES:
            return known
        if _likeness(package, its_package) >= 0.9 and _likeness(name, known) >= 0.92:
            return known
    return None


def _nearest(name: str) -> str | None:
    bare = re.split("[/:.]", name)[-1]
    likeness = {each: _likeness(bare, each.partition("/")[2]) for each in BUILT_IN_TYPES}
    best = max(likeness, key=likeness.__getitem__)
    return best if likeness[best] >= 0.85 else None


def _check_size(at: Location, topic: Topic) -> Iterator[Problem]:
    sizes = [key for key in ("width", "height", "size_bytes") if getattr(topic, key)]
    if sizes and not takes_size(topic.type):
        message = f"{topic.type} has a fixed size. Remove {sizes[0]}, or use {IMAGE}."
        yield Problem((*at, sizes[0]), message)
    elif topic.type == IMAGE and sizes not in (["width", "height"], ["size_bytes"]):
        yield Problem(at, "an image needs one size. Give it width and height, or size_bytes.")
    elif topic.type != IMAGE and (topic.width or topic.height):
        yield Problem((*at, sizes[0]), f"only {IMAGE} takes {sizes[0]}. Use size_bytes.")
    elif topic.payload_bytes > MAX_PAYLOAD_BYTES:
        yield Problem(
            (*at, sizes[0]),
            f"{topic.payload_bytes} bytes is too large. Keep a message to {MAX_PAYLOAD_BYTES}.",
        )


def _sends_bytes(stack: Stack) -> bool:
    return not (stack.ros_packages or stack.only_types or stack.own_nodes)


def _sends(stack: Stack, type_name: str) -> bool:
    if stack.only_types:
        return type_name in stack.only_types
    return _sends_bytes(stack) or (type_name in LOANABLE_PAYLOAD_BYTES) == stack.loanable_types


def _lacked_type(graph: Graph, stack: Stack) -> str | None:
    carried = {name: each for name, each in graph.services.items() if each.carrier == "topics"}
    for name, each in (
        graph.topics | (graph.services if stack.loanable_types else carried)
    ).items():
        if not _sends(stack, each.type):
            able = (
                n
                for n, other in catalog.stacks().items()
                if other.ros_packages and other.runs_any_graph and _sends(other, each.type)
            )
            return f"{each.type}, the type of '{name}'. Use {' or '.join(able)}"
    return None


def _has_image_with_reader(graph: Graph) -> bool:
    callbacks = (each for node in graph.nodes.values() for each in node.callbacks)
    read = (name for each in callbacks for name in (*each.trigger, *each.latest))
    return any(graph.topics[name].type == IMAGE for name in read)
