"""A control group that limits the memory of some processes together.

It lies below rosbench's own, whose limits therefore go on holding.
"""

import contextlib
import errno
import os
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rosbench import family
from rosbench.errors import HostError
from rosbench.host.system import System, read_int, read_text

_NAME = re.compile(r"rosbench-(\d+)-[0-9a-f]+")
_ASIDE = "rosbench-harness"
_JOIN = 'echo $$ >"$0" && exec "$@"'
_EMPTYING_S = 2
_REMEDY = "Run as root, in a privileged container, or under `systemd-run --scope -p Delegate=yes`"


@dataclass(frozen=True)
class MemoryGroup:
    folder: Path
    unified: bool
    """Version 2 of control groups."""

    @property
    def enter(self) -> tuple[str, ...]:
        """A command prefix."""
        return "sh", "-c", _JOIN, str(self.folder / "cgroup.procs")

    @property
    def limit_file(self) -> Path:
        return self.folder / ("memory.max" if self.unified else "memory.limit_in_bytes")

    def peak_bytes(self) -> int | None:
        """Version 2 has it from Linux 5.19."""
        name = "memory.peak" if self.unified else "memory.max_usage_in_bytes"
        return read_int(self.folder / name)

    def kills(self) -> int:
        text = read_text(self.folder / ("memory.events" if self.unified else "memory.oom_control"))
        return int(found[1]) if (found := re.search(r"^oom_kill (\d+)", text or "", re.M)) else 0

    def set_limit(self, size: int) -> None:
        self.limit_file.write_text(str(size))
        # A kernel that does not account for swap has neither file.
        swap = ("memory.swap.max", 0) if self.unified else ("memory.memsw.limit_in_bytes", size)
        if (path := self.folder / swap[0]).exists():
            path.write_text(str(swap[1]))


@contextlib.contextmanager
def memory_group(system: System, size: int) -> Iterator[MemoryGroup]:
    """Raises HostError if it cannot be made."""
    own, unified = _own_group(system)
    group = MemoryGroup(own / f"rosbench-{os.getpid()}-{secrets.token_hex(3)}", unified)
    with contextlib.ExitStack() as stack:
        try:
            if unified:
                stack.enter_context(_delegating(own))
            group.folder.mkdir()
            stack.callback(_remove, group.folder)
            group.set_limit(size)
        except OSError as error:
            cause = f"no control group can be made for a memory limit ({error.strerror})"
            raise HostError(f"{cause}. {_REMEDY}") from None
        yield group


def why_no_group(system: System, size: int) -> str | None:
    try:
        with memory_group(system, size):
            return None
    except HostError as error:
        return str(error)


def _own_group(system: System) -> tuple[Path, bool]:
    rows = (line.split(":", 2) for line in (system.read("proc/self/cgroup") or "").splitlines())
    names = {each: row[2].lstrip("/") for row in rows for each in row[1].split(",")}
    mount = system.path("sys/fs/cgroup")
    if "memory" in names:
        # In a container, the mount's root is the group that /proc gives the host's name of.
        folder = mount / "memory" / names["memory"]
        return folder if folder.is_dir() else mount / "memory", False
    folder = mount / names.get("", "")
    folder = folder.parent if folder.name == _ASIDE else folder  # as a killed run left it
    if "memory" not in (read_text(folder / "cgroup.controllers") or "").split():
        raise HostError(
            "a memory limit needs the kernel's memory controller, which is off here. On a "
            "Raspberry Pi, add cgroup_enable=memory to cmdline.txt"
        )
    return folder, True


@contextlib.contextmanager
def _delegating(own: Path) -> Iterator[None]:
    """In version 2, a group that has processes can limit no child, so they step aside."""
    control, aside = own / "cgroup.subtree_control", own / _ASIDE
    if "memory" in (read_text(control) or "").split() and not aside.exists():
        yield
        return
    ours = {*family.ancestors(os.getpid()), *family.with_descendants([os.getpid()])}
    if others := set(_members(own)) - ours:
        raise HostError(
            f"a memory limit needs a control group that rosbench has to itself, and "
            f"{len(others)} other processes are in this one. Run it in a privileged container, or "
            "under `systemd-run --scope -p Delegate=yes`"
        )
    aside.mkdir(exist_ok=True)
    try:
        _move(own, aside)
        control.write_text("+memory")
        yield
    finally:
        _step_back(own)


def _step_back(own: Path) -> None:
    with contextlib.suppress(OSError):  # the next run takes up whatever is left
        (own / "cgroup.subtree_control").write_text("-memory")
        _move(own / _ASIDE, own)
        (own / _ASIDE).rmdir()


def _members(folder: Path) -> list[int]:
    return [int(each) for each in (read_text(folder / "cgroup.procs") or "").split()]


def _move(source: Path, target: Path) -> None:
    for pid in _members(source):
        with contextlib.suppress(ProcessLookupError):
            (target / "cgroup.procs").write_text(str(pid))


def _remove(folder: Path) -> None:
    """A killed process leaves its group a moment after it is reaped."""
    deadline = time.monotonic() + _EMPTYING_S
    while True:
        try:
            return folder.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                return None
        time.sleep(0.01)


def remove_leftovers(system: System) -> list[str]:
    """The groups of runs that were killed. The kernel removes none that is in use."""
    try:
        own, _ = _own_group(system)
    except HostError:
        return []
    removed = []
    for folder in own.glob("rosbench-*"):
        if (found := _NAME.fullmatch(folder.name)) and not Path("/proc", found[1]).exists():
            with contextlib.suppress(OSError):
                folder.rmdir()
                removed.append(folder.name)
    if [each.name for each in own.glob("rosbench-*")] == [_ASIDE]:
        _step_back(own)
    return removed
