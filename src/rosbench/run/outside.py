"""What the trials that an outside tool measures have in common."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from rosbench.errors import ProbeError
from rosbench.host.conditions import warnings_for
from rosbench.host.isolation import Sandbox
from rosbench.meters.process import ProcessView
from rosbench.model.host import Conditions
from rosbench.model.metrics import Readings
from rosbench.model.result import Evidence, Trial
from rosbench.model.suite import Settings
from rosbench.suite import catalog

HYPERFINE = "hyperfine"

_DDS_LIBRARY = re.compile(r"lib(fastrtps|fastdds|ddsc)(-\w+)?\.so.*")


def find(name: str) -> Path:
    return Path(shutil.which(name) or name).absolute()


def program(settings: Settings) -> Path | None:
    """The tool that runs in place of a probe, if the stack has one."""
    tool = catalog.stacks()[settings.stack].tool
    return find(tool) if tool else None


@contextlib.contextmanager
def faults_as_status(trial: Trial) -> Iterator[None]:
    try:
        yield
    except ProbeError as error:
        trial.status, trial.reason = "failed", str(error)
    except OSError as error:
        trial.status, trial.reason = "failed", f"the processes could not be run: {error}"


def evidence_of(box: Sandbox, views: Mapping[str, ProcessView]) -> Evidence:
    evidence: Evidence = {"isolation": "namespaces" if box.private else "localhost domain"}
    files = {PurePath(path).name for view in views.values() for path in view.mapped_files}
    if libraries := sorted(filter(_DDS_LIBRARY.fullmatch, files)):
        evidence["dds_library"] = "+".join(libraries)
    if views:
        evidence["cpus"] = "+".join(sorted({view.cpus for view in views.values()}))
        evidence["root"] = any(view.uid == 0 for view in views.values())
        evidence["capabilities"] = any(view.privileged for view in views.values())
    return evidence


def record(trial: Trial, readings: Readings, conditions: Conditions) -> None:
    trial.metrics = {
        name: None if value is None else round(value, 4)
        for name, value in sorted(readings.values.items())
    }
    trial.absent = readings.absent
    trial.conditions = conditions
    trial.warnings = warnings_for(conditions)
