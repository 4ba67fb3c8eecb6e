"""Starting a variant's probes: isolated, unprivileged, and with an environment of our making."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rosbench.host.isolation import Sandbox, sandbox
from rosbench.host.privilege import Identity
from rosbench.host.system import format_cpus
from rosbench.meters.records import RecordBuffer, buffer_bytes
from rosbench.model.suite import Settings, Suite
from rosbench.model.wiring import Wiring
from rosbench.run import dds
from rosbench.run.probe_group import ProbeGroup, ProbeProcess
from rosbench.suite.tables import compile_tables


@dataclass(frozen=True)
class Job:
    """All that is the same for every trial of one variant."""

    suite: Suite
    settings: Settings
    wiring: Wiring
    program: Path
    environment: dict[str, str]
    identity: Identity
    cpus: list[int]
    dds: str | None
    """Whose configuration the probes get, by the name of its RMW."""


@contextlib.contextmanager
def launch(job: Job, recording_s: float) -> Iterator[tuple[ProbeGroup, Sandbox]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rosbench-")))
        folder.chmod(0o755)
        box = stack.enter_context(sandbox())
        prefix = _command_prefix(job, box, folder)
        group = stack.enter_context(ProbeGroup())
        for each in compile_tables(job.wiring, job.settings, box.ros_namespace):
            table = folder / f"{each.name}.json"
            table.write_text(json.dumps(each.table))
            table.chmod(0o644)
            buffer = RecordBuffer(buffer_bytes(each.records_per_s, recording_s))
            stack.callback(buffer.close)
            group.add(ProbeProcess(each.name, [*prefix, str(table)], folder, buffer))
        if not box.private:
            stack.callback(_remove_shared_memory, group)
        yield group, box


def _command_prefix(job: Job, box: Sandbox, folder: Path) -> list[str]:
    """Each program execs the next, so the probe keeps the first one's process id."""
    home = folder / "home"
    home.mkdir()
    os.chown(home, job.identity.uid, job.identity.gid)
    environment = job.environment | {"HOME": str(home), "ROS_HOME": str(home)}
    if job.dds:
        environment |= dds.environment(job.dds, job.suite, box.domain, folder)
    return [
        *box.enter,
        *job.identity.prefix,
        *("taskset", "--cpu-list", format_cpus(job.cpus)),
        *("env", f"--chdir={home}", *(f"{name}={value}" for name, value in environment.items())),
        str(job.program),
    ]


def _remove_shared_memory(group: ProbeGroup) -> None:
    """Fast DDS leaves its files in a shared /dev/shm when a probe has to be killed.

    A process holds a lock file, NAME_el, open for each segment and port that is its own.
    """
    for probe in group.probes:
        if probe.process.returncode is not None:
            continue
        for descriptor in Path(f"/proc/{probe.process.pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                lock = descriptor.readlink()
                if lock.match("/dev/shm/fast*_el"):
                    name = lock.name.removesuffix("_el")
                    for each in (lock.name, name, f"sem.{name}_mutex"):
                        lock.with_name(each).unlink(missing_ok=True)
