"""A trial starts in contiguous memory, whatever the last one left."""

import ctypes
import mmap
import os

import numpy as np
import psutil
import pytest

from rosbench.machine.free_pages import scattered_bytes, scattered_pages_held
from rosbench.machine.system import System

PAGES = 2048


def written(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[:: mmap.PAGESIZE] = bytes(pages)
    return memory


def contiguous_share(memory):
    with open("/proc/self/pagemap", "rb") as pagemap:  # noqa: PTH123
        pagemap.seek(ctypes.addressof(ctypes.c_char.from_buffer(memory)) // mmap.PAGESIZE * 8)
        frames = np.frombuffer(pagemap.read(8 * PAGES), np.int64) & (2**55 - 1)
    if not frames.any():
        pytest.skip("only root sees which physical pages a process has")
    return np.mean(np.diff(frames) == 1)


def test_small_blocks_and_each_cores_cache_are_scattered(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/buddyinfo").write_text(
        "Node 0, zone      DMA      1      0      0      0      0      0      0      0      9\n"
        "Node 0, zone   Normal     10      5      2      0      0      0      0      0     99\n"
    )
    (tmp_path / "proc/zoneinfo").write_text("cpu: 0\n  count:    7\ncpu: 1\n  count:    4\n")
    assert scattered_bytes(System(tmp_path)) == (1 + 10 + 10 + 8 + 7 + 4) * mmap.PAGESIZE


@pytest.mark.alone
def test_pages_that_were_freed_one_by_one_are_not_handed_out_again():
    cpus, last = os.sched_getaffinity(0), written(4 * PAGES)
    for page in range(0, 4 * PAGES, 2):
        last.madvise(mmap.MADV_DONTNEED, page * mmap.PAGESIZE, mmap.PAGESIZE)
    with written(PAGES) as plain:
        assert contiguous_share(plain) < 0.9
    before = psutil.Process().memory_info().rss
    with scattered_pages_held(System(), sorted(cpus)):
        held = psutil.Process().memory_info().rss - before
        share = contiguous_share(written(PAGES))
        assert os.sched_getaffinity(0) == cpus
    assert 0 < held < 2**28 + 2**22 and psutil.Process().memory_info().rss - before < 2**22
    if held > min(2**28, psutil.virtual_memory().available / 50) - 2**24:
        pytest.skip("this host's memory is more scattered than a trial may make up for")
    assert share > 0.9
