"""DUTs forward the traffic. `--dut NAME:key=value,...` picks one from the tables here."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from nodrop.config.model import first_error
from nodrop.config.profile import Profile
from nodrop.config.topology import Topology
from nodrop.duts.base import Dut, Options
from nodrop.duts.external import External
from nodrop.duts.forwarder import Forwarder
from nodrop.duts.reference import Reference
from nodrop.duts.simulated import Simulated, SimulatedReference
from nodrop.duts.testpmd import Testpmd
from nodrop.errors import InputError, unknown_name

DUTS: dict[str, type[Dut[Any]]] = {
    "forwarder": Forwarder,
    "reference": Reference,
    "testpmd": Testpmd,
    "external": External,
}
SIMULATED_DUTS: dict[str, type[Dut[Any]]] = {
    "simulated": Simulated,
    "reference": SimulatedReference,
    "external": External,
}


@dataclass(frozen=True)
class DutSpec:
    label: str
    kind: type[Dut[Any]]
    options: Options

    def make(self, profile: Profile) -> Dut[Any]:
        return self.kind(self.options, profile)


def default_dut(topology: Topology) -> str:
    if len(topology.path()) == 1:
        return "external"
    return "simulated" if topology.simulated else "forwarder"


def parse_dut(text: str, topology: Topology) -> DutSpec:
    name, _, rest = text.partition(":")
    name = name.strip().lower()
    table = SIMULATED_DUTS if topology.simulated else DUTS
    if name not in DUTS | SIMULATED_DUTS:
        raise InputError(f"--dut: {unknown_name('DUT', name, table)}")
    if name not in table:
        raise InputError(f"--dut: topology {topology.name!r} runs {', '.join(table)}; not {name}")
    kind = table[name]
    if kind.needs_sut != (len(topology.path()) > 1):
        needs = "needs a" if kind.needs_sut else "is for a topology with no"
        raise InputError(f"--dut: {name} {needs} node with the role sut; see {topology.name!r}")

    given = _parse_options(name, rest)
    try:
        options = kind.options_model.model_validate(given)
    except ValidationError as error:
        cause = first_error(error)
        raise InputError(
            ": ".join([f"--dut {name}", *map(str, cause.place), str(cause)])
        ) from error
    spelt = ",".join(f"{key}={value}" for key, value in given.items())
    return DutSpec(options.name or (f"{name}:{spelt}" if given else name), kind, options)


def _parse_options(name: str, text: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for entry in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in entry.partition("="))
        key = key.lower().replace("-", "_")
        if not equals or not value:
            raise InputError(f"--dut {name}: {entry.strip()!r} is not key=value")
        if key in given:
            raise InputError(f"--dut {name}: {key!r} is given twice")
        given[key] = value
    return given
