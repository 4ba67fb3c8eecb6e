"""What a shell script does to the environment."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

_SOURCE = 'script=$1; shift; . "$script" >&2; status=$?; env -0; exit $status'


def source(script: Path, environment: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
    """The variables after it, which are none if it ends the shell, and how it failed if it did."""
    finished = subprocess.run(
        ["bash", "-c", _SOURCE, "bash", str(script)],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    pairs = (each.partition("=") for each in os.fsdecode(finished.stdout).split("\0") if each)
    failure = f"{script} failed:\n{finished.stderr.decode(errors='replace')}"
    return {name: value for name, _, value in pairs}, failure if finished.returncode else None
