#!/usr/bin/env python3
"""Both filters in one Python node. It knows nothing of rosbench."""

import array
import contextlib

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("detector")
    publisher = node.create_publisher(Image, "edges", 10)

    def detect(image: Image) -> None:
        pixels = np.frombuffer(image.data, np.uint8).astype(np.int16)
        pixels[:-1] = (pixels[:-1] + pixels[1:]) // 2
        pixels[:-1] = np.abs(np.diff(pixels))
        image.data = array.array("B", pixels.astype(np.uint8).tobytes())
        publisher.publish(image)

    node.create_subscription(Image, "image", detect, 10)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
