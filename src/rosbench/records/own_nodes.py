"""This join measures the user's own nodes, and pairs outputs with inputs by their header stamps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rosbench.analysis.stats.distribution import Distribution
from rosbench.model.message_types import CLOCK
from rosbench.model.metrics import Readings, statistic_of
from rosbench.model.wiring import Endpoint, Wiring
from rosbench.records.buffer import RECORD, Batch, Kind, Records, concatenate, select
from rosbench.records.join import (
    MOST_SERIES,
    Integers,
    Join,
    Mask,
    Samples,
    Window,
    first_occurrences,
    joined,
    look_up,
)

_NO_INPUT = "no probe feeds it"
_NO_STAMP = "no message had an input's header stamp"
_PARTLY_STAMPED = "it answers several inputs, and only some messages had an input's header stamp"
_ON_A_TIMER = "a timer publishes it, so not every input has an output"

_RECENT_INPUTS = 2**14
"""A soak pairs an output with one of this many of the newest inputs."""
# An output has stopped if it came often enough to show its pace, and is now far behind that.
_LEAST_ARRIVALS, _SILENT_GAPS, _SHORTEST_SILENCE_NS = 10, 10, 10 * 10**9


@dataclass(frozen=True)
class Output:
    """An output is a topic that probes listen to. Its counts are over all its listeners."""

    topic: str
    arrivals: float
    """Each listener had this many in the window, on average."""
    ever_heard: bool
    unnamed_inputs: int
    """These inputs have no stamp of their own, and so are left out of the latency and loss."""
    received: int
    """These messages had an input's stamp."""
    lost: int
    no_latency_reason: str | None
    no_loss_reason: str | None

    @property
    def is_unpaired(self) -> bool:
        return self.no_latency_reason == _NO_STAMP


@dataclass(frozen=True)
class Arrivals:
    """These are the times and the latencies of one output's messages."""

    arrived_ns: Integers
    """Its first listener had a message at each of these times."""
    paired_ns: Integers
    """The messages that have a latency came at these times."""
    latency_ns: Integers


@dataclass(frozen=True)
class _Route:
    """A route leads from fed topics, through the user's nodes, to a topic that probes listen to."""

    topic: str
    listeners: list[Endpoint]
    inputs: set[str]
    """The output should carry the stamps of these fed topics."""
    answers_every_input: bool


def _is_fed(topic: str, wiring: Wiring) -> bool:
    return any(not wiring.graph.nodes[writer.node].own for writer in wiring.writers[topic])


def _route_to(topic: str, wiring: Wiring) -> _Route:
    nodes, inputs, answers_every_input, upstream = wiring.graph.nodes, set(), True, [topic]
    clocks = {name for name, spec in wiring.graph.topics.items() if spec.type == CLOCK}
    for name in upstream:
        if _is_fed(name, wiring):
            inputs.add(name)
        for callback in wiring.callbacks:
            if name in (spec := callback.spec).publish and nodes[callback.node].own:
                # A clock tells the time, and is no input that an output answers.
                answers_every_input &= not clocks.issuperset(spec.trigger)
                read = [source for source in (*spec.trigger, *spec.latest) if source not in clocks]
                upstream += [first for first in read[:1] if first not in upstream]
    listeners = [reader for reader in wiring.readers[topic] if not nodes[reader.node].own]
    return _Route(topic, listeners, inputs, answers_every_input)


def _published(batch: Batch, topic: str, wiring: Wiring) -> Records:
    return concatenate(batch.of(Kind.PUBLISH, writer.id) for writer in wiring.writers[topic])


def _with_own_stamps(sent: Records) -> Records:
    """Leaves out the messages whose stamp is repeated or zero, as those of a bag may be."""
    stamps, counts = np.unique(sent["id"], return_counts=True)
    return select(sent, np.isin(sent["id"], stamps[(counts == 1) & (stamps != 0)]))


