"""Pydantic's errors, reworded for the person who wrote the file."""

import re
import reprlib

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rosbench.errors import suggest

Location = tuple[str | int, ...]

_EXPECTED = {
    "int_type": "a whole number, such as 10",
    "float_type": "a number with no unit or quotes, such as 20 or 0.5",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "string_type": "text; put it in quotes",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping of names to values",
    "model_type": "a mapping of keys to values",
}
_BOUNDS = {"greater_than_equal": ("ge", "at least"), "less_than_equal": ("le", "at most")}


def explain(error: ValidationError) -> list[tuple[Location, str]]:
    return list(dict.fromkeys(_explain(each) for each in error.errors()))


def _explain(error: ErrorDetails) -> tuple[Location, str]:
    location, kind, context = error["loc"], error["type"], error.get("ctx", {})
    value = "empty" if error["input"] is None else reprlib.repr(error["input"])
    if kind == "unknown_key":
        key = context["key"]
        hint = suggest(key, context["known"])
        if key == "actions" and "services" in context["known"]:
            hint = "Declare an action under 'services', with the type rosbench_calls/Sum."
        elif hint.startswith("Choose") and "extends" in context["known"]:
            hint = f"A graph's parameter goes under 'parameters'. {hint}"
        return (*location, key), f"unknown key '{key}'. {hint}"
    if "frequency_mhz" in location:
        location = location[: location.index("frequency_mhz") + 1]
        return location, f"frequency_mhz is {value}, but must be a whole number, 'min' or 'max'."
    subject = _subject(location)
    if kind == "missing":
        return location, f"the key '{subject}' is missing. Add it."
    if kind == "literal_error":
        choices = re.findall(r"'([^']+)'", context["expected"])
        return location, f"{subject} cannot be {value}. {suggest(error['input'], choices)}"
    if kind == "string_pattern_mismatch":
        return location, f"{value} is not a valid name. {_naming_rule(context['pattern'])}"
    if kind == "too_short":
        return location, f"{subject} is too short. Give it at least {context['min_length']}."
    if kind in _BOUNDS:
        key, bound = _BOUNDS[kind]
        return location, f"{subject} is {value}, but must be {bound} {context[key]:.10g}."
    if location[0] == "matrix" and isinstance(error["input"], list) and "axes" not in location:
        return location, f"{subject} is a list. To sweep its values, move it under 'axes'."
    if kind in _EXPECTED:
        return location, f"{subject} is {value}, but must be {_EXPECTED[kind]}."
    return location, f"{subject}: {error['msg']}."


def _subject(location: Location) -> str:
    if location[-1] == "[key]":
        return "a name"
    if isinstance(location[-1], int) and len(location) > 1:
        return f"entry {location[-1] + 1} of {location[-2]}"
    return str(location[-1])


def _naming_rule(pattern: str) -> str:
    if "/" in pattern:
        return "Use letters, digits and '_', in parts joined by '/', with no leading '/' or digit."
    if "_-" in pattern:
        return "Use letters, digits, '-' and '_'."
    return "Use letters, digits and '_', with no leading digit."
