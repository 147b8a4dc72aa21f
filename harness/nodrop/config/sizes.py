"""Frame sizes and mixes. A size includes the FCS, and leaves out a tunnel's headers."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from nodrop.config.profile import Profile
from nodrop.errors import InputError

ETHERNET_BYTES = 14
FCS_BYTES = 4
TAG_BYTES = 8
MIN_FRAME_SIZE = 64
MAX_FRAME_SIZE = 16000
MAX_GENOME_FRAMES = 1000

# RFC 6985 section 3.
_GENOME = dict(
    zip("abcdefghij", (64, 128, 256, 512, 1024, 1280, 1518, 2112, 9000, 16000), strict=True)
)


def parse_frame_size(value: object) -> int | str:
    text = str(value).strip().lower()
    if text == "imix" or re.fullmatch(rf"imix[:-][a-j]{{1,{MAX_GENOME_FRAMES}}}", text):
        return text.replace(":", "-")
    match = re.fullmatch(r"(\d{1,9})\s*(b|bytes?)?", text)
    if not match:
        raise InputError(f"{value!r} is not a frame size, such as 64, 1518B, imix or imix-aaafg")
    if not MIN_FRAME_SIZE <= int(match[1]) <= MAX_FRAME_SIZE:
        raise InputError(
            f"{value!r} is out of range: a frame has {MIN_FRAME_SIZE} to {MAX_FRAME_SIZE} bytes, "
            "with its FCS"
        )
    return int(match[1])


FrameSize = Annotated[int | str, BeforeValidator(parse_frame_size)]


def link_bytes(profile: Profile) -> int:
    """Ethernet and VLAN tags."""
    return ETHERNET_BYTES + 4 * len(profile.vlan_tags)


def header_bytes(profile: Profile) -> int:
    """Those, IP and UDP."""
    return link_bytes(profile) + (20 if profile.protocol == "ip4" else 40) + 8


def smallest_size(profile: Profile) -> int:
    return max(MIN_FRAME_SIZE, header_bytes(profile) + TAG_BYTES + FCS_BYTES)


def default_size(profile: Profile) -> int:
    """Published IPv6 results use 78 bytes."""
    return max(smallest_size(profile), 78 if profile.protocol == "ip6" else 0)


def frame_sizes(size: int | str, profile: Profile) -> tuple[int, ...]:
    """One round of the traffic, in the order in which it is sent."""
    if isinstance(size, int):
        sizes: tuple[int, ...] = (size,)
    elif size == "imix":
        small = default_size(profile)
        sizes = (small, 570, small, small, 570, small, 1518, small, 570, small, small, 570)
    else:
        sizes = tuple(_GENOME[letter] for letter in size.removeprefix("imix-"))
    if min(sizes) < smallest_size(profile):
        raise InputError(
            f"frames of {min(sizes)} B are too small for profile {profile.name!r}: its headers, "
            f"the tester's tag and the FCS need {smallest_size(profile)} B"
        )
    return sizes