class _Pairing:
    """A pairing follows one route, and remembers its inputs from batch to batch."""

    def __init__(self, route: _Route, wiring: Wiring, exact: bool) -> None:
        self.route, self._wiring, self._exact = route, wiring, exact
        # These have their full size from the start, or their filling would look like a leak.
        self._inputs: Records = np.zeros(0 if exact else _RECENT_INPUTS, RECORD)
        self._inputs["id"] = self._inputs["time"] = -1
        self._answered = np.zeros((len(route.listeners), len(self._inputs)), bool)
        self._heard = self._arrivals = self._unnamed = self._received = self._expected = 0
        self._last_sent_ns = joined([])
        self._last_heard_ns = self._longest_gap_ns = 0
        self.is_paired = self._has_own_stamps = False
        self.reaction = Distribution(exact)
        """Where no stamp pairs them, this runs from the newest input to each output."""

    def add(self, batch: Batch, window: Window) -> Arrivals:
        fed = [_published(batch, topic, self._wiring) for topic in sorted(self.route.inputs)]
        sent = self._new_inputs(fed)
        heard = [batch.of(Kind.RECEIVE, listener.id) for listener in self.route.listeners]
        every = concatenate(heard)
        inside, inputs = window.inside(every), concatenate([self._inputs, sent])
        answered = np.pad(self._answered, ((0, 0), (0, len(sent))))
        self.is_paired = self.is_paired or bool(look_up(inputs["id"], every["id"])[0].any())
        if len(self.route.inputs) > 1 and not self._unnamed:
            self._has_own_stamps |= not look_up(inputs["id"], inside["id"])[0].all()
        if self.route.answers_every_input:
            answers = [
                _first_answers(inputs, row, received, window)
                for row, received in zip(answered, heard, strict=True)
            ]
            sent_ns, paired_ns = (joined([answer[n] for answer in answers]) for n in range(2))
            if not self.is_paired:
                self._add_reactions(inside["time"], concatenate(fed)["time"])
        else:
            found, places = look_up(inputs["id"], inside["id"])
            sent_ns, paired_ns = inputs["time"][places], inside["time"][found]
        if self._exact:
            self._inputs, self._answered = inputs, answered
        else:
            self._inputs[:], self._answered[:] = inputs[len(sent) :], answered[:, len(sent) :]
        self._expected += len(heard) * len(window.inside(sent))
        self._arrivals += len(inside)
        self._received += len(paired_ns)
        self._note_gaps(np.sort(every["time"]))
        return Arrivals(
            joined([first["time"] for first in heard[:1]]), paired_ns, paired_ns - sent_ns
        )

    def missing_since(self, sent_ns: int, window: Window) -> int:
        if self._has_own_stamps or not (self.is_paired and self.route.answers_every_input):
            return 0
        due = window.holds(self._inputs["time"]) & (self._inputs["time"] >= sent_ns)
        return int(np.count_nonzero(due & ~self._answered))

    def output(self, in_flight: int) -> Output:
        no_latency = None if self.is_paired else _NO_STAMP if self.route.inputs else _NO_INPUT
        no_loss = no_latency or (None if self.route.answers_every_input else _ON_A_TIMER)
        no_loss = no_loss or (_PARTLY_STAMPED if self._has_own_stamps else None)
        return Output(
            topic=self.route.topic,
            arrivals=self._arrivals / max(1, len(self.route.listeners)),
            ever_heard=self._heard > 0,
            unnamed_inputs=self._unnamed,
            received=self._received,
            lost=0 if no_loss else self._expected - self._received - in_flight,
            no_latency_reason=no_latency,
            no_loss_reason=no_loss,
        )

    def stopped_at_ns(self, now_ns: int) -> int | None:
        patience_ns = max(_SHORTEST_SILENCE_NS, _SILENT_GAPS * self._longest_gap_ns)
        stopped = self._arrivals >= _LEAST_ARRIVALS and now_ns > self._last_heard_ns + patience_ns
        return self._last_heard_ns if stopped else None

    def _new_inputs(self, fed: list[Records]) -> Records:
        """Returns the inputs in order of time. Of one callback's messages, the first counts."""
        sent = concatenate(map(_with_own_stamps, fed))
        self._unnamed += sum(map(len, fed)) - len(sent)
        sent = sent.take(np.argsort(sent["time"], kind="stable"))
        is_known = look_up(self._inputs["id"], sent["id"])[0]
        return select(sent, first_occurrences(sent["id"]) & ~is_known)

    def _add_reactions(self, arrived_ns: Integers, sent_ns: Integers) -> None:
        """Adds what is the latency, as long as a node answers before its next input is sent."""
        sent_ns = np.sort(joined([self._last_sent_ns, sent_ns]))
        newest = sent_ns.searchsorted(arrived_ns) - 1
        self.reaction.add(arrived_ns[newest >= 0] - sent_ns[newest[newest >= 0]])
        self._last_sent_ns = sent_ns[-1:]

    def _note_gaps(self, times_ns: Integers) -> None:
        if len(times_ns):
            gaps = np.diff(times_ns, prepend=self._last_heard_ns if self._heard else times_ns[0])
            self._longest_gap_ns = max(self._longest_gap_ns, int(gaps.max()))
            self._last_heard_ns, self._heard = int(times_ns[-1]), self._heard + len(times_ns)


