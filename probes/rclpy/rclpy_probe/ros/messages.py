"""The standard message types: how each is filled and where its id goes."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy_probe.endpoint import SEQUENCE_BITS, SEQUENCE_MASK, payload
from rclpy_probe.table import TopicRow


class Format(NamedTuple):
    fill: Callable[[Any, int, TopicRow], None]
    id_of: Callable[[Any], int]


def _fill_header(message: Any, number: int, _topic: TopicRow) -> None:
    header = message.header
    header.stamp.sec = number >> SEQUENCE_BITS
    header.stamp.nanosec = number & SEQUENCE_MASK
    header.frame_id = "base_link"


def _id_in_header(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec << SEQUENCE_BITS | stamp.nanosec)


def _fill_image(message: Any, number: int, topic: TopicRow) -> None:
    _fill_header(message, number, topic)
    message.width = message.step = topic.width
    message.height = topic.height
    message.encoding = "mono8"
    message.data = payload(topic.bytes)


def _fill_twist(message: Any, number: int, _topic: TopicRow) -> None:
    message.linear.x = float(number)  # exact for fewer than 2^21 publishers


def _fill_string(message: Any, number: int, _topic: TopicRow) -> None:
    message.data = str(number)


_STAMPED = Format(_fill_header, _id_in_header)
TYPES = {
    "sensor_msgs/Image": Format(_fill_image, _id_in_header),
    "sensor_msgs/Imu": _STAMPED,
    "nav_msgs/Odometry": _STAMPED,
    "nav_msgs/Path": _STAMPED,
    "geometry_msgs/Twist": Format(_fill_twist, lambda message: int(message.linear.x)),
    "std_msgs/String": Format(_fill_string, lambda message: int(message.data)),
}


def load(name: str) -> tuple[Any, Format]:
    """The class and its format. Like an application, a probe imports only the packages it uses."""
    if name not in TYPES:
        raise ValueError(f"unknown message type {name}")
    package, _, kind = name.partition("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind), TYPES[name]
