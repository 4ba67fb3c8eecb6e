"""Keeps the host's scattered free pages from a trial, so that each gets memory of one kind.

Linux hands out its smallest free blocks first, and those are what the last trial left. Filling an
image in such pages can take twice as long as in contiguous ones. Which trial gets them would depend
on what ran before it and beside it.
"""

import contextlib
import mmap
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence

from rosbench.machine import cgroups
from rosbench.machine.system import System

_MOST_BYTES, _SHARE_OF_FREE_MEMORY = 2**28, 0.02
# What the first of the trials that take turns holds is kept from them all.
_HOLDING = threading.Lock()


@contextlib.contextmanager
def scattered_pages_held(system: System, cpus: Sequence[int]) -> Iterator[None]:
    """Takes each core's own cache of free pages, and then the smallest blocks that all share."""
    with contextlib.ExitStack() as stack:
        if _HOLDING.acquire(blocking=False):
            stack.callback(_HOLDING.release)
            allowed = min(_MOST_BYTES, _SHARE_OF_FREE_MEMORY * (cgroups.free_bytes(system) or 0))
            left, own_cpus = int(allowed) // mmap.PAGESIZE, os.sched_getaffinity(0)
            cached = cached_pages(system)
            with contextlib.ExitStack() as pinned, contextlib.suppress(OSError):
                pinned.callback(os.sched_setaffinity, 0, own_cpus)
                for cpu in cpus:
                    if pages := left if cpu == cpus[-1] else min(left, cached[cpu]):
                        os.sched_setaffinity(0, {cpu})
                        stack.enter_context(written(pages))
                        left -= pages
        yield


def cached_pages(system: System) -> Counter[int]:
    found: Counter[int] = Counter()
    for cpu, pages in re.findall(r"cpu: (\d+)\s+count: +(\d+)", system.read("proc/zoneinfo") or ""):
        found[int(cpu)] += int(pages)
    return found


def written(pages: int) -> mmap.mmap:
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_DONTFORK)
    with contextlib.suppress(OSError):  # This kernel has no huge pages.
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[:: mmap.PAGESIZE] = bytes(pages)
    return memory
