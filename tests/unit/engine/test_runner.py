"""The runner follows rounds, saves as it goes, locks its folder, and resumes."""

import dataclasses
import math
from collections import Counter
from types import SimpleNamespace

import pytest

from rosbench import store
from rosbench.engine.runner import Runner, run_pilots
from rosbench.engine.schedules.rounds import Rounds, remaining_steps
from rosbench.errors import InputError, TrialError
from rosbench.model.result import Planned, Timing
from rosbench.model.stopping import Stopping
from rosbench.model.suite import Settings
from rosbench.reason import PAUSE, Reason
from support.fake_workload import RecordingObserver, Script, fake_bench, plan_of, unstarted_result

CRASH = Reason("crash", "it crashed")
SHORT = {"sent.topic.data": 30}
BUSY = Reason("load", "other programs were busy")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(host, out):
    """Runs a result's rounds, and returns the observer. The result is read back from `out`."""

    def run(result, script_of=lambda *_: Script(), steps=None, pilot=None, listener=None, **keys):
        plan, observer = plan_of(result), RecordingObserver()
        plan = plan if steps is None else dataclasses.replace(plan, steps=steps)
        bench = fake_bench(host, result, script_of)
        bench.pilot = pilot or bench.pilot
        with Runner(out) as runner:
            runner.run(Rounds(plan, result, observer, **keys), bench, observer, listener=listener)
        return observer

    return run


def scripted(scripts):
    """Gives the run's trials these scripts by their number, from 1, and the others a good one."""
    numbers = iter(range(1, 1000))
    return lambda *_: scripts.get(next(numbers), Script())


def trial_count(result):
    return sum(len(variant.trials) for variant in result.variants)


def test_each_round_runs_every_variant_once_in_the_plans_order(run, out):
    result = unstarted_result("abc", repeats=3)
    observer = run(result, lambda name, trial: Script("abc".index(name) * 10 + trial.round))
    saved = store.load(out)
    assert (observer.steps, observer.first_rounds) == (plan_of(result).steps, 1)
    assert saved.complete
    assert [variant.status for variant in saved.variants] == ["ok"] * 3
    assert [variant.summary["cpu_percent"].median for variant in saved.variants] == [2, 12, 22]


def test_every_trial_is_on_disk_before_the_next_begins(run, out, monkeypatch):
    monkeypatch.setattr(store, "_QUICK_SAVE_S", 1000)  # A slow save would put off the next.
    seen = []

    def script_of(name, trial):
        if (out / store.FILE_NAME).exists():
            seen.append((trial_count(store.load(out)), store.load(out).complete))
        return Script()

    run(unstarted_result("ab", repeats=2), script_of)
    assert seen == [(1, False), (2, False), (3, False)]


def test_a_listener_has_the_result_before_the_first_trial_and_after_each(run):
    class Listener:
        def saved(self, result):
            counts.append(trial_count(result))

        def pulse(self, variant, checkpoint):
            raise AssertionError("only a soak has checkpoints")

    counts = []
    run(unstarted_result("a", repeats=2), listener=Listener())
    assert list(dict.fromkeys(counts)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("script", "status"), [(Script(failure=CRASH), "failed"), (Script(faults=(CRASH,)), "invalid")]
)
def test_a_variant_that_goes_wrong_gets_no_more_trials_and_the_rest_go_on(run, out, script, status):
    run(unstarted_result("ab", repeats=3), lambda name, _: script if name == "a" else Script())
    bad, good = (saved := store.load(out)).variants
    assert (bad.status, bad.reason_codes, len(bad.trials)) == (status, ["crash"], 1)
    assert (good.status, len(good.trials), saved.complete) == ("ok", 3, True)


@pytest.mark.parametrize("script", [Script(99, paused=True), Script(99, SHORT, warnings=(BUSY,))])
def test_a_spoiled_trial_is_run_again_at_the_end_of_its_round_and_does_not_count(run, out, script):
    result = unstarted_result("abc", repeats=2)
    steps = plan_of(result).steps
    assert run(result, scripted({1: script})).steps == [*steps[:3], steps[0], *steps[3:]]
    variant = next(found for found in store.load(out).variants if found.name == steps[0].variant)
    assert [trial.status for trial in variant.trials] == ["spoiled", "ok", "ok"]
    assert (variant.status, variant.summary["cpu_percent"].median) == ("ok", 10)


def test_a_shortfall_on_a_quiet_host_is_the_variants_own(run, out):
    run(unstarted_result("a", repeats=2), lambda *_: Script(metrics=SHORT))
    (variant,) = store.load(out).variants
    assert (variant.status, variant.reason_codes, len(variant.trials)) == ("invalid", ["unsent"], 2)


