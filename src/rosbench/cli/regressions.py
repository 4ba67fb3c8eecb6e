"""The commands `gate`, `compare` and `baseline`, which say whether a change made things worse."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rosbench.advice import require_linux
from rosbench.cli import completion, options, output
from rosbench.cli.options import PATH, option
from rosbench.errors import InputError, suggest

if TYPE_CHECKING:
    from rosbench.engine.options import Options
    from rosbench.model.result import Result
    from rosbench.model.suite import GatedMetric, Suite

_LONGEST_BUDGET_S = 1_000_000
_DEFAULT_SUITE = "The default is the suite regression, or regression-rcl where ROS has no rclcpp."
_EXIT_CODES = (
    "The exit code is 0 for a pass, 1 for a regression, 2 if nothing could be compared, and 3 if "
    "the comparison was inconclusive."
)


@click.command(epilog=_EXIT_CODES)
@click.argument(
    "suite",
    required=False,
    metavar="[SUITE|FILE]",
    help=f"Name a built-in suite or a suite file. {_DEFAULT_SUITE}",
    shell_complete=completion.suites,
)
@option("--base REF", "Compare the working tree with the merge base of HEAD and this git revision.")
@option(
    "--build COMMAND",
    "With --base, first run this bash command in the copy of each revision, with ROS sourced.",
)
@option(
    "--workspaces BASE HEAD",
    "Compare two built workspaces, in place of --base.",
    type=PATH,
    nargs=2,
)
@option(
    "--images BASE HEAD",
    "Compare two Docker images that are built on rosbench's, in place of --base.",
    nargs=2,
)
@options.seconds(
    "--budget S",
    "Measure for at most this long, not counting builds. The default is the suite's.",
    "budget_s",
)
@option(
    "--interleave/--in-turn",
    "Run each pair of base and head trials at once, or one after the other. The "
    "default is the suite's.",
    default=None,
)
@option(
    "--no-profile",
    "End as soon as CPU has regressed, without the two extra trials that give a flame graph.",
)
@options.only
@options.duration
@options.warmup
@options.cpus
@option(
    "--out DIR",
    "Write the two results and their comparison here. The default is results/gate-TIME, or that "
    "folder in the cache if git does not ignore it.",
    type=PATH,
)
@option("--work DIR", "With --base, keep the two copies here, and not in the cache.", type=PATH)
@options.comparison_format
@options.access
def gate(
    suite: str | None,
    base: str | None,
    build: str | None,
    workspaces: tuple[Path, Path] | None,
    images: tuple[str, str] | None,
    budget_s: float | None,
    interleave: bool | None,
    no_profile: bool,
    out: Path | None,
    work: Path | None,
    output_format: str,
    **shared: Any,
) -> None:
    """Measure a change against its base, until it is clear whether it made things worse."""
    from rosbench.cli import ending

    with ending.errors_exit_with_2(), contextlib.ExitStack() as stack:
        require_linux()
        from rosbench import store
        from rosbench.cli import measuring
        from rosbench.engine.runner import Runner
        from rosbench.workflows.gate import gating, sources

        if out:
            store.check_writable(out)
            runner = stack.enter_context(Runner(out))
            gating.make_way(out)
        if sum(source is not None for source in (base, workspaces, images)) != 1:
            raise InputError(
                "give one of --base REF, --workspaces BASE HEAD and --images BASE HEAD."
            )
        if base is None and (build or work):
            raise InputError("--build and --work go with --base. Workspaces and images come built.")
        if budget_s is not None and not 1 <= budget_s <= _LONGEST_BUDGET_S:
            raise InputError(
                f"--budget is {budget_s:g} s, but must be from 1 to {_LONGEST_BUDGET_S:,}."
            )
        chosen = measuring.read_options(**shared)
        store.check_writable(folder := out or gating.default_folder())
        if not out:
            runner = stack.enter_context(Runner(folder))
        if workspaces:
            found = sources.from_workspaces(workspaces, suite)
        elif images:
            found = sources.from_images(images, suite, chosen.access.network)
        else:
            revisions = sources.from_revisions(base or "", suite, build, work, folder, output.say)
            found = stack.enter_context(revisions)
        choices = gating.Choices(chosen, budget_s, interleave, profile=not no_profile)
        judgement = gating.run_gate(found, choices, runner, output.say)
    output.echo(stderr=True)
    paths = f"{ending.write_report(folder)}Results: {folder}"
    ending.exit_with_judgement(judgement, output_format, paths)


@click.command(epilog=_EXIT_CODES)
@click.argument("base", type=PATH, help="Name the earlier result, or its folder.")
@click.argument("head", type=PATH, help="Name the later result, or its folder.")
@option(
    "--metric NAME[=PERCENT]",
    "Compare this metric in place of the suite's, and call a change of PERCENT for the worse a "
    "regression. It can be repeated.",
    "metrics",
    multiple=True,
)
@options.comparison_format
def compare(base: Path, head: Path, metrics: Sequence[str], output_format: str) -> None:
    """Say what changed between two results of one suite."""
    from rosbench import store
    from rosbench.analysis.compare.results import compare_results
    from rosbench.cli import ending

    with ending.errors_exit_with_2():
        click.get_current_context().with_resource(store.collecting_garbage_rarely())
        before, after = store.load(base), store.load(head)
        rules = before.suite.gate
        if metrics:
            chosen = [_read_metric(text, before) for text in metrics]
            rules = rules.model_copy(update={"metrics": chosen})
        judgement = compare_results(before, after, (str(base), str(head)), rules)
    ending.exit_with_judgement(judgement, output_format)


def _read_metric(text: str, base: "Result") -> "GatedMetric":
    from rosbench.model.metrics import without_slashes
    from rosbench.model.suite import GatedMetric
    from rosbench.suite.source import read_option

    name, equals, percent = (part.strip() for part in without_slashes(text.strip()).partition("="))
    known = dict.fromkeys(metric for variant in base.variants for metric in variant.summary)
    if name not in known:
        raise InputError(f"--metric: the base has no metric '{name}'. {suggest(name, known)}")
    if not equals:
        in_suite = (gated for gated in base.suite.gate.metrics if gated.metric == name)
        return next(in_suite, GatedMetric(metric=name))
    threshold = read_option(f"--metric {name}", percent, "threshold_percent")
    try:
        return GatedMetric(metric=name, threshold_percent=threshold)
    except ValueError:
        message = f"--metric {text}: a threshold is a percentage from 0.5 to 10,000."
        raise InputError(message) from None


@click.group()
def baseline() -> None:
    """Keep results in the repository, and compare later ones with them."""


_SOURCE: dict[str, Any] = {
    "help": f"Name a saved result, or a suite to run now. {_DEFAULT_SUITE}",
    "shell_complete": completion.suites,
}
_folder = option(
    "--dir DIR",
    "Keep the baselines in this folder. The default is baselines.",
    "folder",
    type=PATH,
    default=Path("baselines"),
)


@baseline.command()
@click.argument("names", nargs=-1, metavar="[SUITE|RESULT]...", **_SOURCE)
@_folder
@options.repeats
@options.cpus
def update(names: Sequence[str], folder: Path, repeats: int | None, cpus: str | None) -> None:
    """Make a result this host's baseline of its suite."""
    from rosbench import store
    from rosbench.views.terminal.result import print_result
    from rosbench.workflows.baselines import Baselines

    baselines = Baselines(folder, repeats, cpus, _measure, output.say)
    for path in baselines.update(names or [_default_suite()]):
        print_result(output.console(), store.load(path), path=path)
        output.echo(f"Baseline: {path}")


