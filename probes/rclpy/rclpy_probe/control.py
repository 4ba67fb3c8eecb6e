"""One step of a control loop: a transform look-up, two-joint PD, and the state sent by UDP."""

import socket
import struct
from math import atan2, cos, hypot, pi, sin

from rclpy_probe.clock import NANOS_PER_SECOND
from rclpy_probe.transforms import TransformBuffer, compose

State = tuple[int, float, float, float, float, float, float]
"""The step's number, then two positions, two velocities and two torques."""

_DATAGRAM = struct.Struct("<Q6d")
_INTERVALS, _INTERVAL_S = 100, 0.01
_STIFFNESS, _DAMPING = 100.0, 20.0
# With a longer step the integration would diverge.
_LONGEST_STEP_S = 0.01


def _link(index: int) -> TransformBuffer:
    radius, samples = 0.1 * (index + 1), {}
    for sample in range(_INTERVALS + 1):
        angle = 2 * pi * sample / _INTERVALS
        yaw = 0.2 * (index + 1) * sin(angle)
        translation = radius * cos(angle), radius * sin(angle), 0.05 * index
        samples[sample * _INTERVAL_S] = translation, (0.0, 0.0, sin(yaw / 2), cos(yaw / 2))
    return TransformBuffer(samples)


class Controller:
    """Two joints that follow a moving target."""

    def __init__(self, period_ns: int) -> None:
        self._period_s = period_ns / NANOS_PER_SECOND
        self._step_s = min(self._period_s, _LONGEST_STEP_S)
        self._links = [_link(index) for index in range(3)]
        self._state: State = (-1, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)

    def step(self) -> State:
        number, q0, q1, v0, v1, _, _ = self._state
        number += 1
        time, step_s = number * self._period_s % 1.0, self._step_s
        odom, base, target = self._links
        (x, y, _), _turn = compose(compose(odom.at(time), base.at(time)), target.at(time))
        torque0 = _STIFFNESS * (atan2(y, x) - q0) - _DAMPING * v0
        torque1 = _STIFFNESS * (hypot(x, y) - q1) - _DAMPING * v1
        v0 += torque0 * step_s
        v1 += torque1 * step_s
        self._state = number, q0 + v0 * step_s, q1 + v1 * step_s, v0, v1, torque0, torque1
        return self._state


class Loopback:
    """A pair of UDP sockets on 127.0.0.1."""

    def __init__(self) -> None:
        self._sender, self._receiver = (
            socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
            for _ in range(2)
        )
        self._receiver.bind(("127.0.0.1", 0))
        self._sender.connect(self._receiver.getsockname())
        self.last_read = bytearray(_DATAGRAM.size)

    def carry(self, state: State) -> bool:
        """Sends the state and empties the other socket. Returns whether anything was there."""
        read_back = False
        try:
            self._sender.send(_DATAGRAM.pack(*state))
            while True:
                self._receiver.recv_into(self.last_read)
                read_back = True
        except OSError:  # a datagram that could not be sent shows as one that was not read
            return read_back

    def close(self) -> None:
        self._sender.close()
        self._receiver.close()
