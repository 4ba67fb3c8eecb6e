"""Lists of cores, as the kernel and a result write them."""

import re

_MOST_CPUS = 8192


def parse_cpus(text: str) -> list[int]:
    """'0-2,5' or '0 1 2 5'. Raises ValueError."""
    cpus: set[int] = set()
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < _MOST_CPUS:
            raise ValueError(part)
        cpus.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(cpus)
