"""A search for the highest rate that a variant holds."""

from pydantic import Field

from rosbench.model.base import Spec


class RateSearch(Spec):
    """What a rate must hold."""

    loss_percent: float = Field(default=0.1, ge=0, le=100)
    p99_us: float = Field(default=1000, gt=0)
