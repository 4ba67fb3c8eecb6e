"""Who probes run as. Only the harness uses privilege."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

_NOBODY = 65534


@dataclass(frozen=True)
class Identity:
    uid: int
    gid: int

    @property
    def prefix(self) -> list[str]:
        """Runs a command as this user, with no capabilities, and never longer than the harness."""
        command = ["setpriv", "--no-new-privs", "--pdeathsig=KILL"]
        if os.geteuid() != 0:
            return command
        if self.uid != 0:
            return [*command, f"--reuid={self.uid}", f"--regid={self.gid}", "--clear-groups"]
        return [*command, "--securebits=+noroot,+noroot_locked", "--inh-caps=-all"]


def identity_for(needed: list[Path]) -> Identity:
    """Under root: sudo's user or nobody if they can read `needed`, else a powerless root."""
    if os.geteuid() != 0:
        return Identity(os.geteuid(), os.getegid())
    candidates = [Identity(_NOBODY, _NOBODY)]
    if uid := int(os.environ.get("SUDO_UID") or 0):
        candidates.insert(0, Identity(uid, int(os.environ.get("SUDO_GID") or uid)))
    readable = ["sh", "-c", 'for path; do test -r "$path" || exit 1; done', "sh", *map(str, needed)]
    for candidate in candidates:
        if subprocess.run([*candidate.prefix, *readable], capture_output=True).returncode == 0:
            return candidate
    return Identity(0, 0)
