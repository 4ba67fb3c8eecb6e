"""Judges the callbacks, topics and chains of traced nodes, of which there may be thousands.

The work is one family of tests, and the chains are another. Each has a false-alarm rate of its own,
so neither takes power from the test of total CPU. A family has one finding that sums it up, and a
member has a finding only if it changed.
"""

import statistics
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from rosbench.analysis.compare.metric import (
    FALSE_ALARM_RATE,
    LATENCY,
    LEAST_DIFFERENCE,
    MEDIAN,
    NOT_SIGNIFICANT,
    TAIL,
    Samples,
    aligned,
    is_final,
    judge_metric,
    order_of,
)
from rosbench.analysis.same_work import (
    CALLBACK,
    LESS_WORK,
    RATE,
    RATE_PERCENT,
    UNSEEN_WORK,
    Counterparts,
    Work,
    in_words,
    less_work,
    listed,
)
from rosbench.analysis.stats.estimates import LEAST_TRIALS, by_round
from rosbench.model.judgement import Finding, Verdict
from rosbench.model.result import Pairing, VariantResult
from rosbench.model.suite import Gate
from rosbench.reason import Reason

WORK, CHAINS = "work", "chains"

_OF_A_CHAIN = {LATENCY: MEDIAN, "latency_p90_us": TAIL}
_KEPT_IN_BASELINES = (
    *(f"{RATE}.{scope}." for scope in ("callback", "topic")),
    *(f"{quantity}.subscription." for quantity in ("lost", "lost_percent", "received", LATENCY)),
    *(f"{name}.callback." for name in ("cpu_percent", "publish_cpu_percent", "duration_p50_us")),
    *(f"{quantity}.process." for quantity in ("cpu_percent", "middleware_cpu_percent")),
    *(f"{quantity}.chain." for quantity in _OF_A_CHAIN),
)
# A family of an unchanged program is in doubt at most this often. Early in a gate, a doubt only
# adds pairs.
_DOUBT_RATE, _EARLY_DOUBT_RATE = 0.02, 0.2
# A head that starts sooner may have one event fewer in every window, at the same rate.
_EDGE_EVENTS = 1.5
_LEAST_LOSS = 0.001
_MOST_ROWS = 10
_CPU, _OWN_CPU = "cpu_percent", "callbacks_cpu_percent"
_RISE_BY_CHANCE = 0.005
_IN_CALLBACKS = Reason(
    "in-callbacks", "the change is what the callbacks add. The total rose too, and varies more"
)
_FALTERS = Reason("falters", "steady in the base, and lower in several of the head's trials")


def compared_metrics(variant: VariantResult) -> list[str]:
    """Returns the tracer's metrics that a later comparison with this variant reads."""
    metrics = variant.summary if variant.discovered else ()
    return [metric for metric in metrics if metric.startswith(_KEPT_IN_BASELINES)]


@dataclass
class _Family:
    rows: list[Finding] = field(default_factory=list)
    noisy: list[str] = field(default_factory=list)
    """These metrics vary too much to rule out a change past their threshold."""

    def add(self, tests: list[Samples], correction: float) -> None:
        """Leaves out those whose figures all lie within the threshold, whichever arm has them."""
        tests = [it for it in tests if min(len(it.base), len(it.head)) >= LEAST_TRIALS]
        varied = [it for it in tests if _spans_its_threshold(it, [*it.base, *it.head])]
        for samples in varied:
            doubt_rate = _DOUBT_RATE if samples.is_final else _EARLY_DOUBT_RATE
            first = judge_metric(samples, len(varied) * FALSE_ALARM_RATE / doubt_rate)
            if first.verdict == "inconclusive" and _falters(samples):
                self.rows.append(first.mark("inconclusive", _FALTERS))
            elif first.verdict == "inconclusive":
                self.noisy.append(samples.metric)
            elif first.verdict != "unchanged":
                found = judge_metric(samples, len(varied) * correction)
                if first.verdict == found.verdict:
                    self.rows.append(found)
                elif first.verdict == "regressed":
                    self.rows.append(found.mark("inconclusive", NOT_SIGNIFICANT))

    def findings(self, summary: Finding, worse: Reason) -> list[Finding]:
        """Returns the summary, and the members that changed most. `worse` lacks their names."""
        order: list[Verdict] = ["regressed", "inconclusive", "improved"]
        rows = sorted(self.rows, key=lambda row: (order.index(row.verdict), -_size(row)))
        if rows and (verdict := rows[0].verdict) != "improved":
            parts = (row.metric.partition(".")[2] for row in rows if row.verdict == verdict)
            names = listed(list(map(in_words, dict.fromkeys(parts))))
            perhaps = "perhaps " * (verdict == "inconclusive")
            summary.mark(verdict, Reason(worse.code, f"{perhaps}{worse.cause} in {names}"))
        elif self.noisy and not summary.reason:
            cause = f"a small change would not be seen in what varies much: {listed(self.noisy)}"
            summary.mark("unchanged", Reason("wide-spread", cause))
        return [summary, *rows[:_MOST_ROWS]]


