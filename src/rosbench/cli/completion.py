"""`rosbench completion`.

Typer's own scripts call one name on the PATH, and know nothing of `./bench` or a left-out `run`.
"""

import os
from pathlib import Path
from typing import Annotated

import typer

from rosbench.errors import InputError, suggest

SHELLS = ("bash", "zsh", "fish")


def completion(
    shell: Annotated[
        str | None, typer.Argument(metavar="|".join(SHELLS), help="By default that in $SHELL.")
    ] = None,
) -> None:
    """Print the script that makes Tab complete commands, options, suites and variants.

    \b
    In bash or zsh:  source <(./bench completion)
    In fish:         ./bench completion fish | source
    """
    shell = shell or Path(os.environ.get("SHELL") or "bash").name
    if shell not in SHELLS:
        raise InputError(f"there is no completion for '{shell}'. {suggest(shell, SHELLS)}")
    script = Path(__file__).with_name("templates") / f"completion.{shell}"
    print(script.read_text(encoding="utf-8"), end="")
