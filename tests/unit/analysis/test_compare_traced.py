"""With no graph and no probes, a comparison judges the callbacks, topics and chains."""

import json
from pathlib import Path

import numpy as np
import pytest

from rosbench.analysis import baselines
from rosbench.analysis.compare.results import compare_results, find_changes
from rosbench.analysis.same_work import less_work
from rosbench.model.discovered import DiscoveredChain, Hop
from rosbench.model.result import Trial
from rosbench.model.suite import Gate
from rosbench.views.judgement import as_markdown, remarks
from support.comparing import compared
from support.made_results import paired
from support.traced import WINDOW_S, Callback, pipeline, traced_result, traced_trial
from support.traced_changes import CHANGES_FOR_LESS, changed, renamed_node

FIRST_CHAIN = "latency_p50_us.chain.image..debug/image"


def result_of(system, repeats=6):
    result = traced_result(system, repeats=repeats)
    for trial in result.variants[0].trials:
        trial.phases.window_s = WINDOW_S
    return result


def judged(system, base=None):
    found = compared(result_of(base or pipeline()), result_of(system))
    return found, {finding.metric: finding for finding in found.findings}


def with_cpu(system, name, factor):
    system.callbacks[name].cpu_us *= factor
    return system


def untraced(result):
    (variant,) = result.variants
    for trial in variant.trials:
        trial.discovered = None
        trial.metrics = {name: value for name, value in trial.metrics.items() if "." not in name}
    return result


def test_an_unchanged_head_passes_with_one_row_for_its_work_and_one_for_its_chains():
    found, rows = judged(pipeline())
    assert (found.outcome, list(rows)) == ("pass", ["cpu_percent", "rss_mib", "work", "chains"])
    assert "no probe listens" not in as_markdown(found)


@pytest.mark.parametrize(("change", "named"), CHANGES_FOR_LESS)
def test_a_head_that_does_less_is_a_regression_and_not_cheaper(change, named):
    found, rows = judged(with_cpu(changed(change), "detector:image", 0.5))
    assert (found.outcome, rows["work"].verdict) == ("regression", "regressed")
    assert any(named in metric and row.verdict == "regressed" for metric, row in rows.items())
    assert rows["cpu_percent"].reason_code == "other-work"


def test_a_saving_with_the_same_work_is_an_improvement():
    found, rows = judged(with_cpu(pipeline(), "detector:image", 0.5))
    assert (found.outcome, rows["cpu_percent"].verdict) == ("pass", "improved")


def test_a_head_that_loses_less_for_less_cpu_is_an_improvement():
    lossy = pipeline()
    lossy.topics["image"].lost_percent, lossy.middleware_percent = 20, 20
    found, rows = judged(pipeline(), lossy)
    assert found.outcome == "pass"
    assert rows["cpu_percent"].verdict == rows["lost.subscription.detector:image"].verdict
    assert rows["cpu_percent"].verdict == "improved"


def test_one_event_fewer_in_every_window_is_the_same_rate():
    system = pipeline()
    system.callbacks["planner:service:planner/replan"].rate_per_s = 2 / WINDOW_S
    assert judged(system)[0].outcome == "pass"


def test_a_cpu_regression_names_the_callback_and_its_function_in_every_form():
    found, rows = judged(with_cpu(pipeline(), "planner:timer:100ms", 2))
    (cause,) = rows["cpu_percent"].causes
    assert cause.head - cause.base == pytest.approx(6, rel=0.02)
    assert "planner:timer:100ms (Planner.plan)" in remarks(found)[0]
    assert "Planner.plan" in as_markdown(found).replace("\\", "")
    (stored,) = json.loads(found.as_json())["findings"][0]["causes"]
    assert stored["metric"] == "cpu_percent.callback.planner:timer:100ms"
    assert stored["function"] == "Planner.plan"


def cpu_row(own_rise, rest_rise, order=0.0, noise=1.0, seed=0):
    """Judges 24 pairs of 20% of a core, of which the middleware's part varies by `noise` points."""
    chance = np.random.default_rng(seed)
    arms = paired(result_of(pipeline(), 24), result_of(pipeline(), 24))
    for is_head, arm in enumerate(arms):
        draws = chance.normal(size=12)
        for trial, draw in zip(arm.variants[0].trials, [*draws, *-draws], strict=True):
            own = 1 + is_head * own_rise + chance.normal(0, 0.02)
            rest = 19 + is_head * (rest_rise + order * (-1) ** trial.round) + noise * draw
            trial.metrics |= {"callbacks_cpu_percent": own, "cpu_percent": own + rest}
    return next(row for row in find_changes(*arms) if row.metric == "cpu_percent")


def test_the_advantage_of_starting_second_hides_no_regression_and_leaves_no_doubt():
    assert cpu_row(0, 0, order=3, noise=0.2).verdict == "unchanged"
    row = cpu_row(0, 1.4, order=3, noise=0.2)
    assert (row.verdict, row.change) == ("regressed", pytest.approx(6, abs=1))


