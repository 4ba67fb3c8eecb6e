"""Faults that the user can mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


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


def suggest(wrong: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else all of them."""
    choices = list(known)
    by_folded = {choice.lower(): choice for choice in choices}
    folded = str(wrong).lower()
    near = difflib.get_close_matches(folded, by_folded, n=1) or [
        choice for choice in by_folded if len(folded) > 2 and folded in choice
    ]
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
