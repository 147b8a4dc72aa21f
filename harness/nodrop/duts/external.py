"""Whatever lies between the tester's ports: a switch, a router or just a cable."""

from ipaddress import IPv4Address, IPv6Address
from typing import Self

from pydantic import model_validator

from nodrop.config.addresses import Mac
from nodrop.config.model import ErrorAt
from nodrop.config.profile import Ip, Profile
from nodrop.duts.base import Dut, Options
from nodrop.errors import InputError
from nodrop.hosts.placement import Placement
from nodrop_results.run import Program


class ExternalOptions(Options):
    west_mac: Mac | None = None
    east_mac: Mac | None = None
    west_ip: Ip | None = None
    east_ip: Ip | None = None
    version: str = ""

    @model_validator(mode="after")
    def _has_one_pair(self) -> Self:
        for key in ("mac", "ip"):
            if (getattr(self, f"west_{key}") is None) != (getattr(self, f"east_{key}") is None):
                raise ErrorAt(f"a router needs both west_{key} and east_{key}", ())
        if self.west_mac and self.west_ip:
            raise ErrorAt("give the router's MACs or its IP addresses, not both", ())
        return self


class External(Dut[ExternalOptions]):
    options_model = ExternalOptions
    summary = "a switch, router or cable that nodrop does not manage"
    needs_sut = False
    max_cores = 1

    def __init__(self, options: ExternalOptions, profile: Profile) -> None:
        super().__init__(options, profile)
        for address in self.gateways or ():
            if f"ip{address.version}" != profile.protocol:
                raise InputError(
                    f"--dut external: {address} cannot route profile {profile.name!r}, "
                    f"which is {profile.protocol}"
                )

    @property
    def function(self) -> str:
        return "external"

    @property
    def gateways(self) -> tuple[IPv4Address | IPv6Address, IPv4Address | IPv6Address] | None:
        west, east = self.options.west_ip, self.options.east_ip
        return (west, east) if west and east else None

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        config = self.options.model_dump(mode="json", exclude_none=True, exclude={"version"})
        return Program(name="external", version=self.options.version, config=config)

    def macs(self, placement: Placement) -> tuple[str, str] | None:
        west, east = self.options.west_mac, self.options.east_mac
        return (west, east) if west and east else None

    def stop(self) -> None:
        pass
