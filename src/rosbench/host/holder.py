"""A program that makes private network, IPC and mount namespaces, and holds them until EOF.

Once they are usable it prints 'user' if it needed a user namespace for them, or else 'plain'.
With --private-tmp it also replaces /tmp with an empty one, but for the folders named after that.
"""

import fcntl
import os
import socket
import struct
import sys

from rosbench.host import namespaces

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def _replace_tmp(kept: list[str]) -> None:
    descriptors = {path: os.open(path, os.O_PATH) for path in kept}
    namespaces.mount_empty("/tmp")
    for path, descriptor in descriptors.items():
        os.mkdir(path)  # noqa: PTH102 (importing pathlib would slow the start)
        namespaces.bind(descriptor, path)


def _isolate(arguments: list[str]) -> str:
    as_user = namespaces.unshare(namespaces.IPC | namespaces.NET)
    namespaces.mount_empty("/dev/shm")
    if arguments[:1] == ["--private-tmp"]:
        _replace_tmp(arguments[1:])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return "user" if as_user else "plain"


def main() -> None:
    try:
        print(_isolate(sys.argv[1:]), flush=True)
    except OSError as error:
        sys.exit(error.strerror)
    sys.stdin.read()
