"""One graph with every feature, on every real probe in every way that it offers to run."""

import pytest

from rosbench.model.message_types import IMAGE, STANDARD_TYPES, TF_MESSAGE
from rosbench.suite import catalog
from support.command import PAIR, measure, measure_in_slices, write_suite


def topic(type_name, **keys):
    return {"type": type_name, "qos": {"depth": 500}, **keys}


GRAPH = {
    "name": "everything",
    "topics": {
        "left": topic(IMAGE, size_bytes=777),
        "right": topic(IMAGE, width=64, height=48),
        "fused": topic("nav_msgs/Odometry"),
        "shared": topic("sensor_msgs/Imu"),
        "path": topic("nav_msgs/Path"),
        "text": topic("std_msgs/String"),
        "command": topic("geometry_msgs/Twist"),
    },
    "nodes": {
        "camera": {"callbacks": [{"rate_hz": 50, "publish": ["left", "right", "shared"]}]},
        "fusion": {
            "callbacks": [
                {"trigger": ["left", "right"], "publish": "fused", "work_us": 1500},
                {"rate_hz": 20, "publish": "shared"},
            ]
        },
        "control": {
            "callbacks": [
                {"trigger": "shared", "publish": ["path", "text"]},
                {"rate_hz": 40, "latest": ["fused", "left"], "publish": "command"},
            ]
        },
        "motor": {
            "callbacks": [{"trigger": "command", "latest": "text"}],
            "idle": {"subscriptions": 3, "timers": 3},
        },
    },
    "chains": {"reflex": ["left", "fused"], "whole": ["right", "fused", "command"]},
}


def ways_to_run(name, toolbox):
    stack = catalog.stacks()[name]
    executors = toolbox.probe(name).executors
    if name == "rclpy":  # its pool cannot keep up with this graph, and has a test of its own
        executors = [executor for executor in executors if executor != "multi-threaded"]
    ways = [{"layout": "single", "executor": executor} for executor in executors or [None]]
    if "intra_process" in stack.options:
        ways += [way | {"intra_process": True} for way in ways]
    ways.append(ways[-1] | {"pooled": "pooled" in stack.options, "timer_slack_us": 500})
    if "per-node" in stack.layouts:
        ways.append({"layout": "per-node"})
    if "event-queue" in executors:
        ways.append({"layout": "per-node", "executor": "event-queue"})
    if stack.ros_packages and toolbox.check_package("rmw_cyclonedds_cpp") is None:
        ways.append({"layout": "per-node", "rmw": "rmw_cyclonedds_cpp"})
    return ways


def test_a_probe_describes_itself_as_its_folder_declares(stack, toolbox):
    probe, declared = toolbox.probe(stack), catalog.stacks()[stack]
    assert probe.layouts == declared.layouts
    assert set(probe.executors) | {"events"} == set(declared.executors) | {"events"}
    standard = set(STANDARD_TYPES) if declared.ros_packages else set()
    assert {*probe.types, TF_MESSAGE} == {*(declared.only_types or standard), TF_MESSAGE}


@pytest.mark.alone
def test_a_probe_does_the_same_work_however_it_is_run(stack, toolbox, tmp_path):
    ways = ways_to_run(stack, toolbox)
    variants = [{"name": f"way{n}", "stack": stack, **way} for n, way in enumerate(ways)]
    measured = measure(write_suite(tmp_path, variants, GRAPH, duration_s=1))
    assert len(measured) == len(ways)
    for variant in measured.values():
        assert variant.status == "ok"
        check_counts(variant.trials[-1].metrics)
        check_evidence(variant.settings, variant.evidence)


