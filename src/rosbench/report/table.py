"""A result as a table for the terminal."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rosbench.model.result import Estimate, Result, VariantResult
from rosbench.report import figures
from rosbench.report.comparisons import comparisons_table
from rosbench.report.style import new_table
from rosbench.stats.interval import LEAST_TRIALS

_STYLES = {"ok": "", "unavailable": "dim", "invalid": "yellow", "failed": "red"}


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[str]

    @property
    def width(self) -> int:
        return max(map(len, [*self.heading.splitlines(), *self.cells])) + 2


def print_result(console: Console, result: Result, brief: bool = False) -> None:
    """`brief` leaves out everything but the figures."""
    if not brief:
        for index, line in enumerate(_heading(result)):
            console.print(Text(line, "bold" if index == 0 else ""))
    names = _Column("variant", [each.name for each in result.variants])
    groups = [_cpu_columns(result), *_latency_columns(result), _memory_columns(result)]
    groups += [[_column(result, _two_lines(each), each)] for each in result.suite.columns]
    for columns in _fit(groups, console.width - names.width):
        console.print()
        console.print(_table(result, names, columns))
    console.print()
    if not brief:
        if comparisons := comparisons_table(result):
            console.print(comparisons, "")
        for line, style in _footnotes(result):
            console.print(Text(line, style), soft_wrap=True)


def _heading(result: Result) -> Iterator[str]:
    suite = result.suite
    yield f"{suite.name}: {suite.description}" if suite.description else suite.name
    yield figures.host_line(result.host)
    yield figures.software_line(result)
    yield (
        f"Medians of {figures.plural(suite.repeats, 'trial')} of {suite.duration_s:g} s, "
        f"each after {suite.warmup_s:g} s of warm-up. CPU is in percent of one core."
    )
    if result.quick:
        yield "QUICK RUN: a smoke test. Do not cite these figures."
    if not result.complete:
        yield "INCOMPLETE: the run did not finish, so variants have fewer trials than that."


def _estimate(variant: VariantResult, metric: str) -> Estimate | None:
    """An invalid variant's figures stay out of the table, where they would pass for a gain."""
    return variant.summary.get(metric) if variant.status == "ok" else None


def _column(result: Result, heading: str, metric: str) -> _Column:
    return _Column(heading, [figures.median(_estimate(v, metric)) for v in result.variants])


def _two_lines(metric: str) -> str:
    words = metric.replace("_percent", " %").replace("_", " ")
    return "\n".join(textwrap.wrap(words, max(8, len(words) // 2 + 3), break_long_words=False))


def _cpu_columns(result: Result) -> list[_Column]:
    cpu = [_estimate(variant, "cpu_percent") for variant in result.variants]
    # Later rungs go on without an unavailable one's change, so ratios pass over it. They have
    # the change of one that failed, so a ratio to it is left blank.
    ran = [row for row, each in enumerate(result.variants) if each.status != "unavailable"]
    before = [next((cpu[r] for r in reversed(ran) if r < row), None) for row in range(len(cpu))]
    first = cpu[ran[0]] if ran else None
    cells = [
        figures.median(each) if variant.status == "ok" else variant.status
        for variant, each in zip(result.variants, cpu, strict=True)
    ]
    columns = [
        _Column("CPU %", cells),
        _Column("95%\ninterval", [figures.interval(each) for each in cpu]),
        _Column("ratio to\nfirst", [figures.ratio(each, first) for each in cpu]),
    ]
    if all(b.extends == a.name for a, b in itertools.pairwise(result.suite.variants)):
        columns.insert(2, _Column("ratio to\nprevious", list(map(figures.ratio, cpu, before))))
    published = {
        each.name: f"{each.published.cpu_percent:g}"
        for each in result.suite.variants
        if each.published and each.published.cpu_percent is not None
    }
    if published:
        cells = [published.get(each.name, figures.ABSENT) for each in result.variants]
        columns.append(_Column("published\nCPU %", cells))
    return columns


def _latency_columns(result: Result) -> list[list[_Column]]:
    chains = dict.fromkeys(name for graph in result.suite.graphs.values() for name in graph.chains)
    parts = {name: f".chain.{name}" for name in chains} or {"latency": ""}
    groups = []
    for name, part in parts.items():
        p50, p99 = (_column(result, "", f"latency_{p}_us{part}").cells for p in ("p50", "p99"))
        width = max(map(len, p99))
        cells = [f"{a} / {b:>{width}}" for a, b in zip(p50, p99, strict=True)]
        cells = [
            cell if variant.status == "ok" else figures.ABSENT
            for cell, variant in zip(cells, result.variants, strict=True)
        ]
        groups.append([_Column(f"{name}\np50 / p99 us", cells)])
    return groups


def _memory_columns(result: Result) -> list[_Column]:
    return [_column(result, "RSS\nMiB", "rss_mib"), _column(result, "PSS\nMiB", "pss_mib")]


def _fit(groups: list[list[_Column]], width: int) -> list[list[_Column]]:
    """One table if it fits. Otherwise CPU has its own, and the rest fill as many as it takes."""
    if sum(column.width for group in groups for column in group) <= width:
        return [[column for group in groups for column in group]]
    tables = [groups[0], []]
    for group in groups[1:]:
        if tables[-1] and sum(column.width for column in tables[-1] + group) > width:
            tables.append([])
        tables[-1] += group
    return tables


def _table(result: Result, names: _Column, columns: list[_Column]) -> Table:
    table = new_table()
    table.add_column(names.heading, overflow="fold")
    for column in columns:
        table.add_column(column.heading, justify="right", overflow="fold")
    for row, variant in enumerate(result.variants):
        cells = (Text(column.cells[row]) for column in (names, *columns))
        table.add_row(*cells, style=_STYLES[variant.status])
    return table


def _chains_through_timers(result: Result) -> Iterator[str]:
    for graph in result.suite.graphs.values():
        timers = [each for node in graph.nodes.values() for each in node.callbacks if each.rate_hz]
        for name, topics in graph.chains.items():
            if any(set(topics[1:]) & set(each.publish) for each in timers):
                yield name


def _footnotes(result: Result) -> Iterator[tuple[str, str]]:
    shown = [
        estimate
        for variant in result.variants
        for name, estimate in variant.summary.items()
        if variant.status == "ok" and name.startswith("latency_p99_us") and ".topic." not in name
    ]
    if result.suite.repeats < LEAST_TRIALS:
        yield f"An interval takes {LEAST_TRIALS} trials.", "dim"
    if any(each.pooled for each in shown):
        yield f"{figures.POOLED} Pooled over all trials, because one has too few samples.", "dim"
    if any(each.median is None for each in shown):
        yield "A p99 takes 100 samples. Raise --duration or --repeats for the missing ones.", "dim"
    for name in _chains_through_timers(result):
        yield f"{name} includes the wait for a timer, which the graph fixes.", "dim"
    if pooled := [each.name for each in result.variants if each.settings.pooled]:
        yield f"{', '.join(pooled)}: reusing buffers changes node code.", "dim"
    if result.suite.published_source:
        yield f"Published, not measured here: {result.suite.published_source}.", "dim"
    for status, reason in dict.fromkeys((each.status, each.reason) for each in result.variants):
        if status != "ok":
            names = [v.name for v in result.variants if (v.status, v.reason) == (status, reason)]
            yield f"{', '.join(names)}: {status}: {reason}", _STYLES[status]
    for line in figures.note_lines(result.variants):
        yield line, ""
    for warning in result.warnings:
        yield f"Warning: {warning}", "yellow"
