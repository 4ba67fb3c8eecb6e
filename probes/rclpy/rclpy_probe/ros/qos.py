"""A row's quality of service, as rclpy takes it."""

from rclpy.qos import (
    DurabilityPolicy,
    HistoryPolicy,
    LivelinessPolicy,
    QoSProfile,
    ReliabilityPolicy,
)

from rclpy_probe.table import TopicRow


def qos_of(topic: TopicRow) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if topic.reliable else ReliabilityPolicy.BEST_EFFORT
    qos = QoSProfile(depth=topic.depth, reliability=reliability)
    if topic.keep_all:
        qos.history = HistoryPolicy.KEEP_ALL
    if topic.transient_local:
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    if topic.manual_liveliness:
        qos.liveliness = LivelinessPolicy.MANUAL_BY_TOPIC
    return qos
