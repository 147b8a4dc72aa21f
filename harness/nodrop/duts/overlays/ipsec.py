"""IPsec: ESP in tunnel mode over IPv4 (RFC 4303), with a pair of fixed keys for each tunnel."""

import hmac
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from dpkt.ethernet import Ethernet
from dpkt.ip import IP, IP_PROTO_ESP, IP_PROTO_IPIP

from nodrop.duts.overlays.base import IP4_BYTES, Cipher, Overlay, packet_bytes

ENDPOINTS = (IPv4Network("172.16.0.0/15"), IPv4Network("172.18.0.0/15"))
"""Each side has an address here for each tunnel, so that RSS can tell the tunnels apart."""

_FIRST_SPIS = (100_000, 200_000)
_HEADER_BYTES = 8
_TRAILER_BYTES = 2
_IP4_FIRST_BYTE = 0x45


@dataclass(frozen=True)
class Algorithm:
    key_bytes: int
    salt_bytes: int
    iv_bytes: int
    block_bytes: int
    icv_bytes: int
    sha_bits: int = 0
    """This is the size of the HMAC's hash. It is 0 for GCM, which needs no HMAC."""


# RFC 4106 for GCM, RFC 3602 for CBC, and RFC 4868 for the HMACs.
ALGORITHMS: dict[Cipher, Algorithm] = {
    "aes128gcm": Algorithm(16, 4, 8, 4, 16),
    "aes256gcm": Algorithm(32, 4, 8, 4, 16),
    "aes128cbc-hmac256sha": Algorithm(16, 0, 16, 16, 16, sha_bits=256),
    "aes128cbc-hmac512sha": Algorithm(16, 0, 16, 16, 32, sha_bits=512),
}


@dataclass(frozen=True)
class Association:
    """One direction of one tunnel. It has neither extended sequence numbers nor a replay window."""

    spi: int
    source: IPv4Address
    target: IPv4Address
    key: bytes = field(repr=False)
    salt: bytes = field(repr=False)
    """Empty for CBC."""
    hmac_key: bytes = field(repr=False)
    """Empty for GCM."""


class Ipsec(Overlay):
    kind = "ipsec"
    title = "ESP"
    own_options = ("cipher", "policy")
    most_tunnels = 100_000
    has_keys = True
    most_frames = 2**32 - 1  # RFC 4303 section 3.3.3

    @property
    def cipher(self) -> Cipher:
        return self.options.cipher or "aes256gcm"

    @property
    def algorithm(self) -> Algorithm:
        return ALGORITHMS[self.cipher]

    @property
    def names(self) -> tuple[str, str]:
        mode = "policy" if self.options.policy else "int"
        engine = "hw" if self.options.crypto_cards else "sw"
        return f"ipsec{self.tunnels}tnl{engine}", f"-{mode}-{self.cipher}{'-udir' * self.one_way}"

    def associations(self, side: int) -> list[Association]:
        """The associations that this side sends with, in the order of the tunnels."""
        return [self._association(side, tunnel) for tunnel in range(self.tunnels)]

    def spis(self, side: int) -> range:
        """The SPIs of those associations, in the same order."""
        return range(_FIRST_SPIS[side], _FIRST_SPIS[side] + self.tunnels)

    def _association(self, side: int, tunnel: int) -> Association:
        algorithm = self.algorithm
        return Association(
            self.spis(side)[tunnel],
            ENDPOINTS[side][1 + tunnel],
            ENDPOINTS[1 - side][1 + tunnel],
            self.keys.make(f"key {side} {tunnel}", algorithm.key_bytes),
            self.keys.make(f"salt {side} {tunnel}", algorithm.salt_bytes),
            self.keys.make(f"hmac {side} {tunnel}", algorithm.sha_bits // 8),
        )

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        algorithm = self.algorithm
        padding = -(packet_bytes(frame_bytes) + _TRAILER_BYTES) % algorithm.block_bytes
        before = IP4_BYTES + _HEADER_BYTES + algorithm.iv_bytes
        return before + padding + _TRAILER_BYTES + algorithm.icv_bytes

    def tunnel_of(self, frame: Ethernet) -> int | None:
        if not isinstance(frame.data, IP) or frame.data.p != IP_PROTO_ESP:
            return None
        spi = int.from_bytes(bytes(frame.data.data)[:4])
        numbers = (spi - first for first in _FIRST_SPIS)
        return next((number for number in numbers if 0 <= number < self.tunnels), None)

    def decrypt(self, frame: Ethernet, side: int, tunnel: int) -> bytes:
        """A frame's size does not tell AES-128 from AES-256, nor either from no cipher at all."""
        inner = _decrypt(self.algorithm, self._association(side, tunnel), bytes(frame.data.data))
        if inner[:1] == bytes([_IP4_FIRST_BYTE]) and inner[-1] == IP_PROTO_IPIP:
            return inner[: -_TRAILER_BYTES - inner[-2]]
        return b""


def _decrypt(algorithm: Algorithm, sa: Association, esp: bytes) -> bytes:
    """The packet with its trailer. Empty if it is not authentic."""
    start, end = _HEADER_BYTES + algorithm.iv_bytes, len(esp) - algorithm.icv_bytes
    header, iv = esp[:_HEADER_BYTES], esp[_HEADER_BYTES:start]
    if algorithm.sha_bits:
        if not hmac.digest(sa.hmac_key, esp[:end], f"sha{algorithm.sha_bits}").startswith(
            esp[end:]
        ):
            return b""
        cipher = ciphers.Cipher(ciphers.algorithms.AES(sa.key), ciphers.modes.CBC(iv))
        return cipher.decryptor().update(esp[start:end])
    try:
        return AESGCM(sa.key).decrypt(sa.salt + iv, esp[start:], header)
    except InvalidTag:
        return b""
