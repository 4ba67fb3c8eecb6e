"""Faults that the user can mend. The command line prints them without a traceback."""

import difflib
import heapq
import itertools
from collections.abc import Iterable

_MOST_COMPARED, _MOST_LISTED, _LONGEST_NAME = 100, 40, 200


class RosbenchError(Exception):
    exit_code = 1


class InputError(RosbenchError):
    """An argument or a file is wrong, and nothing was started."""

    exit_code = 2


class SetupError(RosbenchError):
    """Something that the run needs could not be installed or built."""


class HostError(RosbenchError):
    """A setting of the host could not be changed or restored."""


class ProbeError(RosbenchError):
    """A probe or a companion crashed, hung or broke the contract."""


class SettingsError(ProbeError):
    """The middleware did not run with the settings that it was given, so the trial is invalid."""


_STACKS_BY_LANGUAGE = {
    "python": "rclpy",
    "cpp": "rclcpp",
    "c++": "rclcpp",
    "c": "rcl",
    "golang": "go",
}


def suggest(wrong: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else lists them."""
    choices = list(known)
    by_folded = {choice.lower(): choice for choice in choices}
    folded = str(wrong)[:_LONGEST_NAME].lower()
    if (meant := _STACKS_BY_LANGUAGE.get(folded)) in by_folded and folded not in by_folded:
        return f"Did you mean '{meant}'?"
    near = difflib.get_close_matches(folded, _likeliest(folded, list(by_folded)), n=1) or [
        choice for choice in by_folded if len(folded) > 2 and folded in choice
    ]
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    if not choices:
        return "There are none to choose from."
    more = f" and {len(choices) - _MOST_LISTED:,} more" if len(choices) > _MOST_LISTED else ""
    return f"Choose from: {', '.join(choices[:_MOST_LISTED])}{more}."


def _likeliest(wrong: str, names: list[str]) -> list[str]:
    """difflib is too slow for thousands, so it gets those that share the most pairs of letters."""
    if len(names) <= _MOST_COMPARED:
        return names
    pairs = set(itertools.pairwise(wrong))
    return heapq.nsmallest(
        _MOST_COMPARED, names, key=lambda name: len(pairs ^ set(itertools.pairwise(name)))
    )
