"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from rosbench.suite.source import read_option


def window_s(text: str | None, soaks: bool) -> float | None:
    """Elsewhere 30m may be milliseconds, and is refused. No soak is that short."""
    if text is None:
        return None
    text = re.sub(r"(?<=[0-9])\s*m$", "min", text) if soaks else text
    return read_option("--duration", text, "time_s")


def seconds(option: str, text: str) -> Any:
    """Takes a unit too, as in 500ms."""
    return typer.Option(
        option, metavar="S", help=text, parser=lambda given: read_option(option, given, "time_s")
    )


DURATION_HELP = (
    "Each measured window, such as 3, 500ms or 10min. By default it follows the workload."
)

Only = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Run only these variants.")]
Repeats = Annotated[
    int | None, typer.Option(metavar="N", help="Trials of each variant. An interval takes 6.")
]
Duration = Annotated[float | None, seconds("--duration", DURATION_HELP)]
Window = Annotated[str | None, typer.Option(metavar="S", help=DURATION_HELP)]
"""--duration in a command that can soak, to be read by `window_s`."""
Warmup = Annotated[
    float | None,
    seconds("--warmup", "The warm-up before each window. By default it follows the workload."),
]
Cpus = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Cores to run on, such as 0,2-3. By default the big ones."),
]
Quick = Annotated[
    bool, typer.Option("--quick", help="A smoke run of one short trial each, marked so.")
]
Profile = Annotated[
    bool,
    typer.Option("--profile", help="Add a trial under perf, for flame graphs and CPU by layer."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan and its length, and stop.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write DIR/result.json. By default results/NAME-TIME."),
]
Devices = Annotated[
    list[str] | None,
    typer.Option(
        "--device", metavar="PATH", help="Let your own nodes use this device. Repeatable."
    ),
]
Network = Annotated[
    str, typer.Option(metavar="none|host", help="With host, trials can reach the LAN.")
]
DdsConfig = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Your Fast DDS or Cyclone XML, for every process."),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", min=0, max=2**53, help="Fix the order of the trials.")
]
