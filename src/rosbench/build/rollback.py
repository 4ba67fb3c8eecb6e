"""Undoing a build that was cut short. To make, a file that is half written is up to date."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from rosbench.files import write_atomically

STAMP = ".built"

_JOURNAL = "unfinished.json"


def is_unfinished(folder: Path) -> bool:
    return (folder / _JOURNAL).exists()


@contextlib.contextmanager
def whole_or_undone(folder: Path) -> Iterator[None]:
    """Unless the block ends well, the next one first removes all that it made or changed.

    The caller holds the folder's lock.
    """
    journal = folder / _JOURNAL
    folder.mkdir(exist_ok=True)
    if journal.exists():
        _undo(folder, json.loads(journal.read_bytes()))
    write_atomically(journal, json.dumps(_listing(folder)))
    yield
    journal.unlink()


def _undo(folder: Path, before: dict[str, list[int]]) -> None:
    """A finished probe may lose a file, so the stamps go too. What is whole is not built again."""
    for stamp in folder.glob(f"*{STAMP}"):
        stamp.unlink()
    for name, state in _listing(folder).items():
        if before.get(name) != state:
            (folder / name).unlink()


def _listing(folder: Path) -> dict[str, list[int]]:
    """Times are only tested for equality, because the clock may have jumped since."""
    paths = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    found = ((str(path.relative_to(folder)), path.lstat()) for path in paths)
    return {name: [each.st_size, each.st_mtime_ns] for name, each in found if name != _JOURNAL}
