"""The probe processes of one trial, and the harness's end of the probe contract."""

import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rosbench.errors import ProbeError
from rosbench.meters.records import RecordBuffer

_STDERR_CHARACTERS = 1500
_EXIT_GRACE_S = 1


class ProbeProcess:
    def __init__(self, name: str, command: list[str], folder: Path, buffer: RecordBuffer) -> None:
        """`command` ends with the table's path; the two descriptors are added here."""
        self.name, self.buffer = name, buffer
        self.events: dict[str, dict[str, Any]] = {}
        self.channel, theirs = socket.socketpair()
        self._unread = b""
        self._log = folder / f"{name}.log"
        with theirs, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno()), str(buffer.fd)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
                pass_fds=(theirs.fileno(), buffer.fd),
                start_new_session=True,
            )

    def send(self, command: dict[str, object]) -> None:
        with contextlib.suppress(OSError):  # the closed socket reports a dead probe
            self.channel.sendall(json.dumps(command).encode() + b"\n")

    def receive(self) -> bool:
        """Takes in what the probe has said. False once it has closed its end."""
        try:
            data = self.channel.recv(65536)
        except OSError:
            return False
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            try:
                event = json.loads(line)
                self.events[event["event"]] = event
            except (ValueError, KeyError, TypeError):
                raise self.error(f"sent {line[:80]!r}, which is not an event") from None
        return bool(data)

    def ending(self) -> str:
        try:
            code = self.process.wait(_EXIT_GRACE_S)
        except subprocess.TimeoutExpired:
            return "closed its control socket"
        if code < 0:
            return f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with status {code}"

    def error(self, what: str) -> ProbeError:
        return ProbeError(f"probe '{self.name}' {what}{self.stderr()}")

    def stderr(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _STDERR_CHARACTERS))
            text = log.read().decode(errors="replace").strip()
        return f". Its stderr:\n{text}" if text else ""

    def kill(self) -> None:
        if self.process.returncode is None:  # until it is reaped, the id is still this group's
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.channel.close()


class ProbeGroup:
    """A context that leaves no probe running. Every wait raises ProbeError if one dies."""

    def __init__(self) -> None:
        self.probes: list[ProbeProcess] = []
        self._selector = selectors.DefaultSelector()

    def __enter__(self) -> "ProbeGroup":
        return self

    def __exit__(self, *_: object) -> None:
        self._selector.close()
        for probe in self.probes:
            probe.kill()

    @property
    def pids(self) -> dict[str, int]:
        return {probe.name: probe.process.pid for probe in self.probes}

    def add(self, probe: ProbeProcess) -> None:
        self.probes.append(probe)
        self._selector.register(probe.channel, selectors.EVENT_READ, probe)

    def await_ready(self, timeout_s: float) -> None:
        if late := self._await("ready", timeout_s):
            # A probe that never spoke is the likelier cause of the others' waiting.
            late.sort(key=lambda probe: "waiting" in probe.events)
            unmatched = [u for p in late for u in p.events.get("waiting", {}).get("unmatched", [])]
            detail = f"; not matched: {', '.join(unmatched)}" if unmatched else ""
            raise late[0].error(f"was not ready within {timeout_s:g} s{detail}")

    def start(self, start_ns: int, stop_ns: int) -> None:
        for probe in self.probes:
            probe.send({"command": "start", "start_ns": start_ns, "stop_ns": stop_ns})

    def sleep_until(self, time_ns: int) -> None:
        self._listen(time_ns / 1e9, lambda: False)

    def stop(self, timeout_s: float) -> None:
        for probe in self.probes:
            probe.send({"command": "stop"})
        if late := self._await("done", timeout_s):
            raise late[0].error(f"hung: it did not stop within {timeout_s:g} s")

    def await_exit(self, timeout_s: float) -> None:
        self._listen(time.monotonic() + timeout_s, lambda: not self._selector.get_map())

    def _await(self, event: str, timeout_s: float) -> list[ProbeProcess]:
        """Returns the probes that have not sent it."""

        def silent() -> list[ProbeProcess]:
            return [probe for probe in self.probes if event not in probe.events]

        self._listen(time.monotonic() + timeout_s, lambda: not silent())
        return silent()

    def _listen(self, deadline: float, finished: Callable[[], bool]) -> None:
        while not finished():
            remaining = deadline - time.monotonic()
            for key, _ in self._selector.select(max(0, remaining)):
                probe: ProbeProcess = key.data
                if not probe.receive():
                    if "done" not in probe.events:
                        raise probe.error(probe.ending())
                    self._selector.unregister(probe.channel)
            if remaining <= 0:
                return
