"""The two ends of an action. The server accepts each goal and finishes it at once."""

import functools
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy import action
from rclpy.node import Node as RosNode
from rclpy.task import Future
from rosbench_calls.action import Sum

from rclpy_probe.clock import NANOS_PER_SECOND
from rclpy_probe.fault import fail
from rclpy_probe.node import Node
from rclpy_probe.ros.call_types import SUM
from rclpy_probe.ros.pending import PendingCalls
from rclpy_probe.ros.qos import qos_of
from rclpy_probe.table import TopicRow


class ActionClient:
    def __init__(self, ros_node: RosNode, node: Node, index: int) -> None:
        topic = node.row.clients[index].topic
        self._node, self._index = node, index
        self._client = action.ActionClient(ros_node, Sum, topic.name, **_profiles(topic))
        self._pending = PendingCalls(Future.cancel)  # which tells the server nothing
        self.destroy = self._client.destroy

    def matched(self) -> int:
        return int(self._client.server_is_ready())

    def prepare(self, number: int) -> Any:
        goal = Sum.Goal()
        SUM.fill_request(goal, number, 0)
        return goal

    def send(self, message: Any) -> None:
        on_response = functools.partial(self._on_response, SUM.id_of_request(message))
        self._pending.add(self._client.send_goal_async(message), on_response)

    def prune(self, age: int) -> int:
        return self._pending.prune(age)

    def _on_response(self, number: int, handle: Any) -> None:
        if handle.accepted:
            self._node.on_accepted(self._index, number)
            self._pending.add(handle.get_result_async(), self._on_result)

    def _on_result(self, response: Any) -> None:
        if response.status == GoalStatus.STATUS_SUCCEEDED:
            self._node.on_reply(self._index, SUM.id_of_reply(response.result))


def serve(ros_node: RosNode, node: Node, index: int) -> action.ActionServer:
    row = node.row.servers[index]

    def on_goal(goal: Any) -> action.GoalResponse:
        node.on_request(index, SUM.id_of_request(goal))
        return action.GoalResponse.ACCEPT

    def execute(handle: Any) -> Any:
        try:
            goal, fill = handle.request, functools.partial(SUM.fill_reply, Sum.Result())
            result = node.answer(index, SUM.id_of_request(goal), fill, goal)
        except Exception as error:  # rclpy would abort the goal and carry on
            fail(error)
        handle.succeed()
        return result

    return action.ActionServer(
        ros_node,
        Sum,
        row.topic.name,
        execute_callback=execute,
        goal_callback=on_goal,
        # Every status message lists every goal that is kept, which by default is for 15 minutes.
        result_timeout=row.timeout_ns / NANOS_PER_SECOND,
        **_profiles(row.topic),
    )


def _profiles(topic: TopicRow) -> dict[str, Any]:
    return {f"{each}_service_qos_profile": qos_of(topic) for each in ("goal", "result")}
