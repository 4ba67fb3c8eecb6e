"""Fails `colcon test` when a change makes the detector slow."""

from pathlib import Path

pytest_plugins = ["rosbench.pytest_plugin"]

SUITE = Path(__file__).parents[1] / "bench"


def test_the_detector_keeps_up_with_the_camera(rosbench):
    result = rosbench.run(SUITE, repeats=2, duration=1, unavailable="allow")
    for name in (name for name, each in result.variants.items() if each["status"] == "ok"):
        result.assert_budget(name, "latency_p50_us.topic.edges", at_most=33_000)
        result.assert_budget(name, "lost", at_most=0)
