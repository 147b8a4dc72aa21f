"""The topologies of the lab: one for each model of NIC, one on VFs and one for the kernel."""

from collections.abc import Callable

import yaml

from nodrop.emulated.guest import Guest
from nodrop.emulated.hardware import CABLES, MODELS, NIC_NUMA, Cable

_Port = Callable[[Cable], dict[str, object]]


def _pci(cable: Cable) -> dict[str, object]:
    return {"pci": cable.pci}


def _vf(cable: Cable) -> dict[str, object]:
    return {"pci": cable.pci, "vf": {"index": 0}}


def _interface(cable: Cable) -> dict[str, object]:
    return {"interface": cable.interface}


def topologies(tester: Guest, sut: Guest) -> dict[str, str]:
    """The text of each, by its name."""
    kinds: dict[str, tuple[str, _Port, str]] = {
        **{model: (model, _pci, "both ends bound to vfio-pci") for model in MODELS},
        "vf": ("igb", _vf, "the DUT on a virtual function of each"),
        "kernel": ("igb", _interface, "the SUT's left to its kernel, for --dut linux"),
    }
    texts = {}
    for name, (model, sut_port, how) in kinds.items():
        nodes = {
            tester.server.name: _node("tester", tester, model, _pci),
            sut.server.name: _node("sut", sut, model, sut_port),
        }
        topology = {"name": f"lab-{name}", "description": f"Emulated {model} NICs, {how}."}
        texts[name] = yaml.safe_dump(topology | {"nodes": nodes}, sort_keys=False)
    return texts


def _node(role: str, guest: Guest, model: str, port: _Port) -> dict[str, object]:
    return {
        "role": role,
        "ssh": guest.ssh.model_dump(exclude_none=True),
        # Each NUMA node has one CPU, of the same number.
        "cores": [NIC_NUMA],
        "memory": "512MB",
        "ports": {c.side: {**port(c), "link": c.name} for c in CABLES if c.model == model},
    }
