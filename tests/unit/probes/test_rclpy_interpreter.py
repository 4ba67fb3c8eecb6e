"""The rclpy probe's interpreter of graphs, which needs no ROS."""

import contextlib
import gc
import json
import math
import os
import socket
import struct
import threading
import time
import tracemalloc

import pytest

from rclpy_probe import clock, recorder
from rclpy_probe.channel import Channel
from rclpy_probe.collector import recording_pauses
from rclpy_probe.control import Controller, Loopback
from rclpy_probe.join import Join
from rclpy_probe.load import Garbage
from rclpy_probe.node import Node
from rclpy_probe.schedule import Schedule
from rclpy_probe.spinner import PacedSpinner
from rclpy_probe.table import read_table
from rclpy_probe.transforms import compose, slerp
from rosbench.model.graph import Graph
from rosbench.model.suite import Settings
from rosbench.model.wiring import Wiring
from rosbench.records.buffer import HEADER_BYTES, RECORD, Kind, RecordBuffer
from rosbench.workloads.probes.tables import compile_tables
from support.command import PAIR, ROOT
from support.rclpy_tables import MS, calling, table_of

TEXT = {"type": "std_msgs/String"}


def make_id(source, sequence):
    return source << 32 | sequence


class Outbox:
    """A publisher or a client whose messages are their ids."""

    def __init__(self):
        self.sent, self.prunings = [], 0

    def prepare(self, number):
        return number

    def send(self, message):
        self.sent.append(message)

    def prune(self, _age):
        self.prunings += 1
        return 3


@pytest.fixture
def buffer():
    with contextlib.closing(RecordBuffer(2**20)) as made:
        yield made


@pytest.fixture
def load(tmp_path):
    def read(table):
        (tmp_path / "table.json").write_text(json.dumps(table))
        return read_table(tmp_path / "table.json")

    return read


@pytest.fixture
def node_of(load, buffer):
    def make(graph, name, **options):
        node = Node(load(table_of(graph, name)).nodes[0], recorder.record_in(buffer.fd), **options)
        node.publishers += [Outbox() for _ in node.row.publishers]
        node.start([0] * len(node.row.callbacks), Schedule(0, 1000 * MS))
        return node

    return make


def fields(buffer, kind, *names):
    records = buffer.read()
    return records[records["kind"] == kind][list(names)].tolist()


def test_records_have_the_kinds_and_the_layout_that_the_harness_reads(buffer):
    assert all(getattr(recorder, kind.name) == kind for kind in Kind if kind < Kind.HEAP)
    recorder.record_in(buffer.fd)(1, 2, 3, 4, 5, recorder.SPIN)
    assert buffer.read().tolist() == [(1, 2, 3, 4, 5, Kind.SPIN)]


def test_a_full_buffer_only_counts():
    with contextlib.closing(RecordBuffer(HEADER_BYTES + 2 * RECORD.itemsize)) as small:
        record = recorder.record_in(small.fd)
        for number in range(3):
            assert small.count() <= small.capacity
            record(0, number, 0, 0, 0, recorder.TICK)
        assert small.count() > small.capacity
        assert small.read()["id"].tolist() == [0, 1]


def test_the_ring_reuses_only_the_slots_that_the_harness_has_taken():
    with contextlib.closing(RecordBuffer(HEADER_BYTES + 3 * RECORD.itemsize)) as small:
        record = recorder.record_in(small.fd)
        for number in range(7):
            if number == 3:
                os.pwrite(small.fd, struct.pack("<Q", 2), 8)
            record(0, number, 0, 0, 0, recorder.TICK)
        assert struct.unpack("<Q", os.pread(small.fd, 8, 0)) == (7,)
        slots = os.pread(small.fd, 3 * RECORD.itemsize, HEADER_BYTES)
        assert [slot for (slot,) in struct.iter_unpack("<8xQ16x", slots)] == [3, 4, 2]


def test_threads_lose_no_record(buffer):
    record = recorder.record_in(buffer.fd)

    def write(source):
        for number in range(8000):
            record(0, number, 0, source, 0, recorder.TICK)

    threads = [threading.Thread(target=write, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(fields(buffer, Kind.TICK, "source", "id"))) == 4 * 8000


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda table: table.pop("threads"), "table.threads: must be of type int"),
        (lambda table: table.update(spin="all"), "table.spin: must be one of"),
        (lambda table: table.update(nodes={}), "table.nodes: must be of type list"),
        (lambda table: table["nodes"][0]["callbacks"][0].update(work_ns=-1), "work_ns: must not"),
        (lambda table: table["nodes"][0]["callbacks"][0].update(publish=[1]), "names row 1 of 1"),
    ],
)
def test_a_bad_table_is_refused_by_its_field(load, change, complaint):
    table = table_of(PAIR, "talker")
    change(table)
    with pytest.raises(ValueError, match=complaint):
        load(table)


