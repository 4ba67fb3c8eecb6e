"""A workload: topics, the callbacks that publish them, and the chains to time."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rosbench.model.base import Name, Spec

IMAGE = "sensor_msgs/Image"
MAX_PAYLOAD_BYTES = 256 * 2**20

# The serialized size of each type as the probes fill it. An image's size is the graph's to set.
FIXED_PAYLOAD_BYTES = {
    "sensor_msgs/Imu": 320,
    "nav_msgs/Odometry": 712,
    "nav_msgs/Path": 28,
    "geometry_msgs/Twist": 48,
}

# The types in probes/interfaces, which hold no string or sequence, and the size of their arrays.
LOANABLE_PAYLOAD_BYTES = {
    "rosbench_interfaces/Bytes1K": 2**10,
    "rosbench_interfaces/Bytes64K": 2**16,
    "rosbench_interfaces/Bytes1M": 2**20,
    "rosbench_interfaces/Bytes8M": 2**23,
    "rosbench_interfaces/LidarFrame": 131_072 * 16,
}
PAYLOAD_BYTES = FIXED_PAYLOAD_BYTES | LOANABLE_PAYLOAD_BYTES

_TOKEN = "[A-Za-z_][A-Za-z0-9_]*"
NodeName = Annotated[str, Field(pattern=f"^{_TOKEN}$", max_length=100)]
TopicName = Annotated[str, Field(pattern=f"^{_TOKEN}(/{_TOKEN})*$", max_length=200)]
Topics = Annotated[
    list[str],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]


class Qos(Spec):
    reliability: Literal["reliable", "best-effort"] = "reliable"
    depth: int = Field(default=10, ge=1, le=100_000)
    """How many messages the keep-last history holds."""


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


class Callback(Spec):
    rate_hz: float | None = Field(default=None, ge=0.001, le=100_000)
    """Makes this a timer."""
    phase_ms: float | None = Field(default=None, ge=0)
    """The timer's offset within its period. By default timers are spread out."""
    trigger: Topics = []
    """Runs on each message of one topic, or on each matched set of several."""
    latest: Topics = []
    """Topics whose newest message is kept, and read when the callback runs."""
    publish: Topics = []
    work_us: float = Field(default=0, ge=0, le=10_000_000)
    """CPU time to burn before publishing."""


class Idle(Spec):
    """Entities that never fire, to see what their mere number costs."""

    subscriptions: int = Field(default=0, ge=0, le=10_000)
    timers: int = Field(default=0, ge=0, le=10_000)


class Node(Spec):
    callbacks: list[Callback] = Field(min_length=1)
    idle: Idle = Idle()


class Graph(Spec):
    name: Name
    description: str = ""
    topics: dict[TopicName, Topic]
    nodes: dict[NodeName, Node] = Field(min_length=1)
    chains: dict[Name, Annotated[list[str], Field(min_length=2)]] = {}
    """Paths to time from end to end, each a list of topics in order."""