def test_a_host_that_spoils_every_trial_does_not_keep_a_run_going(run, out):
    run(unstarted_result("a", repeats=4), lambda *_: Script(paused=True))
    trials = store.load(out).variants[0].trials
    assert Counter(trial.status for trial in trials) == {"spoiled": 2, "ok": 4}
    assert all(PAUSE in trial.warnings for trial in trials)


def test_a_run_that_is_out_of_time_is_saved_as_incomplete(run, out):
    run(unstarted_result("ab", repeats=3), has_time_for=lambda step: step.round < 3)
    assert (trial_count(store.load(out)), store.load(out).complete) == (4, False)


@pytest.mark.parametrize("finished", range(6))
def test_an_interrupt_loses_no_finished_trial_and_resuming_adds_the_rest(run, out, finished):
    result = unstarted_result("abc", repeats=2)
    result.planned = Planned(studies=[], counter_groups=0, perf="none", namespaces=True, sources="")
    steps = plan_of(result).steps
    with pytest.raises(KeyboardInterrupt):
        run(result, scripted({finished + 1: Script(raises={"work": KeyboardInterrupt()})}))
    saved = store.load(out)
    assert (trial_count(saved), saved.complete) == (finished, False)
    saved.elapsed_s = 100
    assert run(saved, lambda *_: Script(20), remaining_steps(saved, "it")).steps == steps[finished:]
    resumed = store.load(out)
    figures = Counter(t.metrics["cpu_percent"] for v in resumed.variants for t in v.trials)
    assert figures == Counter({10: finished, 20: 6 - finished})
    assert resumed.complete and resumed.elapsed_s >= 100


def test_no_other_runner_gets_the_folder_until_the_run_has_ended(run, out):
    def script_of(name, trial):
        with pytest.raises(InputError, match=str(out)), Runner(out):
            pass
        return Script()

    run(unstarted_result("a", repeats=2), script_of)
    with Runner(out):
        assert trial_count(store.load(out)) == 2


def of_own_nodes(**commands):
    result = unstarted_result(commands, repeats=2, automatic=["warmup_s", "duration_s"])
    for variant in result.variants:
        allocator = "tcmalloc" if variant.name == "b" else "system"
        command = [commands[variant.name]]
        variant.settings = Settings(stack="command", command=command, allocator=allocator)
    return result


def timing(window_s):
    return Timing(warmup_s=1, window_s=window_s, reason="it was scripted", watched_s=30)


def test_variants_that_start_alike_share_a_pilot_run_and_resuming_repeats_none(run, out):
    piloted = []

    def pilot(name, hooks):
        piloted.append(name)
        return [timing(6 + len(piloted))]

    run(of_own_nodes(a="one", b="one", c="other"), pilot=pilot)
    saved = store.load(out)
    windows = [{trial.phases.window_s for trial in variant.trials} for variant in saved.variants]
    assert windows == [{7}, {7}, {8}]
    run(saved, pilot=pilot)
    assert piloted == ["a", "c"]


@pytest.mark.parametrize(("budget_s", "pilot_s"), [(None, math.inf), (200, 50), (90, 30)])
def test_pilot_runs_leave_half_of_a_given_budget(budget_s, pilot_s):
    result, observer, limits = of_own_nodes(a="one", b="one", c="other"), RecordingObserver(), []
    result.suite = result.suite.model_copy(update={"stopping": Stopping(budget_s=budget_s)})
    bench = SimpleNamespace(pilot=lambda name, hooks: limits.append(hooks.pilot_s) or [timing(3)])
    run_pilots(Rounds(plan_of(result), result, observer), bench, observer)
    assert limits == [pilot_s] * 2


def test_a_pilot_run_that_fails_is_its_own_variants_outcome_and_is_not_shared(run, out):
    started = []

    def script_of(name, trial):
        started.append((name, trial.round))
        return Script(raises={"await_ready": TrialError(CRASH)})

    run(of_own_nodes(a="one", b="one"), script_of)
    assert started == [("a", 0), ("b", 0)]
    assert [variant.reason_codes for variant in store.load(out).variants] == [["crash"]] * 2


def test_pilot_runs_that_a_caller_has_made_are_not_repeated(host, out):
    result, observer, piloted = of_own_nodes(a="one"), RecordingObserver(), []
    schedule = Rounds(plan_of(result), result, observer)
    bench = fake_bench(host, result, lambda *_: Script())
    bench.pilot = lambda name, hooks: piloted.append(name) or [None]
    run_pilots(schedule, bench, observer)
    with Runner(out) as runner:
        runner.run(schedule, bench, observer)
    assert piloted == ["a"]
