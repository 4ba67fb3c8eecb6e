"""A trial starts in contiguous memory, whatever the last one left."""

import ctypes
import mmap
import os

import numpy as np
import psutil
import pytest

from rosbench.machine.free_pages import cached_pages, scattered_pages_held, written
from rosbench.machine.system import System

PAGES = 2048
CPUS = sorted(os.sched_getaffinity(0))


def contiguous_share(memory):
    with open("/proc/self/pagemap", "rb") as pagemap:  # noqa: PTH123
        pagemap.seek(ctypes.addressof(ctypes.c_char.from_buffer(memory)) // mmap.PAGESIZE * 8)
        frames = np.frombuffer(pagemap.read(8 * PAGES), np.int64) & (2**55 - 1)
    if not frames.any():
        pytest.skip("only root sees which physical pages a process has")
    return np.mean(np.diff(frames) == 1)


def test_a_cores_caches_in_all_zones_add_up(tmp_path):
    (tmp_path / "proc").mkdir()
    zone = "  pagesets\n    cpu: 0\n      count:    7\n      high: 90\n    cpu: 1\n      count: 4\n"
    (tmp_path / "proc/zoneinfo").write_text(2 * zone)
    assert cached_pages(System(tmp_path)) == {0: 14, 1: 8}


def test_trials_together_hold_a_fiftieth_of_the_free_memory_and_give_it_back(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(f"MemAvailable: {1000 * 1024} kB\n")
    system, process = System(tmp_path), psutil.Process()
    before = process.memory_info().rss
    with scattered_pages_held(system, CPUS), scattered_pages_held(system, CPUS):
        assert (process.memory_info().rss - before) / 2**20 == pytest.approx(20, abs=3)
        assert sorted(os.sched_getaffinity(0)) == CPUS
    assert (process.memory_info().rss - before) / 2**20 < 3


@pytest.mark.alone
def test_pages_that_were_freed_one_by_one_are_not_handed_out_again():
    last = written(8 * PAGES)
    for page in range(0, 8 * PAGES, 2):
        last.madvise(mmap.MADV_DONTNEED, page * mmap.PAGESIZE, mmap.PAGESIZE)
    with written(PAGES) as plain:
        assert contiguous_share(plain) < 0.5
    with scattered_pages_held(System(), CPUS):
        zones = System().read("proc/pagetypeinfo").splitlines()
        single = sum(int(z.split()[6].lstrip(">")) for z in zones if " type      Movable " in z)
        if single + cached_pages(System()).total() > 4 * PAGES:
            pytest.skip("this host's memory is more scattered than a trial may make up for")
        assert contiguous_share(written(PAGES)) > 0.4
