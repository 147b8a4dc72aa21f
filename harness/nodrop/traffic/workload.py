"""A profile, compiled for a frame size and the tester's ports."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from statistics import fmean
from typing import Literal

from nodrop.config.addresses import mac_number
from nodrop.config.profile import Profile
from nodrop.traffic.stream import Address as Address
from nodrop.traffic.stream import Stream
from nodrop_results.run import FixedRates

_MIX_FRAMES = 10**6


@dataclass(frozen=True)
class Hosts:
    """`count` consecutive IP addresses."""

    first: Address
    count: int

    def __contains__(self, address: Address) -> bool:
        same_family = address.version == self.first.version
        return same_family and 0 <= int(address) - int(self.first) < self.count


@dataclass(frozen=True)
class Macs:
    """`count` consecutive MACs."""

    first: str
    count: int

    def __contains__(self, mac: bytes) -> bool:
        return 0 <= int.from_bytes(mac) - mac_number(self.first) < self.count


@dataclass(frozen=True)
class TunnelEnd:
    address: Address
    peer: Address
    """The other end is another site's, or else the DUT's."""


@dataclass(frozen=True)
class Site:
    """What lies behind one of the tester's ports, as a DUT sees it."""

    name: str
    port: int
    """The index of that port. Two sites share it where the tester has only one."""
    hosts: tuple[Hosts, ...]
    """They may be of either family. If it has a `tunnel`, these are the addresses inside it."""
    macs: tuple[Macs, ...] = ()
    """It has these besides the port's own."""
    vlans: tuple[tuple[int, ...], ...] = ((),)
    """Each stack of VLAN ids on its link, with the outer one first. An empty one is untagged.
    Of a stream with two tags that both vary, it has the first 4,096."""
    tunnel: TunnelEnd | None = None


@dataclass(frozen=True)
class Workload:
    profile: Profile
    frame_size: int | str
    streams: tuple[Stream, ...]
    sites: tuple[Site, ...]
    """They are in the order of the tester's ports."""
    headers_name: str
    """This goes into the names of results, as dot1qip4 does."""

    @property
    def unit(self) -> Literal["frames", "transactions"]:
        return "transactions" if self.profile.transactions else "frames"

    def site(self, name: str) -> Site:
        return next(site for site in self.sites if site.name == name)

    @property
    def directions(self) -> list[str]:
        return list(dict.fromkeys(stream.direction for stream in self.streams))

    @property
    def fixed_pps(self) -> float:
        return sum(stream.rate_pps or 0 for stream in self.streams)

    @property
    def typical_pps(self) -> float:
        """A load at which every stream sends, for when no other is known."""
        return 2 * self.fixed_pps or 1

    def rates_pps(self, load_pps: float) -> list[float]:
        """Each stream's part of a load. Fixed rates come first, and the weights share the rest.

        The parts always add up to the load: where they cannot otherwise, fixed rates are scaled.
        """
        fixed_pps, weights = self.fixed_pps, sum(stream.weight for stream in self.streams)
        if fixed_pps and (load_pps <= fixed_pps or not weights):
            return [(stream.rate_pps or 0) * load_pps / fixed_pps for stream in self.streams]
        return [s.rate_pps or (load_pps - fixed_pps) * s.weight / weights for s in self.streams]

    def mean_size(self, load_pps: float) -> float:
        """The mean over all frames depends on the load only if some streams have a fixed rate."""
        return fmean((stream.mean_size for stream in self.streams), self.rates_pps(load_pps))

    @property
    def fixed_beside_shares(self) -> FixedRates | None:
        """The streams that `frame_mix` leaves out, since their part depends on the load."""
        if not (self.fixed_pps and any(stream.weight for stream in self.streams)):
            return None
        return FixedRates(pps=self.fixed_pps, mean_frame_size=self.mean_size(self.fixed_pps))

    def frame_mix(self) -> dict[int, int]:
        """How many frames of a round have each size, to within one in a million."""
        if len({stream.sizes for stream in self.streams}) == 1:
            return dict(sorted(Counter(self.streams[0].sizes).items()))
        weights = [stream.weight for stream in self.streams]
        weights = weights if any(weights) else self.rates_pps(1)
        shares: dict[int, float] = {}
        for stream, weight in zip(self.streams, weights, strict=True):
            for size, count in Counter(stream.sizes).items():
                share = weight / sum(weights) * count / len(stream.sizes)
                shares[size] = shares.get(size, 0) + share
        exact = {size: Fraction(s).limit_denominator(_MIX_FRAMES) for size, s in shares.items()}
        frames = min(math.lcm(*(share.denominator for share in exact.values())), _MIX_FRAMES)
        return {size: max(1, round(s * frames)) for size, s in sorted(exact.items()) if s}

    @property
    def why_unroutable(self) -> str | None:
        """Why no table of routes can deliver every stream, if none can."""
        for stream in (stream for stream in self.streams if not stream.dropped):
            if not (stream.ip_layers or stream.captured):
                return f"stream {stream.name!r} is not IP"
            if any(not each.addresses for each in stream.captured):
                return f"the capture of stream {stream.name!r} has frames that are not IP"
        places = [(hosts, site.name) for site in self.sites for hosts in site.hosts]
        places.sort(key=lambda place: (place[0].first.version, int(place[0].first)))
        for (lower, one), (upper, other) in pairwise(places):
            if upper.first in lower:
                return f"streams send to {upper.first} at both {one} and {other}"
        return None
