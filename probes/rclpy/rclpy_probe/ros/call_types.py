"""The service and action types: how each is filled and where its id goes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy_probe.endpoint import payload


class CallFormat(NamedTuple):
    fill_request: Callable[[Any, int, int], None]
    """Takes the request, its id and its size."""
    id_of_request: Callable[[Any], int]
    fill_reply: Callable[[Any, Any], Any]
    """Takes the reply and the request, and returns the reply."""
    id_of_reply: Callable[[Any], int]


def _ask_sum(request: Any, number: int, _size: int) -> None:
    request.a, request.b = number, 1


def _add(reply: Any, request: Any) -> Any:
    reply.sum = request.a + request.b
    return reply


def _ask_echo(request: Any, number: int, size: int) -> None:
    request.id, request.data = number, payload(size)


def _echo(reply: Any, request: Any) -> Any:
    reply.id, reply.data = request.id, payload(len(request.data))
    return reply


SUM = CallFormat(_ask_sum, lambda request: request.a, _add, lambda reply: reply.sum - 1)
"""For AddTwoInts and Sum alike. The id is the first integer, and the second is 1."""
ECHO = CallFormat(_ask_echo, lambda request: request.id, _echo, lambda reply: reply.id)
