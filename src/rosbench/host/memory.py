"""How much more memory this process and its children can have."""

from collections.abc import Iterator
from pathlib import Path

from rosbench.host.system import System, read_int, read_text

# For each version of cgroups: the limit, the use, and the part of it that is only a cache of files.
_V2 = ("memory.max", "memory.current", ("active_file", "inactive_file"))
_V1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)


def free_bytes(system: System) -> int | None:
    """/proc/meminfo knows nothing of a container's limit, or a systemd unit's."""
    found = [system.memory_bytes("MemAvailable"), *_left_in_cgroups(system)]
    return min((each for each in found if each is not None), default=None)


def _left_in_cgroups(system: System) -> Iterator[int]:
    for line in (system.read("proc/self/cgroup") or "").splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        if controllers and "memory" not in controllers.split(","):
            continue
        mount = system.path("sys/fs/cgroup") / controllers
        limit_file, use_file, caches = _V1 if controllers else _V2
        own = Path(name.lstrip("/"))
        for folder in (mount / each for each in (own, *own.parents)):
            if (limit := read_int(folder / limit_file)) is not None:
                rows = map(str.split, (read_text(folder / "memory.stat") or "").splitlines())
                cached = sum(int(size) for key, size in rows if key in caches)
                yield max(0, limit - (read_int(folder / use_file) or 0) + cached)
