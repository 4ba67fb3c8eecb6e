"""One process's nodes on rclpy, from creating their endpoints to starting their timers."""

import sys

from rclpy_probe import clock
from rclpy_probe.endpoint import Endpoint
from rclpy_probe.memory import lock_memory
from rclpy_probe.node import Node
from rclpy_probe.recorder import Record
from rclpy_probe.ros.clash import Clash
from rclpy_probe.ros.stack import Stack
from rclpy_probe.schedule import Schedule
from rclpy_probe.table import EndpointRow, Table


class Session:
    def __init__(self, table: Table, record: Record, first_call: int = 0) -> None:
        if table.timer_slack_ns:  # before the middleware starts its threads, which inherit it
            clock.set_timer_slack(table.timer_slack_ns)
        if table.lock_memory:
            lock_memory()
        self._table = table
        self._links: list[tuple[str, int, Endpoint]] = []
        self._clashes: list[tuple[str, str, Clash]] = []
        self.nodes = [Node(row, record, first_call) for row in table.nodes]
        self.stack = Stack(table)
        for node in self.nodes:
            self.stack.add_node(node)
            self._connect(node)

    def _connect(self, node: Node) -> None:
        row, stack = node.row, self.stack

        def link(role: str, name: str, peers: int, endpoint: Endpoint) -> None:
            if peers:
                self._links.append((f"{row.name}'s {role} {name}", peers, endpoint))

        def clash_of(role: str, side: str, end: EndpointRow) -> Clash | None:
            if not end.barred:
                return None
            name, clash = end.topic.name, Clash(stack.spin_once)
            key = f"incompatible.{side}.{row.name}.{name}"
            self._clashes.append((f"{row.name}'s {role} {name}", key, clash))
            return clash

        for each in row.publishers:
            clash = clash_of("publisher of", "offered", each)
            node.publishers.append(stack.advertise(node, each.topic, clash))
            link("publisher of", each.topic.name, each.peers, node.publishers[-1])
        for index, each in enumerate(row.subscriptions):
            subscription = stack.subscribe(
                node, index, clash_of("subscription to", "requested", each)
            )
            link("subscription to", each.topic.name, each.peers, subscription)
        for index, server in enumerate(row.servers):
            if server.carrier != "topics":
                stack.add_server(node, index)
        for index, client in enumerate(row.clients):
            if client.carrier != "topics":
                node.clients[index] = stack.add_client(node, index)
                link("client of", client.topic.name, client.peers, node.clients[index])

    def unmatched(self) -> list[str]:
        """A line for each endpoint that lacks a peer, or the report of a barred one."""
        return [
            f"{label} ({matched} of {peers} matched)"
            for label, peers, endpoint in self._links
            if (matched := endpoint.matched()) < peers
        ] + [
            f"{label} (no incompatible QoS reported)"
            for label, _, clash in self._clashes
            if not clash.poll()
        ]

    def evidence(self) -> dict[str, str]:
        return {
            **self.stack.evidence(),
            **{key: clash.policy for _, key, clash in self._clashes if clash.policy},
            "timer_slack_us": str(clock.timer_slack() // 1000),
            "spin": self._table.spin,
            "runtime": sys.implementation.name + ".".join(map(str, sys.version_info[:3])),
        }

    def start(self, schedule: Schedule, phased: bool = True) -> None:
        start = schedule.start_ns
        for node in self.nodes:
            dues = [start + (each.phase_ns if phased else 0) for each in node.row.callbacks]
            node.start(dues, schedule)
            for index, callback in enumerate(node.row.callbacks):
                if callback.period_ns:
                    self.stack.add_timer(node, index, dues[index])
