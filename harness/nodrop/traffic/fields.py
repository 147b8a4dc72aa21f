"""The places in a frame that a tester must write anew for each frame."""

from dataclasses import dataclass
from typing import Literal

from nodrop.config.headers import Series

ChecksumKind = Literal["ip4", "udp", "tcp", "icmp", "icmp6"]


@dataclass(frozen=True, kw_only=True)
class Field(Series):
    """A series whose values go into some bits of a big-endian word. The template has the first.

    The frame at position p has value number `p // stride % count`, unless the order is random.
    Two fields may share a word, as a VLAN's id and priority do, but never a bit.
    """

    name: str
    offset: int
    width: int
    """The word has 2 or 4 bytes. Under a checksum, its offset is even."""
    bits: int
    shift: int = 0
    """The field is the word's bits from `shift` up to `shift + bits`. Every value fits those."""

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.shift

    def value(self, position: int) -> int:
        """The values come in order here, even if the field is random."""
        return self.values()[position // self.stride % self.count]


@dataclass(frozen=True)
class Checksum:
    """An Internet checksum (RFC 1071). It is right in the template, whose tag is all zeros.

    No checksum covers another: a tunnel's UDP checksum is 0, which means none (RFC 6935).
    """

    kind: ChecksumKind
    offset: int
    ip_offset: int
    start: int
    """Where the header that holds it starts."""
    fields: tuple[str, ...]
    """The names of the varying fields that it covers, those of the pseudo-header included."""

    @property
    def covers_tag(self) -> bool:
        return self.kind != "ip4"
