"""How long a whole rosbench command takes."""

import subprocess
import time
from pathlib import Path

from rosbench import resources


def time_bench(*arguments: str | Path, runs: int, status: int = 0) -> tuple[list[float], bytes]:
    """Each run's seconds, and the last one's output. Every run must exit with that status."""
    command, seconds = [resources.root() / "bench", *arguments], []
    for _ in range(runs):
        began = time.monotonic()
        done = subprocess.run(command, capture_output=True)
        seconds.append(time.monotonic() - began)
        if done.returncode != status:
            what = " ".join(map(str, arguments))
            raise SystemExit(f"{what} exited with {done.returncode}.\n{done.stderr.decode()}")
    return seconds, done.stdout
