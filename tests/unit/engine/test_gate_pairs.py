"""The gate's schedule decides when to analyse and when to stop, here on scripted trials."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from rosbench import store
from rosbench.analysis.compare.results import compare_results
from rosbench.engine.runner import Runner
from rosbench.engine.schedules.base import Observer
from rosbench.engine.schedules.gate_pairs import EARLY_LOOKS, EARLY_SHARE, GatePairs
from rosbench.model.judgement import ARM_FILES, LAST_SHARE
from rosbench.model.metrics import INSTRUCTIONS_PER_MESSAGE
from rosbench.model.result import Trial
from rosbench.model.suite import Gate
from rosbench.reason import Reason
from support.fake_workload import Script, fake_bench, unstarted_result
from support.made_results import paired


def cpu(percent, sent=100, **others):
    return {"metrics": {"cpu_percent": percent, "sent.topic.data": sent} | others}


def gate(trial_of, names="a", budget_s=100, counters=False, interleaved=False, cores=1):
    """`trial_of(step, arm)` gives a trial's fields. Each pair takes a second."""
    base, head = paired(unstarted_result(names), unstarted_result(names))
    base.pairing.interleaved = list(names) if interleaved else []
    base.suite = base.suite.model_copy(update={"gate": Gate(budget_s=budget_s)})
    base.host = base.host.model_copy(update={"usable_cpus": [*range(cores)], "cpu_quota": None})
    ran = []
    schedule = GatePairs(base, head, counters, print, lambda: len(ran))
    for step in schedule.steps():
        ran.append((step, step.way != "in turn"))
        pair = (trial_of(step, arm) for arm in ("base", "head"))
        schedule.record(step, [Trial(round=step.round, kind=step.kind, **keys) for keys in pair])
    return compare_results(base, head, ("base", "head")), ran


def noisy(spread, seed=1, **factors):
    chance = random.Random(seed)
    return lambda step, arm: cpu(
        10
        * chance.lognormvariate(0, spread)
        * (factors.get(step.variant, 1) if arm == "head" else 1)
    )


def test_the_looks_spend_the_whole_error_rate_and_no_more():
    assert len(EARLY_LOOKS) * EARLY_SHARE + LAST_SHARE == pytest.approx(1)


@pytest.mark.parametrize(("factor", "outcome"), [(1, "pass"), (1.1, "regression"), (0.8, "pass")])
def test_a_clear_case_ends_at_the_first_look(factor, outcome):
    judgement, ran = gate(noisy(0.01, a=factor))
    assert (judgement.outcome, len(ran)) == (outcome, 8)


def test_an_unclear_case_takes_its_budget_and_no_more():
    judgement, ran = gate(noisy(0.5, seed=2), budget_s=40.5)
    assert (judgement.outcome, len(ran)) == ("inconclusive", 40)


def test_a_budget_too_short_for_a_verdict_is_inconclusive():
    judgement, _ = gate(noisy(0.001), budget_s=5)
    assert judgement.outcome == "inconclusive"
    assert judgement.findings[0].reason == "5 pairs, and it takes 6"


def test_a_variant_that_has_passed_leaves_its_time_to_the_rest():
    steady, wild = noisy(0.01), noisy(0.5, seed=2)
    _, ran = gate(lambda step, arm: (wild if step.variant == "b" else steady)(step, arm), "ab", 40)
    assert Counter(step.variant for step, _ in ran) == {"a": 8, "b": 32}


def test_looking_again_and_again_keeps_the_false_alarms_down():
    outcomes = Counter(gate(noisy(0.3, seed), budget_s=36)[0].outcome for seed in range(300))
    assert outcomes["regression"] <= 2


def test_a_crash_in_the_head_ends_the_gate_at_once():
    def trial_of(step, arm):
        crashed = (step.variant, step.round, arm) == ("b", 3, "head")
        return {"status": "failed", "reason": "it crashed"} if crashed else cpu(10)

    judgement, ran = gate(trial_of, "ab")
    assert (judgement.outcome, len(ran)) == ("regression", 6)
    assert "it crashed" in judgement.findings[0].reason


def test_a_crash_in_the_base_hides_nothing():
    def trial_of(step, arm):
        crashed = (step.variant, arm) == ("a", "base")
        return {"status": "failed", "reason": "it crashed"} if crashed else cpu(10)

    assert gate(trial_of, "ab")[0].outcome == "inconclusive"


def test_a_head_that_delivers_less_is_a_regression_however_cheap():
    judgement, ran = gate(lambda step, arm: cpu(10) if arm == "base" else cpu(5, sent=50))
    assert (judgement.outcome, len(ran)) == ("regression", 8)
    assert "too few messages were sent" in judgement.findings[0].reason


@pytest.mark.parametrize("budget_s", [7, 100])
def test_one_stall_is_no_regression(budget_s):
    def trial_of(step, arm):
        return cpu(10, sent=10 if (step.round, arm) == (2, "head") else 100)

    assert gate(trial_of, budget_s=budget_s)[0].outcome == "pass"
    assert gate(trial_of, budget_s=2)[0].outcome == "inconclusive"


