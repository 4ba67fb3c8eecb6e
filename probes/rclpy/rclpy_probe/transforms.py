"""Rigid transforms, and a buffer that interpolates between samples of one.

Plain tuples, because on three or four numbers NumPy's calls cost more than the arithmetic.
"""

from bisect import bisect_right
from math import acos, hypot, sin

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""In the order x, y, z, w."""
Transform = tuple[Vector, Quaternion]

# Above this the sine of the angle is too small to divide by.
_NEARLY_PARALLEL = 0.9995


def slerp(start: Quaternion, end: Quaternion, fraction: float) -> Quaternion:
    """Along the shorter arc."""
    ax, ay, az, aw = start
    bx, by, bz, bw = end
    cosine = ax * bx + ay * by + az * bz + aw * bw
    if nearly_parallel := abs(cosine) > _NEARLY_PARALLEL:
        a, b = 1.0 - fraction, fraction
    else:
        angle = acos(abs(cosine))
        sine = sin(angle)
        a, b = sin((1.0 - fraction) * angle) / sine, sin(fraction * angle) / sine
    if cosine < 0.0:
        b = -b
    x, y, z, w = a * ax + b * bx, a * ay + b * by, a * az + b * bz, a * aw + b * bw
    length = hypot(x, y, z, w) if nearly_parallel else 1.0
    return x / length, y / length, z / length, w / length


def compose(parent: Transform, child: Transform) -> Transform:
    """The child's frame as the parent's own parent sees it."""
    (px, py, pz), (ax, ay, az, aw) = parent
    (x, y, z), (bx, by, bz, bw) = child
    cx, cy, cz = ay * z - az * y, az * x - ax * z, ax * y - ay * x
    return (
        px + x + 2.0 * (aw * cx + ay * cz - az * cy),
        py + y + 2.0 * (aw * cy + az * cx - ax * cz),
        pz + z + 2.0 * (aw * cz + ax * cy - ay * cx),
    ), (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


class TransformBuffer:
    def __init__(self, samples: dict[float, Transform]) -> None:
        """Two or more, in order of time."""
        self._times, self._transforms = list(samples), list(samples.values())

    def at(self, time: float) -> Transform:
        times = self._times
        after = bisect_right(times, time, 1, len(times) - 1)
        began = times[after - 1]
        fraction = (time - began) / (times[after] - began)
        (ax, ay, az), start = self._transforms[after - 1]
        (bx, by, bz), end = self._transforms[after]
        moved = ax + (bx - ax) * fraction, ay + (by - ay) * fraction, az + (bz - az) * fraction
        return moved, slerp(start, end, fraction)
