"""The two streams: results go to stdout, and everything about the run to stderr."""

import os
import sys
from typing import TextIO

from rich.console import Console

_LOG_WIDTH = 120


def _console(stream: TextIO, stderr: bool) -> Console:
    width = None if stream.isatty() or "COLUMNS" in os.environ else _LOG_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


out = _console(sys.stdout, stderr=False)
err = _console(sys.stderr, stderr=True)


def say(message: str) -> None:
    err.print(f"rosbench: {message}", soft_wrap=True)
