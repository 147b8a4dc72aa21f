"""The options that turn features on, and what many of those ask of a job."""

import math
from typing import Annotated, Literal

from pydantic import Field

from nodrop.config.units import Count
from nodrop.duts.modes import Mode
from nodrop.duts.plan import Job, Options
from nodrop.errors import CannotRun, InputError
from nodrop.traffic.stream import Stream


class FeatureOptions(Options):
    policer: bool | None = None
    acl: Annotated[Count, Field(ge=0, le=100_000)] | None = None
    """Rules that do not match, before the one that permits."""
    stateful: Literal["in", "out"] | None = None
    """The ACL keeps sessions, and is met where frames come in or where they go out."""
    nat: bool | None = None
    nat64: bool | None = None
    balancer: Literal["maglev", "l3dsr", "nat4"] | None = None
    backends: Annotated[int, Field(ge=1, le=64)] | None = None
    bond: Annotated[int, Field(ge=1, le=8)] | None = None
    """How many links between two SUTs LACP joins."""

    @property
    def routes_by_default(self) -> bool:
        return bool(self.policer or self.stateful or self.nat or self.nat64 or self.balancer)


FeatureJob = Job[FeatureOptions]


def check_mode(dut: str, feature: str, mode: Mode, *able: str) -> None:
    if mode.name not in able:
        raise InputError(
            f"--dut {dut}: {feature} needs the mode {' or '.join(able)}, not {mode.name}"
        )


def check_suts(dut: str, feature: str, job: FeatureJob, count: int | None = None) -> None:
    """A part of a chain has no topology, and nothing would prove that its feature is on."""
    if not job.topology:
        raise CannotRun(f"--dut {dut}: {feature} is not for a part of a chain")
    if count and len(job.topology.path()) != 1 + count:
        needed = "one SUT" if count == 1 else f"{count} SUTs"
        raise CannotRun(f"--dut {dut}: {feature} needs {needed}, unlike {job.topology.name!r}")


def count_hashed_flows(stream: Stream) -> int:
    """Counts the flows that a hash of addresses and ports tells apart."""
    if stream.captured:
        return len(stream.captured)
    headers = (header for header in stream.headers if header.kind in ("ip4", "ip6", "udp", "tcp"))
    ends = [header.series(end) for header in headers for end in ("src", "dst")]
    return math.lcm(*(series.count * series.stride for series in ends))
