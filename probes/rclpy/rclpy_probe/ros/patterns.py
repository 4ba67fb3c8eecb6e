"""The contents of a verified topic's messages, which follow from their sequence numbers."""

import functools
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy_probe.endpoint import SEQUENCE_MASK
from rclpy_probe.ros.standard_types import stamp
from rclpy_probe.table import TopicRow

_FRAME, _ENCODING = "verified", "mono8"
_MODULUS = 251
_FRACTIONS = [index / 64 for index in range(37)]


class Pattern(NamedTuple):
    write: Callable[[Any, int, TopicRow], None]
    """Writes the whole message, its id included."""
    holds: Callable[[Any, TopicRow], bool]


@functools.cache
def _ramp(size: int) -> "array[int]":
    """Long enough that every message's pixels are a slice of it."""
    return array("B", range(_MODULUS)) * (size // _MODULUS + 2)


def _pixels(sequence: int, size: int) -> "array[int]":
    first = sequence % _MODULUS
    return _ramp(size)[first : first + size]


def _write_image(image: Any, number: int, topic: TopicRow) -> None:
    stamp(image.header, number, _FRAME)
    image.width = image.step = topic.width
    image.height = topic.height
    image.encoding = _ENCODING
    image.data = _pixels(number & SEQUENCE_MASK, topic.bytes)


def _holds_image(image: Any, topic: TopicRow) -> bool:
    header = image.header
    found = header.frame_id, image.encoding, image.width, image.step, image.height, image.data
    pixels = _pixels(header.stamp.nanosec, topic.bytes)
    return found == (_FRAME, _ENCODING, topic.width, topic.width, topic.height, pixels)


def _doubles(sequence: int) -> list[float]:
    return [sequence + each for each in _FRACTIONS]


def _write_imu(imu: Any, number: int, _topic: TopicRow) -> None:
    stamp(imu.header, number, _FRAME)
    values = _doubles(number & SEQUENCE_MASK)
    turn, spin, push = imu.orientation, imu.angular_velocity, imu.linear_acceleration
    turn.x, turn.y, turn.z, turn.w = values[:4]
    imu.orientation_covariance[:] = values[4:13]
    spin.x, spin.y, spin.z = values[13:16]
    imu.angular_velocity_covariance[:] = values[16:25]
    push.x, push.y, push.z = values[25:28]
    imu.linear_acceleration_covariance[:] = values[28:]


def _holds_imu(imu: Any, _topic: TopicRow) -> bool:
    turn, spin, push = imu.orientation, imu.angular_velocity, imu.linear_acceleration
    found = [turn.x, turn.y, turn.z, turn.w, *imu.orientation_covariance.tolist()]
    found += [spin.x, spin.y, spin.z, *imu.angular_velocity_covariance.tolist()]
    found += [push.x, push.y, push.z, *imu.linear_acceleration_covariance.tolist()]
    return (imu.header.frame_id, found) == (_FRAME, _doubles(imu.header.stamp.nanosec))


PATTERNS = {
    "sensor_msgs/Image": Pattern(_write_image, _holds_image),
    "sensor_msgs/Imu": Pattern(_write_imu, _holds_imu),
}