@pytest.mark.alone
def test_a_probe_does_the_same_work_in_slices(stack, toolbox, tmp_path):
    if not catalog.stacks()[stack].holds_timers:
        pytest.skip(f"{stack} cannot hold its timers, so it runs in whole trials")
    ways = ways_to_run(stack, toolbox)
    ways = [*(way for way in ways[:-1] if not way.get("intra_process")), ways[-1]]
    if stack == "rclpy":  # Four of its processes are too heavy for slices on a slow host.
        ways = [way for way in ways if way["layout"] == "single"]
    variants = [{"name": f"way{n}", "stack": stack, **way} for n, way in enumerate(ways)]
    # All the ways together may take over half of two cores, and one would then have no partner.
    measured, parts = {}, max(1, len(variants) // 3)
    for part in range(parts):
        (folder := tmp_path / str(part)).mkdir()
        measured |= measure_in_slices(folder, variants[part::parts], GRAPH)
    assert len(measured) == len(ways)
    for variant in measured.values():
        whole, sliced = (trial for trial in variant.trials if trial.status == "ok")
        assert (variant.status, whole.sliced, sliced.sliced) == ("ok", False, True)
        check_counts({"pss_mib": whole.metrics["pss_mib"]} | sliced.metrics)
        check_evidence(variant.settings, sliced.evidence)
        # The shortest pause lasts 200 ms, and the slowest chain waits 20 ms for its input.
        assert sliced.metrics["latency_p90_us.chain.whole"] < 60_000
        assert sliced.metrics["timer_lateness_p90_us"] < 20_000


@pytest.mark.alone
@pytest.mark.slow
def test_rclpys_pool_runs_a_light_graph(toolbox, tmp_path):
    """Even on an idle host it now and then stalls past the drain, which counts as loss."""
    if reason := toolbox.check_stack("rclpy"):
        pytest.skip(str(reason))
    talker = {"callbacks": [{"rate_hz": 10, "publish": "data"}]}
    graph = PAIR | {"nodes": PAIR["nodes"] | {"talker": talker}}
    variants = [{"name": "a", "stack": "rclpy", "executor": "multi-threaded", "threads": 2}]
    suite = write_suite(tmp_path, variants, graph, duration_s=2, loss_tolerance_percent=100)
    variant = measure(suite)["a"]
    metrics = variant.trials[-1].metrics
    assert (variant.evidence["executor"], variant.evidence["threads"]) == ("multi-threaded", "2")
    assert 0 < metrics["received"] == metrics["sent"] - metrics["lost"]


def check_counts(metrics):
    sent = {name: metrics[f"sent.topic.{name}"] for name in GRAPH["topics"]}
    assert min(sent.values()) > 0
    # A tick that is served late can cross an edge of the window, for each of three timers.
    ticks = sent["shared"] + sent["command"] + metrics["skipped_ticks"]
    assert ticks == pytest.approx(50 + 20 + 40, abs=6)
    assert metrics["received.topic.left"] == 2 * sent["left"]
    assert metrics["received.topic.text"] == sent["text"]
    assert metrics["received.topic.shared"] == sent["shared"]
    assert [metrics[name] for name in ("lost", "duplicated", "reordered")] == [0, 0, 0]
    assert metrics["latency_samples.chain.reflex"] == sent["fused"]
    assert metrics["latency_p50_us.chain.whole"] > 1500
    assert metrics["latency_p50_us.chain.reflex"] > 1500
    assert 0 < metrics["pss_mib"] <= metrics["rss_mib"]


def check_evidence(settings, evidence):
    assert evidence.get("rmw") == settings.rmw
    daemons = 1 if settings.stack == "ros1" else 0
    assert evidence["processes"] == daemons + (4 if settings.layout == "per-node" else 1)
    by_pointer = settings.intra_process or settings.stack == "floor"
    assert evidence["zero_copy"] == (evidence["received"] if by_pointer else 0)
    if dds := catalog.dds_of(settings):
        apart = "udp" if dds == "rmw_cyclonedds_cpp" else "shared-memory"
        assert evidence["transport"] == (apart if settings.layout == "per-node" else "in-process")
    assert (evidence.get("pool_hit_percent", 0) > 50) == settings.pooled
    assert evidence["capabilities"] is False
