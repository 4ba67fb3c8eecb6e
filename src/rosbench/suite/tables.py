"""A graph and a variant, compiled into one flat table a process. See docs/probe-contract.md."""

from dataclasses import dataclass
from typing import Any

from rosbench.model.graph import IMAGE, Topic
from rosbench.model.suite import Settings
from rosbench.model.wiring import Endpoint, WiredCallback, Wiring

SINGLE_PROCESS = "all"

Row = dict[str, Any]

# Idle entities record nothing, so they share an id. Their timers outlast the longest trial.
_IDLE_ID = 2**31
_IDLE = Topic(type="sensor_msgs/Imu")
_IDLE_TIMER = {
    "id": _IDLE_ID,
    "period_ns": 10**16,
    "phase_ns": 10**16 - 1,
    "work_ns": 0,
    "inherit_sequence": False,
    "triggers": [],
    "latest": [],
    "publish": [],
}


@dataclass(frozen=True)
class ProcessTable:
    name: str
    table: Row
    records_per_s: float


def compile_tables(wiring: Wiring, settings: Settings, namespace: str) -> list[ProcessTable]:
    nodes = list(wiring.graph.nodes)
    groups = {SINGLE_PROCESS: nodes} if settings.layout == "single" else {n: [n] for n in nodes}
    return [
        ProcessTable(
            name,
            {
                "ros_namespace": namespace,
                "executor": settings.executor or "",
                "threads": settings.threads or 0,
                "intra_process": settings.intra_process,
                "timer_slack_ns": (settings.timer_slack_us or 0) * 1000,
                "allocation": settings.allocation,
                "log_per_callback": settings.log_per_callback,
                "nodes": [_node(wiring, node, settings) for node in members],
            },
            sum(_records_per_s(wiring, node) for node in members),
        )
        for name, members in groups.items()
    ]


def _node(wiring: Wiring, node: str, settings: Settings) -> Row:
    publishers = [each for callback in wiring.callbacks_of[node] for each in callback.publishers]
    subscriptions = wiring.subscriptions_of[node]
    publisher_index = {each.id: index for index, each in enumerate(publishers)}
    subscription_index = {each.topic: index for index, each in enumerate(subscriptions)}

    recorders = 1 if settings.record else 0

    def endpoint(each: Endpoint, peers: dict[str, list[Endpoint]], others: int = 0) -> Row:
        topic = _topic(each.topic, wiring.graph.topics[each.topic], settings)
        return {"id": each.id, "topic": topic, "peers": len(peers[each.topic]) + others}

    def callback(each: WiredCallback) -> Row:
        triggers = each.spec.trigger
        return {
            "id": each.id,
            "period_ns": each.period_ns,
            "phase_ns": each.phase_ns,
            "work_ns": round(each.spec.work_us * 1000),
            # Two publishers of one topic would hand the same number down twice.
            "inherit_sequence": bool(triggers) and len(wiring.writers[triggers[0]]) == 1,
            "triggers": [subscription_index[topic] for topic in triggers],
            "latest": [subscription_index[topic] for topic in each.spec.latest],
            "publish": [publisher_index[publisher.id] for publisher in each.publishers],
        }

    idle = wiring.graph.nodes[node].idle
    idle_topics = (_topic(f"idle/{node}/n{n}", _IDLE, settings) for n in range(idle.subscriptions))
    idle_subscriptions = [{"id": _IDLE_ID, "topic": each, "peers": 0} for each in idle_topics]
    return {
        "name": node,
        "publishers": [endpoint(each, wiring.readers, recorders) for each in publishers],
        "subscriptions": [endpoint(each, wiring.writers) for each in subscriptions]
        + idle_subscriptions,
        "callbacks": [callback(each) for each in wiring.callbacks_of[node]]
        + [_IDLE_TIMER] * idle.timers,
    }


def _topic(name: str, topic: Topic, settings: Settings) -> Row:
    return {
        "name": name,
        "type": topic.type,
        "bytes": topic.payload_bytes,
        "width": topic.width or topic.payload_bytes,
        "height": topic.height or 1,
        "depth": topic.qos.depth,
        "reliable": topic.qos.reliability == "reliable",
        "local": settings.layout == "single",
        "pooled": settings.pooled and topic.type == IMAGE,
    }


def _records_per_s(wiring: Wiring, node: str) -> float:
    """An upper bound: a record for each receipt, each run, each publish and each of its causes."""
    total = sum(wiring.topic_rates[each.topic] for each in wiring.subscriptions_of[node])
    for callback in wiring.callbacks_of[node]:
        spec = callback.spec
        causes = len(spec.trigger) + len(spec.latest)
        total += wiring.rate_hz(callback) * (1 + len(spec.publish) * (1 + causes))
    return total
