"""What became of each message that was sent in the window, at each subscription."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rosbench.meters.records import RECORD, Kind, Log, Records
from rosbench.model.wiring import Endpoint, Wiring

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Window:
    """Times on CLOCK_MONOTONIC."""

    start_ns: int
    """When the timers' schedules begin, and the warm-up with them."""
    open_ns: int
    close_ns: int

    def holds(self, times: Integers) -> NDArray[np.bool_]:
        return (times >= self.open_ns) & (times < self.close_ns)


@dataclass(frozen=True)
class Delivery:
    subscription: Endpoint
    expected: int
    duplicated: int
    reordered: int
    zero_copy: int
    """Flagged as intra-process, and at the address that the publisher wrote."""
    ids: Integers
    """Of the messages that arrived, with their first times of arrival and their latencies."""
    arrived_ns: Integers
    latency_ns: Integers

    @property
    def lost(self) -> int:
        return self.expected - len(self.ids)


def joined(parts: list[Integers]) -> Integers:
    return np.concatenate([np.empty(0, np.int64), *parts])


def look_up(keys: Integers, wanted: Integers) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of `wanted` are among `keys`, and where each of those first is."""
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(keys[order], wanted)
    found = places < len(keys)
    found[found] = keys[order[places[found]]] == wanted[found]
    return found, order[places[found]]


def published(log: Log, wiring: Wiring, topic: str) -> Records:
    groups = [log.of(Kind.PUBLISH, each.id) for each in wiring.writers[topic]]
    return np.concatenate([np.empty(0, RECORD), *groups])


def deliveries(log: Log, wiring: Wiring, window: Window) -> list[Delivery]:
    found = []
    for topic, readers in wiring.readers.items():
        sent = published(log, wiring, topic)
        sent = sent[window.holds(sent["time"])]
        found += [_delivery(each, sent, log.of(Kind.RECEIVE, each.id)) for each in readers]
    return found


def _delivery(subscription: Endpoint, sent: Records, received: Records) -> Delivery:
    in_window, _ = look_up(sent["id"], received["id"])
    received = received[in_window]
    _, first_places = np.unique(received["id"], return_index=True)
    first = received[np.sort(first_places)]
    origins = sent[look_up(sent["id"], first["id"])[1]]
    return Delivery(
        subscription=subscription,
        expected=len(sent),
        duplicated=len(received) - len(first),
        reordered=_overtaken(origins),
        zero_copy=int(np.sum((first["flags"] != 0) & (first["detail"] == origins["detail"]))),
        ids=first["id"],
        arrived_ns=first["time"],
        latency_ns=first["time"] - origins["time"],
    )


def _overtaken(in_order_of_arrival: Records) -> int:
    """Messages that arrived after one which the same publisher sent later."""
    total = 0
    for publisher in np.unique(in_order_of_arrival["source"]):
        times = in_order_of_arrival["time"][in_order_of_arrival["source"] == publisher]
        total += int(np.sum(times < np.maximum.accumulate(times)))
    return total
