"""Keeps the host's scattered free pages from a trial, so that each gets memory of one kind.

Linux hands out its smallest free blocks first, and those are what the last trial left. Filling an
image in such pages can take twice as long as in contiguous ones. Which trial gets them would depend
on what ran before it and beside it.
"""

import contextlib
import mmap
import os
import re
from collections.abc import Iterator, Sequence

from rosbench.machine import cgroups
from rosbench.machine.system import System

_CHUNK_BYTES, _CONTIGUOUS_BYTES, _MOST_BYTES = 2**23, 2**20, 2**28
_SHARE_OF_MEMORY = 0.02

_held: list[mmap.mmap] = []
"""Trials that take turns in one process have one allowance."""


def scattered_bytes(system: System) -> int:
    """Counts the free blocks that are small, and the pages in each core's cache of free ones."""
    pages = sum(map(int, re.findall(r"count: +(\d+)", system.read("proc/zoneinfo") or "")))
    for zone in (system.read("proc/buddyinfo") or "").splitlines():
        for order, blocks in enumerate(zone.split()[4:]):
            if mmap.PAGESIZE << order < _CONTIGUOUS_BYTES:
                pages += int(blocks) << order
    return pages * mmap.PAGESIZE


@contextlib.contextmanager
def scattered_pages_held(system: System, cpus: Sequence[int]) -> Iterator[None]:
    """Takes pages on each core for as long as that mostly takes scattered ones."""
    memory = filter(None, (system.memory_bytes("MemAvailable"), cgroups.limit_bytes(system)))
    most = min(_MOST_BYTES, _SHARE_OF_MEMORY * min(memory, default=0)) // _CHUNK_BYTES
    with contextlib.ExitStack() as stack:
        own_cpus, left = os.sched_getaffinity(0), scattered_bytes(system)
        try:
            for cpu in cpus:
                os.sched_setaffinity(0, {cpu})
                while len(_held) < most:
                    _held.append(chunk := stack.enter_context(_written_chunk()))
                    stack.callback(_held.remove, chunk)
                    before, left = left, scattered_bytes(system)
                    if before - left < _CHUNK_BYTES / 2:
                        break
        finally:
            os.sched_setaffinity(0, own_cpus)
        yield


def _written_chunk() -> mmap.mmap:
    chunk = mmap.mmap(-1, _CHUNK_BYTES, mmap.MAP_PRIVATE)
    chunk.madvise(mmap.MADV_DONTFORK)
    with contextlib.suppress(OSError):  # This kernel has no huge pages.
        chunk.madvise(mmap.MADV_NOHUGEPAGE)
    chunk[:: mmap.PAGESIZE] = bytes(_CHUNK_BYTES // mmap.PAGESIZE)
    return chunk
