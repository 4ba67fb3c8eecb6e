"""Prints a result, the verdict of comparing two, and the list of baselines."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rich.console import Console
from rich.text import Text

from rosbench import store
from rosbench.model.fingerprint import fingerprint
from rosbench.model.judgement import Judgement
from rosbench.model.program_name import with_shown_names
from rosbench.model.result import Result
from rosbench.views import (
    callbacks,
    comparisons,
    details,
    figures,
    footnotes,
    judgement,
    rates,
    soak,
    studies,
)
from rosbench.views.columns import Column, Groups, sections, variant_table
from rosbench.views.export.cautions import cautions, missing_figures, statuses
from rosbench.views.finding import finding
from rosbench.views.markdown import printable
from rosbench.views.measures import estimate_of
from rosbench.views.rerun import ending
from rosbench.views.shards import shard_lines
from rosbench.views.table import STATUS_TONES, Row, Table
from rosbench.views.terminal.tables import GAP, print_lines, print_named_rows, print_table, width_of

# The main figure, its ratio and their intervals stay together, however narrow the terminal is.
_LEADING_COLUMNS = 3


def print_result(
    console: Console, result: Result, brief: bool = False, path: Path | None = None
) -> None:
    """Prints a result that is saved at `path`, or only its figures if `brief`."""
    result = with_shown_names(result)
    if not brief:
        for index, line in enumerate(_heading(result)):
            console.print(Text(line, "bold" if index == 0 else ""))
    for part, groups in sections(result):
        for index, columns in enumerate(_fit(part, groups, console.width)):
            if not index or not all(column.is_blank for column in columns):
                console.print()
                print_table(console, variant_table(part, columns))
    console.print()
    if brief:
        return
    _print_tables(console, *details.own_node_tables(result), rates.middle_searches(result))
    _print_callbacks(console, result)
    _print_tables(console, details.qos_table(result), comparisons.comparisons_table(result))
    soaks = soak.soaks(result)
    _print_tables(console, *soak.tables(soaks, sparklines=console.encoding.startswith("utf")))
    print_lines(console, soak.named_sentences(soaks))
    _print_profiles(console, result, path)
    _print_traces(console, result)
    _print_budgets(console, result)
    _print_findings(console, result)
    _print_footnotes(console, result)
    end = ending(result, path)
    print_lines(console, end.remarks, "caution")
    if end.command:
        print_lines(console, [f"\nReproduce: {end.command}"])
    console.print(Text(f"\n{finding(result)}", "bold"), soft_wrap=True)


def print_metrics(console: Console, result: Result, metrics: list[str]) -> None:
    """Prints a row for each of these metrics, and a column for each variant."""
    result = with_shown_names(result)
    rows = [
        Row([metric, *(figures.with_interval(estimate_of(v, metric)) for v in result.variants)])
        for metric in metrics
    ]
    if rows:
        print_named_rows(console, Table(["metric", *(v.name for v in result.variants)], rows))
    remarks = (*cautions(result).values(), *statuses(result), *missing_figures(result, metrics))
    print_lines(console, map(printable, remarks), "caution")


def print_judgement(console: Console, verdict: Judgement) -> None:
    console.print(Text(judgement.subject(verdict), "bold"), soft_wrap=True)
    _print_tables(console, judgement.table(verdict))
    print_lines(console, judgement.remarks(verdict))


def _heading(result: Result) -> Iterator[str]:
    suite = result.suite
    yield f"{suite.name}: {suite.description}" if suite.description else suite.name
    yield figures.host_line(result.host)
    if result.observation:
        yield "OBSERVATION of a running system, with nothing controlled. It is not a benchmark."
    else:
        yield figures.software_line(result)
    if any(variant.status != "unavailable" for variant in result.variants):
        yield footnotes.method_line(result)
    yield from shard_lines(result)
    if result.quick:
        yield "QUICK RUN: a smoke test. Do not cite these figures."
    if not result.complete and any(variant.settings.soak for variant in result.variants):
        yield "INCOMPLETE: the soak did not finish. Its verdict below says how long it ran."
    elif not result.complete:
        yield "INCOMPLETE: the run did not finish, so variants have fewer trials than planned."
    if result.planned and not result.complete:
        yield "`run --resume` on its folder finishes it."


def _fit(result: Result, groups: Groups, width: int) -> Groups:
    """Splits a table that is too wide: what fits of the first group, and then the rest."""

    def fits(columns: list[Column]) -> bool:
        return width_of(variant_table(result, columns)) + GAP <= width

    if fits(whole := [column for group in groups for column in group]):
        return [whole]
    first, *rest = groups
    while len(first) > _LEADING_COLUMNS and not fits(first):
        first, rest = first[:-1], [first[-1:], *rest]
    tables = [first, []]
    for group in rest:
        if tables[-1] and not fits(tables[-1] + group):
            tables.append([])
        tables[-1] += group
    return tables


def _print_tables(console: Console, *tables: Table) -> None:
    for table in tables:
        if table.rows:
            print_table(console, table)
            console.print()


def _print_callbacks(console: Console, result: Result) -> None:
    for part in callbacks.parts(result):
        console.print(Text(printable(f"{part.title}:")))
        print_named_rows(console, part.table)
        for note in part.notes:
            console.print(Text(printable(note), "dim"))
        console.print()
    if gaps := callbacks.gaps(result):
        print_lines(console, [*gaps, ""], "caution")


def _print_findings(console: Console, result: Result) -> None:
    for where, reason in callbacks.findings_of(result):
        evidence, remedy = printable(f"{where}{reason.cause}."), printable(reason.remedy)
        lines = f"{evidence}\n{remedy}.\n" if remedy else f"{evidence}\n"
        console.print(Text.assemble(("Finding: ", "bold yellow"), lines))


def _print_profiles(console: Console, result: Result, path: Path | None) -> None:
    if profiles := studies.sampled_profiles(result):
        console.print(Text("CPU by layer, in percent of the samples of one profiled trial:"))
        table = studies.layers_table(profiles, short=False)
        if width_of(table) > console.width:
            table = studies.layers_table(profiles, short=True)
        print_table(console, table)
        stacks = {variant.settings.stack for variant in result.variants if variant.name in profiles}
        if any(p.layers.get("rclcpp") for p in profiles.values()) and stacks != {"rclcpp"}:
            legend = "The rclcpp column also counts rclpy, roscpp and the event-queue executor."
            print_lines(console, [legend], "neutral")
    print_lines(console, studies.profile_remarks(result), "caution")
    if path and (folders := store.profile_folders(result, path if path.is_dir() else path.parent)):
        print_lines(console, [f"Flame graphs and folded stacks: {', '.join(map(str, folders))}"])
    if any(variant.profile for variant in result.variants):
        console.print()


def _print_traces(console: Console, result: Result) -> None:
    if (table := studies.traces_table(result)).rows:
        console.print(Text("Where a typical message's latency goes, in us, from one traced trial:"))
        print_table(console, table)
        legend = "'sum' is the parts' share of the traced median. Tracing adds to the latency."
        print_lines(console, [legend], "neutral")
    print_lines(console, studies.trace_remarks(result), "caution")
    if any(variant.trace for variant in result.variants):
        console.print()


def _print_budgets(console: Console, result: Result) -> None:
    checks = comparisons.own_checks(result)
    _print_tables(console, comparisons.budgets_table(checks))
    for check in checks:
        if check.status != "kept":
            tone = comparisons.BUDGET_TONES.get(check.status, "")
            print_lines(console, [f"Budget: {check.finding}."], tone)
    print_lines(console, comparisons.doubts(checks), "caution")


def _print_footnotes(console: Console, result: Result) -> None:
    print_lines(console, footnotes.interval_remarks(result), "neutral")
    print_lines(console, footnotes.remarks(result), "neutral")
    print_lines(console, footnotes.published_figures(result), "neutral")
    for (status, reason), names in footnotes.faults(result).items():
        line = f"{', '.join(names)}: {status}: {reason}"
        print_lines(console, [line], STATUS_TONES.get(status, ""))
    print_lines(console, figures.note_lines(result.variants))
    print_lines(console, (f"Warning: {warning}" for warning in result.warnings), "caution")


def print_baselines(console: Console, baselines: Mapping[Path, Result]) -> None:
    """Prints a table for each host's folder."""
    for host in dict.fromkeys(path.parent for path in baselines):
        results = [result for path, result in baselines.items() if path.parent == host]
        facts = ", ".join(f"{key} {value}" for key, value in fingerprint(results[0]).items())
        console.print(Text.assemble((str(host), "bold"), f"\n{facts}"), soft_wrap=True)
        rows = []
        for result in results:
            measured = sum(variant.status == "ok" for variant in result.variants)
            commit, dirty, _ = (result.provenance.commit or "-").partition("-dirty")
            day = result.provenance.started_at[:10]
            cells = (result.suite.name, measured, result.suite.repeats, day, commit[:12] + dirty)
            rows.append(Row(list(map(str, cells))))
        headings = ("suite", "variants", "trials each", "measured", "rosbench")
        print_table(console, Table(headings, rows, range(len(headings))))
        console.print()
