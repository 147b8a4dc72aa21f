"""How many frames the PCIe link of each NIC can carry."""

from collections import defaultdict
from statistics import fmean

from nodrop.config.sizes import FCS_BYTES
from nodrop.hosts.nic import Pcie
from nodrop.scenario import Scenario
from nodrop.scenario.links import most_load_pps
from nodrop.testbed.ports import PhysicalPort
from nodrop_results.wording import format_pps

# The estimate leaves out read requests, doorbells and flow credits, so a NIC stops short of it.
_NEAR = 0.7


def cards(ports: list[PhysicalPort]) -> list[tuple[Pcie, list[PhysicalPort]]]:
    """Each PCIe link, with the ports that share it."""
    links: dict[tuple[str, str], tuple[Pcie, list[PhysicalPort]]] = {}
    for port in ports:
        if (device := port.nic.device) and device.pcie:
            key = (port.machine.inventory.boot_id, device.card)
            _, sharing = links.setdefault(key, (device.pcie, []))
            sharing.append(port)
    return list(links.values())


def pcie_warnings(
    ports: list[PhysicalPort], scenario: Scenario, wire_speed_bps: float | None
) -> dict[str, float]:
    """A warning for each link that is slower than the cables, with the rate from which it holds."""
    speeds_bps = [speed for speed in (wire_speed_bps, *(p.speed_bps for p in ports)) if speed]
    workload, warnings = scenario.workload, {}
    line_rate = scenario.line_rate(workload, min(speeds_bps, default=None), None)
    for pcie, sharing in cards(ports):
        most_pps = _most_load_pps(pcie, sharing, scenario)
        if line_rate and most_pps >= line_rate[0]:
            continue
        text = (
            f"The {pcie} link of {' and '.join(map(str, sharing))} carries at most about "
            f"{format_pps(most_pps)} of these frames: it may have set this rate, and not the DUT."
        )
        warnings[text] = _NEAR * most_pps
    return warnings


def _most_load_pps(pcie: Pcie, sharing: list[PhysicalPort], scenario: Scenario) -> float:
    """The bus is duplex: what the ports receive goes one way, and what they send the other."""
    workload = scenario.workload
    received_bits: dict[str, float] = defaultdict(float)
    sent_bits: dict[str, float] = defaultdict(float)
    for port in sharing:
        link = next(link for link in scenario.links if link.name == port.config.link)
        sites = {s.name for s in workload.sites if s.port == port.hop.ports.index(port.name)}
        leaving, returning = sent_bits, received_bits
        if not port.is_testers:
            leaving, returning = returning, leaving
        for stream in workload.streams:
            sizes = (size + link.extra_bytes(workload, stream, size) for size in stream.sizes)
            bits = fmean(pcie.frame_bits(size - FCS_BYTES) for size in sizes)
            if stream.source in sites:
                leaving[stream.name] += bits
            if stream.target in sites:
                returning[stream.name] += bits

    def filling_pps(bits: dict[str, float]) -> float:
        lane = [stream for stream in workload.streams if stream.name in bits]
        return most_load_pps(workload, [lane], pcie.bps, lambda stream: bits[stream.name])

    return min(filling_pps(received_bits), filling_pps(sent_bits))
