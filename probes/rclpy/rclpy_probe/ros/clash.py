"""The middleware's reports of peers whose QoS is incompatible."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import qos_policy_name_from_kind

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks


class Clash:
    def __init__(self, spin_once: Callable[[], None]) -> None:
        """rclpy hands over its events only through an executor."""
        self._spin_once = spin_once
        self.policy = ""
        """The last one that was incompatible. Empty until one is reported."""

    def offered(self) -> PublisherEventCallbacks:
        return PublisherEventCallbacks(incompatible_qos=self._on_report)

    def requested(self) -> SubscriptionEventCallbacks:
        return SubscriptionEventCallbacks(incompatible_qos=self._on_report)

    def poll(self) -> str:
        if not self.policy:
            self._spin_once()
        return self.policy

    def _on_report(self, status: Any) -> None:
        if status.total_count:
            self.policy = qos_policy_name_from_kind(status.last_policy_kind).lower()
