"""Which process started which. It needs only the standard library."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

_IGNORED = 30


def stat_fields(path: Path) -> list[str]:
    """Those of a stat file in /proc that follow the name, which may hold anything."""
    return path.read_bytes().rpartition(b")")[2].decode().split()


def parents() -> dict[int, int]:
    """Of every process. Not every kernel has /proc/PID/task/TID/children."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError, IndexError):
            found[int(name)] = int(stat_fields(Path("/proc", name, "stat"))[1])
    return found


def with_descendants(roots: Iterable[int]) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents().items():
        children.setdefault(parent, []).append(pid)
    found = list(roots)
    for pid in found:
        found += children.pop(pid, [])
    return list(dict.fromkeys(found))


def ancestors(pid: int) -> list[int]:
    known, found = parents(), []
    while pid := known.pop(pid, 0):
        found.append(pid)
    return found


def ignores(pid: int, number: int) -> bool:
    """Whether a process ignores a signal."""
    return bool(int(stat_fields(Path(f"/proc/{pid}/stat"))[_IGNORED]) >> (number - 1) & 1)
