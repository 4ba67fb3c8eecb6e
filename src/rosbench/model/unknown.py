"""The keys and choices in a result that a later release added."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from rosbench.model.base import UnknownChoice


def unknown_in(part: object, at: str = "") -> Iterator[tuple[str, object]]:
    """Yields the dotted path and the value of each, at any depth."""
    if isinstance(part, UnknownChoice):
        yield at, part
    elif isinstance(part, BaseModel):
        yield from ((_joined(at, key), each) for key, each in (part.model_extra or {}).items())
        yield from unknown_in(vars(part), at)
    elif isinstance(part, dict | list):
        for key, each in part.items() if isinstance(part, dict) else enumerate(part):
            if isinstance(key, UnknownChoice):
                yield _joined(at, key), key
            yield from unknown_in(each, _joined(at, key))


def unknown_keys_in(part: object, dump: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yields each unknown key, after the mapping that holds it in a dump of `part`."""
    if isinstance(part, BaseModel):
        yield from ((dump, key) for key in part.model_extra or ())
        yield from unknown_keys_in(vars(part), dump)
    elif isinstance(part, dict | list):
        for key, each in part.items() if isinstance(part, dict) else enumerate(part):
            if isinstance(each, BaseModel | dict | list):
                yield from unknown_keys_in(each, dump[key])


def has_unknown_choice(part: object) -> bool:
    return any(isinstance(each, UnknownChoice) for _, each in unknown_in(part))


def _joined(at: str, key: object) -> str:
    return f"{at}.{key}" if at else str(key)
