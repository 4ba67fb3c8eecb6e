"""Matches one message from each of several topics by sequence number."""

from rclpy_probe.endpoint import SEQUENCE_MASK

Held = tuple[int, object]
"""A message's id, and the message, which stays in memory as it would in an application."""


class Join:
    """Like message_filters' TimeSynchronizer, it holds up to `depth` incomplete sets."""

    def __init__(self, inputs: int, depth: int) -> None:
        self._inputs, self._depth = inputs, depth
        self._sets: dict[int, dict[int, Held]] = {}
        self._last_closed = -1

    def add(self, position: int, message: Held) -> tuple[list[int], int]:
        """Returns the ids of the set if it is now complete, and the number of sets given up."""
        sequence = message[0] & SEQUENCE_MASK
        if sequence <= self._last_closed:
            return [], 0
        members = self._sets.setdefault(sequence, {})
        members.setdefault(position, message)
        if len(members) == self._inputs:
            ids = [members[each][0] for each in range(self._inputs)]
            return ids, self._close_through(sequence) - 1
        if len(self._sets) > self._depth:
            return [], self._close_through(min(self._sets))
        return [], 0

    def _close_through(self, last: int) -> int:
        self._last_closed = last
        closed = [each for each in self._sets if each <= last]
        for each in closed:
            del self._sets[each]
        return len(closed)
