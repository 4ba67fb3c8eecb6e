"""Space for a trial in the temporary folder and in /dev/shm. A lack of it is no variant's fault."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from rosbench import resources
from rosbench.errors import HostError, ProbeError
from rosbench.files import is_full
from rosbench.model.access import Access
from rosbench.model.graph import Graph
from rosbench.model.layout import processes
from rosbench.model.suite import FAST_DDS, Settings, Suite

SHARED_MEMORY = Path("/dev/shm")


def check_temporary(folder: Path) -> None:
    if is_full(folder):
        raise HostError(
            f"the temporary folder {folder} is full. Free some space, or set TMPDIR to another."
        )


def shared_memory_bytes(
    suite: Suite, graph: Graph, settings: Settings, dds: str | None, access: Access
) -> int:
    """Fast DDS takes a segment for each process, and falls back on UDP if there is no room."""
    if dds != FAST_DDS or dds in access.dds_config:
        return 0
    if settings.transport not in (None, "shared-memory"):
        return 0
    segments = len(processes(graph, settings)) + 1  # one more for their ports
    return segments * suite.dds.shm_segment_bytes


def check_shared_memory(suite: Suite, needed: int) -> None:
    """For trials that use the host's own /dev/shm."""
    if needed and (free := shutil.disk_usage(SHARED_MEMORY).free) < needed:
        fix = "free some of it, or remount it larger"
        if resources.base_image():
            fix = "set ROSBENCH_SHM_SIZE=1gb, or give `docker run` --shm-size=1g"
        raise HostError(
            f"{SHARED_MEMORY} has {free / 2**20:.0f} MiB free, and {suite.name} needs "
            f"{needed / 2**20:.0f}: {fix}."
        )


@contextlib.contextmanager
def blamed_if_full(folder: Path, name: str) -> Iterator[None]:
    """A process that cannot write seldom says so, least of all in a log on the same disk."""
    try:
        yield
    except (ProbeError, OSError) as error:
        if not is_full(folder):
            raise
        raise ProbeError(f"{name} was full, and {error}") from None
