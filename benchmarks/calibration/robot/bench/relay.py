"""Answers each input twice: with the input's stamp, and with one of its own."""

import itertools
import time
from pathlib import Path

import rclpy
from sensor_msgs.msg import Imu

FAULTS = Path("fault").read_text().split()


def on_point(message: Imu) -> None:
    number = next(numbers)
    sum(range(20_000))
    if "delay" in FAULTS:
        time.sleep(0.005)
    if "leak" in FAULTS:
        leaked.append(b"x" * 50_000)
    copied.publish(message)
    if ("silent" in FAULTS and number > 5) or ("thin" in FAULTS and number % 5):
        return
    message.header.stamp = node.get_clock().now().to_msg()
    fresh.publish(message)


numbers = itertools.count()
leaked: list[bytes] = []
rclpy.init()
node = rclpy.create_node("relay")
copied, fresh = (node.create_publisher(Imu, name, 10) for name in ("copied", "fresh"))
node.create_subscription(Imu, "point", on_point, 10)
rclpy.spin(node)
