"""Latency along a chain of topics, traced back through the causes that each publish names."""

import numpy as np

from rosbench.meters.delivery import Delivery, Integers, Window, look_up, published
from rosbench.meters.records import Kind, Log
from rosbench.model.wiring import Wiring


def chain_latency_ns(
    topics: list[str], log: Log, wiring: Wiring, window: Window, delivered: list[Delivery]
) -> Integers:
    """From publishing the first topic until the last arrives, or is published if nobody listens.

    There is one sample for each such end whose message was sent in the window.
    """
    if ends := [each for each in delivered if each.subscription.topic == topics[-1]]:
        ids = np.concatenate([each.ids for each in ends])
        ended = np.concatenate([each.arrived_ns for each in ends])
    else:
        last = published(log, wiring, topics[-1])
        last = last[window.holds(last["time"])]
        ids, ended = last["id"], last["time"]
    for earlier, later in zip(topics[-2::-1], topics[:0:-1], strict=True):
        causes = np.concatenate([log.of(Kind.CAUSE, each.id) for each in wiring.writers[later]])
        causes = causes[np.isin(causes["detail"] >> 32, [e.id for e in wiring.writers[earlier]])]
        found, places = look_up(causes["id"], ids)
        ids, ended = causes["detail"][places], ended[found]
    first = published(log, wiring, topics[0])
    found, places = look_up(first["id"], ids)
    latency: Integers = ended[found] - first["time"][places]
    return latency
