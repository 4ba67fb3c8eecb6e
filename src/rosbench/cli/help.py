"""How `--help` is laid out. Typer's own cuts summaries short, and shows Python's types.

Contexts and formatters are Click's or Typer's own, by Typer's version, and so are `Any` here.
"""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

_RANGE = re.compile(r" +\[[^\[\]]*x[<>]=[^\[\]]*\]$")


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_usage(each) for each in self.params if _is_argument(each))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            if isinstance(each, TyperArgument):
                sections["Arguments"].append((_name(each), each.help or ""))
            elif record := each.get_help_record(ctx):
                sections["Options"].append((record[0], _RANGE.sub("", record[1])))
        _write(formatter, sections)


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None)
            summary = " ".join((command.help or "").partition("\n\n")[0].split())
            rows = sections.setdefault(heading if isinstance(heading, str) else "Commands", [])
            rows.append((name.ljust(width), summary))
        _write(formatter, sections)


def _is_argument(parameter: object) -> bool:
    return isinstance(parameter, TyperArgument)


def _name(argument: Any) -> str:
    return re.sub(r"[\[\]]|\.\.\.", "", argument.metavar or argument.name.upper())


def _usage(argument: Any) -> str:
    name = _name(argument) + "..." * (argument.nargs < 0)
    return name if argument.required else f"[{name}]"


def _write(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)
