"""The context, nodes with default options, and the executor."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor, MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.node import Node as RosNode
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from rclpy_probe.clock import set_timer_slack
from rclpy_probe.endpoint import Client, Endpoint, Publisher
from rclpy_probe.node import Node
from rclpy_probe.ros import timers
from rclpy_probe.ros.clash import Clash
from rclpy_probe.ros.topics import TopicPublisher, TopicSubscription
from rclpy_probe.table import Table, TopicRow

_NAMES = {
    "SingleThreadedExecutor": "single-threaded",
    "MultiThreadedExecutor": "multi-threaded",
    "EventsExecutor": "events",
}
# Built against a glibc without pthread_cond_clockwait, as portable ROS is, the events executor
# overflows an endless deadline and hangs.
_LONG_WAIT_S = 3600


def executors() -> list[str]:
    """The events executor came during Jazzy's life."""
    has_events = find_spec("rclpy.experimental") and find_spec("rclpy.experimental.events_executor")
    return [each for each in _NAMES.values() if has_events or each != "events"]


class Stack:
    """Services and actions are imported on first use: only probe-rclpy-calls has their types."""

    def __init__(self, table: Table) -> None:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.stopped = threading.Event()
        self._ended = Future()
        self._stopping = threading.Lock()
        self._table = table
        self._executor = _make_executor(table)
        # rclpy has no public way to count a multi-threaded executor's threads, or to wait for them.
        self._pool: ThreadPoolExecutor | None = getattr(self._executor, "_executor", None)
        self._clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._generic: dict[str, str] = {}
        self._nodes: dict[Node, RosNode] = {}
        self._destroy_actions: list[Callable[[], None]] = []  # destroy_node leaves them

    def add_node(self, node: Node) -> None:
        ros_node = rclpy.create_node(node.row.name, namespace=self._table.ros_namespace)
        self._nodes[node] = ros_node
        self._executor.add_node(ros_node)
        if self._table.log_per_callback:
            node.log = ros_node.get_logger().info

    def advertise(self, node: Node, topic: TopicRow, clash: Clash | None) -> Publisher:
        publisher = TopicPublisher(self._nodes[node], topic, clash)
        self._generic |= publisher.evidence()
        return publisher

    def subscribe(self, node: Node, index: int, clash: Clash | None) -> Endpoint:
        return TopicSubscription(self._nodes[node], node, index, clash)

    def add_server(self, node: Node, index: int) -> None:
        if node.row.servers[index].carrier == "action":
            from rclpy_probe.ros import actions

            self._destroy_actions.append(actions.serve(self._nodes[node], node, index).destroy)
        else:
            from rclpy_probe.ros import services

            services.serve(self._nodes[node], node, index)

    def add_client(self, node: Node, index: int) -> Client:
        if node.row.clients[index].carrier == "action":
            from rclpy_probe.ros.actions import ActionClient

            client = ActionClient(self._nodes[node], node, index)
            self._destroy_actions.append(client.destroy)
            return client
        from rclpy_probe.ros.services import ServiceClient

        return ServiceClient(self._nodes[node], node, index)

    def add_timer(self, node: Node, index: int, first_due: int) -> None:
        timers.add_timer(self._nodes[node], self._clock, node, index, first_due)

    def evidence(self) -> dict[str, str]:
        """Read from the objects in use, not from the table that asked for them."""
        found = {
            "rmw": rclpy.get_rmw_implementation_identifier(),
            "executor": _NAMES[type(self._executor).__name__],
        }
        if self._pool:
            found["threads"] = str(self._pool._max_workers)
        return found | self._generic

    def spin(self, polling: bool = False) -> None:
        """The loop of Executor.spin, which itself ends only if the executor is torn down."""
        executor, timeout = self._executor, 0 if polling else None
        if polling:  # or Fast DDS sleeps for the slack, even with a zero timeout
            set_timer_slack(1)
        elif self._table.executor == "events":  # its loop is in C++
            while not self.stopped.is_set():
                executor.spin_until_future_complete(self._ended, _LONG_WAIT_S)
        while executor.context.ok() and not self.stopped.is_set():
            executor.spin_once(timeout)
        if self._pool:
            self._pool.shutdown()

    def spin_once(self) -> None:
        self._executor.spin_once(0)

    def stop(self) -> None:
        """From any thread. A spin returns only when it has had work, so it is given some."""
        with self._stopping:
            self.stopped.set()
            self._executor.create_task(self._ended.set_result, None)

    def shut_down(self) -> None:
        with self._stopping:  # stop() may not yet be done with the executor
            self._executor.shutdown()
        for destroy in self._destroy_actions:
            destroy()
        for ros_node in self._nodes.values():
            ros_node.destroy_node()
        rclpy.shutdown()


def _make_executor(table: Table) -> Executor:
    if table.executor == "single-threaded":
        return SingleThreadedExecutor()
    if table.executor not in executors():
        raise ValueError(f"this rclpy has no executor {table.executor}")
    if table.executor == "events":
        from rclpy.experimental import EventsExecutor

        return EventsExecutor()
    if table.spin == "once":
        raise ValueError(
            "spin 'once' cannot use the multi-threaded executor, which returns before it has "
            "handled anything"
        )
    return MultiThreadedExecutor(table.threads or None)
