"""A variant's status. One that delivers less than the graph asks for is invalid, not faster."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rosbench.model import rate_search
from rosbench.model.buffers import STOCK_SEGMENT_BYTES, largest_burst_bytes
from rosbench.model.result import DISTURBED, Trial, VariantResult
from rosbench.model.suite import FAST_DDS, OWN_NODES_KEYS, ZENOH, Suite
from rosbench.model.timing import timed
from rosbench.model.wiring import Wiring
from rosbench.run import overload
from rosbench.stats import highest_rate
from rosbench.stats.summary import summarize

_NOTABLE_SHORTFALL = 0.01
_SAME_WORK = 0.9
_POLLING_PERCENT = 75
MAY_LOSE = "may_lose"
"""In the evidence of a trial whose losses are a finding."""
STALL, CLOCK, PAUSE, LATE_START = "stall", "clock", "pause", "late start"
# The load is steady for a second past the window, so a reading that is a little late is still good.
_LATE_S = 0.5
DISTURBANCES = {
    "steal": "the hypervisor took CPU time",
    "load": "other programs were busy",
    "throttling": "the CPU was throttled",
}
_BUFFERS = {
    "shared-memory": "dds.shm_segment_bytes",
    "udp": "dds.socket_buffer_bytes (with net.core.rmem_max)",
}
_Faults = Iterator[tuple[str, str]]
"""What was not delivered, and the remedy unless an overload explains it."""


def judge(variant: VariantResult, suite: Suite, wiring: Wiring) -> None:
    """Brings the status, evidence and summary up to date with the trials."""
    trials = [each for each in variant.trials if each.status != "spoiled"]
    if not trials:
        return
    timing = [each for each in trials if each.kind == "timing" and each.metrics]
    variant.summary = summarize(trials)
    if searches := [each for each in timing if each.steps]:
        variant.summary[rate_search.METRIC] = highest_rate.over_trials(searches)
    variant.evidence = timing[-1].evidence if timing else {}
    if bad := next((each for each in trials if each.status != "ok"), None):
        variant.status = "failed" if bad.status == "failed" else "invalid"
        variant.reason = _after_upsets([bad], bad.reason)
    elif faults := _delivery_faults(timing, suite, wiring):
        if any(map(_disturbance, timing)) and not overload.by_the_graph(timing[-1], wiring):
            faults.append(DISTURBED)
        variant.status, variant.reason = "invalid", _after_upsets(timing, ". ".join(faults))
    else:
        variant.status, variant.reason = "ok", None


def hold_to_the_best(variants: list[VariantResult], suite: Suite) -> None:
    """No graph says how much own nodes should publish, but their other variants show it."""
    alike = defaultdict(list)
    for each in variants:
        if each.status == "ok" and each.settings.runs_own_nodes:
            nodes = each.settings.model_dump_json(include=set(OWN_NODES_KEYS))
            alike[nodes, suite.graph_of(each.name).model_dump_json()].append(each)
    for group in alike.values():
        for topic in suite.graph_of(group[0].name).listened_topics:
            found = (each.summary.get(f"rate_per_s.topic.{topic}") for each in group)
            rates = [(each and each.median) or 0 for each in found]
            best = group[rates.index(max(rates))]
            for each, rate in zip(group, rates, strict=True):
                # Each edge of a window may fall on either side of a message.
                most = rate + 2 / timed(suite, each.timing).duration_s
                if most < _SAME_WORK * max(rates) and not each.settings.may_lose:
                    each.status = "invalid"
                    each.reason = (
                        f"it published {rate:.4g} messages a second on {topic}, and {best.name} "
                        f"{max(rates):.4g}, so it did less work. To see its figures all the same, "
                        "measure it by itself"
                    )


def _upset(trial: Trial) -> str | None:
    found = (trial.warnings.get(kind) for kind in (PAUSE, CLOCK, LATE_START))
    return next((each.removesuffix(".") for each in found if each), None)


def _after_upsets(trials: list[Trial], reason: str | None) -> str | None:
    upset = next(filter(None, map(_upset, trials)), None)
    return f"{upset}, and {reason}" if upset else reason


def mark_if_stalled(trial: Trial, late_s: float) -> bool:
    """`late_s` is how long after an edge of the window its meters were read."""
    if late_s <= min(_LATE_S, max(trial.phases.window_s / 2, _LATE_S / 4)):
        return False
    trial.warnings[STALL] = f"rosbench was held up for {late_s:.1f} s at a window's edge."
    trial.status, trial.reason = "invalid", trial.warnings[STALL]
    return True


def set_aside_if_spoiled(trial: Trial, earlier: list[Trial], suite: Suite, wiring: Wiring) -> None:
    """Marks a trial that fell short while the host was disturbed, so that it is run again.

    Only delivery or an upset decides, never the figures, and a variant gets few such chances.
    """
    chances = math.ceil(suite.repeats / 2) - sum(each.status == "spoiled" for each in earlier)
    cause = None if overload.by_the_graph(trial, wiring) else _disturbance(trial)
    if chances and STALL in trial.warnings:
        trial.status = "spoiled"
    elif chances and (upset := _upset(trial)):
        trial.status, trial.reason = "spoiled", upset
    elif chances and trial.status == "ok" and cause and _delivery_faults([trial], suite, wiring):
        trial.status = "spoiled"
        trial.reason = f"it delivered too little while {cause}"
        trial.warnings["spoiled"] = f"{trial.reason}, so it was run again."


def set_aside_if_short(trial: Trial, suite: Suite, wiring: Wiring) -> None:
    """In a gate, whatever the cause: there the other arm's count of such trials is the control."""
    if STALL in trial.warnings:
        trial.status = "spoiled"
    elif upset := _upset(trial):
        trial.status, trial.reason = "spoiled", upset
    elif trial.status == "ok" and (faults := _delivery_faults([trial], suite, wiring)):
        trial.status, trial.reason = "spoiled", ". ".join(faults)


