"""A program that makes private network, IPC and mount namespaces, and holds them until EOF.

It runs by path with no site packages, so that it starts in milliseconds. Once the namespaces
are usable it prints 'user' if it needed a user namespace for them, or else 'plain'.
With --private-tmp it also replaces /tmp with an empty one, but for the folders named after that.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_NEW_MOUNT, _NEW_IPC, _NEW_USER, _NEW_NET = 0x20000, 0x8000000, 0x10000000, 0x40000000
_MS_NOSUID, _MS_NODEV, _MS_BIND, _MS_REC, _MS_SLAVE = 0x2, 0x4, 0x1000, 0x4000, 0x80000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def _check(result: int, action: str) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), f"{action}: {os.strerror(ctypes.get_errno())}")


def _map_own_ids(uid: int, gid: int) -> None:
    maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
    for name, text in maps.items():
        descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
        os.write(descriptor, text.encode())
        os.close(descriptor)


def _mount_empty(libc: ctypes.CDLL, path: str) -> None:
    options = ctypes.c_ulong(_MS_NOSUID | _MS_NODEV)
    _check(libc.mount(b"tmpfs", path.encode(), b"tmpfs", options, b"mode=1777"), f"mount {path}")


def _replace_tmp(libc: ctypes.CDLL, kept: list[str]) -> None:
    descriptors = {path: os.open(path, os.O_PATH) for path in kept}
    _mount_empty(libc, "/tmp")
    for path, descriptor in descriptors.items():
        os.mkdir(path)  # noqa: PTH102 (importing pathlib would slow the start)
        source, options = f"/proc/self/fd/{descriptor}", ctypes.c_ulong(_MS_BIND | _MS_REC)
        _check(libc.mount(source.encode(), os.fsencode(path), None, options, None), f"mount {path}")


def _isolate(arguments: list[str]) -> str:
    libc = ctypes.CDLL(None, use_errno=True)
    uid, gid = os.geteuid(), os.getegid()
    flags = _NEW_MOUNT | _NEW_IPC | _NEW_NET | (_NEW_USER if uid else 0)
    _check(libc.unshare(flags), "unshare")
    if uid:
        _map_own_ids(uid, gid)
    # Without this the new /dev/shm would propagate to the host.
    _check(libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None), "mount")
    _mount_empty(libc, "/dev/shm")
    if arguments[:1] == ["--private-tmp"]:
        _replace_tmp(libc, arguments[1:])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return "user" if uid else "plain"


if __name__ == "__main__":
    try:
        print(_isolate(sys.argv[1:]), flush=True)
    except OSError as error:
        sys.exit(error.strerror)
    sys.stdin.read()
