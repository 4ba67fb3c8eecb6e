"""The commit to compare with, fetched if the checkout lacks it."""

import os
from typing import Any

from checkout import commit_of, git, parents_of, with_token
from runner import StepError


def find_base(event_name: str, event: dict[str, Any], chosen: str) -> str:
    head = git("rev-parse", "HEAD")
    parents = parents_of(head)
    if chosen:
        return _merge_base(chosen)
    if event_name == "pull_request":
        pull = event["pull_request"]
        if len(parents) == 2 and _is_githubs_merge(head, parents, pull["head"]["sha"]):
            # Not the event's base.sha, which can be older than what the merge was made on.
            return _first_parent(head, parents[0])
        if (base := _merge_base(f"refs/heads/{pull['base']['ref']}", fresh=True)) == head:
            raise StepError(
                "the checkout holds nothing that the base branch lacks, so there is nothing to "
                "compare. Check out the pull request: leave `ref` out of actions/checkout."
            )
        return base
    if event_name == "push" and parents:
        before = event["before"]
        is_new_branch = not before.strip("0")
        if is_new_branch or before == parents[0]:
            return _first_parent(head, parents[0])
        return _merge_base(before)
    raise StepError(f"this {event_name} event has no base to compare with. Set the input `base`.")


def _is_githubs_merge(head: str, parents: list[str], tip: str) -> bool:
    """The pull request's own tip may be a merge too, of the base into its branch."""
    return head != tip and (parents[1] == tip or head == os.environ.get("GITHUB_SHA"))


def _first_parent(head: str, parent: str) -> str:
    if commit_of("HEAD^") is None:
        _fetch("--deepen=1", "origin", head)
    return parent


def _merge_base(revision: str, fresh: bool = False) -> str:
    # All of it: in a part of the history, git can take an older commit for the merge base.
    if git("rev-parse", "--is-shallow-repository") == "true":
        _fetch("--unshallow", "origin", git("rev-parse", "HEAD"))
    tip = None if fresh else commit_of(revision)
    if tip is None:
        try:
            _fetch("origin", revision.removeprefix("origin/"))
            tip = git("rev-parse", "FETCH_HEAD")
        except StepError:
            # A checkout with the whole history needs no access of ours.
            branch = revision.removeprefix("refs/heads/")
            if (tip := commit_of(f"refs/remotes/origin/{branch}")) is None:
                raise
    try:
        return git("merge-base", tip, "HEAD")
    except StepError:
        raise StepError(f"{revision} and the checkout have no commit in common.") from None


def _fetch(*arguments: str) -> None:
    try:
        with_token("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *arguments)
    except StepError as error:
        raise StepError(
            f"the base is not in the checkout, and {error}\n"
            "Give actions/checkout `fetch-depth: 0`, or this action a `token` that can read "
            "the repository."
        ) from None
