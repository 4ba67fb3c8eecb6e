"""System packages, through setup/apt-install."""

import contextlib
import os
import subprocess
from pathlib import Path

from rosbench import resources
from rosbench.errors import SetupError

_REFUSED = 1


def require(*packages: str) -> None:
    if _install("needed", *packages) != 0:
        raise SetupError(f"these packages are needed and were not installed: {' '.join(packages)}")


def offer(*packages: str) -> bool:
    """Tries once. A refusal is remembered, so that later starts neither ask nor use the network."""
    markers = [_refusals() / each for each in packages]
    if any(each.exists() for each in markers):
        return False
    if (code := _install("optional: without it, what needs it is left out", *packages)) != _REFUSED:
        return code == 0  # or it was cut short, and is tried again
    with contextlib.suppress(OSError):  # an image's cache is root's
        _refusals().mkdir(parents=True, exist_ok=True)
        for marker in markers:
            marker.touch()
    return False


def forget_refusals() -> None:
    for marker in _refusals().glob("*"):
        marker.unlink()


def remedy(package: str) -> str:
    if "ROSBENCH_SERVICE" in os.environ:
        return f"Add {package} to images/packages.txt, and build the image again"
    return f"Install {package}, or run `{resources.command()} setup` on a suite that needs it"


def _refusals() -> Path:
    return resources.cache_dir() / "not-installed"


def _install(why: str, *packages: str) -> int:
    script = resources.root() / "setup" / "apt-install"
    return subprocess.run(["bash", script, *packages], env=os.environ | {"WHY": why}).returncode
