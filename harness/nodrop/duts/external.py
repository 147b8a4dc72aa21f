"""Whatever lies between the tester's ports: a switch, a router or just a cable."""

from typing import Self

from pydantic import model_validator

from nodrop.config.addresses import Mac
from nodrop.config.model import ErrorAt
from nodrop.duts.base import Dut, Options
from nodrop.hosts.placement import Placement
from nodrop_results.run import Program


class ExternalOptions(Options):
    west_mac: Mac | None = None
    east_mac: Mac | None = None
    version: str = ""

    @model_validator(mode="after")
    def _has_both_macs(self) -> Self:
        if (self.west_mac is None) != (self.east_mac is None):
            raise ErrorAt("a router needs both west_mac and east_mac", ())
        return self


class External(Dut[ExternalOptions]):
    options_model = ExternalOptions
    summary = "a switch, router or cable that nodrop does not manage"
    needs_sut = False
    max_cores = 1

    @property
    def function(self) -> str:
        return "external"

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        config = self.options.model_dump(exclude_none=True, exclude={"version"})
        return Program(name="external", version=self.options.version, config=config)

    def macs(self, placement: Placement) -> tuple[str, str] | None:
        west, east = self.options.west_mac, self.options.east_mac
        return (west, east) if west and east else None

    def stop(self) -> None:
        pass
