"""Finding the fields of a message class, by the rules of probes/ros/fields.cpp."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from rosidl_parser import definition as idl

from rclpy_probe.ros.standard_types import class_of

ID_BITS, ID_DIGITS = 53, 20

# How many bits of a whole number each holds exactly.
_BITS = {
    **{"octet": 8, "float": 24, "double": ID_BITS},
    **{f"uint{size}": min(size, ID_BITS) for size in (8, 16, 32, 64)},
    **{f"int{size}": min(size - 1, ID_BITS) for size in (8, 16, 32, 64)},
}


class Field(NamedTuple):
    path: tuple[str | int, ...]
    type: Any

    @property
    def basic(self) -> str:
        """The name of its type, if that is a primitive one."""
        return self.type.typename if isinstance(self.type, idl.BasicType) else ""

    @property
    def bits(self) -> int:
        return _BITS.get(self.basic, 0)

    @property
    def nested(self) -> Any:
        """Its class, if it is a message."""
        if not isinstance(self.type, idl.NamespacedType):
            return None
        return class_of(f"{self.type.namespaces[0]}/{self.type.name}")

    @property
    def is_header(self) -> bool:
        return self.nested is class_of("std_msgs/Header")

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.type, idl.UnboundedSequence)

    @property
    def takes_text(self) -> bool:
        return isinstance(self.type, idl.UnboundedString)

    def element(self, index: int) -> "Field":
        return Field((*self.path, index), self.type.value_type)

    def get(self, message: Any) -> Any:
        for step in self.path:
            message = getattr(message, step) if isinstance(step, str) else message[step]
        return message

    def set(self, message: Any, value: object) -> None:
        holder, last = Field(self.path[:-1], None).get(message), self.path[-1]
        if isinstance(last, str):
            setattr(holder, last, value)
        else:
            holder[last] = value


def _fields_of(kind: Any, start: tuple[str | int, ...] = ()) -> list[Field]:
    names = kind.get_fields_and_field_types()
    return [Field((*start, name), each) for name, each in zip(names, kind.SLOT_TYPES, strict=False)]


def find_header(kind: Any) -> Field | None:
    return next((each for each in _fields_of(kind) if each.is_header), None)


def find_payload(kind: Any) -> Field | None:
    """The outermost unbounded sequence, or else string, that is not in a header."""
    waiting, text = deque(_fields_of(kind)), None
    while waiting:
        field = waiting.popleft()
        if field.is_sequence:
            return field
        if field.nested and not field.is_header:
            waiting += _fields_of(field.nested, field.path)
        elif field.takes_text:
            text = text or field
    return text


def find_id(kind: Any, payload: Field | None, count: int) -> list[Field]:
    """Numbers with room for an id between them, or else a string, or else nothing."""
    fields = _fields_of(kind)
    if payload and payload.is_sequence:
        fields += map(payload.element, range(min(count, ID_BITS)))
    numbers: list[Field] = []
    texts: list[Field] = []
    for field in itertools.chain.from_iterable(map(_leaves, fields)):
        if field.bits:
            numbers.append(field)
            if sum(each.bits for each in numbers) >= ID_BITS:
                return numbers
        elif field.takes_text or (
            isinstance(field.type, idl.BoundedString) and field.type.maximum_size >= ID_DIGITS
        ):
            texts.append(field)
    return texts[:1]


def _leaves(field: Field) -> Iterator[Field]:
    if field.nested:
        parts = _fields_of(field.nested, field.path)
    elif isinstance(field.type, idl.Array):
        parts = [field.element(index) for index in range(min(field.type.size, ID_BITS))]
    else:
        yield field
        return
    for part in parts:
        yield from _leaves(part)
