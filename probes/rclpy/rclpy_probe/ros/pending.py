"""The futures of a client's unanswered calls, with their ages."""

from collections.abc import Callable
from typing import Any

from rclpy.task import Future

from rclpy_probe.clock import now


class PendingCalls:
    def __init__(self, forget: Callable[[Future], None]) -> None:
        """`forget` makes rclpy drop what it keeps for a future."""
        self._forget = forget
        self._since: dict[Future, int] = {}

    def add(self, future: Future, on_result: Callable[[Any], None]) -> None:
        def on_done(done: Future) -> None:
            if self._since.pop(done, None) is not None:
                on_result(done.result())

        self._since[future] = now()
        future.add_done_callback(on_done)

    def prune(self, age: int) -> int:
        oldest, pruned = now() - age, 0
        # Done callbacks may run on other threads. Whoever takes a future out deals with it.
        for future, since in self._since.copy().items():
            if since < oldest and not future.done() and self._since.pop(future, None) is not None:
                self._forget(future)
                pruned += 1
        return pruned
