"""Rate, latency and loss of the user's own nodes, pairing output with input by header stamp."""

from dataclasses import dataclass, field

import numpy as np

from rosbench.meters.delivery import Integers, Window, delivery, joined, look_up, published
from rosbench.meters.records import RECORD, Kind, Log, Records
from rosbench.meters.timeline import MOST_FOLLOWED, follow
from rosbench.model.message_types import CLOCK
from rosbench.model.metrics import Readings, statistic_of
from rosbench.model.wiring import Wiring

_NO_INPUT = "no probe feeds it"
_NO_STAMP = "no message had an input's header stamp"
_ON_A_TIMER = "a timer publishes it, so not every input has an output"


@dataclass(frozen=True)
class Output:
    """A topic that probes listen to, over all its listeners."""

    topic: str
    arrivals: float
    """In the window, at each listener."""
    ever_heard: bool
    unnamed_inputs: int
    """They have no stamp of their own, and so are left out of its latency and loss."""
    latency_ns: Integers
    arrived_ns: list[Integers] = field(default_factory=list)
    """When those messages came, in parts."""
    lost: int = 0
    why_no_latency: str | None = None
    why_no_loss: str | None = None
    reaction_ns: Integers | None = None
    """Where no stamp pairs them: from the newest input before each message, to its arrival."""

    @property
    def is_unpaired(self) -> bool:
        return self.why_no_latency == _NO_STAMP


def outputs(log: Log, wiring: Wiring, window: Window) -> list[Output]:
    return [
        _output(topic, *_origins(topic, wiring), log, wiring, window)
        for topic in wiring.graph.listened_topics
    ]


def measure_outputs(
    found: list[Output], log: Log, wiring: Wiring, window: Window, readings: Readings
) -> dict[str, Integers]:
    """Returns the distributions of latency."""
    seconds = (window.close_ns - window.open_ns) / 1e9
    values = readings.values
    distributions = {}
    for each in found:
        part = f".topic.{each.topic}"
        values[f"rate_per_s{part}"] = each.arrivals / seconds
        if each.why_no_loss:
            readings.add_absent(f"lost{part}", each.why_no_loss)
            if any(c.spec.rate_hz and each.topic in c.spec.publish for c in wiring.callbacks):
                values[f"sent{part}"] = each.arrivals  # which holds it to that timer's rate
        else:
            values[f"lost{part}"], values[f"received{part}"] = each.lost, len(each.latency_ns)
        if each.why_no_latency:
            readings.add_absent(statistic_of(f"latency{part}", "p50"), each.why_no_latency)
        else:
            distributions[f"latency{part}"] = each.latency_ns
    if distributions:
        distributions["latency"] = joined(list(distributions.values()))
        arrivals = [part for each in found for part in each.arrived_ns]
        readings.series |= follow("latency", distributions["latency"], arrivals, window)
    for each in found:
        if each.reaction_ns is not None:
            distributions[f"reaction.topic.{each.topic}"] = each.reaction_ns
    if counted := [each for each in found if not each.why_no_loss]:
        values["lost"] = sum(each.lost for each in counted)
        values["received"] = sum(len(each.latency_ns) for each in counted)
    for topic in filter(lambda name: _is_fed(name, wiring), wiring.graph.topics):
        sent = int(np.sum(window.holds(published(log, wiring, topic)["time"])))
        values[f"sent.topic.{topic}"] = sent
        values.setdefault(f"rate_per_s.topic.{topic}", sent / seconds)
    for index, (name, (first, *_, last)) in enumerate(wiring.graph.chains.items()):
        chain = _output(last, {first}, _origins(last, wiring)[1], log, wiring, window)
        distributions[f"latency.chain.{name}"] = chain.latency_ns
        if index < MOST_FOLLOWED:
            named = f"latency.chain.{name}"
            readings.series |= follow(named, chain.latency_ns, chain.arrived_ns, window)
    return distributions


def _is_fed(topic: str, wiring: Wiring) -> bool:
    return any(not wiring.graph.nodes[each.node].own for each in wiring.writers[topic])


def _origins(topic: str, wiring: Wiring) -> tuple[set[str], bool]:
    """The fed topics whose stamps it should carry, and whether it has a message for each."""
    found, one_for_each, pending = set(), True, [topic]
    clocks = {name for name, each in wiring.graph.topics.items() if each.type == CLOCK}
    for name in pending:
        if _is_fed(name, wiring):
            found.add(name)
        for each in wiring.callbacks:
            if name in each.spec.publish and wiring.graph.nodes[each.node].own:
                # A clock tells the time, and is no input that an output answers.
                one_for_each &= not clocks.issuperset(each.spec.trigger)
                read = [n for n in (*each.spec.trigger, *each.spec.latest) if n not in clocks]
                pending += [first for first in read[:1] if first not in pending]
    return found, one_for_each


def _inputs(topics: set[str], log: Log, wiring: Wiring) -> tuple[Records, int]:
    """Those that a stamp names, in order of time, and how many have no stamp of their own.

    Of one callback's messages, the first counts.
    """
    fed = [published(log, wiring, name) for name in topics]
    sent = np.concatenate([np.empty(0, RECORD), *map(_with_own_stamps, fed)])
    unnamed = sum(map(len, fed)) - len(sent)
    sent = sent[np.argsort(sent["time"], kind="stable")]
    return sent[np.sort(np.unique(sent["id"], return_index=True)[1])], unnamed


def _with_own_stamps(sent: Records) -> Records:
    """A bag may repeat a stamp, or leave it at zero."""
    stamps, counts = np.unique(sent["id"], return_counts=True)
    named: Records = sent[np.isin(sent["id"], stamps[(counts == 1) & (stamps != 0)])]
    return named


def _reactions(heard: Records, origins: set[str], log: Log, wiring: Wiring) -> Integers:
    """This is the latency, as long as a node answers before its next input is published."""
    sent_ns = np.sort(joined([published(log, wiring, name)["time"] for name in origins]))
    newest = sent_ns.searchsorted(heard["time"]) - 1
    found: Integers = heard["time"][newest >= 0] - sent_ns[newest[newest >= 0]]
    return found


def _output(
    topic: str, origins: set[str], one_for_each: bool, log: Log, wiring: Wiring, window: Window
) -> Output:
    listeners = [each for each in wiring.readers[topic] if not wiring.graph.nodes[each.node].own]
    heard = [log.of(Kind.RECEIVE, each.id) for each in listeners]
    every = np.concatenate([np.empty(0, RECORD), *heard])
    inside = every[window.holds(every["time"])]
    sent, unnamed = _inputs(origins, log, wiring)
    counts = topic, len(inside) / max(1, len(listeners)), len(every) > 0, unnamed
    if not np.any(np.isin(every["id"], sent["id"])):
        reason = _NO_STAMP if origins else _NO_INPUT
        reactions = _reactions(inside, origins, log, wiring) if origins and one_for_each else None
        return Output(
            *counts, joined([]), why_no_latency=reason, why_no_loss=reason, reaction_ns=reactions
        )
    if not one_for_each:
        found, places = look_up(sent["id"], inside["id"])
        ages = inside["time"][found] - sent["time"][places]
        return Output(*counts, ages, [inside["time"][found]], why_no_loss=_ON_A_TIMER)
    due = sent[window.holds(sent["time"])]
    fates = [delivery(each, due, records) for each, records in zip(listeners, heard, strict=True)]
    latency, arrivals = joined([e.latency_ns for e in fates]), [e.arrived_ns for e in fates]
    return Output(*counts, latency, arrivals, sum(e.lost for e in fates))
