"""A probe's table says how many peers it waits for."""

import pytest

from rosbench.model.graph import Graph
from rosbench.model.suite import Settings
from rosbench.model.wiring import Wiring
from rosbench.workloads.probes.tables import compile_tables


@pytest.mark.parametrize(("own", "peers"), [(True, 2), (False, 4)])
def test_the_callbacks_of_a_users_node_may_share_a_publisher(own, peers):
    callbacks = [{"rate_hz": rate_hz, "publish": "odometry"} for rate_hz in (20, 200)]
    nodes = {name: {"own": own, "callbacks": callbacks} for name in ("wheels", "camera")}
    nodes["control"] = {"callbacks": [{"trigger": "odometry"}]}
    topics = {"odometry": {"type": "nav_msgs/Odometry"}}
    graph = Graph.model_validate({"name": "shared", "topics": topics, "nodes": nodes})
    tables = compile_tables(Wiring(graph), Settings(stack="rcl"), "/")
    rows = (row for it in tables for node in it.table["nodes"] for row in node["subscriptions"])
    assert [row["peers"] for row in rows] == [peers]
