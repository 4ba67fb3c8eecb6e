"""The two ends of a topic."""

from typing import Any

from rclpy.node import Node as RosNode

from rclpy_probe.node import Node
from rclpy_probe.ros import messages
from rclpy_probe.ros.clash import Clash
from rclpy_probe.ros.patterns import PATTERNS
from rclpy_probe.ros.qos import qos_of
from rclpy_probe.ros.standard_types import TYPES
from rclpy_probe.table import TopicRow


class TopicPublisher:
    def __init__(self, ros_node: RosNode, topic: TopicRow, clash: Clash | None) -> None:
        self._topic = topic
        self._type, (self._fill, _) = messages.load(topic)
        self._publisher = ros_node.create_publisher(
            self._type, topic.name, qos_of(topic), event_callbacks=clash and clash.offered()
        )
        self.send = self._publisher.publish

    def matched(self) -> int:
        return int(self._publisher.get_subscription_count())

    def evidence(self) -> dict[str, str]:
        if self._topic.type in TYPES:
            return {}
        from rclpy_probe.ros.own_type import serialized_bytes

        size = serialized_bytes(self.prepare(0))
        return {f"generic.{self._topic.name}": f"{self._topic.type}, {size} bytes"}

    def prepare(self, number: int) -> Any:
        message = self._type()
        self._fill(message, number, self._topic)
        return message


class TopicSubscription:
    def __init__(self, ros_node: RosNode, node: Node, index: int, clash: Clash | None) -> None:
        topic = node.row.subscriptions[index].topic
        kind, (_, id_of) = messages.load(topic)
        if topic.verify:
            holds = PATTERNS[topic.type].holds
            node.verify(index, lambda message: holds(message, topic))

        def on_message(message: Any) -> None:
            node.on_message(index, id_of(message), message)

        self._ros_node, self._barred = ros_node, node.row.subscriptions[index].barred
        self._subscription = ros_node.create_subscription(
            kind, topic.name, on_message, qos_of(topic), event_callbacks=clash and clash.requested()
        )

    def matched(self) -> int:
        """Humble counts only the publishers discovered. Each of those waits for its own matches."""
        if hasattr(self._subscription, "get_publisher_count"):
            return int(self._subscription.get_publisher_count())
        discovered: int = self._ros_node.count_publishers(self._subscription.topic_name)
        return max(0, discovered - self._barred)
