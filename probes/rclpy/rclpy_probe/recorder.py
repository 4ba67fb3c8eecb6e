"""Fixed-size records in memory shared with the harness. docs/probe-contract.md gives the layout."""

import mmap
import os
import struct
import threading
from collections.abc import Callable

# Plain integers, because looking up a member of an enum would be a good part of a record's cost.
TICK, PUBLISH, CAUSE, RECEIVE, UNMATCHED, CALL = range(1, 7)
REQUEST, ANSWER, ACCEPTED, REPLY, PRUNED, SPIN = range(7, 13)
CONTROL, CHECKED, PAUSE = range(13, 16)

Record = Callable[[int, int, int, int, int, int], None]
"""Takes the fields in their order: time, id, detail, source, flags and kind."""

_HEADER_BYTES = 64
_RECORD = struct.Struct("<qQQIHH")


def record_in(fd: int) -> Record:
    """Maps the whole of a zero-filled file and touches every page, so that recording never faults.

    The result is safe from any thread. While the ring is full only the count grows.
    """
    size = os.fstat(fd).st_size
    record_bytes, pack = _RECORD.size, _RECORD.pack_into
    if (capacity := (size - _HEADER_BYTES) // record_bytes) < 1:
        raise ValueError("the record buffer has no room for a record")
    memory = mmap.mmap(fd, size)
    for page in range(0, size, mmap.PAGESIZE):
        memory[page] = 0
    header = memoryview(memory)[:16].cast("Q")  # the count, and how many the harness has taken
    lock = threading.RLock()  # a collection, which records its pause, can begin while it is held

    def record(time: int, number: int, detail: int, source: int, flags: int, kind: int) -> None:
        with lock:
            index = header[0]
            header[0] = index + 1
        if index < header[1] + capacity:
            offset = _HEADER_BYTES + index % capacity * record_bytes
            pack(memory, offset, time, number, detail, source, flags, kind)

    return record
