"""Compiles a variant's graph into one table for each process. See docs/probe-contract.md."""

from dataclasses import dataclass
from typing import Any

from rosbench.model.graph import Qos, Service, Topic
from rosbench.model.layout import is_local, processes, processes_of
from rosbench.model.message_types import IMAGE
from rosbench.model.suite import Settings
from rosbench.model.wiring import Endpoint, WiredCallback, Wiring
from rosbench.suite import catalog, placement
from rosbench.suite.placement import AROUND_OWN_NODES

Row = dict[str, Any]

# Entities that record nothing themselves share an id. Idle timers outlast the longest trial.
_SILENT_ID = 2**31
_IDLE = Topic(type="sensor_msgs/Imu")
_IDLE_TIMER = {
    "id": _SILENT_ID,
    "period_ns": 10**16,
    "phase_ns": 10**16 - 1,
    "work_ns": 0,
    "control": False,
    "garbage_bytes": 0,
    "leak_bytes": 0,
    "inherit_sequence": False,
    "triggers": [],
    "latest": [],
    "publish": [],
    "call": [],
}
# A client records the call, a goal's acceptance, the reply and the pruning of a late call. A server
# records the request and the answer.
_CLIENT_RECORDS, _SERVER_RECORDS = 4, 2
# The graph only describes the user's nodes, so the buffers allow for one that publishes this much
# more often.
_UNDECLARED_HZ = 10_000
# CPython collects once for each 700 objects, and `garbage_bytes` makes an object for each 64 bytes.
# No core makes them fast enough to reach the upper bound.
_LEAST_PAUSES_PER_S, _MOST_PAUSES_PER_S = 2000, 50_000
_GARBAGE_BYTES_A_PAUSE = 700 * 64


@dataclass(frozen=True)
class ProcessTable:
    name: str
    table: Row
    records_per_s: float
    settings: Settings
    """These are the variant's settings, as they apply on this process's stack."""


def compile_tables(wiring: Wiring, settings: Settings, namespace: str) -> list[ProcessTable]:
    groups = processes(wiring.graph, settings)
    used = dict.fromkeys(groups, AROUND_OWN_NODES)
    if not settings.runs_own_nodes:
        used = placement.by_process(wiring.graph, settings)
    paced = set(wiring.graph.nodes_without_timers)
    return [
        _process(name, nodes, wiring, used[name], namespace, name in paced)
        for name, nodes in groups.items()
    ]


def _process(
    name: str, nodes: list[str], wiring: Wiring, settings: Settings, namespace: str, spins: bool
) -> ProcessTable:
    table = {
        "ros_namespace": namespace,
        "executor": settings.executor or "",
        "threads": settings.threads or 0,
        "intra_process": settings.intra_process,
        "timer_slack_ns": (settings.timer_slack_us or 0) * 1000,
        "lock_memory": settings.lock_memory,
        "lock_thread": settings.lock_thread,
        "pool_messages": settings.pool_messages,
        "soak": settings.soak,
        "allocation": settings.allocation,
        "log_per_callback": settings.log_per_callback,
        "spin": settings.spin if spins else "blocking",
        "spin_period_ns": round(1e9 / settings.spin_hz) if settings.spin_hz else 0,
        "tcp_nodelay": settings.tcp_nodelay,
        "persistent": settings.persistent,
        "exit_on": settings.exit_on or "",
        "tape": "",
        "nodes": [_NodeRows(wiring, node, settings).row() for node in nodes],
    }
    records = sum(records_per_s(wiring, node) for node in nodes) + (settings.spin_hz or 0)
    if catalog.stacks()[settings.stack].collector:
        records += _pauses_per_s(wiring, nodes)
    return ProcessTable(name, table, records, settings)


