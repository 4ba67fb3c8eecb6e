"""A search for the highest rate that a variant holds, and the steps that it took."""

import math
from typing import Literal

from pydantic import Field, model_validator

from rosbench.model.base import Record, Spec
from rosbench.model.graph import FASTEST_HZ, SLOWEST_HZ

METRIC = "highest_rate_per_s"
TRIES = 2
"""A rate fails only if it fails this often, so that one stall does not end a search."""

Limit = Literal["unsent", "loss", "p99", "fault"]

_USUAL_BRACKETING = 3


class RateSearch(Spec):
    """What a rate must hold. It is that of the fastest timer, and the others keep in proportion."""

    loss_percent: float = Field(default=0.1, ge=0, le=100)
    """Of any topic's messages, or any service's calls."""
    p99_us: float = Field(default=1000, gt=0)
    """Of any topic's latency, or any service's round trip."""
    unsent_percent: float = Field(default=5, ge=0, le=50)
    """How far the rate that is achieved may fall short of the one that is offered."""
    lowest_hz: float = Field(default=10, ge=SLOWEST_HZ, le=FASTEST_HZ)
    highest_hz: float = Field(default=FASTEST_HZ, ge=SLOWEST_HZ, le=FASTEST_HZ)
    resolution_percent: float = Field(default=10, ge=1, le=100)
    """The search ends when a rate that failed is within this of one that held."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "RateSearch":
        if self.lowest_hz > self.highest_hz:
            raise ValueError(f"lowest_hz, {self.lowest_hz:g}, is above highest_hz. Lower it")
        return self

    @property
    def usual_steps(self) -> float:
        """For estimates of time. About half of the rates fail."""
        octaves = math.log2(self.highest_hz / self.lowest_hz)
        gaps = min(1, octaves) / math.log2(1 + self.resolution_percent / 100)
        rates = min(_USUAL_BRACKETING, 1 + octaves) + math.ceil(math.log2(max(1, gaps)))
        return rates * (1 + TRIES) / 2


class RateStep(Record):
    """One rate, run once in fresh processes. What a fault kept from being measured is null."""

    offered_per_s: float
    achieved_per_s: float | None = None
    loss_percent: float | None = None
    p99_us: float | None = None
    failed: list[Limit] = []
    """Empty if it held."""
    reason: str | None = None
    """What the fault was."""


def best(steps: list[RateStep]) -> RateStep | None:
    held = (each for each in steps if not each.failed)
    return max(held, key=lambda each: each.offered_per_s, default=None)


def limiting(steps: list[RateStep]) -> RateStep | None:
    """The last try of the lowest rate above the best. None if the highest that was allowed held."""
    held = found.offered_per_s if (found := best(steps)) else 0
    above = (each for each in reversed(steps) if each.offered_per_s > held)
    return min(above, key=lambda each: each.offered_per_s, default=None)
