"""A topic: its type, size and quality of service."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rosbench.model.base import Spec
from rosbench.model.limits import DEEPEST
from rosbench.model.message_types import BUILT_IN_TYPES, PAYLOAD_BYTES, SIZINGS, normalised

# What a sender may offer that is too little, and what a receiver then must not ask for.
MISMATCHES = {
    "reliability": ("best-effort", "reliable"),
    "durability": ("volatile", "transient-local"),
    "liveliness": ("automatic", "manual-by-topic"),
}


class Qos(Spec):
    reliability: Literal["reliable", "best-effort"] = "reliable"
    depth: int = Field(default=10, ge=1, le=DEEPEST)
    """How many messages the keep-last history holds."""
    publisher_depth: int | None = Field(default=None, ge=1, le=DEEPEST)
    """The same at the publisher, if it differs."""
    history: Literal["keep-last", "keep-all"] = "keep-last"
    durability: Literal["volatile", "transient-local"] = "volatile"
    liveliness: Literal["automatic", "manual-by-topic"] = "automatic"

    def clashes_with(self, asked: "Qos") -> list[str]:
        """The policies in which a sender with this offers less than a receiver asks for."""
        return [
            policy
            for policy, pair in MISMATCHES.items()
            if (getattr(self, policy), getattr(asked, policy)) == pair
        ]


class Topic(Spec):
    type: Annotated[str, AfterValidator(normalised)] = Field(
        json_schema_extra={"examples": [*BUILT_IN_TYPES]}
    )
    """A standard type, or any other that is installed: pkg/Type or pkg/msg/Type."""
    width: int | None = Field(default=None, ge=1)
    """With height, the size of a mono8 image."""
    height: int | None = Field(default=None, ge=1)
    size_bytes: int | None = Field(default=None, ge=1)
    """Of the type's variable part: its pixels, points, ranges, joints, transforms or sequence."""
    qos: Qos = Qos()
    verify: bool = False
    """Subscribers check every field and byte of an Image or an Imu."""
    allow_incompatible: bool = False
    """A subscription whose QoS cannot match is run, and reported with the policy that clashes."""

    @property
    def payload_bytes(self) -> int:
        """An own type that is given no size has one element in its sequence, and counts as 1."""
        if self.type in SIZINGS:
            return SIZINGS[self.type].rounded(self.size_bytes)
        if self.type in PAYLOAD_BYTES:
            return PAYLOAD_BYTES[self.type]
        return self.size_bytes or (self.width or 1) * (self.height or 1)
