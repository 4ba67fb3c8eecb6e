"""A client library under test, as its probe's folder declares it."""

from typing import Literal

from rosbench.model.base import Spec
from rosbench.model.suite import Rmw


class Stack(Spec):
    """The names that a suite may use. A built probe says which of them this ROS gives it."""

    summary: str
    ros_packages: list[str]
    dds: Rmw | None = None
    """For a stack that uses a DDS directly: the RMW that wraps the same one."""
    loanable_types: bool = False
    """It sends the fixed-size types of probes/interfaces in place of the standard ones."""
    layouts: list[Literal["per-node", "single"]]
    executors: list[str]
