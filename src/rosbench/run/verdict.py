"""A variant's status. One that delivers less than the graph asks for is invalid, not faster."""

import math
from collections.abc import Iterator

from rosbench.model.result import Trial, VariantResult
from rosbench.model.suite import Suite
from rosbench.model.wiring import Wiring
from rosbench.stats.summary import summarize

_NOTABLE_SHORTFALL = 0.01
_DISTURBANCES = {
    "steal": "the hypervisor took CPU time",
    "load": "other programs were busy",
    "throttling": "the CPU was throttled",
}
_BUFFERS = {
    "shared-memory": "dds.shm_segment_bytes",
    "udp": "dds.socket_buffer_bytes (with net.core.rmem_max)",
}


def judge(variant: VariantResult, suite: Suite, wiring: Wiring) -> None:
    """Brings the status, evidence and summary up to date with the trials."""
    trials = [each for each in variant.trials if each.status != "spoiled"]
    if not trials:
        return
    timing = [each for each in trials if each.kind == "timing" and each.metrics]
    variant.summary = summarize(trials)
    variant.evidence = timing[-1].evidence if timing else {}
    if bad := next((each for each in trials if each.status != "ok"), None):
        variant.status = "failed" if bad.status == "failed" else "invalid"
        variant.reason = bad.reason
    elif faults := _delivery_faults(timing, suite, wiring):
        if any(_disturbance(each) for each in timing):
            faults.append("The host disturbed some trials, so this may pass on a quieter one")
        variant.status, variant.reason = "invalid", ". ".join(faults)
    else:
        variant.status, variant.reason = "ok", None


def set_aside_if_spoiled(trial: Trial, earlier: list[Trial], suite: Suite, wiring: Wiring) -> None:
    """Marks a trial that fell short while the host was disturbed, so that it is run again.

    Only delivery decides, never the figures, and a variant gets a few such chances only.
    """
    chances = math.ceil(suite.repeats / 2) - sum(each.status == "spoiled" for each in earlier)
    cause = _disturbance(trial)
    if chances and "stall" in trial.warnings:
        trial.status = "spoiled"
    elif chances and trial.status == "ok" and cause and _delivery_faults([trial], suite, wiring):
        trial.status = "spoiled"
        trial.reason = f"it delivered too little while {cause}"
        trial.warnings["spoiled"] = f"{trial.reason}, so it was run again."


def warn_of_gaps(trial: Trial, wiring: Wiring) -> None:
    window_s = trial.phases.window_s
    if slow := [name for name, rate in wiring.topic_rates.items() if 0 < rate * window_s < 1]:
        trial.warnings["slow"] = (
            f"the window is shorter than the period of {slow[0]}. Raise --duration to measure it."
        )
    due = sum(each.spec.rate_hz or 0 for each in wiring.callbacks) * window_s
    if (skipped := _total([trial], "skipped_ticks")) > _NOTABLE_SHORTFALL * due:
        trial.warnings["skips"] = (
            f"timers skipped {skipped} of {due:.0f} ticks, so the trial did less work. "
            "A callback or the host held them up for more than a period."
        )


def remedy_for_loss(trial: Trial) -> str:
    transports = str(trial.evidence.get("transport")).split("+")
    buffers = [setting for name, setting in _BUFFERS.items() if name in transports]
    return f"Raise {' or '.join([*buffers, 'qos.depth'])}"


def _total(trials: list[Trial], metric: str) -> int:
    return round(sum(each.metrics.get(metric) or 0 for each in trials))


def _disturbance(trial: Trial) -> str | None:
    return next((text for kind, text in _DISTURBANCES.items() if kind in trial.warnings), None)


def _delivery_faults(trials: list[Trial], suite: Suite, wiring: Wiring) -> list[str]:
    return [*_losses(trials, suite, wiring), *_shortfalls(trials, suite, wiring)]


def _losses(trials: list[Trial], suite: Suite, wiring: Wiring) -> Iterator[str]:
    found = []
    for topic in wiring.graph.topics:
        lost = _total(trials, f"lost.topic.{topic}")
        expected = lost + _total(trials, f"received.topic.{topic}")
        if 100 * lost > suite.loss_tolerance_percent * expected:
            found.append(f"{lost} of {expected} on {topic}")
    if found:
        yield (
            f"more than {suite.loss_tolerance_percent:g}% of the messages were lost: "
            f"{', '.join(found)}. {remedy_for_loss(trials[-1])}"
        )


def _shortfalls(trials: list[Trial], suite: Suite, wiring: Wiring) -> Iterator[str]:
    # A message that is lost upstream triggers nothing, so both tolerances apply downstream.
    triggered = {t for each in wiring.callbacks if each.spec.trigger for t in each.spec.publish}
    found = []
    for topic, rate in wiring.topic_rates.items():
        loss_percent = suite.loss_tolerance_percent if topic in triggered else 0
        share = 1 - (suite.skip_tolerance_percent + loss_percent) / 100
        due = rate * suite.duration_s * len(trials)
        sent = _total(trials, f"sent.topic.{topic}")
        # Each window's edge may fall on either side of one message of each publisher.
        if sent < due * share - len(trials) * len(wiring.writers[topic]):
            found.append(f"{sent} of {due:.0f} on {topic}")
    if found:
        yield (
            f"too few messages were sent: {', '.join(found)} "
            f"({_total(trials, 'skipped_ticks')} skipped ticks, "
            f"{_total(trials, 'unmatched_sets')} unmatched sets). "
            "The variant or the host cannot keep up with the graph"
        )
