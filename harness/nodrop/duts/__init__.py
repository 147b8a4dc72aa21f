"""DUTs forward the traffic. `--dut NAME:key=value,...` picks one from the tables here."""

import re
from typing import Any

from pydantic import ValidationError

from nodrop.config.model import first_error
from nodrop.config.plugins import PluginTable
from nodrop.config.topology import Topology
from nodrop.duts.adapter import adapt
from nodrop.duts.driver import DutDriver
from nodrop.duts.external import External
from nodrop.duts.simulated import Simulated, SimulatedReference
from nodrop.duts.spec import DutSpec, escape
from nodrop.errors import CannotRun, InputError, unknown_name

__all__ = ["DutSpec", "default_dut", "every_dut", "parse_dut"]

_EAST = "east"
UNESCAPED_COMMA = re.compile(r"(?<!\\),")

# A run imports only the DUTs that it uses.
DUTS: dict[str, type[DutDriver[Any]] | str] = {
    "forwarder": "nodrop.duts.forwarder:Forwarder",
    "reference": "nodrop.duts.reference:Reference",
    "testpmd": "nodrop.duts.testpmd:Testpmd",
    "l3fwd": "nodrop.duts.l3fwd:L3fwd",
    "linux": "nodrop.duts.linux:Linux",
    "ovs": "nodrop.duts.ovs:Ovs",
    "vpp": "nodrop.duts.vpp:Vpp",
    "command": "nodrop.duts.command:Command",
    "external": External,
    "chain": "nodrop.duts.chain:Chain",
}
INSTALLED_DUTS = PluginTable("nodrop.duts", DutDriver, DUTS, adapt)
"""This table also has the DUTs that other packages add."""
SIMULATED_DUTS: dict[str, type[DutDriver[Any]]] = {
    "simulated": Simulated,
    "reference": SimulatedReference,
    "external": External,
}


def every_dut() -> dict[str, type[DutDriver[Any]]]:
    return {**SIMULATED_DUTS, **INSTALLED_DUTS}


def default_dut(topology: Topology) -> str:
    if len(topology.path()) == 1:
        return "external"
    if topology.simulated:
        return "simulated"
    return "chain" if topology.one_port else "forwarder"


def parse_dut(text: str, topology: Topology) -> DutSpec:
    name = _name(text)
    table = SIMULATED_DUTS if topology.simulated else INSTALLED_DUTS
    if not name or name.startswith(","):
        raise InputError(
            f"--dut: {text!r} lacks the kind of DUT, as in forwarder:name=a. Is a variable unset?"
        )
    if name.partition(",")[0].endswith((".yaml", ".yml")):
        raise InputError(
            f"--dut: a file that describes a DUT is given as command:file={text.strip()}"
        )
    if name not in INSTALLED_DUTS and name not in SIMULATED_DUTS:
        raise InputError(f"--dut: {unknown_name('DUT', name, table)}")
    if name not in table:
        raise CannotRun(f"--dut: topology {topology.name!r} runs {', '.join(table)}; not {name}")
    kind = table[name]
    if kind.needs_sut != (len(topology.path()) > 1):
        needs = "needs a" if kind.needs_sut else "is for a topology with no"
        raise CannotRun(f"--dut: {name} {needs} node with the role sut; see {topology.name!r}")
    return _parse_spec(text, kind)


def parse_part(outer: str, role: str, text: str) -> DutSpec:
    """A DUT that is named in the options of another, such as the switch of a chain."""
    able = [name for name in INSTALLED_DUTS if name not in ("chain", "external")]
    if _name(text) not in able:
        raise InputError(f"{outer}: {unknown_name(role, _name(text), able)}")
    return _parse_spec(text, INSTALLED_DUTS[_name(text)])


def _name(text: str) -> str:
    return text.partition(":")[0].strip().lower()


def _parse_spec(text: str, kind: type[DutDriver[Any]]) -> DutSpec:
    name = _name(text)
    given = _parse_options(name, text.partition(":")[2])
    # A plug-in may have an option of this name itself.
    is_free = kind.needs_sut and _EAST not in kind.options_model.user_keys()
    of_east = {key: given[key] for key in given if is_free and key.partition(".")[0] == _EAST}
    try:
        options = kind.options_model.model_validate(
            {key: value for key, value in given.items() if key not in of_east}
        )
    except ValidationError as error:
        cause = first_error(error)
        where = ": ".join([name, *map(str, cause.place)])
        raise InputError(f"--dut {where}: {cause}") from error
    spelt = ",".join(f"{key}={escape(value)}" for key, value in given.items())
    label = options.name or (f"{name}:{spelt}" if given else name)
    east = _parse_east(name, of_east) if of_east else None
    return DutSpec(name, label, kind, options, options.read_files(), east)


def _parse_east(west: str, given: dict[str, str]) -> DutSpec:
    """`east=vpp,east.prefix=/opt` is the DUT `vpp:prefix=/opt`."""
    text = escape(given.pop(_EAST, west))
    for key, value in given.items():
        text += f"{',' if ':' in text else ':'}{key.partition('.')[2]}={escape(value)}"
    return parse_part(f"--dut {west}", "east DUT", text)


def _parse_options(name: str, text: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for entry in filter(str.strip, UNESCAPED_COMMA.split(text)):
        key, equals, value = (part.strip() for part in entry.partition("="))
        key = key.lower().replace("-", "_")
        if not equals or not value:
            raise InputError(f"--dut {name}: {entry.strip()!r} is not key=value")
        if key in given:
            raise InputError(f"--dut {name}: {key!r} is given twice")
        given[key] = value.replace("\\,", ",")
    return given