def test_a_complete_set_gives_up_the_older_ones_and_keeps_the_newer():
    join = Join(inputs=2, depth=5)
    for sequence in (1, 2, 3):
        assert join.add(1, (make_id(8, sequence), None)) == ([], 0)
    assert join.add(0, (make_id(7, 2), None)) == ([make_id(7, 2), make_id(8, 2)], 1)
    assert join.add(0, (make_id(7, 1), None)) == ([], 0)
    assert join.add(0, (make_id(7, 3), None)) == ([make_id(7, 3), make_id(8, 3)], 0)


def test_a_full_join_gives_up_its_oldest_set_and_a_duplicate_completes_none():
    join = Join(inputs=2, depth=2)
    assert [join.add(0, (sequence, None)) for sequence in (5, 5, 4, 6)] == [([], 0)] * 3 + [([], 1)]
    assert join.add(1, (4, None)) == ([], 0)
    assert join.add(1, (5, None)) == ([5, 5], 0)


def test_a_late_tick_skips_numbers_and_none_is_served_after_the_stop(node_of, buffer):
    node = node_of(PAIR, "talker")
    for due in (0, 10 * MS - 7, 40 * MS, 990 * MS, 1000 * MS):
        node.on_tick(0, due)
    ticks = fields(buffer, Kind.TICK, "id", "detail")
    assert ticks == [(0, 0), (1, 10 * MS), (4, 20 * MS - 7), (99, 50 * MS)]
    source = node.row.publishers[0].id
    assert node.publishers[0].sent == [make_id(source, sequence) for sequence in (0, 1, 4, 99)]


