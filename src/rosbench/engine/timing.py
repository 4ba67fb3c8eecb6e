"""Chooses a variant's warm-up and window: from its graph's timers, or by watching a pilot run."""

import contextlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from rosbench.analysis.same_work import in_words, is_work
from rosbench.analysis.stats import steady
from rosbench.analysis.stats.rhythm import Rhythm, rhythm_of
from rosbench.analysis.stats.steady import whole_periods_s
from rosbench.instruments.cpu import TreeMeter
from rosbench.machine.process_view import rss_mib
from rosbench.model.result import Timing, VariantResult
from rosbench.model.suite import OWN_NODES_KEYS, Settings, Suite
from rosbench.model.wiring import WiredCallback, Wiring, trigger_order
from rosbench.records.callbacks import Activity
from rosbench.records.join import Integers
from rosbench.records.own_nodes import Arrivals
from rosbench.workloads.base import workload_of
from rosbench.workloads.shared.run import LONGEST_PILOT_S

SHORTEST_PILOT_S = 30
_IDLE_S = 60
"""Processes that do nothing may be waiting for something, so they are given this long."""
_SAMPLE_S, _JUDGED_EVERY_S = 0.1, 5
_IDLE_PERCENT = 0.1
# Below these, an error is judged by its size and not by its share.
_LEAST_CPU, _LEAST_HZ, _LEAST_GROWTH_MIB, _LEAST_LATENCY_S = 0.005, 1, 4, 0.01
_UNSETTLED_WARMUP_S = 10
_LEAST_WINDOW_S = Suite.model_fields["duration_s"].default
_PILOT_KEYS = {*OWN_NODES_KEYS, "stack", "layout", "rmw", "transport", "callbacks"}

# These guesses only have to tell the work that matters from the work that does not.
_US_PER_MESSAGE, _US_PER_BYTE = 100, 0.001
_LONGEST_WINDOW_S = 60
# The rate of a timer up to this slow is worth a longer window, however little it costs.
_CHEAP_PERIOD_S = 5


def timing_of(suite: Suite, settings: Settings, wiring: Wiring) -> Timing | None:
    """Returns the window that the graph's timers need, or None if the suite's own will do."""
    if "duration_s" not in suite.automatic or settings.soak:
        return None
    if not workload_of(settings).follows_schedule:
        return None
    if (window_s := window_for(wiring, suite.duration_s)) == suite.duration_s:
        return None
    reason = "the window spans whole periods of the graph's slow timers"
    return Timing(warmup_s=suite.warmup_s, window_s=window_s, periodic=True, reason=reason)


def window_for(wiring: Wiring, least_s: float) -> float:
    """Returns a window that spans whole periods of the timers whose work matters."""
    costs = costs_by_period(wiring)
    total = sum(costs.values())
    weights = {period: cost / total for period, cost in costs.items()}
    if cheap := [period for period in weights if period <= _CHEAP_PERIOD_S]:
        weights[max(cheap)] = 1
    return whole_periods_s(weights, least_s, _LONGEST_WINDOW_S)


def costs_by_period(wiring: Wiring) -> dict[float, float]:
    """Returns the microseconds a second that each period's timers cost, with all they trigger."""
    graph, costs = wiring.graph, defaultdict[float, float](float)
    channels = graph.topics | graph.services
    periods_of: dict[str, set[float]] = {name: set() for name in channels}
    places = {name: place for place, name in enumerate(trigger_order(graph))}

    def after_its_causes(callback: WiredCallback) -> int:
        return max((places.get(name, 0) for name in callback.spec.causes), default=-1)

    for callback in sorted(wiring.callbacks, key=after_its_causes):
        spec = callback.spec
        if graph.nodes[callback.node].bag:
            continue  # A recording has no period.
        periods = {1 / spec.rate_hz} if spec.rate_hz else set()
        periods = periods.union(*(periods_of[name] for name in spec.causes))
        size = sum(channels[name].payload_bytes for name in spec.outputs)
        cost_us = spec.work_us + _US_PER_MESSAGE * (1 + len(spec.outputs)) + _US_PER_BYTE * size
        # A set of several triggers is complete only as often as the slowest of them comes.
        periods = {max(periods)} if periods and len(spec.trigger) > 1 else periods
        for name in spec.outputs:
            periods_of[name] |= periods
        for period in periods:
            costs[period] += cost_us / period
    return costs


