"""The probe's end of the control socket: one JSON object a line, in both directions."""

import json
import os
import queue
import socket
import threading
from collections.abc import Callable
from typing import Any, BinaryIO

from rclpy_probe.fault import fail
from rclpy_probe.schedule import Schedule


class Channel:
    """A closed socket means that the harness is gone, and the process ends on the spot."""

    def __init__(self, fd: int) -> None:
        self._socket = socket.socket(fileno=fd)
        self._start: queue.SimpleQueue[Schedule] = queue.SimpleQueue()

    def listen(self, on_stop: Callable[[], None]) -> None:
        """Starts the thread that takes the commands. It sleeps between them."""
        threading.Thread(target=self._listen, args=(on_stop,), daemon=True).start()

    def send(self, event: str, **fields: object) -> None:
        try:
            self._socket.sendall(json.dumps({"event": event, **fields}).encode() + b"\n")
        except OSError:
            os._exit(1)

    def await_start(self) -> Schedule:
        return self._start.get()

    def _listen(self, on_stop: Callable[[], None]) -> None:
        try:
            with self._socket.makefile("rb") as lines:
                start = _expect("start", lines)
                self._start.put(Schedule(*(start.get(field, 0) for field in Schedule._fields)))
                _expect("stop", lines)
            on_stop()
        except ConnectionError:
            os._exit(1)
        except Exception as error:
            fail(error)


def _expect(command: str, lines: BinaryIO) -> Any:
    """Marks need no answer, because each pause is recorded as it ends."""
    while (line := lines.readline()).endswith(b"\n"):
        message = json.loads(line)
        if message["command"] == command:
            return message
        if message["command"] != "mark":
            raise ValueError(f"expected the command '{command}', got {line.decode().strip()}")
    raise ConnectionError