@pytest.mark.parametrize("every", [2, 4])
def test_a_busy_host_is_no_excuse_for_a_head_that_alone_falls_short(every):
    def trial_of(step, arm):
        short = arm == "head" and step.round % every == 0
        return cpu(10, sent=30 if short else 100) | {"warnings": {"load": "busy"}}

    judgement, _ = gate(trial_of)
    assert (judgement.outcome, judgement.findings[0].metric) == ("regression", "delivery")


def test_a_host_that_spoils_both_arms_alike_raises_no_alarm():
    chance = random.Random(1)
    outcomes = Counter(
        gate(lambda *_: cpu(10, sent=chance.choice([30, 100])), budget_s=40)[0].outcome
        for _ in range(100)
    )
    assert outcomes["pass"] > 50
    assert not outcomes["regression"]


def test_a_graph_that_neither_arm_keeps_up_with_ends_at_the_first_look():
    judgement, ran = gate(lambda *_: cpu(10, sent=30))
    assert (judgement.outcome, len(ran)) == ("inconclusive", 8)
    assert "the base is invalid: too few messages" in judgement.findings[0].reason


def test_a_pair_that_crowds_its_core_starts_over_in_turn():
    judgement, ran = gate(lambda step, arm: cpu(20 if arm == "base" else 70), interleaved=True)
    assert [together for _, together in ran] == [True] + [False] * 8
    assert (judgement.outcome, judgement.findings[0].trials) == ("regression", (8, 8))
    assert "could not run interleaved" in judgement.notes[0]


@pytest.mark.parametrize(
    ("percent", "cores", "way"),
    [(50, 2, "side by side"), (70, 2, "in turn"), (200, 8, "side by side")],
)
def test_a_pair_too_heavy_for_one_core_runs_side_by_side_if_there_is_room(percent, cores, way):
    judgement, ran = gate(lambda step, arm: cpu(percent), interleaved=True, cores=cores)
    assert [step.way for step, _ in ran[:2]] == ["interleaved", "side by side"]
    assert {step.way for step, _ in ran[-8:]} == {way}
    assert (judgement.outcome, judgement.findings[0].trials) == ("pass", (8, 8))


@pytest.mark.parametrize("works", ["side by side", "in turn"])
def test_a_pair_that_fails_at_once_gets_more_room_until_it_works(works):
    def trial_of(step, arm):
        failed = step.way not in (works, "in turn")
        return {"status": "failed", "reason": "it has no output"} if failed else cpu(10)

    judgement, ran = gate(trial_of, interleaved=True, cores=2)
    assert (judgement.outcome, ran[-1][0].way) == ("pass", works)


@pytest.mark.parametrize(("factor", "outcome"), [(1, "pass"), (1.08, "regression")])
def test_the_cost_of_starting_second_is_no_noise_side_by_side(factor, outcome):
    chance = random.Random(1)

    def trial_of(step, arm):
        is_second = (arm == "head") == bool(step.round % 2)
        percent = 45 * 1.15**is_second * factor ** (arm == "head")
        return cpu(percent * chance.lognormvariate(0, 0.01))

    judgement, ran = gate(trial_of, interleaved=True, cores=2)
    assert (judgement.outcome, ran[-1][0].way, len(ran)) == (outcome, "side by side", 9)


def test_a_millisecond_more_on_eleven_is_a_regression():
    judgement, _ = gate(lambda step, arm: cpu(10, latency_p50_us=11_000 + 1000 * (arm == "head")))
    assert judgement.outcome == "regression"


def test_one_dear_pair_does_not_end_the_interleaving():
    judgement, ran = gate(
        lambda step, arm: cpu(80 if (step.round, arm) == (3, "head") else 10), interleaved=True
    )
    assert (judgement.outcome, [together for _, together in ran]) == ("pass", [True] * 32)


@pytest.mark.parametrize(("again", "outcome"), [(False, "pass"), (True, "regression")])
def test_nodes_that_cannot_run_twice_at_once_run_in_turn(again, outcome):
    failures = iter([True, again])

    def trial_of(step, arm):
        failed = arm == "head" and next(failures, False)
        return {"status": "failed", "reason": "it is locked"} if failed else cpu(10)

    judgement, ran = gate(trial_of, interleaved=True)
    assert (judgement.outcome, ran[0][1], ran[1][1]) == (outcome, True, False)


@pytest.mark.parametrize(("alone_us", "outcome"), [(8000, "pass"), (4000, "regression")])
def test_one_core_does_not_hide_a_head_that_no_longer_works_in_parallel(alone_us, outcome):
    made = []

    def trial_of(step, arm):
        made.append(step)
        latency_us = alone_us if arm == "base" and len(made) > 16 else 8000
        pooled_us = 3000 if len(made) in (17, 18) else latency_us
        return cpu(10, latency_p50_us=pooled_us, **{"latency_p50_us.topic.data": latency_us})

    judgement, ran = gate(trial_of, interleaved=True, cores=2)
    assert [together for _, together in ran[:9]] == [True] * 8 + [False]
    assert (judgement.outcome, len(ran)) == (outcome, 9 if outcome == "pass" else 17)


