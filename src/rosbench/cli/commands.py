"""Which commands there are, and which one a command line means."""

import importlib
import platform
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from rosbench import __version__, resources
from rosbench.advice import require_linux
from rosbench.cli import output
from rosbench.cli.help import Command, Group
from rosbench.errors import InputError, suggest
from rosbench.files import is_file
from rosbench.suite import catalog


class Entry(NamedTuple):
    module: str
    """In this package. Only that of the command in use is imported."""
    function: str
    heading: str | None = None
    """In the help, which leaves out a command that has none."""
    anywhere: bool = False
    """The modules of the others may use parts of Python that Windows lacks."""


_MEASURE, _OWN, _CHANGES = "Measuring", "Your own robot", "Judging a change"
_RESULTS, _MACHINE = "Results", "This machine"

COMMANDS = {
    "run": Entry("run", "run", _MEASURE),
    "list": Entry("files", "list_suites", _MEASURE, anywhere=True),
    "docker": Entry("docker", "docker", _MEASURE),
    "exec": Entry("execute", "execute", _OWN),
    "attach": Entry("attach", "attach", _OWN),
    "init": Entry("init", "init", _OWN),
    "import": Entry("importing", "import_graph", _OWN),
    "validate": Entry("files", "validate", _OWN, anywhere=True),
    "tune": Entry("tune", "tune", _OWN),
    "gate": Entry("gate", "gate", _CHANGES),
    "compare": Entry("compare", "compare", _CHANGES, anywhere=True),
    "baseline": Entry("baseline", "group", _CHANGES, anywhere=True),
    "show": Entry("files", "show", _RESULTS, anywhere=True),
    "report": Entry("report", "report", _RESULTS, anywhere=True),
    "export": Entry("export", "export", _RESULTS, anywhere=True),
    "merge": Entry("merge", "merge", _RESULTS, anywhere=True),
    "share": Entry("share", "share", _RESULTS),
    "reproduce": Entry("reproduce", "reproduce", _RESULTS),
    "doctor": Entry("host", "doctor", _MACHINE),
    "setup": Entry("run", "setup", _MACHINE),
    "completion": Entry("completion", "completion", _MACHINE, anywhere=True),
    "host": Entry("host", "group", _MACHINE),
    "_arm": Entry("arm", "serve"),
    "_complete": Entry("candidates", "print_candidates", anywhere=True),
    "_image": Entry("image", "group"),
    "_peer": Entry("peer", "serve"),
}
PUBLIC = [name for name, entry in COMMANDS.items() if entry.heading]
OWN_OPTIONS = ("--help", "-h", "--version")


def with_a_command(arguments: list[str]) -> list[str]:
    """`run` may be left out, `help` is `--help`, and `version` is `--version`."""
    first = arguments[0] if arguments else "--"
    if first == "help":
        return with_a_command([*arguments[1:], "--help"])
    if first == "version":
        return ["--version"]
    if first in (*COMMANDS, *OWN_OPTIONS):
        return arguments
    if first.startswith("-") or _is_a_suite(first):
        return ["run", *arguments]
    hint = suggest(first, [*PUBLIC, *catalog.suites()])
    if not hint.endswith("?"):  # commands and suites are too many for one line
        hint = f"`{resources.command()} --help` has the commands, and `list` the suites."
    raise InputError(f"unknown command '{first}'. {hint}")


def _is_a_suite(word: str) -> bool:
    if word in catalog.suites() or word.endswith((".yaml", ".yml")) or "/" in word:
        return True
    return bool(word) and is_file(Path(word) / "suite.yaml")


def make_app(first: str) -> typer.Typer:
    """With the command of that name, or with all that users have if it names none."""
    app = typer.Typer(
        cls=Group,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in [first] if first in COMMANDS else PUBLIC:
        _add(app, name, COMMANDS[name])
    return app


def _add(app: typer.Typer, name: str, entry: Entry) -> None:
    try:
        module = importlib.import_module(f"rosbench.cli.{entry.module}")
    except (ImportError, AttributeError, TypeError):
        if entry.anywhere or platform.system() == "Linux":
            raise
        anything = {"ignore_unknown_options": True, "allow_extra_args": True}
        app.command(
            name, context_settings=anything, help="Needs Linux.", rich_help_panel=entry.heading
        )(require_linux)
        return
    command = getattr(module, entry.function)
    if isinstance(command, typer.Typer):
        for each in command.registered_commands:
            each.cls = Command
        app.add_typer(command, name=name, cls=Group, rich_help_panel=entry.heading)
    else:
        context = getattr(module, "CONTEXT", None)
        add = app.command(
            name, cls=Command, context_settings=context, rich_help_panel=entry.heading
        )
        add(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.out.print(f"rosbench {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A reproducible benchmark suite for ROS 2.

    With no command it runs the ladder, and with a suite in the command's place, that suite. Add
    --quick for a smoke run.

    Exit codes: 0 good, 1 a variant failed or was invalid or a budget was not kept, 2 bad input,
    3 a comparison was inconclusive.
    """
