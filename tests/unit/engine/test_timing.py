"""The warm-up and the window are chosen from a graph's timers, or from a pilot run's signals."""

import numpy as np
import pytest

from rosbench.analysis.stats import steady
from rosbench.engine.options import Options
from rosbench.engine.timing import (
    SHORTEST_PILOT_S,
    choose,
    choose_traced,
    for_both,
    is_final,
    latency_signal,
    rhythms_of,
    window_for,
)
from rosbench.model.graph import Graph
from rosbench.model.result import Timing
from rosbench.model.wiring import Wiring
from rosbench.records.callbacks import Activity
from rosbench.suite import catalog
from rosbench.suite.load import load_suite
from rosbench.workloads.shared.run import LONGEST_PILOT_S

TIMES = np.arange(0, 240, 0.004)
SHAPES = {
    "flat": lambda t: 0.2 + 0 * t,
    "bursts": lambda t: 1.0 * ((t > 5) & (t % 5 < 1.5)),
    "a slow timer": lambda t: 0.01 + (t % 2.5 < 0.25),
    "a period that is near the usual window": lambda t: 0.05 + (t % 2 < 0.2),
    "an odd period": lambda t: 0.05 + (t % 7.3 < 1),
    "a long period": lambda t: 0.05 + ((t > 11) & (t % 24 < 4)),
    "rare bursts, the first at once": lambda t: 0.005 + (t % 30 < 9),
    "two periods": lambda t: 0.02 + 1.0 * (t % 3.7 < 0.4) + (t % 5 < 0.5),
    "a late start": lambda t: 0.2 * (t > 8),
    "a start after a long wait": lambda t: 0.2 * (t > 50),
    "a small late addition": lambda t: 0.2 + 0.04 * (t > 8),
    "a storm at the start": lambda t: 0.06 + 1.5 * (t < 6),
    "a storm that dies away": lambda t: 0.06 + np.exp(-t / 3),
}


def chosen_for(shape, seed=0, options=None):
    """Chooses as a pilot run would, on a host whose speed wanders by 3%."""
    suite = (options or Options()).applied_to(load_suite("ladder-rcl"))
    speed = np.interp(TIMES, np.arange(480) / 2, np.random.default_rng(seed).normal(1, 0.03, 480))
    cpu = steady.Signal(TIMES[::25], (np.cumsum(shape(TIMES) * speed) * 0.004)[::25], 0.005)
    for seen_s in range(SHORTEST_PILOT_S, LONGEST_PILOT_S + 1, 5):
        timing = choose(suite, [cpu], 0, seen_s, seen_s == LONGEST_PILOT_S)
        if is_final(timing):
            break
    return timing


@pytest.mark.parametrize("name", SHAPES)
def test_the_chosen_window_reads_the_true_mean(name):
    load = SHAPES[name](TIMES)
    for seed in range(3):
        timing = chosen_for(SHAPES[name], seed)
        inside = (timing.warmup_s <= TIMES) & (timing.warmup_s + timing.window_s > TIMES)
        assert timing.state == "steady"
        assert load[inside].mean() == pytest.approx(load[TIMES > 120].mean(), rel=0.1)


def test_a_steady_load_keeps_the_short_trials():
    timing = chosen_for(SHAPES["flat"])
    assert (timing.warmup_s, timing.window_s, timing.watched_s) == (1, 3, 30)


def test_a_stall_that_passes_prolongs_the_pilot_and_not_the_warm_up():
    timing = chosen_for(lambda t: 0.2 + 0.5 * ((t > 12) & (t < 14)))
    assert (timing.warmup_s, timing.window_s) == (1, 3) and timing.watched_s > 40
    assert chosen_for(lambda t: 0.2 + 0.5 * ((t > 5) & (t < 7))).warmup_s > 7


@pytest.mark.parametrize("name", ["bursts", "a slow timer", "an odd period", "a long period"])
def test_a_periodic_load_is_known_as_one(name):
    assert all(chosen_for(SHAPES[name], seed).periodic for seed in range(3))


