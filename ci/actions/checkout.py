"""git, in the current folder."""

import base64
import os
import subprocess

from runner import StepError, server


def git(*arguments: str, **environment: str) -> str:
    finished = subprocess.run(
        ["git", *arguments],
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finished.returncode != 0:
        raise StepError(f"git {arguments[0]} failed: {finished.stderr.strip()}")
    return finished.stdout.strip()


def commit_of(revision: str) -> str | None:
    try:
        return git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    except StepError:
        return None


def parents_of(commit: str) -> list[str]:
    """A shallow clone hides parents from everything but the commit's own text."""
    header = git("cat-file", "commit", commit).partition("\n\n")[0].split("\n")
    return [line.split()[1] for line in header if line.startswith("parent ")]


def with_token(*arguments: str) -> str:
    """The token goes to this GitHub alone, and into no file and no command line."""
    if not (token := os.environ.get("GITHUB_TOKEN")):
        return git(*arguments)
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    settings = {"GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value drops a header that the checkout kept: GitHub refuses two.
    for index, value in enumerate(("", f"Authorization: basic {credentials}"), first):
        settings[f"GIT_CONFIG_KEY_{index}"] = f"http.{server()}/.extraheader"
        settings[f"GIT_CONFIG_VALUE_{index}"] = value
    return git(*arguments, **settings)