def needs_pilot(suite: Suite, variant: VariantResult) -> bool:
    if not suite.automatic or (variant.timing and variant.timing.watched_s):
        return False
    return workload_of(variant.settings).needs_pilot(suite, variant)


def pilot_key(suite: Suite, variant: VariantResult) -> str:
    """Returns a key that is equal for variants which start and repeat alike, and share a pilot."""
    graph = suite.graph_of(variant.name)
    return graph.model_dump_json() + variant.settings.model_dump_json(include=_PILOT_KEYS)


class Watcher:
    """A watcher samples a pilot run from its construction on, until the load is steady.

    `outputs` returns the messages that the probes have received so far, and `activity` what the
    tracer has seen of each callback and topic.
    """

    def __init__(
        self,
        tree: TreeMeter,
        outputs: Callable[[], Iterable[Arrivals]] = tuple,
        activity: Callable[[], Mapping[str, Activity]] = dict,
    ) -> None:
        self._tree, self._outputs, self._activity = tree, outputs, activity
        self._began_ns = time.monotonic_ns()
        self._times_s, self._cpu_s, self._rss_mib = [0.0], [0.0], [0.0]
        self._sightings: dict[tuple[str, int], set[int]] = defaultdict(set)
        """Each process, by name and copy, was running at the samples with these numbers."""
        self.pids: list[int] = []
        """These processes were running at the last sample."""

    def watch(
        self,
        suite: Suite,
        sleep_until: Callable[[int], bool],
        check: Callable[[], None],
        longest_s: float = LONGEST_PILOT_S,
    ) -> Timing:
        """`sleep_until` is false once the processes end, and `check` runs every few seconds."""
        judged_s = 0.0
        while sleep_until(self._next_sample_ns()) and self._sample():
            if (seen_s := self._times_s[-1]) >= longest_s:
                break
            if seen_s >= judged_s + _JUDGED_EVERY_S:
                judged_s += _JUDGED_EVERY_S
                check()
                if seen_s >= SHORTEST_PILOT_S and is_final(timing := self._timing(suite, False)):
                    return timing
        else:  # The processes have ended, and spent their last second on shutting down.
            kept = max(2, int(np.searchsorted(self._times_s, self._times_s[-1] - 1)))
            del self._times_s[kept:], self._cpu_s[kept:], self._rss_mib[kept:]
        check()
        return self._timing(suite, is_last=True)

    def _next_sample_ns(self) -> int:
        """Samples less often where that is slow, so that it takes at most a tenth of the time."""
        spent_s = (time.monotonic_ns() - self._began_ns) / 1e9 - self._times_s[-1]
        return self._began_ns + round((self._times_s[-1] + max(_SAMPLE_S, 10 * spent_s)) * 1e9)

    def _sample(self) -> bool:
        at_s = (time.monotonic_ns() - self._began_ns) / 1e9
        usage = self._tree.usage()
        running = [member for member in usage.percent if member.running]
        names = Counter(member.name for member in running if not member.is_helper)
        for name, count in names.items():
            for copy in range(count):
                self._sightings[name, copy].add(len(self._times_s))
        self._cpu_s.append(self._cpu_s[-1] + sum(usage.by_name().values()) / 100 * usage.seconds)
        self._rss_mib.append(0)
        for member in running:
            with contextlib.suppress(OSError):  # It has ended since.
                self._rss_mib[-1] += rss_mib(member.pid)
        self._times_s.append(at_s)
        self.pids = [member.pid for member in running]
        return bool(running)

    def _timing(self, suite: Suite, is_last: bool) -> Timing:
        times_s, seen_s = np.array(self._times_s), self._times_s[-1]
        signals = [steady.Signal(times_s, np.array(self._cpu_s), _LEAST_CPU)]
        memory_mib = np.array([self._rss_mib[min(1, len(times_s) - 1)], *self._rss_mib[1:]])
        signals.append(steady.Signal(times_s, memory_mib, _LEAST_GROWTH_MIB, sets_window=False))
        for output in self._outputs():
            counts = np.searchsorted(np.sort(output.arrived_ns - self._began_ns) / 1e9, times_s)
            signals.append(steady.Signal(times_s, counts.astype(np.float64), _LEAST_HZ))
            if len(output.latency_ns):
                signals.append(latency_signal(output.paired_ns - self._began_ns, output.latency_ns))
        changed_s = steady.last_change_s(self._sightings.values(), self._times_s)
        rhythms = rhythms_of(activity := self._activity(), self._began_ns, seen_s)
        timing = choose_traced(suite, signals, changed_s, seen_s, is_last, rhythms)
        regular = (activity[part] for part, rhythm in rhythms.items() if rhythm.changed_s)
        firsts_s = [int(found.times_ns[0] - self._began_ns) / 1e9 for found in regular]
        timing.started_s = round(max([changed_s, *firsts_s]), 2)
        timing.period_s = max((rhythm.slow_period_s for rhythm in rhythms.values()), default=None)
        with_gaps = (key for key, at in self._sightings.items() if len(at) <= max(at) - min(at))
        timing.recurring = sorted({name for name, _ in with_gaps})
        last_seen = {name: max(at) for (name, copy), at in self._sightings.items() if not copy}
        gone = {name for name, place in last_seen.items() if place < len(times_s) - 1}
        timing.ended = sorted(gone - set(timing.recurring))
        timing.recurring += sorted(part for part, rhythm in rhythms.items() if rhythm.pauses)
        return timing


