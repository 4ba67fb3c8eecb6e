"""What the user opened to a run's trials, which by default reach nothing outside themselves."""

from typing import Literal

from rosbench.model.base import Record

ALL_DEVICES = "/dev"


class Access(Record):
    devices: list[str] = []
    """Paths in /dev, /sys or /run that the user's own nodes could use."""
    network: Literal["none", "host"] = "none"
    dds_config: dict[str, str] = {}
    """The user's XML in place of rosbench's, by RMW."""

    def reaches_other_nodes(self, rmw: str | None) -> bool:
        """Only then does DDS leave the loopback device, and use the user's domain."""
        return self.network == "host" and rmw in self.dds_config


CLOSED = Access()
