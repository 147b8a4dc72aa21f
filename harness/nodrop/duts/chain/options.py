"""The description of a service chain: what follows `--dut chain:`."""

import re
from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from nodrop.config.model import ErrorAt
from nodrop.config.units import Count, MemoryMb
from nodrop.duts.chain.layout import Link
from nodrop.duts.chain.taps import TAP_LINKS
from nodrop.duts.plan import Options
from nodrop.duts.spec import DutSpec, escape

MAX_CHAINS = MAX_FUNCTIONS = 16
_QEMU_RINGS = (256, 512, 1024)
_OF_A_SWITCH = {"switch", "pipeline", "ring", "function_cores"}


class ChainOptions(Options):
    chains: Annotated[int, Field(ge=1, le=MAX_CHAINS)] = 1
    functions: Annotated[int, Field(ge=1, le=MAX_FUNCTIONS)] = 1
    """Each chain has this many functions."""
    link: Link | None = None
    pipeline: bool = False
    """A function hands its frames straight to the next, and not back to the switch."""
    switch: str = "forwarder"
    function: str = ""
    numbered: dict[int, str] = Field({}, alias="functionN", exclude=True)
    """The functions that differ from the rest, by their place from the west."""
    function_cores: Annotated[int, Field(ge=1, le=64)] | None = None
    ring: Annotated[Count, Field(ge=64, le=16384)] = 1024
    """A ring has this many slots. Rings drain after a trial, so deep ones would flatter a rate."""
    guest: bool = False
    kernel: str | None = None
    kvm: bool = True
    """Guests use KVM if the SUT has it. Inside a virtual machine, it may be there and not work."""
    guest_memory_mb: Annotated[MemoryMb, Field(ge=512)] = Field(1024, alias="guest_memory")

    def read_files(self) -> list[DutSpec]:
        """The switch, and then the functions of one chain."""
        from nodrop.duts import parse_part  # its table has the chain too

        texts = [self.numbered.get(n, self.function) for n in range(1, self.functions + 1)]
        switch = parse_part("--dut chain", "switch", self.switch)
        return [switch, *(parse_part("--dut chain", "function", text) for text in texts)]

    @model_validator(mode="before")
    @classmethod
    def _gather_parts(cls, given: dict[str, str]) -> dict[str, object]:
        """`function=testpmd,function.mode=mac` is the DUT `testpmd:mode=mac`."""
        own: dict[str, object] = {}
        parts: dict[str, str] = {}
        in_guest = False
        with suppress(ValidationError):  # the field itself will say what is wrong
            in_guest = TypeAdapter(bool).validate_python(given.get("guest", False))
        function = given.get("function", "testpmd" if in_guest else "forwarder")
        for key, value in sorted(({"function": function} | given).items()):
            part, dot, option = key.partition(".")
            if not re.fullmatch(r"switch|function([1-9]\d?)?", part):
                own[key] = value
            elif dot:
                dut = parts.get(part, "forwarder" if part == "switch" else parts["function"])
                parts[part] = f"{dut}{',' if ':' in dut else ':'}{option}={escape(value)}"
            else:
                parts[part] = escape(value)
        places = [part for part in parts if part[-1].isdigit()]
        numbered = {int(part.removeprefix("function")): parts.pop(part) for part in places}
        return own | parts | {"numbered": numbered}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (last := max(self.numbered, default=0)) > self.functions:
            raise ErrorAt(f"it needs functions={last} or more", (f"function{last}",))
        if not self.guest:
            if self.model_fields_set & {"kernel", "kvm", "guest_memory_mb"}:
                raise ErrorAt("kernel, kvm and guest_memory need guest=yes", ())
            if self.link in TAP_LINKS:
                raise ErrorAt(f"{self.link} joins a guest, and needs guest=yes", ("link",))
        elif self.link in ("memif", "vf"):
            raise ErrorAt("a guest is joined by vhost, vhost-net or tap", ("link",))
        elif self.pipeline:
            raise ErrorAt("guests are joined only through the switch", ("pipeline",))
        elif self.ring not in _QEMU_RINGS:
            raise ErrorAt("QEMU's rings have 256, 512 or 1024 slots", ("ring",))
        if self.link == "vf" and (idle := sorted(self.model_fields_set & _OF_A_SWITCH)):
            raise ErrorAt("it has no effect with link=vf, where the NIC is the switch", (idle[0],))
        if self.ring.bit_count() != 1:
            raise ErrorAt("it must be a power of two", ("ring",))
        return self