@baseline.command(epilog=_EXIT_CODES)
@click.argument("name", required=False, metavar="[SUITE|RESULT]", **_SOURCE)
@_folder
@option("--skip-timings", "Compare only what does not depend on the host, such as lost messages.")
@options.repeats
@options.cpus
@options.comparison_format
def check(
    name: str | None,
    folder: Path,
    skip_timings: bool,
    repeats: int | None,
    cpus: str | None,
    output_format: str,
) -> None:
    """Compare a result with the baseline of its suite."""
    from rosbench.cli import ending
    from rosbench.workflows.baselines import Baselines

    with ending.errors_exit_with_2():
        baselines = Baselines(folder, repeats, cpus, _measure, output.say)
        judgement = baselines.check(name or _default_suite(), not skip_timings)
    ending.exit_with_judgement(judgement, output_format)


@baseline.command("list")
@_folder
def list_baselines(folder: Path) -> None:
    """List the baselines, and check that each one opens."""
    from rosbench.analysis.baselines import read_all
    from rosbench.cli import ending
    from rosbench.views.terminal.result import print_baselines

    with ending.errors_exit_with_2():
        baselines = read_all(folder)
    if not baselines:
        raise InputError(f"{folder} has no baselines. Make one with `baseline update`.")
    print_baselines(output.console(), {saved.path: saved.result for saved in baselines})


def _default_suite() -> str:
    require_linux()
    from rosbench.cli import measuring
    from rosbench.suite import catalog

    return measuring.default_suite(catalog.GATE_SUITE)


def _measure(suite: "Suite", chosen: "Options", folder: Path) -> "Result":
    require_linux()
    from rosbench.cli import measuring

    return measuring.measure(suite, chosen, folder)
