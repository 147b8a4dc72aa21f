"""Keeps the first frames that an interface receives, until they are asked for.

A ring gets a copy of each frame as it arrives. A socket's queue would share the frame's memory
with the kernel, which may decrypt or change it there.
"""

from __future__ import annotations

import mmap
import socket
import struct

from .leash import Leash

# From linux/if_packet.h.
_SOL_PACKET, _RX_RING, _VERSION, _IGNORE_OUTGOING = 263, 5, 10, 23
_VERSION_2 = _IS_FILLED = 1
_SLOT_HEADER = struct.Struct("IIIH")
_EVERY_PROTOCOL = 3
_SLOT_BYTES = 2**14


def main() -> None:
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    rings: list[mmap.mmap] = []

    def listen(interface: str, frames: int) -> None:
        port.setsockopt(_SOL_PACKET, _VERSION, _VERSION_2)
        port.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)
        shape = struct.pack("4I", _SLOT_BYTES, frames, _SLOT_BYTES, frames)
        port.setsockopt(_SOL_PACKET, _RX_RING, shape)
        rings.append(mmap.mmap(port.fileno(), frames * _SLOT_BYTES))
        port.bind((interface, _EVERY_PROTOCOL))

    def take() -> dict[str, list[str]]:
        ring, received = rings.pop(), []
        for slot in range(0, len(ring), _SLOT_BYTES):
            status, _, length, start = _SLOT_HEADER.unpack_from(ring, slot)
            if status & _IS_FILLED:
                received.append(ring[slot + start : slot + start + length].hex())
        return {"frames": received}

    Leash().serve({"listen": listen, "take": take})
