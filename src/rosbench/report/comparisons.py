"""A suite's comparisons, each with its interval and its target."""

from rich.table import Table

from rosbench.model.result import Result
from rosbench.model.suite import Comparison
from rosbench.report import figures
from rosbench.report.style import new_table
from rosbench.stats.comparison import compare


def comparisons_table(result: Result) -> Table | None:
    table = new_table()
    for heading in ("paired by round", "metric"):
        table.add_column(heading, overflow="fold")
    for heading in ("median", "95% interval", "target"):
        table.add_column(heading, justify="right", no_wrap=True)
    ran = {each.name for each in result.variants if each.status != "unavailable"}
    for each in result.suite.comparisons:
        found = compare(each, result.variants)
        if found and found.median is not None:
            target = _target(each, found.median)
        elif {each.of, each.to} <= ran:
            target = "not measured"
        else:
            continue
        name = f"{each.of} {'-' if each.by == 'difference' else '/'} {each.to}"
        table.add_row(name, each.metric, figures.median(found), figures.interval(found), target)
    return table if table.rows else None


def _target(comparison: Comparison, median: float) -> str:
    low, high = comparison.at_least, comparison.at_most
    if low is None:
        if high is None:
            return ""
        wanted, met = f"<= {high:g}", median <= high
    elif high is None:
        wanted, met = f">= {low:g}", median >= low
    else:
        wanted, met = f"{low:g} to {high:g}", low <= median <= high
    return f"{wanted}: {'met' if met else 'missed'}"
