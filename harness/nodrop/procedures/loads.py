"""The loads that a result may use, and what sets the highest."""

import math
from dataclasses import dataclass, field, replace
from statistics import fmean

from nodrop.config.settings import Settings
from nodrop.config.units import MAX_LOAD_PPS, parse_load
from nodrop.errors import CannotRun, InputError
from nodrop.scenario import Scenario
from nodrop.traffic.workload import Workload
from nodrop_results.run import LimitedBy, layer1_bps
from nodrop_results.wording import format_pps

# CSIT's minimum, so that results compare. A slower test bed gets a lower one.
_MIN_LOAD_PER_DIRECTION_PPS = 9001
_MIN_SHARE_OF_MAX = 0.02
SHORTFALL_TOLERANCE = 0.05


def falls_short(offered_pps: float, load_pps: float) -> bool:
    return offered_pps < load_pps * (1 - SHORTFALL_TOLERANCE)


@dataclass(frozen=True)
class Loads:
    workload: Workload
    """What is sent."""
    line_rate_pps: float | None
    line_rate_nominal: bool
    max_pps: float
    limit: LimitedBy
    """What a rate is limited by when the DUT forwards all of `max_pps`."""
    given_pps: dict[str, float] = field(default_factory=dict)
    """The loads that flags gave, by field."""
    flat_out_pps: float | None = None
    """If the tester is the limit, asking for this load makes it send all that it can."""
    offered_share: float = 1.0
    """How much of a load the tester offers, well below its ceiling."""

    @property
    def unit(self) -> str:
        return self.workload.unit

    @property
    def directions(self) -> int:
        return len(self.workload.directions)

    @property
    def shortfall_tolerance(self) -> float:
        """A trial that falls further short of its load than this has met the tester's ceiling."""
        return 1 - self.offered_share * (1 - SHORTFALL_TOLERANCE)

    @property
    def min_pps(self) -> float:
        usual_pps = self.directions * _MIN_LOAD_PER_DIRECTION_PPS
        fixed_pps = self.workload.fixed_pps
        above_pps = min(usual_pps, max((self.max_pps - fixed_pps) * _MIN_SHARE_OF_MAX, 100))
        return min(self.given_pps.get("min_load", fixed_pps + above_pps), self.max_pps)

    @property
    def top_pps(self) -> float:
        """The load to ask for, to get the most that the test bed may offer."""
        return self.flat_out_pps or self.max_pps

    @property
    def line_rate_name(self) -> str:
        return "nominal line rate" if self.line_rate_nominal else "line rate"

    def format(self, pps: float, uncertainty: float | None = None) -> str:
        return format_pps(pps, uncertainty, "pps" if self.unit == "frames" else "tps")

    def refuse_above_max(self, flag: str, text: str | None) -> None:
        if text and self.to_pps(text) > self.max_pps:
            what = "line rate" if self.limit == "line_rate" else "maximum load"
            raise InputError(f"{flag}: {text} is above the {what}, {self.format(self.max_pps)}")

    def to_pps(self, text: str) -> float:
        """Fixed rates take their part of a load in bits first, each at its own frame size."""
        load, streams = parse_load(text), self.workload.streams
        fixed_bps = sum(layer1_bps(s.rate_pps or 0, s.mean_size) for s in streams)
        weights = [stream.weight for stream in streams]
        if load.unit == "bps" and load.amount > fixed_bps and any(weights):
            rest_bits = layer1_bps(1, fmean((stream.mean_size for stream in streams), weights))
            return self.workload.fixed_pps + (load.amount - fixed_bps) / rest_bits
        return load.to_pps(self.workload.mean_size(1), self.line_rate_pps)

    def capped(self, max_pps: float, limit: LimitedBy) -> "Loads":
        return replace(self, max_pps=max_pps, limit=limit) if max_pps < self.max_pps else self


def plan_loads(
    settings: Settings,
    scenario: Scenario,
    wire_speed_bps: float | None = None,
    workload: Workload | None = None,
) -> Loads:
    """The tester's ceiling is not known yet. The workload is by default the scenario's."""
    workload, line_rate, port_limit_pps = workload or scenario.workload, None, math.inf
    if workload.unit == "frames":
        line_rate = scenario.line_rate(workload, wire_speed_bps, settings.speed_bps)
        port_limit_pps = scenario.port_limit_pps(workload)
    else:
        _refuse_bits(settings)
    line_rate_pps, nominal = line_rate or (None, False)
    loads = Loads(workload, line_rate_pps, nominal, MAX_LOAD_PPS, "tester")
    loads = loads.capped(line_rate_pps or math.inf, "line_rate").capped(port_limit_pps, "max_load")
    given_pps = {name: loads.to_pps(text) for name, text in settings.given_loads.items()}
    loads = loads.capped(given_pps.get("max_load", math.inf), "max_load")
    loads.refuse_above_max("--load", settings.given_loads.get("load"))
    loads.refuse_above_max("--min-load", settings.given_loads.get("min_load"))
    return _heed_fixed_rates(replace(loads, given_pps=given_pps))


def _heed_fixed_rates(loads: Loads) -> Loads:
    """A tester would scale them to fit any load, and that is not what the profile says."""
    workload, fixed_pps = loads.workload, loads.workload.fixed_pps
    fixed = (
        f"the fixed rates of profile {workload.profile.name!r}, {loads.format(fixed_pps)} in all"
    )
    is_all_fixed = not any(stream.weight for stream in workload.streams)
    for name, pps in loads.given_pps.items():
        if name != "ramp_up_load" and not math.isclose(pps, fixed_pps):
            flag = f"--{name.replace('_', '-')}"
            if pps < fixed_pps:
                raise InputError(f"{flag}: it is below {fixed}")
            if is_all_fixed:
                raise InputError(
                    f"{flag}: no stream has a share, so the load is {fixed}; leave it out"
                )
    if fixed_pps > loads.max_pps and not math.isclose(fixed_pps, loads.max_pps):
        raise CannotRun(f"the links cannot carry {fixed}")
    return loads.capped(fixed_pps, "max_load") if is_all_fixed else loads


def _refuse_bits(settings: Settings) -> None:
    loads = map(parse_load, settings.given_loads.values())
    if settings.speed_bps or any(load.unit != "pps" for load in loads):
        raise InputError(
            "this profile counts transactions: give loads such as 20ktps, and no speed"
        )