def _spans_its_threshold(samples: Samples, figures: Sequence[float]) -> bool:
    low, high = min(figures), max(figures)
    return high - low > max(samples.floor, low * samples.threshold_percent / 100)


def _falters(samples: Samples) -> bool:
    """Tells whether a rate varies only in the head, and is lower even without its worst trial."""
    if samples.sign > 0 or _spans_its_threshold(samples, samples.base):
        return False
    before, after = statistics.fmean(samples.base), statistics.fmean(sorted(samples.head)[1:])
    return after < before and _spans_its_threshold(samples, [before, after])


def _size(row: Finding) -> float:
    """Ranks a change in the graph itself first, since the others may follow from it."""
    base, head = row.base or 0, row.head or 0
    return 2 if row.p is None else abs(head - base) / (max(base, head) or 1)


class TracedArms:
    """These are the base and the head of one variant. Both must have been traced."""

    def __init__(self, base: VariantResult, head: VariantResult, pairing: Pairing | None) -> None:
        self.base, self.head, self.is_paired = base, head, bool(pairing)
        self.before, self.after = Work(base.trials), Work(head.trials)
        self.both = Counterparts(self.before, self.after)
        self._is_final = is_final(base, pairing)
        self._trials = len(self.before.trials), len(self.after.trials)

    def findings(self, gate: Gate, tested: Collection[str], correction: float) -> list[Finding]:
        """Judges what is not `tested` already. Named metrics replace losses and chains."""
        if not any(self.before.median(f"{RATE}.{part}") for part in self.before.parts):
            return []  # Nodes that do nothing show no work.
        if (count := min(self._trials)) < LEAST_TRIALS:
            cause = f"{count} of each, and it takes {LEAST_TRIALS} trials"
            if found := less_work(self.after, self.before):
                cause += f". So far, {found}"
            return [self._summary(WORK).mark("inconclusive", Reason("too-few-trials", cause))]
        work, chains = _Family(list(self._changes_of_the_graph(tested))), _Family()
        tested = {*tested, *(row.metric for row in work.rows)}
        tests = [*self._rates(), *(() if gate.metrics else self._losses(gate))]
        work.add([samples for samples in tests if samples.metric not in tested], correction)
        # More runs of a callback are no gain, and CPU shows if they cost anything.
        work.rows = [r for r in work.rows if r.verdict != "improved" or r.metric.startswith("lost")]
        summary = self._summary(WORK).mark("unchanged", self._unseen_work())
        rows = work.findings(summary, Reason(LESS_WORK, "the head does less work"))
        if not gate.metrics and (latencies := list(self._chains())):
            chains.add(latencies, correction)
            rows += chains.findings(self._summary(CHAINS), Reason("slower", "the head is slower"))
        return rows

    def regression_in_callbacks(
        self, total: Finding, samples: Samples, correction: float
    ) -> Finding | None:
        """Judges a noisy total of CPU again, by how much more the callbacks' own code takes.

        That is far steadier than the middleware around it. The total must have risen too, and
        perhaps by as much, since work may only have moved into a callback.
        """
        if total.metric != _CPU or total.verdict != "inconclusive" or (total.change or 0) <= 0:
            return None
        if (judge_metric(samples).p or 0) >= _RISE_BY_CHANCE:
            return None
        whole, before = by_round(self.base, _CPU), by_round(self.base, _OWN_CPU)
        after = by_round(self.head, _OWN_CPU)
        if not (self.is_paired and whole.keys() <= before.keys()):
            return None
        with_rise = {n: whole[n] + after[n] - before[n] for n in whole if n in after}
        rise = self._samples(_CPU, (whole, with_rise), samples.threshold_percent, samples.floor)
        found = judge_metric(rise, correction)
        if found.verdict != "regressed" or (found.ci_low or 0) > (total.ci_high or 0):
            return None
        found.head = total.head
        return found.mark("regressed", _IN_CALLBACKS)

    def notes(self) -> Iterator[str]:
        name, renamed = self.base.name, self.both.renamed
        slower = {pair.part for pair in self.both.pairs if pair.periods_ms}
        if names := [
            f"{in_words(old)} as {new.partition('.')[2]}"
            for old, new in sorted(renamed.items())
            if old not in slower
        ]:
            yield f"In {name}, the head has other names, and is compared with {listed(names)}."
        if new := self.after.parts.keys() - self.before.parts.keys() - set(renamed.values()):
            yield f"In {name}, only the head has {listed(list(map(in_words, sorted(new))))}."

    def gaps(self) -> Iterator[str]:
        """Yields the faults in traced nodes that no finding would have shown."""
        before, after = self.before.graph, self.after.graph
        if untraced := sorted({*before.untraced, *after.untraced}):
            yield f"the callbacks of {listed(untraced)}, because they were not traced"
        if rare := [
            in_words(pair.part)
            for pair in self.both.pairs
            if 0 < self.before.median(pair.rates[0]) <= self._edge_per_s(pair.part)
        ]:
            yield f"a lower rate of {listed(rare)}, because a window has too few of their events"
        if gone := [name for name in before.chains if name not in self.both.chains]:
            yield f"the latency of {listed(gone)}, because the head has no such chain"
        if inferred := [name for name, chain in before.chains.items() if chain.is_inferred]:
            yield f"a delay of {listed(inferred)} by less than a period of a cached input"

    def _summary(self, metric: str) -> Finding:
        return Finding(
            variant=self.base.name, metric=metric, verdict="unchanged", trials=self._trials
        )

    def _samples(
        self, metric: str, figures: tuple[dict[int, float], ...], percent: float, floor: float
    ) -> Samples:
        return Samples(
            self.base.name,
            metric,
            percent,
            *aligned(figures[0], figures[1], self.is_paired),
            paired=self.is_paired,
            floor=floor,
            is_final=self._is_final,
            covariates=order_of(metric, figures[0], figures[1]),
        )

    def _changes_of_the_graph(self, tested: Collection[str]) -> Iterator[Finding]:
        for pair in self.both.pairs:
            if pair.change and pair.rates[0] not in tested:
                found = self._summary(pair.rates[0])
                found.base = round(self.before.median(pair.rates[0]), 4)
                found.head = round(self.after.median(pair.rates[1]), 4)
                code = "slower-timer" if pair.periods_ms else "missing-work"
                yield found.mark("regressed", Reason(code, f"in the head, {pair.change}"))

    def _edge_per_s(self, part: str) -> float:
        window_s = min(self.before.window_s, self.after.window_s)
        return _EDGE_EVENTS * self.before.burst(part) / window_s

    def _rates(self) -> Iterator[Samples]:
        for pair in self.both.pairs:
            figures = self.before.by_round(pair.rates[0]), self.after.by_round(pair.rates[1])
            yield self._samples(pair.rates[0], figures, RATE_PERCENT, self._edge_per_s(pair.part))

    def _losses(self, gate: Gate) -> Iterator[Samples]:
        scale = self.before.window_s / self.after.window_s
        for pair in self.both.losses():
            before, after = pair.of_subscription("lost")
            scaled = {number: lost * scale for number, lost in self.after.by_round(after).items()}
            received = self.before.median(pair.of_subscription("received")[0])
            floor = max(LEAST_DIFFERENCE, _LEAST_LOSS * received)
            figures = self.before.by_round(before), scaled
            yield self._samples(before, figures, gate.threshold_percent, floor)

    def _chains(self) -> Iterator[Samples]:
        for name, counterpart in self.both.chains.items():
            chain = self.before.graph.chains[name]
            # How old a cached message is depends on when each node happened to start.
            rates = (
                self.before.median(f"{RATE}.topic.{h.topic}") for h in chain.hops if h.inferred
            )
            phase_us = sum(1e6 / rate for rate in rates if rate)
            for quantity, threshold in _OF_A_CHAIN.items():
                metric, after = (f"{quantity}.chain.{it}" for it in (name, counterpart))
                figures = by_round(self.base, metric), by_round(self.head, after)
                if min(map(len, figures)) >= LEAST_TRIALS:
                    floor = threshold.floor + phase_us
                    yield self._samples(metric, figures, threshold.percent or 0, floor)

    def _unseen_work(self) -> Reason | None:
        """Returns why a saving could still come from work that the head leaves undone."""
        callbacks = (part for part in self.before.parts if part.startswith(CALLBACK))
        unknown = [part for part in callbacks if not self.before.typical(f"{RATE}.{part}")]
        if parts := [*unknown, *self.both.unseen]:
            names = listed(list(map(in_words, parts)))
            return Reason(UNSEEN_WORK, f"the tracer has no figure for {names}")
        # A process whose callbacks are not traced may still show its work by its topics.
        working = (part for part in self.before.parts if self.before.always_ran(part))
        shown = set[str]().union(*map(self.before.processes, working))
        untraced = sorted({*self.before.graph.untraced, *self.after.graph.untraced} - shown)
        saved = sum(self._saving(f"cpu_percent.process.{name}") for name in untraced)
        if untraced and saved > self._saving("cpu_percent") / 2 > 0:
            return Reason(UNSEEN_WORK, f"the head saves most in {listed(untraced)}, with no trace")
        return None

    def _saving(self, metric: str) -> float:
        return self.before.median(metric) - self.after.median(metric)
