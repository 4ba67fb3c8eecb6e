"""Set-up as shell scripts, which an image's build runs in stages that do not hold the harness."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from rosbench.build import portable
from rosbench.build.probes import compiler, copy_sources, probe_name
from rosbench.build.ros import find_installed
from rosbench.build.toolbox import Toolbox
from rosbench.model.stack import Stack


def write_ros(folder: Path) -> None:
    """Installs portable ROS, if this image is to have it."""
    wanted = _holds_ros2() and not find_installed() and not portable.why_unsupported()
    folder.mkdir(parents=True)
    _write(folder, map(shlex.join, portable.install_commands(folder) if wanted else []))


def write_probes(folder: Path, stacks: Mapping[str, Stack]) -> None:
    """Compiles every probe that the installed packages allow."""
    toolbox = _toolbox(stacks)
    builder, probes = toolbox.builder(), _possible(toolbox, stacks)
    copy_sources(folder / "sources")
    commands = [
        ["cp", "-r", str(folder / "sources"), str(builder.folder)],
        *builder.commands(
            [stack for stack, calls in probes if not calls], any(dict(probes).values())
        ),
    ]
    stamps = (builder.stamp(probe_name(*each)) for each in probes)
    _write(
        folder,
        [
            *(f"export {name}={shlex.quote(text)}" for name, text in builder.environment.items()),
            *map(shlex.join, commands),
            f"compiler=$({compiler()} --version | head -n 1)",
            *(f'printf %s "$compiler" >{shlex.quote(str(each))}' for each in stamps),
        ],
    )


def check_probes(stacks: Mapping[str, Stack]) -> None:
    """That each one runs where there is no compiler. Raises SetupError."""
    toolbox = _toolbox(stacks)
    for stack, calls in _possible(toolbox, stacks):
        toolbox.probe(stack, calls)


def _toolbox(stacks: Mapping[str, Stack]) -> Toolbox:
    return Toolbox(stacks, print, offer=lambda *_: False)


def _holds_ros2() -> bool:
    return os.environ.get("ROSBENCH_SERVICE") != "ros1"


def _possible(toolbox: Toolbox, stacks: Mapping[str, Stack]) -> list[tuple[str, bool]]:
    """Each stack, and then the same with its probe for calls."""
    return [
        (name, calls)
        for name, stack in stacks.items()
        if not stack.tool and (_holds_ros2() or not (stack.ros_packages or stack.dds))
        for calls in ([False, True] if stack.call_packages else [False])
        if toolbox.why_no_stack(name, calls) is None
    ]


def _write(folder: Path, lines: Iterable[str]) -> None:
    (folder / "run").write_text("\n".join(["set -e", *lines, ""]))
