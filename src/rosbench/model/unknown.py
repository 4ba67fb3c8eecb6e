"""The keys and choices in a result that a later release added."""

from collections.abc import Iterator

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


def has_unknown_choice(part: object) -> bool:
    return any(isinstance(each, UnknownChoice) for _, each in unknown_in(part))


def _joined(at: str, key: object) -> str:
    return f"{at}.{key}" if at else str(key)
