import pytest

from rosbench.model.graph import Graph
from rosbench.model.result import Trial, VariantResult
from rosbench.model.suite import Settings
from rosbench.model.wiring import Wiring
from rosbench.run.verdict import judge, set_aside_if_spoiled, warn_of_gaps
from rosbench.suite.load import load_suite
from support import PAIR

WIRING = Wiring(Graph(**PAIR))


def trial_with(sent, lost, transport="in-process", **warnings):
    """One trial of 3 s, in which 300 messages are due."""
    counts = {"sent": sent, "lost": lost, "received": sent - lost}
    metrics = {f"{name}.topic.data": count for name, count in counts.items()}
    metrics["skipped_ticks"] = 300 - sent
    evidence = {"transport": transport}
    return Trial(round=1, kind="timing", metrics=metrics, evidence=evidence, warnings=warnings)


def after(*trials, **method):
    suite = load_suite("ladder").model_copy(update=method)
    variant = VariantResult(name="a", status="ok", reason=None, settings=Settings())
    for trial in trials:
        set_aside_if_spoiled(trial, variant.trials, suite, WIRING)
        variant.trials.append(trial)
        judge(variant, suite, WIRING)
    return variant


def judged(sent, lost, transport="in-process", **method):
    return after(trial_with(sent, lost, transport), **method)


def test_a_trial_that_the_host_stalled_is_kept_but_left_out_of_the_summary():
    variant = after(trial_with(300, 50, steal="much"), trial_with(300, 0, steal="much"))
    assert [each.status for each in variant.trials] == ["spoiled", "ok"]
    assert (variant.status, variant.summary["lost.topic.data"].median) == ("ok", 0)


def test_a_variant_that_always_falls_short_runs_out_of_chances():
    variant = after(*(trial_with(300, 50, steal="much") for _ in range(4)))
    assert [each.status for each in variant.trials] == ["spoiled"] * 3 + ["ok"]
    assert variant.status == "invalid"
    assert "The host disturbed some trials" in variant.reason


def test_loss_up_to_the_tolerance_is_ok():
    assert judged(300, lost=3).status == "ok"


@pytest.mark.parametrize(
    ("transport", "setting"),
    [("shared-memory", "dds.shm_segment_bytes"), ("udp", "net.core.rmem_max")],
)
def test_more_loss_is_invalid_with_counts_and_the_setting_to_raise(transport, setting):
    variant = judged(300, lost=4, transport=transport)
    assert variant.status == "invalid"
    assert "4 of 300 on data" in variant.reason
    assert setting in variant.reason


def test_a_suite_that_studies_loss_may_allow_it():
    assert judged(300, lost=200, loss_tolerance_percent=100).status == "ok"


@pytest.mark.parametrize("loss_tolerance", [1, 100])
def test_a_variant_that_skips_its_work_is_invalid_and_not_faster(loss_tolerance):
    variant = judged(250, lost=0, loss_tolerance_percent=loss_tolerance)
    assert variant.status == "invalid"
    assert "250 of 300 on data (50 skipped ticks" in variant.reason


@pytest.mark.parametrize(("cpu", "warned"), [(27, True), (99, False)])
def test_a_polling_node_that_sleeps_is_reported(cpu, warned):
    trial = trial_with(300, lost=0)
    trial.evidence["spin"] = "blocking+polling"
    trial.metrics |= {"cpu_percent.process.talker": 1, "cpu_percent.process.listener": cpu}
    warn_of_gaps(trial, WIRING)
    assert ("polling" in trial.warnings) == warned


def test_a_graph_that_no_host_could_run_is_not_blamed_on_the_host():
    busy = {"callbacks": [{"trigger": "data", "work_us": 11_000}]}
    wiring = Wiring(Graph(**PAIR | {"nodes": PAIR["nodes"] | {"listener": busy}}))
    suite, trial = load_suite("ladder"), trial_with(300, 50, steal="much")
    set_aside_if_spoiled(trial, [], suite, wiring)
    variant = VariantResult(name="a", status="ok", reason=None, settings=Settings(), trials=[trial])
    judge(variant, suite, wiring)
    assert variant.status == "invalid"
    assert variant.reason.endswith("The work_us of listener adds up to 110% of a core")
