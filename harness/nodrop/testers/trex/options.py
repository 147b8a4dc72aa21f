"""What a topology says of TRex, in the tester's node."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from nodrop.config.model import ErrorAt, Model
from nodrop.config.units import split_list
from nodrop.errors import CannotRun

PortNumber = Annotated[int, Field(ge=0, le=255)]
Tunable = Annotated[int | float | str, Field(union_mode="left_to_right")]


class TrexOptions(Model):
    attach: bool = False
    """Use the server that is running there, and start none."""
    ports: Annotated[list[PortNumber], BeforeValidator(split_list)] = [0, 1]
    """That server's numbers for the tester's ports, in their order."""
    rpc_port: Annotated[int, Field(ge=2, le=65535)] = 4501
    python: str | None = None
    """An interpreter on the tester's host that can import TRex's client."""
    low_end: bool | None = None
    """All of TRex's threads on one core. By default, where it has fewer than three."""
    flow_stats: bool | None = None
    """Count test frames apart from others. By default, on all but PCI ports."""
    tunables: dict[str, Tunable] = {}
    """They are passed to a .py profile."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.ports)) < max(2, len(self.ports)):
            raise ErrorAt(
                "give at least two different port numbers: west, east, and so on", ("ports",)
            )
        if not self.attach and self.ports != list(range(len(self.ports))):
            raise ErrorAt("port numbers are for a running server: set attach too", ("ports",))
        if self.attach and self.low_end is not None:
            raise ErrorAt("it has no effect on a server that is already running", ("low_end",))
        return self

    def port_numbers(self, count: int) -> list[int]:
        """Returns TRex's numbers for the first `count` ports of the tester."""
        if self.ports == [0, 1]:
            return list(range(count))
        if len(self.ports) < count:
            raise CannotRun(
                f"`trex: {{ports: ...}}` has {len(self.ports)} numbers for {count} ports"
            )
        return self.ports[:count]


class TrexKeys(Model):
    trex_dir: str | None = None
    trex: TrexOptions = TrexOptions()
