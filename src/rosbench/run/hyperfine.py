"""hyperfine, running one command again and again."""

import functools
import json
import select
import shlex
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rosbench.build.libraries import first_line
from rosbench.errors import ProbeError
from rosbench.run import outside
from rosbench.run.child import Child
from rosbench.run.launch import Launched

_LOOK_NS = 50_000_000
_HEARTBEAT_S = 5
_DYING_S = 2
_FIRST_WITHOUT_SHELL = (1, 13)
# The signal for a parent's death does not reach what hyperfine forks. So if the harness is killed,
# this shell ends the process group that it leads, which holds only the three of them.
_GUARD = (
    *("setpriv", "--pdeathsig=TERM"),
    *("sh", "-c", 'trap "kill -KILL 0" TERM; "$@" & wait $!', "sh"),
)


@dataclass(frozen=True)
class Timings:
    wall_s: list[float]
    mean_cpu_s: float
    """User and system time of one run. hyperfine exports only the mean."""


@functools.cache
def version() -> str:
    said = first_line(str(outside.find(outside.HYPERFINE)), "--version") or ""
    return said.rpartition(" ")[2]


def needs_shell() -> bool:
    """Then it measures an empty shell first, and takes that off each run."""
    numbers = tuple(int(each) for each in version().split(".")[:2] if each.isdigit())
    return numbers < _FIRST_WITHOUT_SHELL


@dataclass(frozen=True)
class Hyperfine:
    launched: Launched
    name: str
    """Of the node whose process it times."""
    command: list[str]
    progress: Path
    """A file that grows with each run."""
    timeout_s: float
    """For one run."""
    heartbeat: Callable[[], None]

    def time(self, runs: int) -> Timings:
        """Raises ProbeError if a run fails or hangs, or if another node's process dies."""
        export = self.launched.home / "hyperfine.json"
        command = shlex.join(self.command)
        arguments = [
            str(outside.find(outside.HYPERFINE)),
            *("--runs", str(runs), "--export-json", str(export), "--show-output"),
            *("--command-name", self.name),
            *([f"exec {command}"] if needs_shell() else ["-N", command]),
        ]
        process = _Process(self.name, [*self.launched.prefix, *_GUARD, *arguments], self.launched)
        try:
            self._await(process)
            if (ending := process.ending()) and process.process.returncode != 0:
                raise process.error(f"failed under hyperfine, which {ending}")
        finally:
            process.kill()
        try:
            (found,) = json.loads(export.read_text())["results"]
            return Timings(list(map(float, found["times"])), found["user"] + found["system"])
        except (ValueError, KeyError, TypeError) as error:
            raise ProbeError(f"hyperfine {version()} exported no times: {error!r}") from None

    def _await(self, process: "_Process") -> None:
        size, grew = self._size(), time.monotonic()
        beat = grew
        while not process.ends_within(0):
            self.launched.group.sleep_until(time.monotonic_ns() + _LOOK_NS)
            now = time.monotonic()
            if size != (size := self._size()):
                grew = now
            elif now - grew > self.timeout_s:
                raise process.error(f"did not exit within {self.timeout_s:g} s")
            if now - beat > _HEARTBEAT_S:
                beat = now
                self.heartbeat()

    def _size(self) -> int:
        return self.progress.stat().st_size if self.progress.exists() else 0


class _Process(Child):
    """The timed process inherits the channel, which therefore closes only when all have ended."""

    role = "probe"

    def __init__(self, name: str, command: list[str], launched: Launched) -> None:
        super().__init__(name, launched.folder)
        self._start(command)

    def ends_within(self, seconds: float) -> bool:
        return bool(select.select([self.channel], [], [], seconds)[0])

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.ends_within(_DYING_S)
        super().kill()
