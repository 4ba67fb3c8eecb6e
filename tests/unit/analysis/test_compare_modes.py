"""A node with two modes is reported as that, and noise is not."""

import json

import numpy as np
import pytest

from rosbench.analysis.compare.results import find_changes
from rosbench.views.html.report import as_html, read_sources
from rosbench.views.judgement import as_markdown, remarks
from support.comparing import compared
from support.made_results import paired, result_of, saved
from support.two_modes import FAULTS, modes_in, trials_of

HALF = (0.5, 0.5)
BASE, HEAD = [0, 1, 1, 0, 1, 0, 0, 0], [1, 0, 1, 1, 0, 0, 1, 1]
JITTER = [1, 1.01, 0.99, 1.005, 0.995, 1.002, 1.008, 0.992]


def arm(upper, **levels):
    """Returns figures by metric, each of which has a level for either mode."""
    return {
        metric: [pair[mode] * jitter for mode, jitter in zip(upper, JITTER, strict=True)]
        for metric, pair in levels.items()
    }


def arms(base=BASE, head=HEAD, **levels):
    levels = {"cpu_percent": (10, 15)} | levels
    return paired(*(result_of({"a": arm(upper, **levels)}) for upper in (base, head)))


@pytest.mark.parametrize(
    ("rounds", "is_paired", "keys"),
    [
        (8, True, {"noise": 0.1}),
        (32, True, {"noise": 0.3}),
        (12, False, {"noise": 0.1}),
        (16, True, {"outliers": 0.1}),
        (12, False, {"outliers": 0.1}),
        (16, True, {"change": 1.3}),
        (16, True, {"slow": range(4, 11)}),
        (16, True, {"slow": [0, 2, 3, 7, 9, 10, 14]}),
        (12, False, {"slow": range(4, 9)}),
    ],
)
def test_one_mode_is_seldom_called_two(rounds, is_paired, keys):
    found = [modes_in(trials_of(seed, rounds, **keys), is_paired) for seed in range(100)]
    assert sum(map(bool, found)) <= 2


def test_hundreds_of_traced_metrics_make_up_no_modes():
    assert not any(modes_in(trials_of(seed, 8, noise=0.1, traced=300)) for seed in range(20))


@pytest.mark.parametrize(
    ("is_paired", "keys"),
    [
        (True, {"shares": HALF}),
        (False, {"shares": HALF}),
        (True, {"shares": (0, 0.5)}),
        (True, {"shares": HALF, "change": 1.4}),
        (True, {"shares": HALF, "host_noise": 0.2}),
        (True, {"shares": HALF, "slow": range(4, 11)}),
        (True, {"shares": HALF, "traced": 60}),
    ],
)
def test_two_modes_are_found_with_the_process_that_faults(is_paired, keys):
    found = [modes_in(trials_of(seed, **keys), is_paired) for seed in range(30)]
    assert sum(bool(it and it.separator and it.separator.metric == FAULTS) for it in found) >= 25


def test_the_levels_are_those_of_the_node_on_a_host_that_wanders():
    for seed in range(5):
        modes = modes_in(trials_of(seed, 32, shares=HALF, host_noise=0.3))
        for low, high in (modes.base, modes.head):
            assert high.level / low.level == pytest.approx(1.4, abs=0.06)


def test_modes_take_the_place_of_the_advice_on_noise_in_every_form(tmp_path):
    name = "page_faults_per_s.process.<b>camera"
    base, head = arms(**{name: (0, 30_000)})
    judgement = compared(base, head)
    (row,) = json.loads(judgement.as_json())["findings"]
    assert (row["verdict"], row["reason_code"]) == ("inconclusive", "two-modes")
    assert [[mode["starts"] for mode in row["modes"][side]] for side in ("base", "head")] == [
        [5, 3],
        [3, 5],
    ]
    assert row["modes"]["separator"] == {"metric": name, "levels": [0, 29_925]}
    assert judgement.notes == []
    files = [saved(base, tmp_path / "base.json"), saved(head, tmp_path / "head.json")]
    for text in (as_markdown(judgement), as_html(read_sources(files).articles())):
        assert "has two modes. The base is at 10.0 in 5 starts and 14.9 in 3 starts" in text
        assert "process.&lt;b" in text


