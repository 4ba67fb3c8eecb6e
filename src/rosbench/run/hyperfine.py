"""hyperfine, timing one run of a command."""

import functools
import json
import select
import shlex
import signal
import time
from dataclasses import dataclass

from rosbench.build.libraries import first_line
from rosbench.errors import ProbeError
from rosbench.run import outside
from rosbench.run.child import Child
from rosbench.run.launch import Launched

_LOOK_S = 0.2
_DYING_S = 2
_FIRST_WITHOUT_SHELL = (1, 13)
# The signal for a parent's death does not reach what hyperfine forks. So if the harness is killed,
# this shell ends the process group that it leads, which holds only the three of them.
_GUARD = (
    *("setpriv", "--pdeathsig=TERM"),
    *("sh", "-c", 'trap "kill -KILL 0" TERM; "$@" & wait $!', "sh"),
)


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float


@functools.cache
def version() -> str:
    said = first_line(str(outside.find(outside.HYPERFINE)), "--version") or ""
    return said.rpartition(" ")[2]


def needs_shell() -> bool:
    """Then it measures an empty shell first, and takes that off each run."""
    numbers = tuple(int(each) for each in version().split(".")[:2] if each.isdigit())
    return numbers < _FIRST_WITHOUT_SHELL


def time_once(launched: Launched, name: str, command: list[str], timeout_s: float) -> Timing:
    """Raises ProbeError if the run fails or hangs, or if another node's process dies."""
    export, line = launched.home / "hyperfine.json", shlex.join(command)
    arguments = [
        str(outside.find(outside.HYPERFINE)),
        *("--runs", "1", "--export-json", str(export), "--show-output", "--command-name", name),
        *([f"exec {line}"] if needs_shell() else ["-N", line]),
    ]
    deadline = time.monotonic() + timeout_s
    process = _Process(name, [*launched.prefix, *_GUARD, *arguments], launched)
    try:
        ended = False
        while not ended:
            ended = process.ends_within(_LOOK_S)
            launched.group.sleep_until(0)  # only to hear of a death
            if not ended and time.monotonic() > deadline:
                raise process.error(f"did not exit within {timeout_s:g} s")
        ending = process.ending()
        if process.process.returncode != 0:
            raise process.error(f"failed under hyperfine, which {ending}")
    finally:
        process.kill()
    try:
        (found,) = json.loads(export.read_text())["results"]
        (wall_s,) = found["times"]
        return Timing(float(wall_s), found["user"] + found["system"])
    except (ValueError, KeyError, TypeError) as error:
        raise ProbeError(f"hyperfine {version()} exported no time: {error!r}") from None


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
