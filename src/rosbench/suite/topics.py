"""Refusing topics whose type, size or QoS could not run as written."""

from collections.abc import Iterator

from rosbench.model.graph import Graph
from rosbench.model.message_types import (
    IMAGE,
    LOANABLE_PAYLOAD_BYTES,
    MAX_PAYLOAD_BYTES,
    PAYLOAD_BYTES,
)
from rosbench.model.suite import Settings
from rosbench.model.topic import Topic
from rosbench.suite import catalog
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem


def check(graph: Graph) -> Iterator[Problem]:
    for name, topic in graph.topics.items():
        yield from _check_topic(("topics", name), topic)


def faults_with(graph: Graph, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each key of a variant that does not suit the graph's topics, with a message."""
    stack = catalog.stacks()[settings.stack]
    if not stack.ros_packages:
        return  # it sends bytes in place of any type
    for name, topic in (graph.topics | graph.services).items():
        loanable = topic.type in LOANABLE_PAYLOAD_BYTES
        if loanable != stack.loanable_types:
            able = (n for n, each in catalog.stacks().items() if each.loanable_types == loanable)
            lacks = f"{settings.stack} has no {topic.type}, the type of '{name}'"
            yield "stack", f"{lacks}. Use {' or '.join(able)}."
            return


def _check_topic(at: Location, topic: Topic) -> Iterator[Problem]:
    sizes = [key for key in ("width", "height", "size_bytes") if getattr(topic, key)]
    if topic.type in PAYLOAD_BYTES:
        if sizes:
            message = f"{topic.type} has a fixed size. Remove {sizes[0]}, or use {IMAGE}."
            yield Problem((*at, sizes[0]), message)
    elif topic.type != IMAGE:
        known = [IMAGE, *PAYLOAD_BYTES]
        hint = f"Choose from {', '.join(known)}. An Image with size_bytes stands in for any other."
        if alike := [each for each in known if _bare(each) == _bare(topic.type)]:
            hint = f"Did you mean '{alike[0]}'?"
        yield Problem((*at, "type"), f"unknown message type '{topic.type}'. {hint}")
    elif sizes not in (["width", "height"], ["size_bytes"]):
        yield Problem(at, "an image needs one size. Give it width and height, or size_bytes.")
    elif topic.payload_bytes > MAX_PAYLOAD_BYTES:
        yield Problem(
            (*at, sizes[0]),
            f"{topic.payload_bytes} bytes is too large. Keep a message to {MAX_PAYLOAD_BYTES}.",
        )


def _bare(type_name: str) -> str:
    return type_name.rpartition("/")[2].lower()