@pytest.mark.parametrize("fault", [cpu(100), cpu(10, sent=30), cpu(10, lost=500)])
def test_a_fault_in_one_pair_of_ten_never_passes(fault):
    def trial_of(step, arm):
        return fault if arm == "head" and step.round % 11 == 5 else cpu(10, lost=0)

    def with_loss(step, arm):
        return {"metrics": {"lost": 0} | trial_of(step, arm)["metrics"]}

    assert gate(with_loss, budget_s=33)[0].outcome == "inconclusive"


def on_a_noisy_host(seed):
    """Every default metric, with a speed that both arms share, long tails, and one stall."""
    chance = random.Random(seed)
    speeds = [chance.lognormvariate(0, 0.15) for _ in range(100)]
    stalled = chance.randint(1, 8), chance.choice(["base", "head"])

    def trial_of(step, arm):
        speed, stall = speeds[step.round], (step.round, arm) == stalled
        latency = 400 * speed * chance.lognormvariate(0, 0.5) + 50_000 * stall
        return cpu(
            10 * speed * chance.lognormvariate(0, 0.025) * (3 if stall else 1),
            sent_per_s=100 + chance.randint(-1, 1) - 4 * stall,
            lost=8 * stall,
            latency_p50_us=latency,
            latency_p90_us=latency + 1000 * chance.lognormvariate(0, 1),
            rss_mib=60 + chance.choice([0, 2]),
            rss_growth_mib=chance.choice([0, 0, 0, 0.13, 2]),
        )

    return trial_of


def test_unchanged_heads_pass_on_a_noisy_host_with_every_default_metric():
    outcomes = Counter(gate(on_a_noisy_host(seed), budget_s=50)[0].outcome for seed in range(100))
    assert not outcomes["regression"]
    assert outcomes["inconclusive"] <= 10, outcomes


@pytest.mark.parametrize(("spread", "gated"), [(0.001, True), (0.5, False)])
def test_instructions_are_gated_only_if_they_are_steadier_than_time(spread, gated):
    time, chance = noisy(0.01), random.Random(3)

    def trial_of(step, arm):
        if step.kind == "timing":
            return time(step, arm)
        count = 5000 * chance.lognormvariate(0, spread) * (1.2 if arm == "head" else 1)
        return cpu(15, **{INSTRUCTIONS_PER_MESSAGE: count})

    judgement, _ = gate(trial_of, counters=True)
    found = {finding.metric: finding.verdict for finding in judgement.findings}
    assert found == {"cpu_percent": "unchanged"} | (
        {INSTRUCTIONS_PER_MESSAGE: "regressed"} if gated else {}
    )


@pytest.fixture
def run_gate(host, tmp_path):
    """Runs fake trials through the runner. `head_script(trial)` scripts those of the head."""

    def run_gate(head_script):
        base, head = paired(unstarted_result("a"), unstarted_result("a"))
        arms = [
            fake_bench(host, base, lambda *_: Script()),
            fake_bench(host, head, lambda _, trial: head_script(trial)),
        ]
        bench = SimpleNamespace(run=lambda *order: [arm.run(*order)[0] for arm in arms])
        with Runner(tmp_path) as runner:
            runner.run(GatePairs(base, head, False, print), bench, Observer(print), ARM_FILES)

    return run_gate


def saved_arms(folder):
    return [store.load(folder / name) for name in ARM_FILES]


@pytest.mark.parametrize(
    ("script", "outcome", "pairs"),
    [
        (Script(), "pass", 8),
        (Script(12), "regression", 8),
        (Script(5, {"sent.topic.data": 50}), "regression", 8),
        (Script(failure=Reason("crash", "it crashed")), "regression", 1),
    ],
)
def test_the_saved_arms_give_the_verdict(run_gate, tmp_path, script, outcome, pairs):
    run_gate(lambda trial: script)
    base, head = saved_arms(tmp_path)
    assert compare_results(base, head, ARM_FILES).outcome == outcome
    assert (base.pairing.arm, head.pairing.arm) == ("base", "head")
    assert base.pairing.shares == head.pairing.shares == {"a": EARLY_SHARE}
    for arm in (base, head):
        assert (arm.complete, arm.suite.repeats, len(arm.variants[0].trials)) == (
            True,
            pairs,
            pairs,
        )


def test_each_pair_is_saved_at_once_and_an_interrupt_leaves_no_half_pair(
    run_gate, tmp_path, monkeypatch
):
    def counts():
        return [(len(arm.variants[0].trials), arm.complete) for arm in saved_arms(tmp_path)]

    def head_script(trial):
        if trial.round < 3:
            return Script()
        assert counts() == [(2, False)] * 2
        return Script(raises={"work": KeyboardInterrupt()})

    monkeypatch.setattr(store, "_QUICK_SAVE_S", 1000)  # A slow save would put off the next.
    with pytest.raises(KeyboardInterrupt):
        run_gate(head_script)
    assert counts() == [(2, False)] * 2
