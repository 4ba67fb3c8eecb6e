"""Lengths of time on the command line."""

import re

from rosbench.errors import InputError

_UNITS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}


def seconds(option: str, text: str, example: str, bare_unit: str = "") -> float:
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*(\D*?)\s*", text.lower())
    unit = _UNITS.get(found[2] or bare_unit) if found else None
    if not found or not unit or not float(found[1]):
        raise InputError(
            f"{option} is '{text}', but takes a time above zero with a unit, such as {example}."
        )
    return float(found[1]) * unit
