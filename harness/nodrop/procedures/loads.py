"""The loads that a result may use, and what sets the highest."""

import math
from dataclasses import dataclass, replace

from nodrop.config.settings import Settings
from nodrop.config.topology import Topology
from nodrop.config.units import MAX_LOAD_PPS, parse_load
from nodrop.errors import InputError
from nodrop.testbed.case import Case
from nodrop_results.collect import gather
from nodrop_results.run import LimitedBy, layer1_bps
from nodrop_results.wording import format_pps

# CSIT's minimum, so that results compare. A slower test bed gets a lower one.
_MIN_LOAD_PER_DIRECTION_PPS = 9001
_MIN_SHARE_OF_MAX = 0.02
SHORTFALL_TOLERANCE = 0.05


@dataclass(frozen=True)
class Loads:
    mean_frame_size: float
    directions: int
    line_rate_pps: float | None
    line_rate_nominal: bool
    max_pps: float
    limit: LimitedBy
    """What a rate is limited by when the DUT forwards all of `max_pps`."""
    given_min_pps: float | None = None
    flat_out_pps: float | None = None
    """Where the tester is the limit: a load so high that it sends all that it can."""
    offered_share: float = 1.0
    """How much of a load the tester offers, well below its ceiling."""

    @property
    def shortfall_tolerance(self) -> float:
        """A trial that falls further short of its load than this has met the tester's ceiling."""
        return 1 - self.offered_share * (1 - SHORTFALL_TOLERANCE)

    @property
    def min_pps(self) -> float:
        usual_pps = self.directions * _MIN_LOAD_PER_DIRECTION_PPS
        default_pps = min(usual_pps, max(self.max_pps * _MIN_SHARE_OF_MAX, 100))
        return min(self.given_min_pps or default_pps, self.max_pps)

    def to_pps(self, text: str) -> float:
        return parse_load(text).to_pps(self.mean_frame_size, self.line_rate_pps)

    def capped(self, max_pps: float, limit: LimitedBy) -> "Loads":
        return replace(self, max_pps=max_pps, limit=limit) if max_pps < self.max_pps else self


def plan_loads(
    settings: Settings, topology: Topology, case: Case, wire_speed_bps: float | None = None
) -> Loads:
    """Before the tester's ceiling is known."""
    ports = [hop.node.ports[name] for hop in topology.path() for name in hop.ports]
    if case.profile.transactions:
        _refuse_bits(settings)
        ports, wire_speed_bps = [], None  # their limits count frames
    links = 1 if topology.one_port else case.directions
    line_rates = _line_rates(settings, topology, case, wire_speed_bps) if ports else []
    each_way_pps, nominal = min(line_rates, default=(0, False))
    line_rate_pps = links * each_way_pps if line_rates else None
    loads = Loads(case.mean_size, case.directions, line_rate_pps, nominal, MAX_LOAD_PPS, "tester")

    loads = loads.capped(line_rate_pps or math.inf, "line_rate")
    for port in ports:
        wire_bits = layer1_bps(1, case.mean_size + case.extra_bytes(topology, port.link))
        nic_pps = min(port.max_pps or math.inf, (port.max_bps or math.inf) / wire_bits)
        loads = loads.capped(nic_pps * links, "max_load")
    if settings.max_load:
        loads = loads.capped(loads.to_pps(settings.max_load), "max_load")
    for flag, text in (("--load", settings.load), ("--min-load", settings.min_load)):
        if text and loads.to_pps(text) > loads.max_pps:
            what = "line rate" if loads.limit == "line_rate" else "maximum load"
            raise InputError(f"{flag}: {text} is above the {what}, {format_pps(loads.max_pps)}")
    for text in filter(None, (settings.hint, settings.ramp_up_load)):
        loads.to_pps(text)
    return replace(
        loads, given_min_pps=loads.to_pps(settings.min_load) if settings.min_load else None
    )


def _line_rates(
    settings: Settings, topology: Topology, case: Case, wire_speed_bps: float | None
) -> list[tuple[int, bool]]:
    """What each link with a speed carries one way, and whether that speed is nominal."""
    path = topology.path()
    ends = gather(
        (hop.node.ports[name] for hop in path for name in hop.ports), lambda port: port.link
    )
    testers_links = {path[0].node.ports[name].link for name in path[0].ports}
    rates = []
    for link, ports in ends.items():
        speeds = [port.speed_bps for port in ports]
        # Only the tester reports a speed. A cable between SUTs is taken to have the same.
        if link in testers_links or not (any(speeds) or ports[0].virtual):
            speeds.append(wire_speed_bps)
        if speed_bps := min(filter(None, [*speeds, settings.speed_bps]), default=None):
            frame_bits = layer1_bps(1, case.mean_size + case.extra_bytes(topology, link))
            rates.append((math.floor(speed_bps / frame_bits), speed_bps != wire_speed_bps))
    return rates


def _refuse_bits(settings: Settings) -> None:
    loads = (settings.load, settings.min_load, settings.max_load, settings.hint)
    if settings.speed_bps or any(parse_load(text).unit != "pps" for text in loads if text):
        raise InputError(
            "this profile counts transactions: give loads such as 20ktps, and no speed"
        )
