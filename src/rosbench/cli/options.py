"""How options are declared, and the options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rosbench.cli import completion

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)


class Option(click.Option):
    """An option whose help shows no range, and may come from a function that is slow to call."""

    def __init__(self, *args: Any, describe: Callable[[], str] | None = None, **attrs: Any) -> None:
        super().__init__(*args, **attrs)
        self._describe = describe

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if self._describe:
            self.help = self._describe()
        return super().get_help_record(ctx)

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


def option(usage: str, text: str, name: str | None = None, **attrs: Any) -> Decorator:
    """Declares an option by its usage, such as `--only A,B`. One with no value is a flag."""
    flag, _, metavar = usage.partition(" ")
    attrs |= {"metavar": metavar} if metavar else {"is_flag": True}
    return click.option(flag, *([name] if name else []), cls=Option, help=text, **attrs)


def seconds(usage: str, text: str, name: str) -> Decorator:
    """Declares an option for a time in seconds, which may also have a unit, as in 500ms."""
    flag = usage.partition(" ")[0]
    return option(usage, text, name, callback=lambda _, __, given: read_seconds(flag, given))


def _read_precision(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    from rosbench.suite.source import read_option

    return None if text is None else read_option("--precision", text, "precision_percent")


def read_seconds(flag: str, text: str | None, is_soak: bool = False) -> float | None:
    """Reads a time. Only in a soak does 30m mean minutes; elsewhere it could be milliseconds."""
    if text is None:
        return None
    from rosbench.suite.source import read_option

    return read_option(flag, re.sub(r"(?<=[0-9])\s*m$", "min", text) if is_soak else text, "time_s")


_DURATION = (
    "Measure each trial for this long, such as 3, 500ms or 10min. The default is the suite's "
    "duration, or one that fits the workload."
)

only = option(
    "--only A,B", "Run only these variants.", multiple=True, shell_complete=completion.variants
)
repeats = option(
    "--repeats N",
    "Run this many trials of each variant. A confidence interval needs at least 6.",
    type=int,
)
precision = option(
    "--precision PERCENT",
    "Add rounds until the 95% interval of every ratio is within this much of it. The default is "
    "5%. With no ratio, a value that you give holds for the main figure.",
    "precision_percent",
    callback=_read_precision,
)
budget = seconds(
    "--budget TIME",
    "After the first round, start none that would end later than this, not counting builds. By "
    "default six rounds always run, and further ones must end within 6min.",
    "budget_s",
)
duration = seconds("--duration S", _DURATION, "duration_s")
duration_text = option("--duration S", _DURATION)  # A command that can soak reads it later.
warmup = seconds(
    "--warmup S",
    "Let each trial run for this long before it is measured. The default is the suite's warm-up, "
    "or one that fits the workload.",
    "warmup_s",
)
cpus = option(
    "--cpus LIST",
    "Run on these cores, such as 0,2-3. The default is all cores, or the big ones if they differ.",
)
quick = option("--quick", "Run one 1 s trial of each variant, and mark the result as a smoke run.")
profile = option(
    "--profile", "Add a trial under perf, which gives flame graphs and the CPU of each layer."
)
dry_run = option(
    "--dry-run", "Print the plan and how long it would take, and install, build and run nothing."
)
out = option(
    "--out DIR",
    "Write the result to DIR/result.json. An earlier result there is kept as result.1.json. The "
    "default is results/NAME-TIME.",
    type=PATH,
)
seed = option(
    "--seed N",
    "Shuffle the trials with this seed, so that their order can be repeated.",
    type=click.IntRange(0, 2**53),
)
comparison_format = option(
    "--format table|markdown|json",
    "Print the comparison in this format. The default is table.",
    "output_format",
    type=click.Choice(["table", "markdown", "json"], case_sensitive=False),
    default="table",
)
_devices = option(
    "--device PATH",
    "Let your own nodes use this device, which trials otherwise cannot see. It can be repeated.",
    "devices",
    multiple=True,
    shell_complete=completion.files,
)
_network = option(
    "--network none|host",
    "With host, trials can reach the LAN. The default is none, which gives each trial a network "
    "of its own.",
    default="none",
    shell_complete=completion.one_of("none", "host"),
)
_dds_config = option(
    "--dds-config FILE",
    "Give this Fast DDS or Cyclone DDS XML file to every process. Repeat it to give one of each.",
    type=PATH,
    multiple=True,
)


def access(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that let a trial reach beyond its sandbox."""
    return _devices(_network(_dds_config(command)))
