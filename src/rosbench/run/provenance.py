"""What it would take to run this again."""

import os
import platform
import sys
from datetime import datetime, timezone

from rosbench import __version__, resources
from rosbench.build.libraries import first_line
from rosbench.build.toolbox import Toolbox
from rosbench.model.result import Provenance, RosOrigin
from rosbench.model.suite import ROUDI
from rosbench.model.wiring import Wiring
from rosbench.run import dds, ros1, roudi
from rosbench.run.plan import Plan, runnable
from rosbench.suite import catalog


def describe_run(plan: Plan, toolbox: Toolbox) -> Provenance:
    ros = toolbox.ros
    used = [each.settings for each in runnable(plan.variants)]
    packages = {each.rmw for each in used if each.rmw} | {"ros2bag" for each in used if each.record}
    versions = {"python": platform.python_version(), **toolbox.versions(packages)}
    if any(each.stack == ros1.STACK for each in used):
        versions["roscpp"] = ros1.roscpp_version()
    return Provenance(
        rosbench=__version__,
        commit=_commit(),
        image=os.environ.get("ROSBENCH_IMAGE"),
        ros=RosOrigin(distribution=ros.distribution, origin=ros.origin) if ros else None,
        packages=versions,
        dds_configuration=_configurations(plan),
        seed=plan.seed,
        command_line=["rosbench", *(os.fsencode(a).decode(errors="replace") for a in sys.argv[1:])],
        started_at=datetime.now(timezone.utc).isoformat(timespec="seconds"),
    )


def _configurations(plan: Plan) -> dict[str, str]:
    found = {}
    for variant in runnable(plan.variants):
        transport, graph = variant.settings.transport, plan.suite.graph_of(variant.name)
        if rmw := catalog.dds_of(variant.settings):
            key = f"{rmw}/{transport}" if transport else rmw
            found[key] = dds.configuration(rmw, transport, plan.suite)
        if roudi.is_needed(variant.settings):
            found[f"{ROUDI}/{graph.name}"] = roudi.configuration(Wiring(graph))
    return dict(sorted(found.items()))


def _commit() -> str | None:
    """An image holds no repository, so its build writes the commit into a file."""
    root = resources.root()
    if (root / "COMMIT").is_file():
        return (root / "COMMIT").read_text().strip() or None
    if not (root / ".git").exists():
        return None
    git = ("git", "--no-optional-locks", "-C", str(root))
    commit = first_line(*git, "rev-parse", "HEAD")
    changed = first_line(*git, "status", "--porcelain", "--untracked-files=no")
    return commit and commit + ("-dirty" if changed else "")
