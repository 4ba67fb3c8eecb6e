"""Python's cyclic garbage collector: keeping its pauses short, and recording each."""

import contextlib
import gc
import itertools
from collections.abc import Iterator

from rclpy_probe.clock import now
from rclpy_probe.recorder import PAUSE, Record


@contextlib.contextmanager
def recording_pauses(record: Record) -> Iterator[None]:
    """What set-up made is frozen first, or each full collection would walk every import."""
    numbers = itertools.count(1)
    began = 0

    def on_collection(phase: str, _info: dict[str, int]) -> None:
        nonlocal began
        time = now()
        if phase == "start":
            began = time
        else:
            record(time, next(numbers), time - began, 0, 0, PAUSE)

    gc.collect()
    gc.freeze()
    gc.callbacks.append(on_collection)
    try:
        yield
    finally:
        gc.callbacks.remove(on_collection)
        gc.unfreeze()
