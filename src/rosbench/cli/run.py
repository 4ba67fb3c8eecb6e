"""`rosbench run` and `rosbench setup`."""

from typing import Annotated

import typer

from rosbench.cli import arguments, output
from rosbench.cli.measuring import print_variants, run_and_print
from rosbench.model.suite import Suite
from rosbench.run import workflow
from rosbench.run.options import Options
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
    only: arguments.Only = None,
    repeats: arguments.Repeats = None,
    duration: arguments.Duration = None,
    warmup: arguments.Warmup = None,
    cpus: arguments.Cpus = None,
    quick: arguments.Quick = False,
    dry_run: arguments.DryRun = False,
    out: arguments.Out = None,
    seed: arguments.Seed = None,
) -> None:
    """Run a suite, print its table and write its result."""
    loaded = _load(suite)
    chosen = ",".join(only) if only else None
    options = Options(chosen, repeats, duration, warmup, cpus, quick, seed)
    run_and_print(loaded, options, out, dry_run)


def setup(suite: SuiteArgument = None) -> None:
    """Install and build what a suite needs, so that it runs without the network."""
    loaded = _load(suite)
    print_variants(workflow.set_up(loaded, output.say))


def _load(suite: str | None) -> Suite:
    return load_suite(workflow.default_suite(output.say) if suite is None else suite)