def test_modes_change_no_verdict():
    for seed in range(20):
        figures = trials_of(seed, 8, shares=(seed % 2 / 2, 0.5), change=1 + seed % 3 / 2)
        results = paired(*(result_of({"a": side}) for side in figures))
        with_modes, without = compared(*results).findings, find_changes(*results)
        assert [(it.verdict, it.p) for it in with_modes] == [(it.verdict, it.p) for it in without]


def test_a_mode_that_only_the_head_has_is_said_to_be_its_own():
    judgement = compared(*arms(base=[0] * 8, threads=(12, 16)))
    assert "The base is at 10.0 in 8 starts, and the head at 10.0 in 3" in remarks(judgement)[0]
    assert judgement.findings[0].modes.separator.metric == "threads"


@pytest.mark.parametrize(
    "metric",
    [
        "task_clock_percent",
        "cpu_percent.process.camera",
        "middleware_cpu_percent.process.camera",
        "cpu_per_call_us.callback.camera:image",
        "duration_p50_us.callback.camera:image",
    ],
)
def test_a_metric_that_restates_the_figure_tells_nothing_apart(metric):
    assert compared(*arms(**{metric: (9, 14)})).findings[0].modes.separator is None


def test_without_a_count_only_a_shared_core_clears_the_host():
    base, head = arms()
    (row,) = compared(base, head).findings
    assert (row.modes.may_be_host, row.reason_code) == (True, "not-significant")
    base.pairing.interleaved = ["a"]
    (row,) = compared(base, head).findings
    assert (row.modes.may_be_host, row.reason_code) == (False, "two-modes")


def test_on_a_shared_core_one_pair_that_differs_in_page_faults_clears_the_host():
    base, head = arms([0, 0, 0, 1, 1, 1, 0, 0], [0, 0, 1, 1, 1, 1, 0, 0], **{FAULTS: (0, 12_000)})
    assert compared(base, head).findings[0].modes is None
    base.pairing.interleaved = ["a"]
    assert compared(base, head).findings[0].modes.separator.metric == FAULTS


def test_trials_that_the_host_is_known_to_have_disturbed_are_no_mode():
    results = arms()
    for result, upper in zip(results, (BASE, HEAD), strict=True):
        for trial, is_slow in zip(result.variants[0].trials, upper, strict=True):
            trial.warnings = {"steal": "the hypervisor took CPU time"} if is_slow else {}
    assert compared(*results).findings[0].modes is None


def test_levels_within_the_threshold_or_a_message_apart_are_no_modes():
    results = arms(cpu_percent=(10, 10.4), lost=(0, 1), rss_mib=(10, 11.5))
    assert [row.modes for row in compared(*results).findings] == [None] * 3


def test_the_advantage_of_starting_second_is_no_mode():
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 16))
    figures = [10 + 0.7 * (-1) ** (np.arange(16) + arm) + noise[arm] for arm in (0, 1)]
    base, head = paired(*(result_of({"a": one.tolist()}) for one in figures))
    base.pairing.interleaved = ["a"]
    (row,) = compared(base, head).findings
    assert (row.verdict, row.modes) == ("unchanged", None)


def cpu_rows(seeds, **keys):
    for seed in range(seeds):
        figures = trials_of(seed, 16, step=1.3, noise=0.02, host_noise=0.1, **keys)
        base, head = paired(*(result_of({"a": one}) for one in figures))
        base.pairing.side_by_side = ["a"]
        yield next(row for row in find_changes(base, head) if row.metric == "cpu_percent")


def test_a_regression_smaller_than_the_step_is_found_within_the_modes():
    rows = [row for row in cpu_rows(20, shares=HALF, change=1.08) if row.verdict == "regressed"]
    within = [row.change for row in rows if row.reason_code == "within-modes"]
    assert len(rows) >= 15 and len(within) >= 10
    assert within == [pytest.approx(8, abs=3)] * len(within)


@pytest.mark.parametrize("keys", [{"shares": HALF}, {"shares": (0.8, 0.2), "change": 1.06}])
def test_modes_make_no_regression_of_a_head_that_is_no_worse_over_all(keys):
    """By chance, one head takes the dear mode so often that the plain test fails it."""
    reasons = [row.reason_code for row in cpu_rows(30, **keys) if row.verdict == "regressed"]
    assert reasons in ([], [None])