def _pauses_per_s(wiring: Wiring, nodes: list[str]) -> float:
    callbacks = (callback for node in nodes for callback in wiring.callbacks_of[node])
    garbage = sum(wiring.rate_hz(callback) * callback.spec.garbage_bytes for callback in callbacks)
    return min(_LEAST_PAUSES_PER_S + garbage / _GARBAGE_BYTES_A_PAUSE, _MOST_PAUSES_PER_S)


class _NodeRows:
    def __init__(self, wiring: Wiring, node: str, settings: Settings) -> None:
        self._wiring, self._node, self._settings = wiring, node, settings
        self._callbacks = wiring.callbacks_of[node]
        self._clients = wiring.clients_of[node]
        self._client_index = {client.topic: index for index, client in enumerate(self._clients)}
        self._real_stamps = settings is AROUND_OWN_NODES
        self._publishers: list[Row] = []
        self._subscriptions: list[Row] = []
        self._publisher_index: dict[int, int] = {}
        self._subscription_index: dict[str, int] = {}

    def row(self) -> Row:
        self._add_topics()
        idle = self._wiring.graph.nodes[self._node].idle
        for number in range(idle.subscriptions):
            self._add(self._subscriptions, f"idle/{self._node}/n{number}", _IDLE, 0)
        return {
            "name": self._node,
            "time_at_start_ns": 0,
            "clients": [self._client(client) for client in self._clients],
            "servers": [
                self._server(self._wiring.servers[callback.spec.serve], index)
                for index, callback in enumerate(self._callbacks)
                if callback.spec.serve
            ],
            "publishers": self._publishers,
            "subscriptions": self._subscriptions,
            "callbacks": [*map(self._callback, self._callbacks), *[_IDLE_TIMER] * idle.timers],
        }

    def _add_topics(self) -> None:
        wiring, topics = self._wiring, self._wiring.graph.topics
        recorders = 1 if self._settings.record else 0
        publishers = (end for callback in self._callbacks for end in callback.publishers)
        for endpoint in publishers:
            peers = self._peers_to_await(wiring.readers[endpoint.topic]) + recorders
            barred = len(wiring.barred[endpoint.topic])
            index = self._add(
                self._publishers, endpoint.topic, topics[endpoint.topic], peers, endpoint.id, barred
            )
            self._publisher_index[endpoint.id] = index
        for endpoint in wiring.subscriptions_of[self._node]:
            peers, barred = self._peers_to_await(wiring.writers[endpoint.topic]), 0
            if endpoint in wiring.barred[endpoint.topic]:
                peers, barred = barred, peers
            index = self._add(
                self._subscriptions,
                endpoint.topic,
                topics[endpoint.topic],
                peers,
                endpoint.id,
                barred,
            )
            self._subscription_index[endpoint.topic] = index

    def _peers_to_await(self, peers: list[Endpoint]) -> int:
        """Counts the peers to wait for, leaving out a node that is started anew for each timing."""
        middleware = catalog.middleware_of(self._settings)
        if middleware.connects_processes and self._settings.layout == "grouped":
            # This middleware makes one connection to each process, whatever its number of nodes.
            return len(processes_of(self._wiring, self._settings, peers))
        nodes = self._wiring.graph.nodes
        # The callbacks of one of the user's nodes usually share a publisher.
        peers = list({peer.node if nodes[peer.node].own else peer: peer for peer in peers}.values())
        timed = next(reversed(nodes))
        if not self._settings.exit_on or self._node == timed:
            return len(peers)
        return sum(peer.node != timed for peer in peers)

    def _add(
        self,
        rows: list[Row],
        name: str,
        of: Topic | Service,
        peers: int,
        number: int = _SILENT_ID,
        barred: int = 0,
    ) -> int:
        topic = self._topic(name, of)
        if rows is self._publishers and (depth := self._qos(name, of).publisher_depth):
            topic["depth"] = depth
        rows.append({"id": number, "topic": topic, "peers": peers, "barred": barred})
        return len(rows) - 1

    def _qos(self, name: str, of: Topic | Service) -> Qos:
        if isinstance(of, Service) and name not in self._wiring.graph.services:
            name = name.rpartition("/")[0]  # This is one of the two topics that carry the service.
        return self._wiring.graph.nodes[self._node].qos.get(name, of.qos)

    def _topic(self, name: str, of: Topic | Service) -> Row:
        qos = self._qos(name, of)
        shape = (of.width, of.height) if isinstance(of, Topic) else (None, None)
        return {
            "name": name,
            "type": of.type,
            "bytes": of.payload_bytes,
            "width": shape[0] or of.payload_bytes,
            "height": shape[1] or 1,
            "depth": qos.depth,
            "reliable": qos.reliability == "reliable",
            "keep_all": qos.history == "keep-all",
            "transient_local": qos.durability == "transient-local",
            "manual_liveliness": qos.liveliness == "manual-by-topic",
            "real_stamps": self._real_stamps,
            "verify": isinstance(of, Topic) and of.verify,
            "local": is_local(self._wiring, self._settings, name),
            "pooled": self._settings.pooled and isinstance(of, Topic) and of.type == IMAGE,
        }

    def _client(self, client: Endpoint) -> Row:
        requests, replies = Service.topics(client.topic)
        server = self._wiring.servers.get(client.topic)
        return self._end(
            client, self._peers_to_await([server] if server else []), requests, replies
        )

    def _server(self, server: Endpoint, callback: int) -> Row:
        requests, replies = Service.topics(server.topic)
        clients = self._peers_to_await(self._wiring.callers[server.topic])
        return self._end(server, clients, replies, requests) | {"callback": callback}

    def _end(self, end: Endpoint, peers: int, writes: str, reads: str) -> Row:
        service = self._wiring.graph.services[end.topic]
        row = {
            "id": end.id,
            "topic": self._topic(end.topic, service),
            "peers": peers,
            "carrier": catalog.stacks()[self._settings.stack].carrier_of(service),
            "timeout_ns": service.timeout_ns,
            "callback": 0,
            "publisher": 0,
            "subscription": 0,
        }
        if row["carrier"] == "topics":
            row["publisher"] = self._add(self._publishers, writes, service, peers)
            row["subscription"] = self._add(self._subscriptions, reads, service, peers)
        return row

    def _callback(self, wired: WiredCallback) -> Row:
        triggers = wired.spec.trigger
        return {
            "id": wired.id,
            "period_ns": wired.period_ns,
            "phase_ns": wired.phase_ns,
            "work_ns": round(wired.spec.work_us * 1000),
            "control": wired.spec.control,
            "garbage_bytes": wired.spec.garbage_bytes,
            "leak_bytes": wired.spec.leak_bytes,
            # Two publishers of one topic would hand the same number down twice.
            "inherit_sequence": bool(triggers) and len(self._wiring.writers[triggers[0]]) == 1,
            "triggers": [self._subscription_index[topic] for topic in triggers],
            "latest": [self._subscription_index[topic] for topic in wired.spec.latest],
            "publish": [self._publisher_index[publisher.id] for publisher in wired.publishers],
            "call": [self._client_index[service] for service in wired.spec.call],
        }


def records_per_s(wiring: Wiring, node: str) -> float:
    """Returns an upper bound: a record for each receipt, run, publish and cause of a publish."""
    read = [reader.topic for reader in wiring.subscriptions_of[node]]
    total = sum(wiring.topic_rates[name] * (1 + wiring.graph.topics[name].verify) for name in read)
    total += _UNDECLARED_HZ * sum(wiring.own_writers[name] for name in read)
    for callback in wiring.callbacks_of[node]:
        spec = callback.spec
        causes = len(spec.trigger) + len(spec.latest)
        calls = _CLIENT_RECORDS * len(spec.call) + _SERVER_RECORDS * bool(spec.serve)
        total += wiring.rate_hz(callback) * (
            1 + spec.control + len(spec.publish) * (1 + causes) + calls
        )
    return total
