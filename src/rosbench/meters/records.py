"""The buffer that a probe records into, and the records of a whole trial."""

import ctypes
import enum
import math
import mmap
import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

RECORD = np.dtype(
    [
        ("time", "i8"),
        ("id", "i8"),
        ("detail", "i8"),
        ("source", "u4"),
        ("flags", "u2"),
        ("kind", "u2"),
    ]
)
HEADER_BYTES = 64

_MFD_CLOEXEC = 1
_HEADROOM = 1.25
_SPARE_RECORDS = 1024


class Kind(enum.IntEnum):
    TICK = 1
    PUBLISH = 2
    CAUSE = 3
    RECEIVE = 4
    UNMATCHED = 5
    CALL = 6
    REQUEST = 7
    ANSWER = 8
    ACCEPTED = 9
    REPLY = 10
    PRUNED = 11
    SPIN = 12


def buffer_bytes(records_per_s: float, seconds: float) -> int:
    records = math.ceil(records_per_s * seconds * _HEADROOM) + _SPARE_RECORDS
    return math.ceil((HEADER_BYTES + records * RECORD.itemsize) / mmap.PAGESIZE) * mmap.PAGESIZE


def _memfd_create(name: bytes) -> int:
    """Through libc, because conda's Python is built without os.memfd_create."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name, _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class RecordBuffer:
    """The harness reads it without mapping it, so that all of it is in the probe's PSS."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.fd = _memfd_create(b"rosbench-records")
        os.ftruncate(self.fd, size)
        self._capacity = (size - HEADER_BYTES) // RECORD.itemsize

    def close(self) -> None:
        os.close(self.fd)

    def overflowed(self) -> bool:
        return self._count() > self._capacity

    def read(self) -> Records:
        records = np.zeros(min(self._count(), self._capacity), RECORD)
        view = memoryview(records.view(np.uint8).data)
        done = 0
        while done < len(view):  # one read stops short of 2 GiB
            done += os.preadv(self.fd, [view[done:]], HEADER_BYTES + done)
        return records

    def _count(self) -> int:
        return int.from_bytes(os.pread(self.fd, 8, 0), "little")


class Log:
    """Every process's records, by kind and source, each group in the order of recording."""

    def __init__(self, buffers: Iterable[Records]) -> None:
        records = np.concatenate(list(buffers))
        keys = records["kind"].astype(np.int64) << 32 | records["source"]
        order = np.argsort(keys, kind="stable")
        self._records, self._keys = records[order], keys[order]

    def of(self, kind: Kind, source: int) -> Records:
        return self._between(kind << 32 | source, (kind << 32 | source) + 1)

    def all(self, kind: Kind) -> Records:
        return self._between(kind << 32, (kind + 1) << 32)

    def _between(self, low: int, high: int) -> Records:
        first, last = np.searchsorted(self._keys, [low, high])
        return self._records[first:last]