def rhythms_of(activity: Mapping[str, Activity], began_ns: int, seen_s: float) -> dict[str, Rhythm]:
    found = {}
    for part in filter(is_work, activity):
        times_ns = activity[part].times_ns - began_ns
        first, end = times_ns.searchsorted([0, round(seen_s * 1e9)])
        found[part] = rhythm_of(times_ns[first:end], seen_s) if end > first else Rhythm(pauses=True)
    return found


def latency_signal(arrived_ns: Integers, latency_ns: Integers) -> steady.Signal:
    """Returns a signal whose rate is each second's median latency, in seconds."""
    seconds = arrived_ns // 10**9
    with_messages = np.unique(seconds)
    medians = [np.median(latency_ns[seconds == second]) / 1e9 for second in with_messages]
    times_s = np.arange(LONGEST_PILOT_S + 2, dtype=np.float64)
    totals = np.cumsum(np.interp(times_s - 1, with_messages, medians))
    return steady.Signal(times_s, totals, _LEAST_LATENCY_S, sets_window=False)


def is_final(timing: Timing) -> bool:
    return timing.state == "steady" or (timing.state == "idle" and timing.watched_s >= _IDLE_S)


def choose(
    suite: Suite, signals: Sequence[steady.Signal], changed_s: float, seen_s: float, is_last: bool
) -> Timing:
    """Returns the lengths that suit the signals, of which the first is CPU time.

    A length is never below the suite's, and one that the user has set is kept.
    """
    least_s = suite.duration_s if "duration_s" in suite.automatic else _LEAST_WINDOW_S
    if found := steady.find(signals, changed_s, seen_s, least_s, is_last):
        # The next start may be slower than this one.
        warmup_s = math.ceil(2 * (1.1 * found.settled_s + suite.warmup_s)) / 2
        timing = Timing(
            warmup_s=warmup_s,
            window_s=found.window_s,
            periodic=found.is_periodic,
            reason=f"it had settled after {found.settled_s:.1f} s, and a window of "
            f"{found.window_s:g} s gave the same mean wherever it began",
        )
        loads = (signal for signal in signals if signal.sets_window)
        cpu, *outputs = (load.rates(np.array([seen_s / 2]), seen_s / 2)[0] for load in loads)
        if 100 * cpu < _IDLE_PERCENT and not any(outputs):
            timing.state = "idle"
            timing.reason = f"the processes used under {_IDLE_PERCENT:g}% of a core"
    else:
        timing = Timing(
            warmup_s=math.ceil(min(max(changed_s + 1, _UNSETTLED_WARMUP_S), seen_s / 2)),
            window_s=max(suite.duration_s, int(seen_s / 4)),
            state="unsettled",
            reason="its processes, CPU, memory, rates or latency kept changing",
        )
    if "warmup_s" not in suite.automatic:
        timing.warmup_s = suite.warmup_s
    if "duration_s" not in suite.automatic:
        timing.window_s = suite.duration_s
    timing.watched_s = round(seen_s, 1)
    return timing