def test_a_timer_holds_between_slices(node_of, buffer):
    node = node_of(PAIR, "talker")
    node.start([5 * MS], Schedule(*(ms * MS for ms in (0, 60, 20, 100, 20, 60))))
    upcoming = [node.on_tick(0, ms * MS) for ms in (5, 15, 105, 165)]
    assert [(due // MS, gap // MS) for due, gap in upcoming] == [
        *((15, 90), (105, 10), (115, 50), (175, 50))
    ]
    ticks = fields(buffer, Kind.TICK, "id", "detail")
    assert ticks == [(0, 5 * MS), (1, 15 * MS), (2, 105 * MS), (4, 115 * MS)]


def test_an_output_names_its_set_and_the_latest_message_as_causes(node_of, buffer):
    graph = {
        "name": "fusing",
        "topics": dict.fromkeys(("left", "right", "map", "out"), TEXT),
        "nodes": {
            "source": {"callbacks": [{"rate_hz": 1, "publish": ["left", "right", "map"]}]},
            "fusion": {
                "callbacks": [{"trigger": ["left", "right"], "latest": "map", "publish": "out"}]
            },
        },
    }
    node, lines = node_of(graph, "fusion"), []
    node.log = lines.append
    for index, sequence in [(2, 1), (2, 2), (0, 8), (0, 9), (1, 9)]:
        node.on_message(index, make_id(index, sequence), object())
    assert node.publishers[0].sent == [make_id(node.row.publishers[0].id, 9)]
    assert fields(buffer, Kind.CAUSE, "detail") == [(9,), (make_id(1, 9),), (make_id(2, 2),)]
    assert fields(buffer, Kind.UNMATCHED, "id", "detail") == [(make_id(1, 9), 1)]
    assert lines == [f"handled message {sequence}" for sequence in (1, 2, 8, 9, 9)]


def test_work_is_counted_in_cpu_time():
    before = time.thread_time_ns()
    clock.burn_cpu(5 * MS)
    assert 5 * MS <= time.thread_time_ns() - before < 50 * MS


def talking(**keys):
    talker = {"callbacks": [{"rate_hz": 1000, "publish": "data", **keys}]}
    return PAIR | {"nodes": PAIR["nodes"] | {"talker": talker}}


@pytest.mark.parametrize(
    "vector", json.loads((ROOT / "probes/core/test/control-vectors.json").read_text())
)
def test_the_controller_reaches_the_positions_that_every_language_must(vector):
    controller = Controller(vector["period_ns"])
    *_, (number, position, *_) = (controller.step() for _ in range(vector["steps"]))
    assert (number + 1, position) == (vector["steps"], pytest.approx(vector["q0"], abs=1e-9))


def test_the_controllers_state_is_read_back_as_the_contract_lays_it_out():
    with contextlib.closing(Loopback()) as loopback:
        assert loopback.carry(Controller(MS).step())
    assert struct.unpack("<Q6d", loopback.last_read) == pytest.approx((0, 0, 6e-5, 0, 0.06, 0, 60))


def about_x(angle):
    return math.sin(angle / 2), 0, 0, math.cos(angle / 2)


def test_transforms_turn_along_the_shorter_arc_and_compose_in_three_dimensions():
    for end in (2, 2 - math.tau):
        assert slerp(about_x(0), about_x(end), 0.25) == pytest.approx(about_x(0.5))
    roll, yaw = ((1, 2, 3), about_x(math.pi / 2)), ((0, 1, 0), (0, 0, 0.5**0.5, 0.5**0.5))
    assert compose(compose(roll, yaw), ((1, 0, 0), about_x(0)))[0] == pytest.approx((1, 2, 5))


def test_a_control_step_is_recorded_under_its_periods_number_before_the_publish(node_of, buffer):
    node = node_of(talking(control=True), "talker")
    for due in (0, 5 * MS):
        node.on_tick(0, due)
    assert buffer.read()["kind"].tolist() == [Kind.TICK, Kind.CONTROL, Kind.PUBLISH] * 2
    assert fields(buffer, Kind.CONTROL, "id", "detail", "flags") == [(0, 0, 1), (5, 858, 1)]


def test_garbage_keeps_the_lists_of_the_last_256_runs():
    garbage = Garbage(129)
    for sequence in range(300):
        garbage.churn(sequence)
    assert [item.sequence for item in garbage.kept] == list(range(44, 300))
    first = garbage.kept[0]
    assert (first.next.next.next, first.next.next.previous.previous) == (None, first)


def test_a_leak_is_kept(node_of):
    node = node_of(talking(leak_bytes=10_000), "talker")
    tracemalloc.start()
    for tick in range(100):
        node.on_tick(0, tick * MS)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held >= 100 * 10_000


def test_each_collection_is_recorded_as_a_pause(buffer):
    with recording_pauses(recorder.record_in(buffer.fd)):
        before = clock.now()
        gc.collect()
        after = clock.now()
    gc.collect()
    ((ended, number, length, source),) = fields(
        buffer, Kind.PAUSE, "time", "id", "detail", "source"
    )
    assert before < ended - length < ended < after
    assert (number, source) == (1, 0)


def test_the_buffer_has_room_for_the_pauses_of_200_mb_of_garbage_a_second(buffer):
    size, rate_hz, runs = 10**6, 200, 10
    churner = {"callbacks": [{"rate_hz": rate_hz, "garbage_bytes": size}]}
    graph = Graph.model_validate({"name": "garbage", "nodes": {"churner": churner}})
    settings = Settings(stack="rclpy", executor="single-threaded")
    (process,) = compile_tables(Wiring(graph), settings, "/")
    garbage = Garbage(size)
    with recording_pauses(recorder.record_in(buffer.fd)):
        for sequence in range(runs):
            garbage.churn(sequence)
    assert 0 < len(fields(buffer, Kind.PAUSE, "id")) <= process.records_per_s * runs / rate_hz


def test_marks_are_passed_over():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        channel, stopped = Channel(os.dup(theirs.fileno())), threading.Event()
        for command in ("start", "mark", "mark", "stop"):
            line = json.dumps({"command": command, "start_ns": 1, "stop_ns": 2})
            ours.sendall(line.encode() + b"\n")
        channel.listen(stopped.set)
        assert channel.await_start() == Schedule(1, 2)
        assert stopped.wait(10)


def test_a_verified_message_is_checked_after_its_receipt(node_of, buffer):
    node = node_of(PAIR, "listener")
    node.verify(0, "right".__eq__)
    for number, message in enumerate(["right", "wrong"]):
        node.on_message(0, number, message)
    assert buffer.read()["kind"].tolist() == [Kind.RECEIVE, Kind.CHECKED] * 2
    assert fields(buffer, Kind.CHECKED, "id", "detail") == [(0, 0), (1, 1)]


def test_a_server_on_topics_answers_with_the_id_of_the_call(node_of, buffer):
    node = node_of(calling("std_msgs/String"), "server")
    node.on_message(0, make_id(3, 4), object())
    assert node.publishers[0].sent == [make_id(3, 4)]
    assert buffer.read()["kind"].tolist() == [Kind.REQUEST, Kind.ANSWER]


def test_a_client_on_topics_takes_only_the_replies_to_its_own_calls(node_of, buffer):
    node = node_of(calling("std_msgs/String"), "client", first_call=50)
    node.on_tick(0, 0)
    own = make_id(node.row.clients[0].id, 50)
    assert node.publishers[0].sent == [own]
    for number in (own + 2**32, own - 1, own + 1, own):
        node.on_message(0, number, object())
    assert fields(buffer, Kind.REPLY, "id") == [(own,)]


def test_a_client_prunes_once_a_timeout(node_of, buffer):
    node = node_of(calling("rosbench_calls/AddTwoInts", timeout_ms=10_000), "client")
    node.clients[0] = client = Outbox()
    for tick in range(3):
        node.on_tick(0, tick * 10 * MS)
    assert (len(client.sent), client.prunings) == (3, 1)
    assert fields(buffer, Kind.PRUNED, "detail") == [(3,)]


@pytest.mark.alone
def test_a_paced_spinner_records_each_spin_and_flushes_past_empty_ones(node_of, buffer):
    node = node_of(PAIR, "listener")
    waiting = iter([1, None, None, 2, None, 3])

    def spin_once():
        if number := next(waiting, None):
            node.on_message(0, number, object())

    start, record = clock.now(), recorder.record_in(buffer.fd)
    PacedSpinner(node, spin_once, record, threading.Event()).spin(start, start + 2 * MS, MS)
    assert fields(buffer, Kind.SPIN, "id", "detail", "flags") == [(start + MS, 1, 0), (0, 0, 1)]
    assert node.handled == 3
