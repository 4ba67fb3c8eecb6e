"""A row's quality of service, as rclpy takes it."""

from rclpy.qos import QoSProfile, ReliabilityPolicy

from rclpy_probe.table import TopicRow


def qos_of(topic: TopicRow) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if topic.reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=topic.depth, reliability=reliability)
