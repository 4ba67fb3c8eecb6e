"""Variants take turns in slices only where that measures the same as whole trials."""

import pytest

from rosbench.analysis.compare.comparable import check_same_defaults
from rosbench.engine.options import Options
from rosbench.engine.plan import make_plan, pending_result
from rosbench.engine.schedules.rounds import RoundsUntilPrecise
from rosbench.engine.schedules.slicing import shorten_windows
from rosbench.errors import InputError
from rosbench.model.provenance import Access
from rosbench.model.result import Planned, Trial
from rosbench.model.suite import Budget
from rosbench.reason import BUSY_IN_PAUSES, Reason
from rosbench.suite.load import load_suite
from support.fake_workload import RecordingObserver
from support.made_results import STEADY, result_of, unrun

RUNGS = ("cyclonedds", "event-queue", "pooled", "floor")


def planned(name="ladder", options=Options(), has_cpufreq=False, **keys):  # noqa: B008
    suite = options.applied_to(load_suite(name)).model_copy(update=keys)
    chosen = options.selection(suite)
    variants = [pending_result(variant) for variant in suite.variants if variant.name in chosen]
    plan = make_plan(suite, options, variants, 0)
    shorten_windows(plan, has_cpufreq)
    return plan


def sliced(plan):
    return {variant.name for variant in plan.variants if variant.timing}


def test_the_rungs_that_may_lose_messages_or_scale_the_clock_stay_whole():
    every = {variant.name for variant in planned().variants}
    assert every - sliced(planned()) == {"processes", "governor"}
    plan = planned()
    for variant in plan.variants:
        variant.timing, variant.settings = (
            None,
            variant.settings.model_copy(update={"governor": None}),
        )
    shorten_windows(plan, has_cpufreq=True)
    assert not sliced(plan)


@pytest.mark.parametrize(
    "keys",
    [
        {"options": Options(repeats=6)},
        {"options": Options(duration_s=3)},
        {"options": Options(warmup_s=1)},
        {"options": Options(only="floor")},
        {"options": Options(access=Access(network="host"))},
        {"budgets": [Budget(of="floor", metric="received", at_least=1000)]},
        {"budgets": [Budget(of="floor", metric="latency_p99_us", at_most=1000)]},
        {"budgets": [Budget(of="floor", to="pooled", metric="pss_mib", at_most=1)]},
        {"name": "rpc", "automatic": ["duration_s", "warmup_s"], "comparisons": []},
    ],
)
def test_whole_trials_remain_where_slices_would_change_a_meaning(keys):
    assert not {name for name in sliced(planned(**keys)) if "topic" not in name}


@pytest.mark.parametrize("name", ["recording", "containers", "executors"])
def test_the_two_sides_of_a_suites_comparison_are_measured_alike(name):
    plan = planned(name)
    assert all((c.of in sliced(plan)) == (c.to in sliced(plan)) for c in plan.suite.comparisons)


def test_a_sliced_result_is_compared_with_a_whole_one_only_if_the_variant_stopped_fitting():
    light, _ = follow(lambda *_: None)
    heavy, _ = follow(lambda step, trial: trial.metrics.update(cpu_percent=60))
    check_same_defaults(light, heavy)
    with pytest.raises(InputError, match="floor ran in slices in one result"):
        check_same_defaults(result_of({"floor": STEADY}), light)


def test_a_variant_that_found_no_partner_counts_as_whole():
    def with_no_room(step, trial):
        trial.metrics["rss_mib"] = 1000

    alone, groups = follow(with_no_room)
    assert not any(groups.values())
    assert [(v.may_be_sliced, v.was_sliced) for v in alone.variants] == [(True, False)] * len(RUNGS)
    check_same_defaults(result_of({"floor": STEADY}), alone)
    check_same_defaults(follow(lambda *_: None)[0], alone)


def follow(change, rounds=3):
    """Returns the result, and each round's groups. `change(step, trial)` may edit a trial."""
    plan = planned(options=Options(only=",".join(RUNGS), seed=1))
    result = unrun(plan.suite).model_copy(update={"variants": plan.variants})
    result.host.usable_cpus, result.host.memory_mib = [0, 1], 4096
    result.planned = Planned(studies=[], counter_groups=0, perf="none", namespaces=True, sources="")
    schedule, groups = RoundsUntilPrecise(plan, result, RecordingObserver()), {}
    for step in schedule.steps():
        if step.round > rounds:
            break
        groups.setdefault(step.round, []).extend(filter(None, [step.turns]))
        trial = Trial(round=step.round, kind="timing", metrics={"cpu_percent": 2, "rss_mib": 30})
        trial.sliced = any(step.variant in group for group in groups[step.round])
        change(step, trial)
        schedule.record(step, [trial])
    return result, groups


def test_the_first_round_is_whole_and_the_direction_then_alternates():
    assert follow(lambda *_: None)[1] == {1: [], 2: [RUNGS[::-1]], 3: [RUNGS]}


@pytest.mark.parametrize(
    "figures", [{"cpu_percent": 60}, {"lost": 1}, {"latency_p50_us.topic.path": 30_000}]
)
def test_a_variant_that_does_not_fit_starts_again_in_whole_trials_of_full_length(figures):
    result, groups = follow(lambda s, t: t.metrics.update(figures if s.variant == "pooled" else {}))
    pooled = result.variants[2]
    assert [trial.status for trial in pooled.trials] == ["spoiled", "ok", "ok", "ok"]
    assert pooled.timing is None and "not sliced" in pooled.notes[-1]
    assert groups[3] == [("cyclonedds", "event-queue", "floor")]


def test_a_variant_that_works_between_its_slices_leaves_the_group():
    def change(step, trial):
        if (step.variant, step.round) == ("floor", 2):
            trial.warn(Reason(BUSY_IN_PAUSES, "it used 9% of a core between its slices"))

    result, groups = follow(change)
    assert result.variants[3].trials[1].status == "spoiled"
    assert groups[3] == [RUNGS[:3]]


@pytest.mark.parametrize("figures", [{"cpu_percent": 35}, {"rss_mib": 500}])
def test_a_group_is_no_larger_than_the_host_has_room_for(figures):
    groups = follow(lambda _, trial: trial.metrics.update(figures))[1]
    assert sorted(groups[3]) == [RUNGS[:2], RUNGS[2:]]
