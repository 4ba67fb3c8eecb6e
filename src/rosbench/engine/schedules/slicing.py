"""Decides which variants can take turns in slices, and which of them do so together.

A variant must first look fit by its settings. Its first trial is then a whole one, which shows
whether its work is light and prompt enough to fit into slices.
"""

from rosbench.engine.plan import Plan, runnable
from rosbench.engine.timing import needs_pilot, window_for
from rosbench.model import kinds
from rosbench.model.host import Host
from rosbench.model.metrics import OF_A_WINDOW, quantity_of
from rosbench.model.provenance import CLOSED
from rosbench.model.result import Timing, Trial, VariantResult
from rosbench.model.suite import LENGTHS, Suite
from rosbench.model.wiring import Wiring
from rosbench.reason import BUSY_IN_PAUSES, NOT_SLICED, Reason
from rosbench.suite import catalog, placement

_WINDOW_S = 1
_LONGEST_PERIOD_S = 0.5
_MOST_CPU_PERCENT = 40
# Together these let a tick's work end within the margin that is read after a slice.
_MOST_WORK_US, _MOST_LATENCY_US = 10_000, 15_000
_MOST_TOGETHER = 16
# Trials that take turns warm up at once, and are in memory at once. They may take these shares.
_SHARE_OF_CORES, _SHARE_OF_MEMORY = 0.5, 0.25
# With any of these, a variant has load or effects beside its timers' work, or is there for a tail.
_NEED_WHOLE_TRIALS = (
    *("soak", "highest_rate", "stress", "record", "log_per_callback", "may_lose"),
    *("priority", "lock_memory", "memory_limit_bytes"),
)
_NOT_IN_SLICES = ("_p99_us", "_p999_us", "_max_us", "pss_mib")


def shorten_windows(plan: Plan, has_cpufreq: bool) -> None:
    """Gives a short window to the variants that may be sliced, if there are two or more."""
    suite = plan.suite
    is_open = suite.stopping and set(suite.automatic) == set(LENGTHS)
    if not is_open or plan.access != CLOSED or _needs_long_windows(suite):
        return
    pending = runnable(plan.variants)
    whole = {variant.name for variant in pending if not _looks_fit(suite, variant, has_cpufreq)}
    # Two variants that the suite compares are measured alike.
    pairs = [{pair.of, pair.to} for pair in suite.comparisons]
    while mixed := [pair for pair in pairs if pair & whole and pair - whole]:
        whole = whole.union(*mixed)
    fit = [variant for variant in pending if variant.name not in whole]
    reason = "later rounds than the first take turns in slices of 0.2 s"
    for variant in fit if len(fit) > 1 else ():
        variant.timing = Timing(
            warmup_s=suite.warmup_s, window_s=_WINDOW_S, sliced=True, reason=reason
        )


def _needs_long_windows(suite: Suite) -> bool:
    """Tells whether a limit or a ratio is of a count, a tail or PSS, which slices would change."""
    ratios = [pair.metric for pair in suite.comparisons if pair.by == "ratio"]
    ratios += [claim.metric for claim in suite.claims]
    quantities = map(quantity_of, [*ratios, *(budget.metric for budget in suite.budgets)])
    return any(name in OF_A_WINDOW or name.endswith(_NOT_IN_SLICES) for name in quantities)


def _looks_fit(suite: Suite, variant: VariantResult, has_cpufreq: bool) -> bool:
    settings, graph = variant.settings, suite.graph_of(variant.name)
    if variant.kind != kinds.PROBES or variant.timing or needs_pilot(suite, variant):
        return False
    # A governor that scales with load would run each slice at the clock that the last one left.
    if has_cpufreq and not (settings.governor == "performance" or settings.frequency_mhz):
        return False
    if any(getattr(settings, key) for key in _NEED_WHOLE_TRIALS):
        return False
    wiring, used = Wiring(graph), placement.by_process(graph, settings).values()
    return (
        (settings.spin, settings.containers) == ("blocking", 1)
        and all(catalog.stacks()[one.stack].holds_timers for one in used)
        and not (graph.services or any(node.bag for node in graph.nodes.values()))
        and not any(c.spec.control or c.spec.garbage_bytes for c in wiring.callbacks)
        and sum(callback.spec.work_us for callback in wiring.callbacks) <= _MOST_WORK_US
        and all(callback.period_ns <= _LONGEST_PERIOD_S * 1e9 for callback in wiring.callbacks)
        and window_for(wiring, _WINDOW_S) == _WINDOW_S
    )


def spoil_if_unfit(variant: VariantResult, trial: Trial) -> None:
    """Marks a new trial that shows the variant to need whole trials, so that it is run again."""
    if not (variant.timing and variant.may_be_sliced) or trial.status != "ok":
        return
    is_first = not any(earlier.status == "ok" for earlier in variant.trials)
    if cause := _misfit(trial) if is_first else trial.warnings.get(BUSY_IN_PAUSES):
        cause = cause.removesuffix(".")
        trial.mark("spoiled", Reason(NOT_SLICED, f"{cause}, so it runs in whole trials"))
        variant.notes = [*variant.notes, f"not sliced, because {cause}"]
        reason = "it had begun in slices, and its trials must be of one length"
        later = variant.timing.model_copy(update={"sliced": False, "reason": reason})
        variant.timing = None if is_first else later


def _misfit(trial: Trial) -> str | None:
    """Says why a whole trial's work would not fit into slices, if it would not."""
    figures = {name: value or 0 for name, value in trial.metrics.items()}
    medians = (value for name, value in figures.items() if name.startswith("latency_p50_us.topic."))
    if figures.get("cpu_percent", 0) > _MOST_CPU_PERCENT:
        return f"it uses over {_MOST_CPU_PERCENT}% of a core"
    if figures.get("lost"):
        return "it loses messages"
    if sum(medians) > _MOST_LATENCY_US:
        return f"its topics' median latencies add up to over {_MOST_LATENCY_US // 1000} ms"
    return None


def can_be_sliced(variant: VariantResult) -> bool:
    """Tells whether it has passed its whole trial, and has delivered its work since."""
    return variant.may_be_sliced and variant.status == "ok"


def groups_of(variants: list[VariantResult], host: Host) -> list[list[str]]:
    """Divides the variants into those that take turns together. Neighbours stay neighbours."""
    limits = {
        "cpu_percent": 100 * host.cores * _SHARE_OF_CORES,
        "rss_mib": (host.memory_limit_mib or host.memory_mib or 0) * _SHARE_OF_MEMORY,
    }

    def fit_together(group: list[VariantResult]) -> bool:
        clocks = {(v.settings.governor, v.settings.frequency_mhz) for v in group}
        return (len(clocks) == 1 and len(group) <= _MOST_TOGETHER) and all(
            sum(v.summary[metric].median or 0 for v in group) <= limit
            for metric, limit in limits.items()
        )

    groups: list[list[VariantResult]] = []
    for variant in variants:
        if groups and fit_together([*groups[-1], variant]):
            groups[-1].append(variant)
        else:
            groups.append([variant])
    return [[variant.name for variant in group] for group in groups if len(group) > 1]
