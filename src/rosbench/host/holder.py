"""A program that makes private network, IPC and mount namespaces, and holds them until EOF.

It runs by path with no site packages, so that it starts in milliseconds. Once the namespaces
are usable it prints 'user' if it needed a user namespace for them, or else 'plain'.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_NEW_MOUNT, _NEW_IPC, _NEW_USER, _NEW_NET = 0x20000, 0x8000000, 0x10000000, 0x40000000
_MS_NOSUID, _MS_NODEV, _MS_REC, _MS_SLAVE = 0x2, 0x4, 0x4000, 0x80000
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


def _isolate() -> str:
    libc = ctypes.CDLL(None, use_errno=True)
    uid, gid = os.geteuid(), os.getegid()
    flags = _NEW_MOUNT | _NEW_IPC | _NEW_NET | (_NEW_USER if uid else 0)
    _check(libc.unshare(flags), "unshare")
    if uid:
        _map_own_ids(uid, gid)
    # Without this the new /dev/shm would propagate to the host.
    _check(libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None), "mount")
    options = ctypes.c_ulong(_MS_NOSUID | _MS_NODEV)
    _check(libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", options, b"mode=1777"), "mount /dev/shm")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return "user" if uid else "plain"


if __name__ == "__main__":
    try:
        print(_isolate(), flush=True)
    except OSError as error:
        sys.exit(error.strerror)
    sys.stdin.read()
