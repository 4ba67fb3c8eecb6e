"""Message types by name: the standard ones, and a team's own."""

from importlib.util import find_spec
from typing import Any

from rclpy_probe.ros.patterns import PATTERNS
from rclpy_probe.ros.standard_types import TYPES, Format, class_of
from rclpy_probe.table import TopicRow


def installed() -> list[str]:
    """Of the standard types."""
    return [name for name in TYPES if find_spec(name.partition("/")[0])]


def load(topic: TopicRow) -> tuple[Any, Format]:
    """The class and its format. What an own type needs is imported only for one."""
    kind = class_of(topic.type)
    if topic.verify:
        if topic.type not in PATTERNS:
            raise ValueError(f"verify: {topic.type} has no pattern")
        return kind, Format(PATTERNS[topic.type].write, TYPES[topic.type].id_of)
    if topic.type in TYPES:
        return kind, TYPES[topic.type]
    from rclpy_probe.ros.own_type import OwnType

    own = OwnType(kind, topic.bytes)
    if not own.holds_id:
        raise ValueError(f"{topic.type} has no room for a message's id")
    return kind, Format(lambda message, number, _: own.fill(message, number), own.id_of)


def examine(name: str) -> dict[str, object]:
    """For --describe."""
    from rclpy_probe.ros.own_type import OwnType, serialized_bytes

    try:
        message = class_of(name)()
        own = OwnType(type(message), 0)
        own.fill(message, 0)
        size = serialized_bytes(message)
    except Exception as error:  # a package's own code runs as it is imported
        return {"fault": str(error)}
    facts = {"has_header": own.has_header, "holds_id": own.holds_id, "takes_size": own.takes_size}
    return {"fault": "", "bytes": size, **facts}
