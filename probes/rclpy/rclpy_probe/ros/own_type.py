"""A team's own message type, filled and read by introspection as in probes/ros/own_type.cpp."""

import math
from array import array
from typing import Any

from rclpy.serialization import serialize_message

from rclpy_probe.ros.fields import ID_BITS, ID_DIGITS, Field, find_header, find_id, find_payload
from rclpy_probe.ros.standard_types import id_in, stamp


def serialized_bytes(message: Any) -> int:
    return len(serialize_message(message))


class OwnType:
    def __init__(self, kind: Any, size: int) -> None:
        self._kind, self._size = kind, size
        self._header, self._payload = find_header(kind), find_payload(kind)
        self._count = self._elements()
        self._id: list[Field] = []
        # The payload grows by as few elements as the id needs.
        for count in () if self._header else range(self._count, self._count + ID_BITS + 1):
            if found := find_id(kind, self._payload, count):
                self._id, self._count = found, count
                break
        self.has_header, self.takes_size = bool(self._header), bool(self._payload)
        self.holds_id = bool(self._header or self._id)

    def fill(self, message: Any, number: int) -> None:
        self._fill_payload(message, self._count)
        if self._header:
            stamp(self._header.get(message), number)
        for field in self._id:
            if bits := field.bits:
                field.set(message, _as(field.basic, number & (1 << bits) - 1))
                number >>= bits
            else:
                field.set(message, f"{number:0{ID_DIGITS}}{field.get(message)[ID_DIGITS:]}")

    def id_of(self, message: Any) -> int:
        if self._header:
            return id_in(self._header.get(message))
        number = 0
        for field in reversed(self._id):
            value = field.get(message)
            if not field.bits:
                return int(value[:ID_DIGITS])
            number = number << field.bits | (value[0] if isinstance(value, bytes) else int(value))
        return number

    def _elements(self) -> int:
        """The middleware says what an element adds. Eight of them even out its padding."""
        if not (self._payload and self._size):
            return 0
        if not self._payload.is_sequence or self._payload.element(0).takes_text:
            return 1
        fewer, more = self._kind(), self._kind()
        self._fill_payload(fewer, 8)
        self._fill_payload(more, 16)
        return math.ceil(8 * self._size / (serialized_bytes(more) - serialized_bytes(fewer)))

    def _fill_payload(self, message: Any, count: int) -> None:
        if not (count and (payload := self._payload)):
            return
        if not payload.is_sequence:
            payload.set(message, "x" * self._size)
            return
        element, held = payload.element(0), payload.get(message)
        if isinstance(held, array):  # rclpy checks any other sequence element by element
            payload.set(message, array(held.typecode, [1]) * count)
        elif kind := element.nested:
            held[:] = [kind() for _ in range(count)]
        elif element.takes_text:
            held[:] = ["x" * self._size, *[""] * (count - 1)]
        else:
            held[:] = [_as(element.basic, 1) if element.basic else ""] * count


def _as(basic: str, number: int) -> object:
    """As rclpy wants a field of that type."""
    if basic in ("float", "double", "long double"):
        return float(number)
    if basic in ("char", "wchar"):
        return chr(number)
    if basic == "octet":
        return bytes([number])
    return bool(number) if basic == "boolean" else number
