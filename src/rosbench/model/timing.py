"""A warm-up and a window that follow the workload."""

from typing import Literal

from pydantic import Field

from rosbench.model.base import Record
from rosbench.model.suite import Suite


class Timing(Record):
    """What rosbench chose for one variant, where the user left it the choice."""

    warmup_s: float = Field(ge=0)
    window_s: float = Field(gt=0)
    state: Literal["steady", "idle", "unsettled"] = "steady"
    reason: str
    periodic: bool = False
    """The window spans whole periods of work that matters, so another length would not do."""
    ended: list[str] = []
    """The processes that ended for good while they were watched, and so are in no figure."""
    watched_s: float = 0
    """How long the processes were watched for it. With 0, it follows from the graph."""
    overhead_s: float | None = None
    """How long they then took to start and to stop."""
    recurring: list[str] = []
    """The processes that were seen to go and to come again, so that their end is no loss."""


def timed(suite: Suite, timing: Timing | None) -> Suite:
    """The suite as that variant runs it."""
    if timing is None:
        return suite
    return suite.model_copy(update={"warmup_s": timing.warmup_s, "duration_s": timing.window_s})