def test_callbacks_show_a_regression_that_the_middlewares_noise_would_hide():
    rows = [cpu_row(1.3, 0, noise=1.6, seed=seed) for seed in range(10)]
    shown = [row for row in rows if row.reason_code == "in-callbacks"]
    assert len(shown) >= 4 and {row.verdict for row in shown} == {"regressed"}
    assert [row.change for row in shown] == [pytest.approx(6.5, abs=0.3)] * len(shown)


@pytest.mark.parametrize(("own_rise", "rest_rise"), [(3, -3), (0.8, 0)])
def test_work_that_only_moves_into_a_callback_or_adds_little_is_no_regression(own_rise, rest_rise):
    rows = [cpu_row(own_rise, rest_rise, noise=1.6, seed=seed) for seed in range(10)]
    assert "regressed" not in {row.verdict for row in rows}


def test_a_new_callback_and_the_middleware_are_causes_too():
    system = pipeline()
    system.callbacks["base:timer:10ms"] = Callback("base", None, 10, 500)
    system.metrics = {"middleware_cpu_percent.process.vision": 4}
    causes = [cause.metric for cause in judged(system)[1]["cpu_percent"].causes]
    assert causes == [
        "cpu_percent.callback.base:timer:10ms",
        "middleware_cpu_percent.process.vision",
    ]


def test_a_slower_chain_is_a_regression_that_names_the_hop_or_the_callback():
    system = pipeline()
    system.topics["image"].latency_us += 3000
    found, rows = judged(system)
    assert (found.outcome, rows["cpu_percent"].verdict) == ("regression", "unchanged")
    assert [cause.subject for cause in rows[FIRST_CHAIN].causes] == [
        "the hop from image to detector"
    ]
    (cause,) = judged(with_cpu(pipeline(), "detector:image", 2))[1][FIRST_CHAIN].causes
    assert cause.metric == "duration_p50_us.callback.detector:image"


@pytest.mark.parametrize(("delay_us", "verdict"), [(15_000, "unchanged"), (30_000, "regressed")])
def test_the_phase_of_a_cached_input_is_no_regression(delay_us, verdict):
    system = pipeline()
    system.topics["cmd_vel"].latency_us += delay_us
    assert judged(system)[1]["chains"].verdict == verdict


def test_a_renamed_node_is_said_and_still_compared():
    found, rows = judged(
        with_cpu(renamed_node(pipeline(), "planner", "pilot"), "detector:image", 0.5)
    )
    assert (found.outcome, rows["cpu_percent"].verdict) == ("pass", "improved")
    assert any("planner:timer:100ms as pilot:timer:100ms" in note for note in found.notes)
    system = with_cpu(renamed_node(pipeline(), "planner", "pilot"), "pilot:timer:100ms", 2)
    (cause,) = judged(system)[1]["cpu_percent"].causes
    assert cause.base == pytest.approx(6.03, rel=0.01)


def test_a_chain_to_a_renamed_node_is_still_gated():
    system = renamed_node(pipeline(), "base", "wheels")
    system.topics["cmd_vel"].latency_us += 30_000
    (cause,) = judged(system)[1]["latency_p50_us.chain.image..base"].causes
    assert cause.subject == "the hop from cmd_vel to wheels"


@pytest.mark.parametrize("arm", [0, 1])
def test_an_arm_that_was_not_traced_shows_no_work(arm):
    arms = [result_of(pipeline()), result_of(with_cpu(pipeline(), "detector:image", 0.5))]
    untraced(arms[arm])
    found = compared(*arms)
    assert [finding.metric for finding in found.findings] == ["cpu_percent", "rss_mib"]
    assert found.findings[0].reason_code == "no-output"


def test_a_saving_where_the_tracer_did_not_see_is_not_credited():
    overflowed = with_cpu(pipeline(), "detector:image", 0.5)
    overflowed.metrics = {"rate_per_s.callback.detector:image": None}
    assert judged(overflowed)[1]["cpu_percent"].reason_code == "no-output"
    base, head = pipeline(), pipeline()
    for system, percent in ((base, 20), (head, 5)):
        system.untraced = {"go_node": "it is static"}
        system.metrics = {"cpu_percent.process.go_node": percent, "cpu_percent": 35 + percent}
    assert judged(head, base)[1]["cpu_percent"].reason_code == "no-output"
    base.processes["camera"] = head.processes["camera"] = "go_node"  # Its topic shows its work.
    assert judged(head, base)[1]["cpu_percent"].verdict == "improved"


def test_a_named_metric_may_have_slashes_and_a_wrong_one_gets_the_nearest():
    gate = Gate(metrics=["cpu_percent.callback./detector:/image", "cpu_percent.node.planer"])
    head = result_of(with_cpu(pipeline(), "detector:image", 2))
    found = compare_results(result_of(pipeline()), head, ("a", "b"), gate).findings
    assert [finding.verdict for finding in found] == ["regressed", "unchanged", "inconclusive"]
    assert "the nearest is cpu_percent.node.planner" in found[-1].reason


