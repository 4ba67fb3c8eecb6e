"""A pair's two trials alternate, or share a core."""

import pytest

from rosbench.engine.plan import Step
from rosbench.engine.trial import Hooks
from rosbench.model.graph import Graph
from rosbench.model.host import Conditions
from rosbench.model.result import Pairing, Timing, Trial
from rosbench.model.wiring import Wiring
from rosbench.workflows.gate.arms import Answer, Cue, PairBench, Pilot, RunTrial, stagger_ns
from support.fake_workload import unstarted_result


def cpu(percent, sent=100, **others):
    return {"metrics": {"cpu_percent": percent, "sent.topic.data": sent} | others}


class ScriptedArm:
    def __init__(self, name, log, ready_at_ns=None):
        self.name, self.log, self.ready_at_ns = name, log, ready_at_ns

    def send(self, order):
        self.last = order
        self.log.append((self.name, order))

    def receive(self):
        if isinstance(self.last, RunTrial) and self.last.awaits_cue and self.ready_at_ns:
            return Answer(ready_at_ns=self.ready_at_ns)
        conditions, warnings = Conditions(other_load_percent=21), {"load": "busy"}
        fields = cpu(20) | {"conditions": conditions, "warnings": warnings, "reason": self.name}
        return Answer(trial=Trial(round=1, kind="timing", **fields))

    def ask(self, order):
        self.send(order)
        return self.receive()


def run_pair(arms, step, cpus):
    result = unstarted_result("a")
    result.host.usable_cpus = cpus
    return PairBench(*arms, result).run(step, None, Hooks())


def test_the_arms_take_turns_to_go_first():
    log = []
    for number in range(1, 5):
        arms = ScriptedArm("A", log), ScriptedArm("B", log)
        pair = run_pair(arms, Step("a", number, "timing"), [0])
        assert [trial.reason for trial in pair] == ["A", "B"]
    assert "".join(name for name, order in log if isinstance(order, RunTrial)) == "ABBAABBA"


def test_interleaved_trials_share_a_core_half_a_period_apart(monkeypatch):
    monkeypatch.setattr("time.clock_getres", lambda clock: 0.001)
    log = []
    for number in range(1, 5):
        arms = ScriptedArm("A", log, 700), ScriptedArm("B", log, 1000)
        pair = run_pair(arms, Step("a", number, "timing", way="interleaved"), [2, 5])
        assert [(trial.conditions.other_load_percent, trial.warnings) for trial in pair] == [
            (1, {})
        ] * 2
    cues = [(name, order.at_ns) for name, order in log if isinstance(order, Cue)]
    assert cues[:4] == [("A", 1000), ("B", 5_001_000), ("B", 1000), ("A", 5_001_000)]
    assert [order.core for _, order in log if isinstance(order, RunTrial)] == [2] * 4 + [5] * 4


class PilotedArm(ScriptedArm):
    def __init__(self, name, log, at_once):
        super().__init__(name, log)
        self.at_once = at_once

    def receive(self):
        if isinstance(self.last, Cue):
            return Answer(timing=self.at_once)
        return Answer(ready_at_ns=1) if self.last.awaits_cue else Answer(timing=ALONE)


ALONE, STEADY = (Timing(warmup_s=seconds, window_s=3, reason="") for seconds in (1, 2))
UNSETTLED = STEADY.model_copy(update={"state": "unsettled"})


@pytest.mark.parametrize(
    ("interleaved", "at_once", "timing", "pilots"),
    [
        (["a"], STEADY, STEADY, 2),
        (["a"], None, ALONE, 4),
        (["a"], UNSETTLED, ALONE, 4),
        ([], STEADY, ALONE, 2),
    ],
)
def test_pilot_runs_are_at_once_where_that_is_allowed_and_works(
    interleaved, at_once, timing, pilots
):
    log, result = [], unstarted_result("a")
    result.pairing = Pairing(id="one", arm="base", source="", interleaved=interleaved)
    bench = PairBench(PilotedArm("A", log, STEADY), PilotedArm("B", log, at_once), result)
    assert bench.pilot("a", Hooks()) == [timing, timing]
    assert sum(isinstance(order, Pilot) for _, order in log) == pilots


def test_trials_side_by_side_start_together_on_all_cores():
    log = []
    arms = ScriptedArm("A", log, 700), ScriptedArm("B", log, 1000)
    run_pair(arms, Step("a", 1, "timing", way="side by side"), [2, 5])
    assert [type(order) for _, order in log[1:]] == [RunTrial, RunTrial, Cue, Cue]
    assert [order.core for _, order in log[1:3]] == [None, None]


@pytest.mark.parametrize(
    ("small_hz", "tick_ms", "stagger_ms"),
    [(200, 4, 24), (200, 1, 22), (200, 10, 22.5), (1000, 4, 0.5), (20, 4, 24), (1, 4, 24)],
)
def test_the_stagger_is_whole_kernel_ticks_and_parts_the_timers(small_hz, tick_ms, stagger_ms):
    topics = {
        "image": {"type": "sensor_msgs/Image", "size_bytes": 5_000_000},
        "imu": {"type": "sensor_msgs/Imu"},
    }
    timers = [{"rate_hz": 20, "publish": "image"}, {"rate_hz": small_hz, "publish": "imu"}]
    graph = Graph.model_validate(
        {"name": "g", "topics": topics, "nodes": {"n": {"callbacks": timers}}}
    )
    assert stagger_ns(Wiring(graph), tick_ms * 10**6) == stagger_ms * 10**6


def test_an_arm_that_fails_before_its_cue_does_not_hold_up_the_other():
    log = []
    arms = ScriptedArm("A", log), ScriptedArm("B", log, 1000)
    run_pair(arms, Step("a", 1, "timing", way="interleaved"), [0])
    assert [name for name, order in log if isinstance(order, Cue)] == ["B"]
