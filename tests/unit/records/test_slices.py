"""Taking the pauses out of a sliced trial's records leaves every latency as it was."""

import numpy as np

from rosbench.records.buffer import RECORD, Batch, Kind
from rosbench.records.slices import Slices, WorkClock

SLICES = Slices(hold_ns=1000, first_ns=5000, slice_ns=100, cycle_ns=400, count=3)


def converted(*batches):
    """Each batch is a list of ticks, as the times at which they were due and ran."""
    clock, found = WorkClock(SLICES), []
    for ticks in batches:
        rows = [(ran, 0, due, 0, 0, Kind.TICK) for due, ran in ticks]
        records = clock.convert(Batch([np.array(rows, RECORD)])).records
        found += zip(records["detail"].tolist(), records["time"].tolist(), strict=True)
    return found


def test_slices_follow_the_warm_up_and_each_other_with_no_gap():
    ticks = [(950, 951), (5000, 5002), (5050, 5053), (5400, 5404), (5850, 5855)]
    expected = [(950, 951), (1000, 1002), (1050, 1053), (1100, 1104), (1250, 1255)]
    assert converted(ticks) == converted(ticks[:2], [], ticks[2:]) == expected


def test_work_in_a_pause_keeps_its_lateness_and_its_place_before_the_next_slice():
    ticks = [(5090, 5130), (5400, 5402), (5800, 5801), (5890, 7000)]
    assert converted(ticks) == [(1090, 1130), (1128, 1130), (1200, 1201), (1290, 2400)]


def test_a_count_of_the_heap_in_the_first_pause_puts_off_no_slice():
    rows = [(1030, 0, 0, 0, 0, Kind.HEAP), (5002, 0, 5000, 0, 0, Kind.TICK)]
    records = WorkClock(SLICES).convert(Batch([np.array(rows, RECORD)])).records
    assert records["time"][records["kind"] == Kind.TICK].tolist() == [1002]
