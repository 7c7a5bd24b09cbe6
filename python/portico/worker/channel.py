"""Messages over a socket, with the large ones in shared memory. The server's channel.h describes how."""

from __future__ import annotations

import fcntl
import mmap
import os
import socket
import struct
import threading
import time
import weakref

import numpy as np

from .errors import Failure
from .records import Part

_LARGEST_PACKET = 32 << 10
_LARGEST_KEPT = 16 << 20
_KEPT_REGIONS = 4
_USED_ONCE = 255
_REGION_HEAD = 64
_TRIES_FOR_SLOT, _PAUSE_FOR_SLOT = 20, 100e-6

# conda's interpreters are built for a C library that lacks these, and memfd_create.
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2

_NOTICE = struct.Struct("<xB6xQ")
_DESCRIPTOR = struct.Struct("i")
_ROOM_FOR_DESCRIPTOR = socket.CMSG_SPACE(_DESCRIPTOR.size)
_CLOSE_ON_EXEC = int(socket.MSG_CMSG_CLOEXEC)


def open_socket(descriptor: int) -> socket.socket:
    """No child process gets it, or the server could not tell from it that this one has ended."""
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    os.register_at_fork(after_in_child=connection.close)
    return connection


class Receiver:
    """For one thread."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._packet = bytearray(_LARGEST_PACKET)
        self._regions: dict[int, mmap.mmap] = {}

    def receive(self) -> memoryview | None:
        """Writable memory that is not reused while anything refers to it. None once the server has no more to say."""
        try:
            size, attached, _, _ = self._connection.recvmsg_into((self._packet,), _ROOM_FOR_DESCRIPTOR, _CLOSE_ON_EXEC)
        except ConnectionError:
            return None
        if size == 0:
            return None
        if self._packet[0]:
            return memoryview(self._packet[:size])

        slot, size = _NOTICE.unpack_from(self._packet)
        if attached:
            (descriptor,) = _DESCRIPTOR.unpack(attached[0][2])
            self._regions[slot] = mmap.mmap(descriptor, 0)
            os.close(descriptor)
        region = self._regions.pop(slot) if slot == _USED_ONCE else self._regions[slot]
        message = np.frombuffer(region, np.uint8, size, _REGION_HEAD)
        if slot == _USED_ONCE and size <= _LARGEST_KEPT:
            return message.copy().data  # This model keeps its inputs, and each mapping would hold a file open.
        weakref.finalize(message, _give_back, region, os.getpid())
        return message.data


def _give_back(region: mmap.mmap, owner: int) -> None:
    if os.getpid() == owner:  # A forked child has only dropped its copy.
        region[0] = 0


def _make_shared_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("portico-outputs", _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    descriptor: int = libc.memfd_create(b"portico-outputs", _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot make shared memory")
    return descriptor


class Sender:
    """For any thread. Small messages can wait to share a packet."""

    def __init__(self, connection: socket.socket) -> None:
        self.largest_message = _LARGEST_PACKET
        self._connection = connection
        self._lock = threading.Lock()
        self._waiting: list[Part] = []
        self._waiting_size = 0
        self._regions: dict[int, mmap.mmap] = {}

    def send(self, parts: list[Part], may_wait: bool = False) -> None:
        """With `may_wait`, another message must follow."""
        size = sum(map(len, parts))
        if size > self.largest_message:
            limit = f"the limit of {self.largest_message}; raise --max-buffered-size"
            raise Failure(f"its tensors have {size} bytes, which is over {limit}", "too_large")
        with self._lock:
            if self._waiting and self._waiting_size + size > _LARGEST_PACKET:
                self._send_waiting()
            if size > _LARGEST_PACKET:
                self._send_in_region(parts, size)
                return
            self._waiting.append(b"".join(parts))
            self._waiting_size += size
            if not may_wait:
                self._send_waiting()

    def send_unordered(self, parts: list[Part]) -> None:
        """For a small message from a finalizer, which may run on a thread that holds the lock."""
        if self._connection.fileno() >= 0:
            self._connection.send(b"".join(parts))

    def _send_waiting(self) -> None:
        packet = b"".join(self._waiting)
        self._waiting.clear()
        self._waiting_size = 0
        self._connection.send(packet)

    def _send_in_region(self, parts: list[Part], size: int) -> None:
        size_with_head = _REGION_HEAD + size
        slot = self._choose_slot(size_with_head)
        region = self._regions.pop(slot, None)
        descriptors = []
        try:
            if region is None or len(region) < size_with_head:
                descriptors.append(_make_shared_file())
                capacity = size_with_head if slot == _USED_ONCE else 1 << (size_with_head - 1).bit_length()
                os.ftruncate(descriptors[0], capacity)
                fcntl.fcntl(descriptors[0], _F_ADD_SEALS, _F_SEAL_SHRINK)
                region = mmap.mmap(descriptors[0], capacity)
            region[0] = 1
            region.seek(_REGION_HEAD)
            for part in parts:
                region.write(part)
            attached = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, _DESCRIPTOR.pack(each)) for each in descriptors]
            self._connection.sendmsg((_NOTICE.pack(slot, size),), attached)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        if slot != _USED_ONCE:
            self._regions[slot] = region

    def _choose_slot(self, size: int) -> int:
        """The server copies a region as soon as it runs, and letting it do so costs far less than fresh pages."""
        for _ in range(_TRIES_FOR_SLOT if size <= _LARGEST_KEPT else 0):
            for slot in range(_KEPT_REGIONS):
                if slot not in self._regions or not self._regions[slot][0]:
                    return slot
            time.sleep(_PAUSE_FOR_SLOT)
        return _USED_ONCE
