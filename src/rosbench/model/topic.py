"""A topic: its type, size and quality of service."""

from typing import Literal

from pydantic import Field

from rosbench.model.base import Spec
from rosbench.model.message_types import IMAGE, PAYLOAD_BYTES


class Qos(Spec):
    reliability: Literal["reliable", "best-effort"] = "reliable"
    depth: int = Field(default=10, ge=1, le=100_000)
    """How many messages the keep-last history holds."""
    publisher_depth: int | None = Field(default=None, ge=1, le=100_000)
    """The same at the publisher, if it differs."""
    history: Literal["keep-last", "keep-all"] = "keep-last"
    durability: Literal["volatile", "transient-local"] = "volatile"
    liveliness: Literal["automatic", "manual-by-topic"] = "automatic"


class Topic(Spec):
    type: str = Field(json_schema_extra={"examples": [IMAGE, *PAYLOAD_BYTES]})
    width: int | None = Field(default=None, ge=1)
    """With height, the size of a mono8 image."""
    height: int | None = Field(default=None, ge=1)
    size_bytes: int | None = Field(default=None, ge=1)
    """An image of one row: the way to send a payload of any size."""
    qos: Qos = Qos()

    @property
    def payload_bytes(self) -> int:
        if self.type != IMAGE:
            return PAYLOAD_BYTES[self.type]
        return self.size_bytes or (self.width or 0) * (self.height or 0)
