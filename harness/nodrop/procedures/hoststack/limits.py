"""What limited a figure of sockets: the link, the client's CPU, the server's, or the DUT."""

from dataclasses import dataclass

from nodrop.procedures.limits import Blame
from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.usage import CLIENT, SERVER, Cores, Usage

TCP_HEADER_BYTES = 32  # with timestamps (RFC 7323 section 3), as Linux sends it
UDP_HEADER_BYTES = 8

_FULL_CPU = 0.9
_FULL_LINK = 0.95


@dataclass(frozen=True)
class Limits:
    bed: SocketBed
    line_rate_pps: float | None
    """The full frames a second that the tightest link carries each way."""

    def of_link(self, payload_bps: float, header_bytes: int = TCP_HEADER_BYTES) -> Blame | None:
        if not self.line_rate_pps:
            return None
        frames_pps = payload_bps / 8 / (self.bed.ip_payload_bytes - header_bytes)
        share = frames_pps / self.line_rate_pps
        filled = f"With its headers it filled {share:.0%} of the tightest link."
        return Blame("line_rate", filled) if share >= _FULL_LINK else None

    def of_cpus(self, usage: Usage, client_spins: bool = False) -> Blame:
        """The DUT is the limit where nothing else is. Its CPU says little, since it may poll."""
        ours = {CLIENT} if self.bed.layout.server_is_dut else {CLIENT, SERVER}
        full = [each for each in usage.cores if max(each.busy_shares) >= _FULL_CPU]
        shares = f"Busy: {', '.join(map(_describe, usage.cores))}."
        of_server = Blame(
            "dut", f"The CPU of the server, which is the DUT, was the limit. {shares}"
        )
        is_servers = SERVER not in ours and any(
            SERVER in each.parts and CLIENT not in each.parts for each in full
        )
        if is_servers and client_spins:
            return of_server
        if limiting := [each.name for each in full if ours.intersection(each.parts)]:
            return Blame(
                "tester", f"The CPU of the {' and '.join(limiting)} was the limit. {shares}"
            )
        if is_servers:
            return of_server
        who = " and the ".join(sorted(ours))
        return Blame("dut", f"The DUT was the limit: the {who} had CPU to spare. {shares}")


def _describe(cores: Cores) -> str:
    return f"{cores.name} {max(cores.busy_shares):.0%}"
