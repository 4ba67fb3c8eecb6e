"""Who probes run as. Only the harness uses privilege."""

import os
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

_NOBODY = 65534
# No probe gains rights through exec, or outlives the harness.
_SETPRIV = ("setpriv", "--no-new-privs", "--pdeathsig=KILL")
_POWERLESS_ROOT = ("--securebits=+noroot,+noroot_locked", "--inh-caps=-all")
_REPORT_AND_WAIT = 'for path; do test -r "$path" || exit 1; done; echo ready; read -r _'


@dataclass(frozen=True)
class Identity:
    uid: int
    gid: int
    prefix: tuple[str, ...]
    """Runs a command as this user."""


def identity_for(needed: list[Path], groups: Collection[int] = ()) -> Identity:
    """Under root: sudo's user, nobody, or root without capabilities, whichever first works.

    It is a member of `groups`, and of no others.
    """
    own = Identity(os.geteuid(), os.getegid(), _SETPRIV)
    if own.uid != 0:
        return own
    member = (f"--groups={','.join(map(str, groups))}",) if groups else ()
    root = Identity(0, own.gid, _SETPRIV + _POWERLESS_ROOT + member)
    candidates = [_user(_NOBODY, _NOBODY, member), root]
    if uid := _sudo_uid():
        candidates.insert(0, _user(uid, int(os.environ.get("SUDO_GID") or uid), member))
    return next((each for each in candidates if _works(each, needed)), own)


def possible_uids() -> list[int]:
    """Every user that `identity_for` may choose."""
    return [own] if (own := os.geteuid()) else sorted({0, _NOBODY, _sudo_uid()})


def _sudo_uid() -> int:
    return int(os.environ.get("SUDO_UID") or 0)


def _user(uid: int, gid: int, member: tuple[str, ...]) -> Identity:
    ids = (f"--reuid={uid}", f"--regid={gid}", *(member or ["--clear-groups"]))
    return Identity(uid, gid, _SETPRIV + ids)


def _works(identity: Identity, needed: list[Path]) -> bool:
    """It must read the probes' files, and the harness must be allowed to measure and end it.

    Root in an unprivileged container may not look into another user's process.
    """
    command = [*identity.prefix, "sh", "-c", _REPORT_AND_WAIT, "sh", *map(str, needed)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        if not (child.stdout and child.stdout.readline()):
            return False
        try:
            Path(f"/proc/{child.pid}/smaps_rollup").read_bytes()
            os.kill(child.pid, 0)
        except OSError:
            return False
    return True
