"""The ends of topics and services, as the interpreter sees them, and the ids that they send."""

from array import array
from typing import Any, Protocol

SEQUENCE_BITS = 32
SEQUENCE_MASK = 2**SEQUENCE_BITS - 1
"""An id has its publisher's or client's in the high half, and a sequence number in the low."""

# Not zero, so that no allocator can stand in for the write with fresh pages.
_FILL = array("B", [128])


def payload(size: int) -> "array[int]":
    """rclpy takes an array as it is, and checks any other sequence element by element."""
    return _FILL * size


class Endpoint(Protocol):
    def matched(self) -> int: ...


class Publisher(Endpoint, Protocol):
    def prepare(self, number: int) -> Any:
        """A new message with this id, and every byte of its payload written."""

    def send(self, message: Any) -> None:
        """It must not call back into the node."""


class Client(Publisher, Protocol):
    def prune(self, age: int) -> int:
        """Forgets the calls that have waited longer than `age`, and returns their number."""
