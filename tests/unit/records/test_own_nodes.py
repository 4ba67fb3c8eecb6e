"""The outputs of the user's own nodes are paired with their inputs by header stamp."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rosbench.model.graph import Graph
from rosbench.model.wiring import Wiring
from rosbench.records.buffer import RECORD, Kind
from rosbench.records.join import Window
from rosbench.records.own_nodes import OwnNodesJoin
from support.records import AROUND_OWN_NODES, MS, OWN_OUTPUTS, batch_of, final_readings

SECOND = 1000 * MS
WIRING = Wiring(Graph.model_validate(AROUND_OWN_NODES))


def traffic(numbers, answered=lambda number: True):
    """An input comes each 50 ms, with a stamp that is a time. Its outputs take 7, 20 and 2 ms."""
    source, rows = WIRING.writers["imu"][0].id, []
    relayed, timed, fresh = (WIRING.readers[name][0].id for name in OWN_OUTPUTS)
    for number in numbers:
        sent, stamp = number * 50 * MS, (1000 + number // 20) << 32 | number % 20 * 50 * MS
        rows.append((sent, stamp, 0, source, 0, Kind.PUBLISH))
        rows.append((sent + 2 * MS, stamp + 1, 0, fresh, 0, Kind.RECEIVE))
        rows += [(sent + 7 * MS, stamp, 0, relayed, 0, Kind.RECEIVE)] * answered(number)
        rows += [(sent + 20 * MS, stamp, 0, timed, 0, Kind.RECEIVE)] * (number % 2)
    return np.array(rows, RECORD)


def join_of(window, *batches, exact=False):
    join = OwnNodesJoin(WIRING, exact=exact)
    join.set_window(window)
    for rows in batches:
        join.add(batch_of(rows))
    return join


@pytest.mark.parametrize("exact", [True, False])
@given(st.sets(st.integers(1, 59)), st.sets(st.integers(1, 150), max_size=4))
def test_any_drains_agree_with_counting_one_by_one(exact, dropped, cuts):
    records = traffic(range(60), lambda number: number not in dropped)
    join = join_of(Window(0, 510 * MS, 2510 * MS), *np.split(records, sorted(cuts)), exact=exact)
    readings, lost = final_readings(join), len(dropped & set(range(11, 51)))
    metrics = readings.values
    assert (metrics["sent.topic.imu"], metrics["received"], metrics["lost"]) == (
        40,
        40 - lost,
        lost,
    )
    assert metrics["latency_samples.topic.relayed"] == 40 - lost
    assert (metrics["latency_samples.topic.timed"], metrics["rate_per_s.topic.timed"]) == (20, 10)
    assert metrics["latency_max_us.topic.timed"] == 20_000
    assert metrics["reaction_max_us.topic.fresh"] == 2000
    assert "reaction_samples.topic.relayed" not in metrics
    assert set(readings.absent) == {
        "lost.topic.timed",
        "lost.topic.fresh",
        "latency_p50_us.topic.fresh",
    }


def test_inputs_that_repeat_a_stamp_are_not_paired_even_across_batches():
    writer, reader = WIRING.writers["imu"][0].id, WIRING.readers["relayed"][0].id
    sent = [(time, stamp, 0, writer, 0, Kind.PUBLISH) for time, stamp in ((1, 7), (50, 7), (60, 8))]
    heard = [(time, stamp, 0, reader, 0, Kind.RECEIVE) for time, stamp in ((52, 7), (63, 8))]
    join = join_of(Window(0, 0, 100), sent[:1], sent[1:] + heard, exact=True)
    output, arrivals = join.outputs()[0], join.arrivals()[0]
    assert (arrivals.latency_ns.tolist(), output.lost, output.unnamed_inputs) == ([3], 0, 2)


@pytest.mark.parametrize(("answers_imu", "lost"), [(True, None), (False, 1)])
def test_an_answer_with_a_stamp_of_its_own_beside_a_copied_one_is_no_loss(answers_imu, lost):
    topics = {name: {"type": "sensor_msgs/Imu"} for name in ("camera", "imu", "odometry")}
    fed = [{"rate_hz": 20, "publish": name} for name in ("camera", "imu")]
    fused = [{"trigger": name, "publish": "odometry"} for name in ("camera", "imu")]
    nodes = {"sensors": {"callbacks": fed}, "fusion": {"own": True, "callbacks": fused}}
    nodes["control"] = {"callbacks": [{"trigger": "odometry"}]}
    wiring = Wiring(Graph.model_validate({"name": "fused", "topics": topics, "nodes": nodes}))
    camera, imu = (wiring.writers[name][0].id for name in ("camera", "imu"))
    reader = wiring.readers["odometry"][0].id
    rows = [(1, 7, 0, camera, 0, Kind.PUBLISH), (2, 8, 0, imu, 0, Kind.PUBLISH)]
    rows += [(4, 7, 0, reader, 0, Kind.RECEIVE)]
    rows += [(5, 9, 0, reader, 0, Kind.RECEIVE)] * answers_imu
    join = OwnNodesJoin(wiring, exact=True)
    join.set_window(Window(0, 0, 100))
    join.add(batch_of(rows))
    assert final_readings(join).values.get("lost.topic.odometry") == lost


def test_a_long_soak_that_loses_half_holds_no_more_than_at_its_start():
    join, allocated = join_of(Window(0, 0, 10**6 * SECOND)), []
    tracemalloc.start()
    try:
        for first in range(0, 24_000, 600):
            join.add(batch_of(traffic(range(first, first + 600), lambda number: number % 2)))
            allocated.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert allocated[-1] - allocated[9] < 50_000  # By then the distributions are histograms.
    counts = join.totals(1201 * SECOND)
    assert (counts["sent"], counts["received"], counts["lost"]) == (24_000, 12_000, 12_000)


def test_an_output_that_stops_is_told_from_those_that_go_on():
    join = join_of(Window(0, 0, 3600 * SECOND), traffic(range(1200), lambda number: number < 800))
    assert dict(join.stopped_outputs(60 * SECOND)) == {"relayed": pytest.approx(39.957)}
