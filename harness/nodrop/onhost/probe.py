"""Sends a frame that names its port from each interface, and tells whose frames each one hears."""

from __future__ import annotations

import socket
from contextlib import suppress

from .leash import Leash

_ETHERTYPE = 0x88B5  # IEEE 802's, for local experiments
_BROADCAST = b"\xff" * 6
_MIN_PAYLOAD_BYTES = 46


def main() -> None:
    sockets: dict[str, socket.socket] = {}

    def listen(token: str, interface: str) -> None:
        sockets[token] = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        sockets[token].bind((interface, _ETHERTYPE))
        sockets[token].setblocking(False)

    def send() -> None:
        for token, port in sockets.items():
            to = (port.getsockname()[0], _ETHERTYPE, 0, 0, _BROADCAST)
            with suppress(OSError):  # a link that is down: nobody will hear of it
                port.sendto(token.encode().ljust(_MIN_PAYLOAD_BYTES), to)

    def heard() -> dict[str, list[str]]:
        tokens: dict[str, list[str]] = {token: [] for token in sockets}
        for token, port in sockets.items():
            with suppress(OSError):
                for _ in range(1000):
                    tokens[token].append(port.recv(2048).decode(errors="replace").strip())
        return tokens

    Leash().serve({"listen": listen, "send": send, "heard": heard})