def _first_answers(
    inputs: Records, answered: Mask, received: Records, window: Window
) -> tuple[Integers, Integers]:
    """Marks the inputs that one listener has now had an answer to.

    Returns when those of the window were sent, and when their first answers came.
    """
    found, places = look_up(inputs["id"], received["id"])
    counted = ~answered[places] & first_occurrences(places) & window.holds(inputs["time"][places])
    answered[places] = True
    return inputs["time"][places[counted]], received["time"][found][counted]


class OwnNodesJoin(Join):
    """This join gives the rate, latency and loss of each output, and the latency of each chain.

    A bag may repeat a stamp at any later time, and the earlier input then does not count either. So
    an exact join keeps its batches, and pairs them as one when it is next asked. A soak plays no
    bag, and pairs each batch as it comes.
    """

    def __init__(self, wiring: Wiring, *, exact: bool) -> None:
        super().__init__(wiring, exact)
        self._routes = [_route_to(topic, wiring) for topic in wiring.graph.listened_topics]
        self._chain_routes = {
            name: replace(_route_to(last, wiring), inputs={first})
            for name, (first, *_, last) in wiring.graph.chains.items()
        }
        self._kept: list[Records] = []
        self._is_stale = False
        self._start_over()

    def set_window(self, window: Window) -> None:
        super().set_window(window)
        self._is_stale = self.exact

    def outputs(self, until_ns: int | None = None) -> list[Output]:
        in_flight = self.in_flight(self.window.close_ns if until_ns is None else until_ns)
        return [pairing.output(in_flight[pairing.route.topic]) for pairing in self._pairings()]

    def arrivals(self) -> list[Arrivals]:
        """Returns each output's messages: all of an exact join's, or those of the last batch."""
        self._pairings()
        return self._arrivals

    def stopped_outputs(self, now_ns: int) -> Iterator[tuple[str, float]]:
        """Yields each output that has stopped, with the seconds of the window that it lasted.

        A mean over hours would hide that a node hangs.
        """
        for pairing in self._pairings():
            if (last_ns := pairing.stopped_at_ns(now_ns)) is not None:
                yield pairing.route.topic, max(0, last_ns - self.window.open_ns) / 1e9

    def totals(self, until_ns: int) -> dict[str, int]:
        """Returns only what is known: without a paired output there is no count of loss."""
        outputs = self.outputs(until_ns)
        counts = {"sent": self._sent.total()} if self._sent else {}
        counts |= {f"heard.topic.{output.topic}": round(output.arrivals) for output in outputs}
        return counts | _received_and_lost(outputs)

    def _add(self, batch: Batch) -> None:
        if not self._is_waiting:
            return
        if self.exact:
            self._kept += [batch.all(kind).copy() for kind in (Kind.PUBLISH, Kind.RECEIVE)]
            self._is_stale = True
        else:
            self._pair(batch)

    def _pairings(self) -> list[_Pairing]:
        """Returns the outputs' pairings, brought up to date."""
        if self._is_stale:
            self._start_over()
            self._pair(Batch(self._kept))
            self._is_stale = False
        return self._outputs

    def _start_over(self) -> None:
        wiring, exact = self.wiring, self.exact
        self.samples = Samples(exact)
        self._outputs = [_Pairing(route, wiring, exact) for route in self._routes]
        self._chains = {name: _Pairing(r, wiring, exact) for name, r in self._chain_routes.items()}
        self._sent = Counter({topic: 0 for topic in wiring.graph.topics if _is_fed(topic, wiring)})
        self._pair(Batch([]))

    def _pair(self, batch: Batch) -> None:
        samples, window = self.samples, self.window
        for topic in self._sent:
            self._sent[topic] += len(window.inside(_published(batch, topic, self.wiring)))
        self._arrivals = [pairing.add(batch, window) for pairing in self._outputs]
        for pairing, arrivals in zip(self._outputs, self._arrivals, strict=True):
            route, reaction = pairing.route, f"reaction.topic.{pairing.route.topic}"
            if pairing.is_paired:
                samples.distributions.pop(reaction, None)
                samples[f"latency.topic.{route.topic}"].add(arrivals.latency_ns)
                self._add_latency(arrivals.latency_ns, arrivals.paired_ns)
            elif route.inputs and route.answers_every_input:
                samples.distributions[reaction] = pairing.reaction
        for number, (chain, pairing) in enumerate(self._chains.items()):
            name, arrivals = f"latency.chain.{chain}", pairing.add(batch, window)
            samples[name].add(arrivals.latency_ns)
            if number < MOST_SERIES:
                samples.add_to_series(name, arrivals.latency_ns, arrivals.paired_ns, window)

    def _missing_since(self, sent_ns: int) -> Counter[str]:
        return Counter(
            {p.route.topic: p.missing_since(sent_ns, self.window) for p in self._pairings()}
        )

    def _write(self, readings: Readings, until_ns: int) -> None:
        values, outputs = readings.values, self.outputs(until_ns)
        seconds = (until_ns - self.window.open_ns) / 1e9
        timers = [callback.spec for callback in self.wiring.callbacks if callback.spec.rate_hz]
        for output in outputs:
            part = f".topic.{output.topic}"
            values[f"rate_per_s{part}"] = output.arrivals / seconds
            if output.no_loss_reason:
                readings.add_absent(f"lost{part}", output.no_loss_reason)
                if any(output.topic in timer.publish for timer in timers):
                    values[f"sent{part}"] = output.arrivals  # This holds it to that timer's rate.
            else:
                values[f"lost{part}"], values[f"received{part}"] = output.lost, output.received
            if output.no_latency_reason:
                readings.add_absent(statistic_of(f"latency{part}", "p50"), output.no_latency_reason)
        values.update(_received_and_lost(outputs))
        for topic, count in self._sent.items():
            values[f"sent.topic.{topic}"] = count
            values.setdefault(f"rate_per_s.topic.{topic}", count / seconds)
        if self._sent and not self.exact:  # Only a soak's summary shows these.
            values |= {"sent": self._sent.total(), "sent_per_s": self._sent.total() / seconds}


def _received_and_lost(outputs: list[Output]) -> dict[str, int]:
    """Adds up the outputs whose loss is known, and returns nothing if there are none."""
    if not (counted := [output for output in outputs if not output.no_loss_reason]):
        return {}
    return {
        "lost": sum(output.lost for output in counted),
        "received": sum(output.received for output in counted),
    }