def warn_of_gaps(trial: Trial, wiring: Wiring) -> None:
    if trial.steps:
        return  # a search has judged each of its steps
    window_s = trial.phases.window_s
    rates = _rates(wiring)
    if slow := [name for name, rate in rates.items() if 0 < rate * window_s < 1]:
        trial.warnings["slow"] = (
            f"the window is shorter than the period of {slow[0]}. Raise --duration to measure it."
        )
    if "loss" in trial.warnings and (cause := overload.cause([trial], wiring)):
        trial.warnings["overload"] = f"{cause}."
    if _total([trial], "timeouts"):
        counts = {
            name: [_total([trial], f"{of}.service.{name}") for of in ("timeouts", "calls")]
            for name in wiring.graph.services
        }
        listed = ", ".join(f"{n} of {made} to {name}" for name, (n, made) in counts.items() if n)
        trial.warnings["timeouts"] = (
            f"calls timed out: {listed}. Each counts as a round trip of its timeout, so that tail "
            "is a lower bound."
        )
    elif reason := trial.absent.get("first_call_us"):
        trial.warnings["first call"] = f"{reason}, in the warm-up. Discovery can lose one."
    if "polling" in str(trial.evidence.get("spin")) and not _disturbance(trial):
        shares = (
            trial.metrics.get(f"cpu_percent.process.{n}") for n in wiring.graph.nodes_without_timers
        )
        if (least := min(filter(None, shares), default=100)) < _POLLING_PERCENT:
            trial.warnings["polling"] = (
                f"a polling node ran for only {least:.0f}% of the time. Its library sleeps inside "
                "a spin, or it shares a core."
            )
    if MAY_LOSE in trial.evidence and (lost := _lost_by_topic(trial, wiring)):
        trial.warnings[MAY_LOSE] = (
            f"it lost {lost}, as this variant may, so its figures are of less work."
        )
    due = sum(each.spec.rate_hz or 0 for each in wiring.callbacks) * window_s
    if (skipped := _total([trial], "skipped_ticks")) > _NOTABLE_SHORTFALL * due:
        trial.warnings["skips"] = (
            f"timers skipped {skipped} of {due:.0f} ticks, so the trial did less work. "
            "A callback or the host held them up for more than a period."
        )


def _lost_by_topic(trial: Trial, wiring: Wiring) -> str:
    return _past_tolerance([trial], 0, "lost.topic", "received.topic", wiring.graph.topics)


def remedy_for_loss(trial: Trial) -> str:
    if "devices" in trial.evidence:
        return "If your nodes drop inputs on purpose, raise loss_tolerance_percent"
    if trial.evidence.get("rmw") == ZENOH:
        return "Raise qos.depth, or set qos.history to keep-all, without which Zenoh may drop"
    transports = str(trial.evidence.get("transport")).split("+")
    buffers = [setting for name, setting in _BUFFERS.items() if name in transports]
    return f"Raise {' or '.join([*buffers, 'qos.depth'])}"


def _rates(wiring: Wiring) -> dict[str, float]:
    """Those that a window is held to."""
    played, rates = wiring.graph.played_topics, wiring.topic_rates | wiring.service_rates
    return {name: rate for name, rate in rates.items() if name not in played}


def _total(trials: list[Trial], metric: str) -> int:
    return round(sum(each.metrics.get(metric) or 0 for each in trials))


