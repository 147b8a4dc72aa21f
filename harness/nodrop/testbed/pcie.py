"""How many frames the PCIe link of each NIC can carry."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from nodrop.config.sizes import FCS_BYTES
from nodrop.hosts.nic import Pcie
from nodrop.testbed.case import Case
from nodrop.testbed.ports import PhysicalPort
from nodrop_results.run import layer1_bps
from nodrop_results.wording import format_pps

# The estimate leaves out read requests, doorbells and flow credits, so a NIC stops short of it.
_NEAR = 0.7


def cards(ports: list[PhysicalPort]) -> Iterator[tuple[Pcie, list[PhysicalPort]]]:
    """Each PCIe link, with the ports that share it."""
    sharing: defaultdict[tuple[str, str], list[PhysicalPort]] = defaultdict(list)
    links = {}
    for port in ports:
        if (device := port.nic.device) and device.pcie:
            key = (port.machine.inventory.boot_id, device.card)
            sharing[key].append(port)
            links[key] = device.pcie
    return ((links[key], sharing[key]) for key in links)


def pcie_warnings(
    ports: list[PhysicalPort], case: Case, wire_speed_bps: float | None
) -> dict[str, float]:
    """A warning for each link that is slower than the cables, with the rate from which it holds."""
    speeds_bps = [speed for speed in (wire_speed_bps, *(p.speed_bps for p in ports)) if speed]
    warnings, sizes = {}, case.wire_sizes
    for pcie, sharing in cards(ports):
        # In each direction one port of a node receives and the other sends, and the bus is duplex.
        if case.directions == 2:
            passes = len(sharing) / 2
        else:
            ends = [port.hop.ports.index(port.name) ^ port.is_testers for port in sharing]
            passes = max(ends.count(0), ends.count(1))
        most_pps = pcie.bps / fmean(pcie.frame_bits(s - FCS_BYTES) for s in sizes) / passes
        if speeds_bps and layer1_bps(most_pps, fmean(sizes)) >= min(speeds_bps) * case.directions:
            continue
        text = (
            f"The {pcie} link of {' and '.join(map(str, sharing))} carries at most about "
            f"{format_pps(most_pps)} of these frames: it may have set this rate, and not the DUT."
        )
        warnings[text] = _NEAR * most_pps
    return warnings
