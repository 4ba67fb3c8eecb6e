"""How often a topic's messages came, and how large they were, in constant memory."""

import math
from dataclasses import dataclass


@dataclass
class Traffic:
    count: int = 0
    first_ns: int = 0
    last_ns: int = 0
    total_bytes: int = 0
    smallest: int = 0
    largest: int = 0
    _squared_gaps: int = 0

    def add(self, time_ns: int, size: int) -> None:
        if not self.count:
            self.first_ns = self.last_ns = time_ns
            self.smallest = size
        elif time_ns > self.last_ns:
            self._squared_gaps += (time_ns - self.last_ns) ** 2
            self.last_ns = time_ns
        elif time_ns < self.first_ns:
            self._squared_gaps += (self.first_ns - time_ns) ** 2
            self.first_ns = time_ns
        self.count += 1
        self.total_bytes += size
        self.smallest, self.largest = min(self.smallest, size), max(self.largest, size)

    @property
    def span_s(self) -> float:
        return (self.last_ns - self.first_ns) / 1e9

    @property
    def mean_gap_s(self) -> float:
        return self.span_s / max(self.count - 1, 1)

    @property
    def mean_bytes(self) -> float:
        return self.total_bytes / max(self.count, 1)

    @property
    def irregularity(self) -> float:
        """The gaps' standard deviation over their mean: 0 for a timer, 1 for random arrivals."""
        if not self.span_s:
            return 0
        mean_square = self._squared_gaps / 1e18 / (self.count - 1)
        return math.sqrt(max(mean_square / self.mean_gap_s**2 - 1, 0))
