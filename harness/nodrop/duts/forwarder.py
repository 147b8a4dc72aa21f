"""nodrop-fwd as the DUT."""

from collections import Counter
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.units import Count
from nodrop.duts.base import Dut, DutCounters, Options
from nodrop.duts.modes import ADDED_ROUTES, Mode
from nodrop.duts.routes import Routes, plan_routes, scale_name
from nodrop.errors import DutCrashed, InputError
from nodrop.hosts.dataplane import DataPlane
from nodrop.hosts.leash import Message
from nodrop.hosts.placement import Placement
from nodrop_results.run import Program

MAX_ROUTES = 8_000_000
_FIB_MB = 80
_ROUTE_BYTES = 300


class ForwarderOptions(Options):
    mode: Literal["l2xc", "ip4"] | None = None
    routes: Annotated[Count, Field(le=MAX_ROUTES)] | None = None


def _as_message(routes: Routes) -> Message:
    return vars(routes) | {"first": int(routes.first)}


F = TypeVar("F", bound=ForwarderOptions)


class Forwarder(Dut[F]):
    options_model = ForwarderOptions
    summary = "nodrop-fwd, our DPDK forwarder"

    def __init__(self, options: F, profile: Profile) -> None:
        super().__init__(options, profile)
        wants_routes = options.routes is not None or profile.routes == "host"
        self.mode = options.mode or (profile.protocol if wants_routes else "l2xc")
        if self.routes and (self.mode, profile.protocol) != ("ip4", "ip4"):
            raise InputError(f"the forwarder routes IPv4, and profile {profile.name!r} is IPv6")
        if not self.routes and options.routes is not None:
            raise InputError(f"the forwarder's mode {self.mode} has no routes")
        self._routes = plan_routes(profile, options.routes) if self.routes else []
        self._process: DataPlane | None = None

    @property
    def routes(self) -> bool:
        return self.mode != "l2xc"

    @property
    def function(self) -> str:
        return self.mode + scale_name(self.profile, self._routes)

    @property
    def spare_buffers(self) -> int:
        return 0

    def settings(self, next_hop_macs: tuple[str, str]) -> Message:
        """What nodrop-fwd's "configure" takes, beside the ports."""
        return {
            "mode": self.mode,
            "next_hops": [mac.replace(":", "") for mac in next_hop_macs],
            "routes": [_as_message(routes) for routes in self._routes],
        }

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        route_mb = sum(route.count for route in self._routes) * _ROUTE_BYTES >> 20
        self._placement, self._next_hop_macs = placement, next_hop_macs
        self._reconfigurations = 0
        self._process = DataPlane(
            "nodrop-fwd",
            placement,
            table_mb=_FIB_MB + route_mb if self.routes else 0,
            spare_buffers=self.spare_buffers,
            ended=DutCrashed,
        )
        program = self._process.configure(**self.settings(next_hop_macs))
        program.config = self.options.model_dump(exclude_none=True) | {"mode": self.mode}
        return program

    def counters(self) -> DutCounters:
        assert self._process
        reply = self._process.request("counters")
        counters = DutCounters(
            dropped=Counter(reply["dropped"]),
            received=sum(port["received"] for port in reply["ports"]),
            busy_cycles=reply["busy_cycles"],
            total_cycles=reply["total_cycles"],
        )
        for index, port in enumerate(reply["ports"]):
            errors = Counter({cause: port.get(cause, 0) for cause in ("rx_errors", "tx_errors")})
            counters += DutCounters(refused=port.get("rx_missed", 0), dropped=errors)
            counters = counters.count_full_ring(self._placement, index, port["tx_ring_full"])
        return counters

    @property
    def reset_method(self) -> str | None:
        return "a restart of its process"

    @property
    def reset_drops_links(self) -> bool:
        return any(port.shares_ring for port in self._placement.ports)

    def reset(self) -> None:
        self.stop()
        self.start(self._placement, self._next_hop_macs)

    @property
    def reconfiguration(self) -> str | None:
        return f"adding {ADDED_ROUTES} routes" if self.routes else None

    def reconfigure(self) -> None:
        assert self._process
        routes = Mode(self.mode, [], "").spare_routes(self._reconfigurations)
        self._process.request("add_routes", routes=[_as_message(routes)])
        self._reconfigurations += 1

    def check_alive(self) -> None:
        if self._process:
            self._process.check_alive()

    def stop(self) -> None:
        if self._process:
            self._process.close()
