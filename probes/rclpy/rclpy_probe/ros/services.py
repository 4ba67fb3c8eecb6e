"""The two ends of a service. The client is asynchronous, with a callback for the reply."""

import functools
from typing import Any

from rclpy.node import Node as RosNode
from rosbench_calls.srv import AddTwoInts, Echo

from rclpy_probe.node import Node
from rclpy_probe.ros.call_types import ECHO, SUM, CallFormat
from rclpy_probe.ros.pending import PendingCalls
from rclpy_probe.ros.qos import qos_of

_TYPES = {"rosbench_calls/AddTwoInts": (AddTwoInts, SUM), "rosbench_calls/Echo": (Echo, ECHO)}


class ServiceClient:
    def __init__(self, ros_node: RosNode, node: Node, index: int) -> None:
        service = node.row.clients[index].topic
        self._node, self._index, self._size = node, index, service.bytes
        self._type, self._format = _load(service.type)
        self._client = ros_node.create_client(self._type, service.name, qos_profile=qos_of(service))
        self._pending = PendingCalls(self._client.remove_pending_request)

    def matched(self) -> int:
        return int(self._client.service_is_ready())

    def prepare(self, number: int) -> Any:
        request = self._type.Request()
        self._format.fill_request(request, number, self._size)
        return request

    def send(self, message: Any) -> None:
        self._pending.add(self._client.call_async(message), self._on_reply)

    def prune(self, age: int) -> int:
        return self._pending.prune(age)

    def _on_reply(self, reply: Any) -> None:
        self._node.on_reply(self._index, self._format.id_of_reply(reply))


def serve(ros_node: RosNode, node: Node, index: int) -> None:
    service = node.row.servers[index].topic
    kind, (_, id_of_request, fill_reply, _) = _load(service.type)

    def on_request(request: Any, reply: Any) -> Any:
        number = id_of_request(request)
        node.on_request(index, number)
        return node.answer(index, number, functools.partial(fill_reply, reply), request)

    ros_node.create_service(kind, service.name, on_request, qos_profile=qos_of(service))


def _load(name: str) -> tuple[Any, CallFormat]:
    if name not in _TYPES:
        raise ValueError(f"unknown service type {name}")
    return _TYPES[name]