def _disturbance(trial: Trial) -> str | None:
    return next((text for kind, text in DISTURBANCES.items() if kind in trial.warnings), None)


def _delivery_faults(trials: list[Trial], suite: Suite, wiring: Wiring) -> list[str]:
    trials = [each for each in trials if "runs" not in each.metrics]  # those count no messages
    trials = [each for each in trials if not each.steps]  # a search has limits of its own
    trials = [each for each in trials if MAY_LOSE not in each.evidence]
    checks = (_losses, _timeouts, _gaps_in_bag, _shortfalls)
    found = [each for check in checks for each in check(trials, suite, wiring)]
    if found and (cause := overload.cause(trials, wiring)):
        return [*(fault for fault, _ in found), cause]
    return [sentence for each in found for sentence in each if sentence]


def _past_tolerance(
    trials: list[Trial], percent: float, bad: str, good: str, names: Iterable[str]
) -> str:
    """`bad` and `good` count the two fates of a message or a call, such as 'lost.topic'."""
    found = []
    for name in names:
        count = _total(trials, f"{bad}.{name}")
        expected = count + _total(trials, f"{good}.{name}")
        if 100 * count > percent * expected:
            found.append(f"{count} of {expected} on {name}")
    return ", ".join(found)


def _timeouts(trials: list[Trial], suite: Suite, wiring: Wiring) -> _Faults:
    services, most = wiring.graph.services, suite.loss_tolerance_percent
    if found := _past_tolerance(trials, most, "timeouts.service", "replies.service", services):
        yield (
            f"more than {most:g}% of the calls timed out: {found}",
            "Raise timeout_ms or qos.depth, or lower the rate",
        )


def _losses(trials: list[Trial], suite: Suite, wiring: Wiring) -> _Faults:
    most = suite.loss_tolerance_percent
    if found := _past_tolerance(trials, most, "lost.topic", "received.topic", wiring.graph.topics):
        yield (
            f"more than {most:g}% of the messages were lost: {found}",
            _outgrown_segment(trials[-1], wiring) + remedy_for_loss(trials[-1]),
        )


def _outgrown_segment(trial: Trial, wiring: Wiring) -> str:
    """Of own nodes, whose transport does not show from outside."""
    largest = largest_burst_bytes([wiring.graph])
    on_fast_dds = wiring.graph.own_nodes and trial.evidence.get("rmw") == FAST_DDS
    if not on_fast_dds or largest <= STOCK_SEGMENT_BYTES:
        return ""
    return (
        f"Fast DDS's own segment is too small for {largest // 1024} KiB at once, so set "
        "shm_segment_bytes unless your profile has a larger one. "
    )


def _gaps_in_bag(trials: list[Trial], suite: Suite, wiring: Wiring) -> _Faults:
    topics, most = wiring.graph.topics, suite.loss_tolerance_percent
    if found := _past_tolerance(trials, most, "bag_missing.topic", "bag_messages.topic", topics):
        yield (
            f"the bag lacks more than {most:g}% of the messages: {found}",
            "The recorder or the disk cannot keep up. Set TMPDIR to a faster disk",
        )


def _shortfalls(trials: list[Trial], suite: Suite, wiring: Wiring) -> _Faults:
    # A message that is lost upstream triggers nothing, so both tolerances apply downstream.
    triggered = {t for each in wiring.callbacks if each.spec.causes for t in each.spec.outputs}
    senders = Counter(name for each in wiring.callbacks for name in each.spec.outputs)
    found = []
    for name, rate in _rates(wiring).items():
        if wiring.graph.own_nodes and not any(f"sent.topic.{name}" in t.metrics for t in trials):
            continue  # nobody heard it, or its loss says more
        loss_percent = suite.loss_tolerance_percent if name in triggered else 0
        share = 1 - (suite.skip_tolerance_percent + loss_percent) / 100
        due = rate * sum(each.phases.window_s or suite.duration_s for each in trials)
        sent = _total(trials, f"sent.topic.{name}") + _total(trials, f"calls.service.{name}")
        # Each window's edge may fall on either side of one message of each sender.
        if sent < due * share - len(trials) * senders[name]:
            found.append(f"{sent} of {due:.0f} on {name}")
    if found and wiring.graph.own_nodes:
        yield f"fewer messages were sent than the graph describes: {', '.join(found)}", ""
    elif found:
        yield (
            f"too few messages were sent: {', '.join(found)} "
            f"({_total(trials, 'skipped_ticks')} skipped ticks, "
            f"{_total(trials, 'unmatched_sets')} unmatched sets)",
            "The variant or the host cannot keep up with the graph",
        )
