"""Which rosbench this is: its commit, and where that can be cloned from."""

import contextlib
import json
import re
from importlib import metadata
from pathlib import Path

from rosbench import resources
from rosbench.build.libraries import first_line
from rosbench.model.base import Record

# A new file in these changes what is measured, even before git tracks it.
_SOURCE_FOLDERS = ("executor", "images", "probes", "setup", "src", "suites")
_REMOTE = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[\w.:-]+)/|(?:ssh://)?git@(?P<ssh>[\w.-]+)(?::\d+/|[:/]))"
    r"(?P<path>\w[\w./-]*?)(?:\.git)?/?"
)


class Origin(Record):
    commit: str | None
    repository: str | None


def of_sources() -> Origin:
    """From the checkout, or from what pip recorded of a git URL (PEP 610)."""
    root = resources.root()
    if not resources.is_installed():
        remote = _git(root, "config", "--get", "remote.origin.url") or ""
        return Origin(commit=commit(root), repository=public_address(remote))
    # Only beside this package, since its Python may have another rosbench too.
    for each in metadata.distributions(name="rosbench", path=[str(root.parents[1])]):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            said = json.loads(each.read_text("direct_url.json") or "")
            return Origin(
                commit=said["vcs_info"]["commit_id"], repository=public_address(said["url"])
            )
    return Origin(commit=None, repository=None)


def commit(root: Path) -> str | None:
    """Ends in '-dirty' if the checkout has changes, other than to baselines: those are output."""
    if not (head := _git(root, "rev-parse", "HEAD")):
        return None
    edits = _git(root, "status", "--porcelain", "--untracked-files=no", "--", ".", ":!baselines")
    changed = edits or _git(
        root, "ls-files", "--others", "--exclude-standard", "--", *_SOURCE_FOLDERS
    )
    return head + ("-dirty" if changed else "")


def public_address(remote: str) -> str | None:
    """Without credentials. A folder, or somebody's own login on a machine, is no address."""
    found = _REMOTE.fullmatch(remote)
    return found and f"https://{found['web'] or found['ssh']}/{found['path']}"


def _git(root: Path, *arguments: str) -> str | None:
    if not (root / ".git").exists():
        return None
    return first_line("git", "--no-optional-locks", "-C", str(root), *arguments)