def test_with_too_few_trials_less_work_is_named_and_not_judged():
    found = compared(result_of(pipeline(), 2), result_of(changed(CHANGES_FOR_LESS[-1][0]), 2))
    assert found.outcome == "inconclusive" and "base:cmd_vel is missing" in as_markdown(found)


@pytest.mark.parametrize("timings", [True, False])
def test_a_baseline_keeps_what_shows_the_work(timings):
    kept = [baselines.Baseline(Path("b.json"), baselines.slimmed(result_of(pipeline()), Path()))]
    assert baselines.check(result_of(pipeline()), "now", kept, timings).outcome == "pass"
    for change, _ in CHANGES_FOR_LESS:
        found = baselines.check(result_of(changed(change)), "now", kept, timings)
        assert found.outcome == "regression"


def noisy_arms(random, template, cpu_factor=1.0, callbacks=True):
    """Returns eight pairs of a robot with 300 callbacks, of which a third are irregular."""
    arms = [
        template.model_copy(update={"variants": [v.model_copy()]}) for v in template.variants * 2
    ]
    graph = template.variants[0].discovered
    cpu = 30 * random.lognormal(0, 0.03, (2, 8)) * [[1], [cpu_factor]]
    for arm, percents in zip(arms, cpu, strict=True):
        arm.variants[0].trials = []
        for number, percent in enumerate(percents):
            metrics = {"cpu_percent": percent}
            if callbacks:
                regular = np.tile([3, 30, 150, 300], 50) + random.integers(-1, 1, 200)
                counts = [*regular, *random.poisson(np.tile([0.5, 2, 6, 40], 25))]
                metrics |= {f"rate_per_s.callback.n:t{n}": c / 3 for n, c in enumerate(counts)}
                lost = random.poisson(np.tile([0.2, 3], 10)) * random.integers(1, 4, 20)
                metrics |= {f"lost.subscription.n:t{n}": c for n, c in enumerate(lost)}
                times = 5000 * random.lognormal(0, np.tile([0.05, 0.4], 10))
                metrics |= {f"latency_p50_us.chain.c{n}": us for n, us in enumerate(times)}
            trial = Trial(round=number, kind="timing")
            trial.metrics = {name: float(value) for name, value in metrics.items()}
            trial.phases.window_s, trial.discovered = 3, graph if callbacks else None
            arm.variants[0].trials.append(trial)
    return arms


@pytest.fixture(scope="module")
def template():
    result = result_of(pipeline())
    chains = {f"c{n}": DiscoveredChain(hops=[Hop(topic="a")]) for n in range(20)}
    result.variants[0].discovered.chains = chains
    return result


def test_hundreds_of_callbacks_seldom_raise_a_false_alarm_or_a_doubt(template):
    random, verdicts = np.random.default_rng(1), []
    for number in range(60):
        arms = noisy_arms(random, template)
        rows = find_changes(*(paired(*arms) if number % 2 else arms))
        verdicts += [row.verdict for row in rows if row.metric in ("work", "chains")]
    assert len(verdicts) == 120
    assert verdicts.count("regressed") == 0 and verdicts.count("inconclusive") <= 3


def test_a_gate_does_not_pass_early_when_one_irregular_callback_of_hundreds_is_halved(template):
    random = np.random.default_rng(3)
    for _ in range(10):
        base, head = paired(*noisy_arms(random, template))
        base.pairing.shares = {"command": 0.1}
        for trial in head.variants[0].trials:
            trial.metrics["rate_per_s.callback.n:t203"] /= 2
        assert find_changes(base, head)[1].verdict in ("regressed", "inconclusive")


def test_hundreds_of_callbacks_take_no_power_from_total_cpu(template):
    traced, plain = (
        find_changes(*noisy_arms(np.random.default_rng(2), template, 1.1, callbacks))[0]
        for callbacks in (True, False)
    )
    assert (traced.verdict, traced.p) == ("regressed", plain.p)


def test_hundreds_of_irregular_callbacks_seldom_seem_to_do_less(template):
    """This rule withholds ratios, and checks a baseline where timings are not compared."""
    random, found = np.random.default_rng(4), []
    for _ in range(40):
        base, head = (arm.variants[0].trials[:6] for arm in noisy_arms(random, template))
        found += [less_work(head, base), less_work(base, head)]
        for trial in head:
            trial.metrics["rate_per_s.callback.n:t1"] *= 0.8
        assert "n:t1 " in less_work(head, base).cause
    assert sum(map(bool, found)) <= 2


@pytest.mark.parametrize(("broken", "outcome"), [(1, "pass"), (2, "inconclusive")])
def test_a_head_whose_steady_callback_falls_silent_in_some_trials_does_not_pass(broken, outcome):
    system = pipeline()
    system.callbacks["base:cmd_vel"].rate_per_s = 0
    system.metrics = {"lost.subscription.base:cmd_vel": 0}
    head = result_of(pipeline())
    for trial in head.variants[0].trials[:broken]:
        trial.metrics = traced_trial(system).metrics
    found = compared(result_of(pipeline()), head)
    assert found.outcome == outcome
    assert ("less work in the callback base:cmd_vel" in " ".join(remarks(found))) == (broken > 1)
