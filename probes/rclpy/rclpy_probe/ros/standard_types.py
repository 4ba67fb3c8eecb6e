"""The standard message types: how each is filled and where its id goes. As in probes/ros."""

import functools
import importlib
import math
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy_probe.endpoint import SEQUENCE_BITS, SEQUENCE_MASK, payload
from rclpy_probe.table import TopicRow

_POINT_BYTES, _RANGE_BYTES, _JOINT_BYTES, _TRANSFORM_BYTES = 16, 4, 40, 96
_RADIUS = 5.0
_GREY_JPEG = array(
    "B",
    bytes.fromhex(
        f"ffd8 ffdb004300{'01' * 64} ffc0000b080010001001011100"
        f"ffc400140001{'00' * 16} ffc400141001{'00' * 16} ffda0008010100003f00 00 ffd9"
    ),
)


class Format(NamedTuple):
    fill: Callable[[Any, int, TopicRow], None]
    id_of: Callable[[Any], int]


@functools.cache
def class_of(name: str) -> Any:
    """Like an application, a probe imports only the packages that it uses."""
    package, _, kind = name.partition("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def stamp(header: Any, number: int, frame: str = "base_link") -> None:
    header.stamp.sec = number >> SEQUENCE_BITS
    header.stamp.nanosec = number & SEQUENCE_MASK
    header.frame_id = frame


def id_in(header: Any) -> int:
    time = header.stamp
    return int(time.sec << SEQUENCE_BITS | time.nanosec)


def _id_in_header(message: Any) -> int:
    return id_in(message.header)


def _fill_header(message: Any, number: int, _topic: TopicRow) -> None:
    stamp(message.header, number)


def _fill_image(message: Any, number: int, topic: TopicRow) -> None:
    stamp(message.header, number)
    message.width = message.step = topic.width
    message.height = topic.height
    message.encoding = "mono8"
    message.data = payload(topic.bytes)


def _fill_compressed_image(message: Any, number: int, topic: TopicRow) -> None:
    stamp(message.header, number)
    message.format = "jpeg"
    message.data = payload(topic.bytes)
    message.data[: len(_GREY_JPEG)] = _GREY_JPEG


@functools.cache
def _ring_of_points() -> "array[int]":
    angles = map(math.radians, range(360))
    points = ((_RADIUS * math.cos(each), _RADIUS * math.sin(each), 0, 1) for each in angles)
    return array("B", array("f", (value for each in points for value in each)).tobytes())


def _fill_cloud(message: Any, number: int, topic: TopicRow) -> None:
    stamp(message.header, number)
    field, ring = class_of("sensor_msgs/PointField"), _ring_of_points()
    message.fields = [
        field(name=name, offset=4 * index, datatype=field.FLOAT32, count=1)
        for index, name in enumerate(("x", "y", "z", "intensity"))
    ]
    message.height, message.width = 1, topic.bytes // _POINT_BYTES
    message.point_step, message.row_step = _POINT_BYTES, topic.bytes
    message.is_dense = True
    data = ring * math.ceil(topic.bytes / len(ring))
    del data[topic.bytes :]
    message.data = data


def _fill_scan(message: Any, number: int, topic: TopicRow) -> None:
    stamp(message.header, number)
    count = topic.bytes // _RANGE_BYTES
    message.angle_increment = step = 2 * math.pi / count
    message.angle_min, message.angle_max = -math.pi, math.pi - step
    message.range_min, message.range_max = 0.1, 30.0
    message.ranges = array("f", [_RADIUS]) * count


def _fill_joints(message: Any, number: int, topic: TopicRow) -> None:
    stamp(message.header, number)
    count = topic.bytes // _JOINT_BYTES
    message.name = [f"joint_{index:04}" for index in range(count)]
    message.position, message.velocity, message.effort = (array("d", [0]) * count for _ in range(3))


def _fill_transforms(message: Any, number: int, topic: TopicRow) -> None:
    kind = class_of("geometry_msgs/TransformStamped")
    for index in range(topic.bytes // _TRANSFORM_BYTES):
        transform = kind(child_frame_id=f"link_{index:04}")
        stamp(transform.header, number)
        message.transforms.append(transform)


def _id_in_transforms(message: Any) -> int:
    return id_in(message.transforms[0].header) if message.transforms else 0


def _fill_twist(message: Any, number: int, _topic: TopicRow) -> None:
    message.linear.x = float(number)  # exact for fewer than 2^21 publishers


def _fill_string(message: Any, number: int, _topic: TopicRow) -> None:
    message.data = str(number)


_STAMPED = Format(_fill_header, _id_in_header)
TYPES = {
    "sensor_msgs/Image": Format(_fill_image, _id_in_header),
    "sensor_msgs/CompressedImage": Format(_fill_compressed_image, _id_in_header),
    "sensor_msgs/PointCloud2": Format(_fill_cloud, _id_in_header),
    "sensor_msgs/LaserScan": Format(_fill_scan, _id_in_header),
    "sensor_msgs/JointState": Format(_fill_joints, _id_in_header),
    "sensor_msgs/Imu": _STAMPED,
    "nav_msgs/Odometry": _STAMPED,
    "nav_msgs/Path": _STAMPED,
    "geometry_msgs/Twist": Format(_fill_twist, lambda message: int(message.linear.x)),
    "std_msgs/String": Format(_fill_string, lambda message: int(message.data)),
    "tf2_msgs/TFMessage": Format(_fill_transforms, _id_in_transforms),
}
