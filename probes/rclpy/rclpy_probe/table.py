"""One process's share of a graph: the fields of table.hpp in probes/core that this stack reads."""

import json
from collections.abc import Iterable, Sized
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin


class TopicRow(NamedTuple):
    name: str
    type: str
    bytes: int
    width: int
    height: int
    depth: int
    reliable: bool
    keep_all: bool
    transient_local: bool
    manual_liveliness: bool
    verify: bool


class EndpointRow(NamedTuple):
    id: int
    topic: TopicRow
    peers: int
    barred: int


class ServiceRow(NamedTuple):
    id: int
    topic: TopicRow
    peers: int
    carrier: Literal["topics", "service", "action"]
    timeout_ns: int
    callback: int
    publisher: int
    subscription: int


class CallbackRow(NamedTuple):
    id: int
    period_ns: int
    phase_ns: int
    work_ns: int
    inherit_sequence: bool
    triggers: list[int]
    latest: list[int]
    publish: list[int]
    call: list[int]
    control: bool
    garbage_bytes: int
    leak_bytes: int


class NodeRow(NamedTuple):
    name: str
    publishers: list[EndpointRow]
    subscriptions: list[EndpointRow]
    callbacks: list[CallbackRow]
    clients: list[ServiceRow]
    servers: list[ServiceRow]


class Table(NamedTuple):
    ros_namespace: str
    executor: str
    threads: int
    timer_slack_ns: int
    lock_memory: bool
    log_per_callback: bool
    spin: Literal["blocking", "polling", "once"]
    spin_period_ns: int
    exit_on: Literal["", "start", "message", "reply"]
    nodes: list[NodeRow]


def read_table(path: Path) -> Table:
    """Raises ValueError, naming the field, when the file is not a table."""
    table: Table = _read(Table, json.loads(path.read_bytes()), "table")
    for node in table.nodes:
        _check_node(node)
    return table


def _read(kind: Any, value: Any, at: str) -> Any:
    if get_origin(kind) is list:
        (item,) = get_args(kind)
        return [_read(item, each, f"{at}[{n}]") for n, each in enumerate(_read(list, value, at))]
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"{at}: must be one of {get_args(kind)}, not {value!r}")
    elif issubclass(kind, tuple):
        given, fields = _read(dict, value, at), kind.__annotations__.items()
        return kind(*(_read(each, given.get(name), f"{at}.{name}") for name, each in fields))
    elif type(value) is not kind:
        raise ValueError(f"{at}: must be of type {kind.__name__}, not {value!r}")
    elif kind is int and value < 0:
        raise ValueError(f"{at}: must not be negative")
    return value


def _check_node(node: NodeRow) -> None:
    def check(field: str, indices: Iterable[int], rows: Sized) -> None:
        for index in indices:
            if index >= len(rows):
                raise ValueError(f"node {node.name}: {field} names row {index} of {len(rows)}")

    for callback in node.callbacks:
        check("triggers", callback.triggers, node.subscriptions)
        check("latest", callback.latest, node.subscriptions)
        check("publish", callback.publish, node.publishers)
        check("call", callback.call, node.clients)
        if callback.control and not callback.period_ns:
            raise ValueError(f"node {node.name}: control needs a timer")
    for end in (*node.clients, *node.servers):
        if end.carrier == "topics":
            check("publisher", [end.publisher], node.publishers)
            check("subscription", [end.subscription], node.subscriptions)
    check("callback", [each.callback for each in node.servers], node.callbacks)
