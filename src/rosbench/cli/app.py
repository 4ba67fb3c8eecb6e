"""The `rosbench` command."""

import signal
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from rosbench import __version__, resources
from rosbench.cli import attach, execute, files, host, importing, init, output, run, tune
from rosbench.errors import InputError, RosbenchError, suggest
from rosbench.suite import catalog

_COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "exec": execute.execute,
    "attach": attach.attach,
    "import": importing.import_graph,
    "init": init.init,
    "tune": tune.tune,
    "list": files.list_suites,
    "validate": files.validate,
    "show": files.show,
    "doctor": host.doctor,
    "setup": run.setup,
}
_OWN_OPTIONS = ("--help", "-h", "--version")
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for _name, _function in _COMMANDS.items():
    app.command(_name, context_settings=execute.CONTEXT if _name == "exec" else None)(_function)
_host = typer.Typer(help="Undo changes to this host.", no_args_is_help=True, rich_markup_mode=None)
_host.command("reset")(host.reset)
app.add_typer(_host, name="host")


def _print_version(wanted: bool) -> None:
    if wanted:
        output.out.print(f"rosbench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A reproducible benchmark suite for ROS 2. With no command it runs the ladder.

    Exit codes: 0 good, 1 a variant failed or was invalid or a budget was not kept, 2 bad input.
    """


def _with_a_command(arguments: list[str]) -> list[str]:
    first = arguments[0] if arguments else "--"
    if first == "help":
        return [*arguments[1:], "--help"]
    if first in (*_COMMANDS, "host", *_OWN_OPTIONS):
        return arguments
    if first.startswith("-") or first in catalog.suites() or first.endswith((".yaml", ".yml")):
        return ["run", *arguments]
    known = [*_COMMANDS, "host", *catalog.suites()]
    raise InputError(f"unknown command '{first}'. {suggest(first, known)}")


def main() -> NoReturn:
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        """Only the first signal unwinds, so that a second cannot cut the clean-up short."""
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    try:
        app(_with_a_command(sys.argv[1:]), prog_name=resources.command())
    except RosbenchError as error:
        output.say(f"error: {error}")
        sys.exit(error.exit_code)
    except (SystemExit, KeyboardInterrupt):
        if not received:
            raise
        output.say("interrupted")
        sys.exit(128 + received[0])
    sys.exit(0)