def test_a_load_that_keeps_growing_and_one_that_never_comes_are_named():
    assert chosen_for(lambda t: t / 200).state == "unsettled"
    assert chosen_for(lambda t: 0.005 + (t % 45 < 13)).state == "unsettled"
    idle = chosen_for(lambda t: 0 * t)
    assert (idle.state, idle.watched_s) == ("idle", 60)


def test_a_length_that_the_user_set_is_kept():
    late = chosen_for(SHAPES["a late start"], options=Options(duration_s=60))
    assert (late.warmup_s > 8, late.window_s) == (True, 60)
    bursts = chosen_for(SHAPES["bursts"], options=Options(warmup_s=0.5))
    assert (bursts.warmup_s, bursts.window_s) == (0.5, pytest.approx(5, abs=0.05))


def test_a_slow_output_gets_whole_periods_though_it_costs_nothing():
    times = TIMES[::25]
    signals = [steady.Signal(times, 0.2 * times, 0.005), steady.Signal(times, times // 2.5, 1)]
    assert steady.find(signals, 0, 30, 3, False).window_s == pytest.approx(5, abs=0.1)


def test_a_latency_that_rises_later_holds_the_window_back_though_cpu_and_rates_do_not():
    arrived_ns = np.arange(0, 40 * 10**9, 25 * 10**6)
    latency = latency_signal(arrived_ns, np.where(arrived_ns < 10**10, 10**6, 6 * 10**6))
    cpu = steady.Signal(TIMES, 0.2 * TIMES, 0.005)
    found = steady.find([cpu, latency], 0, 35, 3, False)
    assert (found.settled_s, found.window_s) == (pytest.approx(10, abs=1), 3)


def test_processes_that_come_or_go_for_good_hold_the_window_back_and_passing_ones_do_not():
    times = [n / 10 for n in range(301)]
    first, late, step, passing = range(1, 301), range(81, 301), range(1, 120), range(250, 253)
    again = [n for n in range(20, 290) if n % 50 < 15]
    assert steady.last_change_s([first, passing], times) == 0
    assert steady.last_change_s([first, late, again], times) == 8
    assert steady.last_change_s([first, late, step], times) == 12


def test_the_arms_of_a_gate_get_one_window_that_suits_both():
    def window_s(*windows):
        arms = [Timing(warmup_s=1, window_s=s, periodic=s % 1 == 0, reason="") for s in windows]
        return for_both(*arms).window_s

    assert (window_s(3.1, 6.2), window_s(5, 6.2), window_s(4, 6)) == (6.2, 5, 12)


def test_a_period_that_only_the_head_has_counts_for_both():
    base = Timing(warmup_s=1, window_s=3, reason="")
    both = for_both(base, Timing(warmup_s=1, window_s=7, periodic=True, reason=""))
    assert (both.window_s, both.periodic) == (7, True)


def timers(*callbacks):
    nodes = {f"n{n}": {"callbacks": [callback]} for n, callback in enumerate(callbacks)}
    topics = {"t": {"type": "sensor_msgs/Imu"}}
    return {"name": "timers", "topics": topics, "nodes": nodes}


@pytest.mark.parametrize(
    ("callbacks", "window_s"),
    [
        ([{"rate_hz": 20}, {"rate_hz": 29.97}], 3),
        ([{"rate_hz": 20}, {"rate_hz": 0.4, "work_us": 250_000}], 5),
        ([{"rate_hz": 20}, {"rate_hz": 0.4}], 5),
        ([{"rate_hz": 20}, {"rate_hz": 0.1, "publish": "t"}, {"trigger": "t", "work_us": 1e6}], 10),
        ([{"rate_hz": 0.5, "work_us": 1e5}, {"rate_hz": 0.2, "work_us": 5e5}], 10),
        ([{"rate_hz": 20}, {"rate_hz": 1 / 300}], 3),
    ],
)
def test_a_graphs_window_spans_whole_periods_of_the_work_that_matters(callbacks, window_s):
    assert window_for(Wiring(Graph.model_validate(timers(*callbacks))), 3) == window_s


@pytest.mark.parametrize("name", ["ladder", "ladder-rcl", "executors", "regression"])
def test_the_built_in_suites_keep_their_window(name):
    suite = load_suite(str(catalog.find_suite(name)))
    assert {window_for(Wiring(graph), 3) for graph in suite.graphs.values()} == {3}


def ticks(period_s, from_s=0.5, until_s=LONGEST_PILOT_S):
    times_s = np.arange(from_s + period_s, until_s, period_s)
    return times_s + np.random.default_rng(0).uniform(0, min(0.02, period_s / 2), len(times_s))


def chosen_with(**times_s):
    """Chooses for callbacks that run at these times, and that cost too little to show in CPU."""
    activity = {
        f"callback.node:{name}": Activity((np.sort(times) * 1e9).astype(np.int64), 0)
        for name, times in ({"usual": ticks(0.1)} | times_s).items()
    }
    suite, cpu = load_suite("ladder-rcl"), steady.Signal(TIMES[::25], 0.2 * TIMES[::25], 0.005)
    for seen_s in range(SHORTEST_PILOT_S, LONGEST_PILOT_S + 1, 5):
        rhythms = rhythms_of(activity, 0, seen_s)
        timing = choose_traced(suite, [cpu], 0, seen_s, seen_s == LONGEST_PILOT_S, rhythms)
        if is_final(timing):
            break
    return timing, rhythms


@pytest.mark.parametrize(
    ("times_s", "changed_s"),
    [
        (ticks(0.05, 8), 8),
        (ticks(1, 8), 8),
        (ticks(3, 8), 8),
        (ticks(0.1, 24), 24),
        (ticks(0.1, until_s=7), 7),
        (np.append(ticks(0.1, until_s=9), ticks(0.02, 9)), 9),
    ],
)
def test_a_cheap_callback_that_starts_stops_or_speeds_up_sets_the_warm_up(times_s, changed_s):
    timing, _ = chosen_with(late=times_s)
    assert timing.state == "steady" and "node:late" in timing.reason
    assert changed_s < timing.warmup_s < 1.1 * changed_s + 3


@pytest.mark.parametrize(("period_s", "window_s"), [(1, 3), (2, 4), (5, 5), (20, 3)])
def test_the_window_spans_whole_periods_of_a_cheap_slow_timer(period_s, window_s):
    bursts = np.concatenate([ticks(period_s) + 0.001 * n for n in range(5)])
    for times_s in (ticks(period_s), bursts):
        assert chosen_with(slow=times_s)[0].window_s == pytest.approx(window_s, abs=0.02)


def test_irregular_callbacks_neither_unsettle_a_robot_nor_prolong_its_pilot():
    random = np.random.default_rng(0)
    irregular = {
        f"random_{n}": random.uniform(0.5, LONGEST_PILOT_S, round(rate * LONGEST_PILOT_S))
        for n, rate in enumerate([0.02, 0.1, 0.5, 2, 10, 100] * 20)
    }
    on_and_off = ticks(0.05)[ticks(0.05) % 7 < 3]
    timing, rhythms = chosen_with(episode=ticks(0.05, 20, 23), task=on_and_off, **irregular)
    assert (timing.state, timing.watched_s, timing.window_s) == ("steady", 30, 3)
    pauses = [rhythms[f"callback.node:{name}"].pauses for name in ("usual", "episode", "task")]
    assert pauses == [False, True, True]


def test_a_cheap_callback_that_starts_too_late_to_wait_for_leaves_the_robot_steady():
    timing, _ = chosen_with(**{f"late_{at}": ticks(0.1, at) for at in (20, 50, 100)})
    assert timing.state == "steady" and 50 < timing.warmup_s < 60
