"""Variants with `exit_on` have tables of their own, of times in place of CPU and latency."""

from collections.abc import Callable, Iterator

from rosbench.model.metrics import TRANSITIONS
from rosbench.model.result import Result, Trial
from rosbench.model.suite import Settings
from rosbench.report import benchmarks, figures
from rosbench.report.columns import Column, column_groups, leading_columns, metric_column

_WHOLE = "process_time_p50_us"
_PARTS = {
    "start-up\nms": "startup_p50_us",
    "discovery\nms": "discovery_p50_us",
    "shutdown\nms": "shutdown_p50_us",
    "outside\nmain ms": "outside_main_p50_us",
    "CPU\nms": "cpu_per_run_p50_us",
}


def sections(result: Result) -> Iterator[tuple[Result, list[list[Column]]]]:
    """Each kind of variant that the result has, with its groups of columns."""
    if (steady := _only(result, lambda each: not each.times_itself)).variants:
        yield steady, column_groups(steady)
    if (micro := _only(result, lambda each: bool(each.benchmark))).variants:
        yield micro, benchmarks.column_groups(micro)
    if (timed := _only(result, lambda each: bool(each.exit_on))).variants:
        parts = [metric_column(timed, heading, metric, 1000) for heading, metric in _PARTS.items()]
        extra = (
            metric_column(timed, each.replace("_", "\n", 1), each) for each in timed.suite.columns
        )
        asked = [[each] for each in extra if not each.is_blank]
        yield timed, [leading_columns(timed, "process\nms", _WHOLE, 1000), parts, *asked]
    managed = _only(result, lambda each: each.exit_on == "lifecycle")
    if any(each.status == "ok" for each in managed.variants):
        names = {"transition": "transition", "first time": "first_transition"}
        names |= {each: f"transition_{each}" for each in TRANSITIONS}
        columns = [
            metric_column(managed, f"{head}\nus", f"{name}_p50_us") for head, name in names.items()
        ]
        yield managed, [columns[:2], columns[2:]]


def outcome(trial: Trial) -> str:
    """For the progress line."""
    return f"{figures.number((trial.metrics[_WHOLE] or 0) / 1000)} ms a process"


def _only(result: Result, wanted: Callable[[Settings], bool]) -> Result:
    variants = [each for each in result.variants if wanted(each.settings)]
    return result.model_copy(update={"variants": variants})
