"""`rosbench run` and `rosbench setup`."""

import itertools
from datetime import datetime
from pathlib import Path
from typing import Annotated, get_args

import typer

from rosbench.cli import output
from rosbench.cli.progress import RunProgress
from rosbench.host.system import format_cpus
from rosbench.model import store
from rosbench.model.result import Result, Status, VariantResult
from rosbench.model.suite import Suite
from rosbench.report import figures
from rosbench.report.table import print_result
from rosbench.run import workflow
from rosbench.run.availability import NOT_RUN
from rosbench.run.options import Options
from rosbench.run.plan import Plan
from rosbench.suite.load import load_suite

SuiteArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="SUITE|FILE",
        help="A built-in suite or a suite file. By default ladder, or ladder-rcl without rclcpp.",
        show_default=False,
    ),
]


def run(
    suite: SuiteArgument = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Run only these variants.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Trials of each variant. An interval takes 6.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds in each measured window.")
    ] = None,
    warmup: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds of warm-up before each window.")
    ] = None,
    cpus: Annotated[
        str | None, typer.Option(metavar="LIST", help="Cores for the probes, such as 0,2-3.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="A smoke run of one short trial each, marked so.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and its length, and stop.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/result.json. By default results/SUITE-TIME."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=2**53, help="Fix the order of the trials.")
    ] = None,
) -> None:
    """Run a suite, print its table and write its result."""
    loaded = _load(suite)
    chosen = ",".join(only) if only else None
    options = Options(chosen, repeats, duration, warmup, cpus, quick, seed)
    if dry_run:
        _print_plan(workflow.plan_only(loaded, options, output.say))
        return
    folder = out or _new_folder(loaded.name)
    path = folder / store.FILE_NAME
    progress = RunProgress()
    try:
        with progress:
            result = workflow.measure(loaded, options, folder, progress)
    except KeyboardInterrupt:
        if progress.started and path.exists():
            output.say(f"the finished trials are in {path}")
        raise
    output.err.print()
    print_result(output.out, result)
    verdict, exit_code = _verdict(result)
    output.out.print(f"\nResult: {path}\n{verdict}", soft_wrap=True)
    raise typer.Exit(exit_code)


def setup(suite: SuiteArgument = None) -> None:
    """Install and build what a suite needs, so that it runs without the network."""
    loaded = _load(suite)
    _print_variants(workflow.set_up(loaded, output.say))


def _load(suite: str | None) -> Suite:
    return load_suite(workflow.default_suite(output.say) if suite is None else suite)


def _new_folder(suite: str) -> Path:
    stem = f"{suite}-{datetime.now():%Y%m%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("results", name)).exists())


def _verdict(result: Result) -> tuple[str, int]:
    """The last line, because `docker compose up` hides the exit code."""
    statuses = [each.status for each in result.variants]
    counts = ", ".join(
        f"{statuses.count(each)} {each}" for each in get_args(Status) if each in statuses
    )
    if result.faulty:
        return f"FAILED: {counts}.", 1
    if "ok" not in statuses:
        return f"NOTHING MEASURED: {counts}.", 0
    return f"OK: {counts}, in {figures.duration(result.elapsed_s)}.", 0


def _print_plan(plan: Plan) -> None:
    suite = plan.suite
    output.out.print(f"{suite.name}: {suite.description}" if suite.description else suite.name)
    _print_variants(plan.variants)
    counters = any(step.kind == "counters" for step in plan.steps)
    output.out.print(
        f"Each variant: {figures.plural(suite.repeats, 'trial')}"
        f"{' and one for hardware counters' if counters else ''}, of {suite.warmup_s:g} s warm-up "
        f"and a {suite.duration_s:g} s window, on cores {format_cpus(plan.cpus)}.\n"
        f"In all: {figures.plural(len(plan.steps), 'trial')}, about "
        f"{figures.duration(len(plan.steps) * plan.trial_s)}, apart from any set-up."
    )


def _print_variants(variants: list[VariantResult]) -> None:
    width = max(len(each.name) for each in variants)
    for variant in variants:
        if variant.reason == NOT_RUN:
            text = " ".join(f"{key}={value}".lower() for key, value in variant.settings if value)
        else:
            text = f"{variant.status}: {variant.reason}"
        output.out.print(f"  {variant.name:{width}}  {text}", soft_wrap=True)
    for line in figures.note_lines(variants):
        output.out.print(line)
