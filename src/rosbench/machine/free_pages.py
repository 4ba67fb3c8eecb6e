"""Keeps the host's scattered free pages from a trial, so that each gets memory of one kind.

Linux hands out its smallest free blocks first, and those are what the last trial left. Filling an
image in such pages can take twice as long as in contiguous ones. Which trial gets them would depend
on what ran before it and beside it.
"""

import contextlib
import math
import mmap
import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence

from rosbench.machine import cgroups
from rosbench.machine.system import System

_STEP_BYTES, _CONTIGUOUS_BYTES, _MOST_BYTES = 2**23, 2**18, 2**28
_SHARE_OF_FREE_MEMORY = 0.02

_held: list[mmap.mmap] = []
"""Trials that take turns have one allowance, since what one holds is kept from them all."""


def cached_bytes(system: System) -> Counter[int]:
    """Returns what each core has in its own cache of free pages, which are in no order."""
    found: Counter[int] = Counter()
    for cpu, pages in re.findall(r"cpu: (\d+)\s+count: +(\d+)", system.read("proc/zoneinfo") or ""):
        found[int(cpu)] += int(pages) * mmap.PAGESIZE
    return found


def scattered_bytes(system: System) -> int:
    """Adds up the free blocks that are small, and the cores' caches."""
    zones = (system.read("proc/buddyinfo") or "").splitlines()
    return cached_bytes(system).total() + sum(
        int(blocks) * mmap.PAGESIZE << order
        for zone in zones
        for order, blocks in enumerate(zone.split()[4:])
        if mmap.PAGESIZE << order < _CONTIGUOUS_BYTES
    )


@contextlib.contextmanager
def scattered_pages_held(system: System, cpus: Sequence[int]) -> Iterator[None]:
    """Holds as many as the allowance and the host permit."""
    most = min(_MOST_BYTES, _SHARE_OF_FREE_MEMORY * (cgroups.free_bytes(system) or 0))
    with contextlib.ExitStack() as stack:
        with (
            contextlib.closing(_sizes_to_take(system, cpus)) as sizes,
            contextlib.suppress(OSError),
        ):
            for size in sizes:
                if sum(map(len, _held)) + size > most:
                    break
                _held.append(pages := stack.enter_context(_written(size)))
                stack.callback(_held.remove, pages)
        yield


def _sizes_to_take(system: System, cpus: Sequence[int]) -> Generator[int, None, None]:
    """Yields each core's cache while on that core, and then steps that take small blocks."""
    own_cpus, cached = os.sched_getaffinity(0), cached_bytes(system)
    try:
        for cpu in (cpu for cpu in cpus if cached[cpu]):
            os.sched_setaffinity(0, {cpu})
            yield cached[cpu]
    finally:
        os.sched_setaffinity(0, own_cpus)
    before, left = math.inf, scattered_bytes(system)
    while before - left >= _STEP_BYTES / 2:  # Some small blocks are the kernel's alone.
        yield _STEP_BYTES
        before, left = left, scattered_bytes(system)


def _written(size: int) -> mmap.mmap:
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_DONTFORK)
    with contextlib.suppress(OSError):  # This kernel has no huge pages.
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    pages[:: mmap.PAGESIZE] = bytes(size // mmap.PAGESIZE)
    return pages
