"""The probe's end of the control socket: one JSON object a line, in both directions."""

import json
import os
import queue
import socket
import threading
from collections.abc import Callable
from typing import Any

from rclpy_probe.fault import fail


class Channel:
    """A closed socket means that the harness is gone, and the process ends on the spot."""

    def __init__(self, fd: int) -> None:
        self._socket = socket.socket(fileno=fd)
        self._start: queue.SimpleQueue[tuple[int, int]] = queue.SimpleQueue()

    def listen(self, on_stop: Callable[[], None]) -> None:
        """Starts the thread that takes the commands. It sleeps between them."""
        threading.Thread(target=self._listen, args=(on_stop,), daemon=True).start()

    def send(self, event: str, **fields: object) -> None:
        try:
            self._socket.sendall(json.dumps({"event": event, **fields}).encode() + b"\n")
        except OSError:
            os._exit(1)

    def await_start(self) -> tuple[int, int]:
        """Returns when the timers start and when they stop."""
        return self._start.get()

    def _listen(self, on_stop: Callable[[], None]) -> None:
        try:
            with self._socket.makefile("rb") as lines:
                start = _expect("start", lines.readline())
                self._start.put((start["start_ns"], start["stop_ns"]))
                _expect("stop", lines.readline())
            on_stop()
        except ConnectionError:
            os._exit(1)
        except Exception as error:
            fail(error)


def _expect(command: str, line: bytes) -> Any:
    if not line.endswith(b"\n"):
        raise ConnectionError
    if (message := json.loads(line))["command"] != command:
        raise ValueError(f"expected the command '{command}', got {line.decode().strip()}")
    return message