def choose_traced(
    suite: Suite,
    signals: Sequence[steady.Signal],
    changed_s: float,
    seen_s: float,
    is_last: bool,
    rhythms: Mapping[str, Rhythm],
) -> Timing:
    """Returns lengths that also suit the regular callbacks and topics, however little they cost.

    They can prolong a pilot. Only the signals can leave it unsettled, since they show what matters.
    """
    timing = choose(suite, signals, changed_s, seen_s, is_last)
    if timing.state == "unsettled":
        return timing
    changes = [(rhythm.changed_s, part) for part, rhythm in rhythms.items()]
    last_s, part = max((c for c in changes if not is_last or c[0] <= seen_s / 2), default=(0, ""))
    if last_s > changed_s:
        later = choose(suite, signals, last_s, seen_s, is_last)
        if later.state == "unsettled" and not is_last:
            return later
        if later.state == "steady" and later.warmup_s > timing.warmup_s:
            timing = later
            timing.reason += f". The last to start or stop was {in_words(part)}"
    periods = [(rhythm.slow_period_s, part) for part, rhythm in rhythms.items()]
    period_s, part = max((p for p in periods if p[0] <= 1.01 * _CHEAP_PERIOD_S), default=(0, ""))
    if period_s and "duration_s" in suite.automatic:
        weights = {round(period_s, 2): 1.0} | ({timing.window_s: 1.0} if timing.periodic else {})
        window_s = whole_periods_s(weights, timing.window_s, SHORTEST_PILOT_S)
        if window_s != timing.window_s and timing.state == "steady":
            timing.reason += f". It takes {window_s:g} s to span whole periods of {in_words(part)}"
        timing.window_s, timing.periodic = window_s, True
    return timing


def for_both(one: Timing, other: Timing) -> Timing:
    """Returns a timing that suits both arms of a gate, so that they are measured alike."""
    chosen = max(one, other, key=lambda arm: (arm.state == "unsettled", arm.state != "idle"))
    periods = {arm.window_s: 1.0 for arm in (one, other) if arm.periodic}
    window_s = max(periods or (one.window_s, other.window_s))
    window_s = steady.whole_periods_s(periods, window_s, SHORTEST_PILOT_S)
    warmup_s = max(one.warmup_s, other.warmup_s)
    lengths: dict[str, object] = {"warmup_s": warmup_s, "window_s": window_s}
    lengths["periodic"] = bool(periods)
    lengths["recurring"] = sorted({*one.recurring, *other.recurring})
    if chosen.state == "steady" and one.reason != other.reason:
        lengths["reason"] = f"in one arm {one.reason}, and in the other {other.reason}"
    return chosen.model_copy(update=lengths)


def shortened(timing: Timing, suite: Suite, trial_s: float) -> Timing:
    """Returns a timing whose trials come as near to `trial_s` as is sound.

    The window still opens after all has started, and spans whole periods of the work. The rest of
    both lengths only evens out noise, which the interval of paired trials takes into account.
    """
    warmup_s, window_s = timing.warmup_s, timing.window_s
    if "warmup_s" in suite.automatic and timing.started_s is not None:
        warmup_s = min(warmup_s, 1.1 * timing.started_s + 2 * suite.warmup_s)
    # Bursts of lost messages can make CPU time look periodic, so the tracer's word counts for more.
    period_s = timing.period_s
    if "duration_s" in suite.automatic and (period_s is not None or not timing.periodic):
        whole_s = period_s * math.ceil(suite.duration_s / period_s) if period_s else 0
        window_s = min(window_s, whole_s or suite.duration_s)
    spare_s = timing.warmup_s + timing.window_s - warmup_s - window_s
    free_s = max(0, trial_s - warmup_s - window_s - (timing.overhead_s or 0))
    if free_s >= spare_s:
        return timing
    share = free_s / spare_s
    lengths = {
        "warmup_s": round(warmup_s + share * (timing.warmup_s - warmup_s), 2),
        "window_s": round(window_s + (0 if period_s else share * (timing.window_s - window_s)), 2),
        "reason": f"{timing.reason}. The trials were shortened to fit the budget",
    }
    return timing.model_copy(update=lengths)
