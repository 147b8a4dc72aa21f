"""The modifiers of RFC 2544 section 11 that are traffic, as streams beside the profile's."""

from dataclasses import replace
from ipaddress import IPv4Address, IPv6Address

from nodrop.config.addresses import mac_number
from nodrop.config.headers import header
from nodrop.config.sizes import smallest_size
from nodrop.config.streams import MAX_STREAMS
from nodrop.errors import CannotRun
from nodrop.procedures.streams import need_stream_counts, routes
from nodrop.scenario import Scenario
from nodrop.traffic.stream import Stream
from nodrop_results.collect import gather
from nodrop_results.run import Conformance

_BROADCAST_SHARE = 0.01  # section 11.1
_DISCARD_PORT = 9
_SNMP_PORT = 161
# An SNMPv1 GetRequest for sysUpTime.0 in the community "public" (RFC 1157 section 4.1.2).
_QUERY = bytes.fromhex(
    "3026 020100 04067075626c6963 a019 020101 020100 020100 300e 300c 06082b06010201010300 0500"
)
UNVERIFIED = Conformance(
    section="11.2", asked="the answer to each query verified", done="not verified", conforms=False
)


def broadcasts(scenario: Scenario) -> list[Stream]:
    """One in a hundred of each port's frames is one. A bridge floods them; a router does not."""
    weighted = (stream for stream in scenario.workload.streams if stream.weight)
    streams = []
    for source, own in gather(weighted, lambda stream: stream.source).items():
        first = int(_first_host(scenario, source, 4))
        headers = (
            header("eth", dst=mac_number("ff:ff:ff:ff:ff:ff")),
            *own[0].vlan_tags,
            header("ip4", src=first, dst=int(IPv4Address("255.255.255.255"))),
            header("udp", dst=_DISCARD_PORT),
        )
        stream = Stream(f"broadcast.{source}", source, own[0].target, headers, own[0].sizes)
        weight = sum(each.weight for each in own) * _BROADCAST_SHARE / (1 - _BROADCAST_SHARE)
        streams.append(replace(stream, weight=weight, flooded=True, dropped=routes(scenario)))
    if not streams:
        raise CannotRun("--broadcasts: they are a share of the load, and every rate here is fixed")
    return streams


def management_query(scenario: Scenario, address: IPv4Address | IPv6Address) -> Stream:
    """A query goes to the DUT's address every second (section 11.2). Answers count as strays."""
    if not routes(scenario):
        raise CannotRun(
            f"--management-ip: {scenario.dut.label} does not route, so it has no MAC to query"
        )
    like = scenario.workload.streams[0]
    source = int(_first_host(scenario, like.source, address.version))
    headers = (
        header("eth"),
        *like.vlan_tags,
        header(f"ip{address.version}", src=source, dst=int(address)),
        header("udp", dst=_SNMP_PORT),
    )
    query = Stream("management", like.source, like.target, headers, (), 0, 1, payload=_QUERY)
    return replace(query, sizes=(smallest_size(headers, _QUERY),), dropped=True)


def with_modifiers(scenario: Scenario, extra: list[Stream]) -> Scenario:
    need_stream_counts(scenario, "a modifier")
    streams = (*scenario.workload.streams, *extra)
    if len(streams) > MAX_STREAMS:
        raise CannotRun(f"with the modifiers there are over the limit of {MAX_STREAMS} streams")
    return replace(scenario, workload=replace(scenario.workload, streams=streams))


def _first_host(scenario: Scenario, site: str, version: int) -> IPv4Address | IPv6Address:
    """A site that has no address of that version gets the unspecified address."""
    firsts = (hosts.first for hosts in scenario.workload.site(site).hosts)
    unspecified = IPv4Address(0) if version == 4 else IPv6Address(0)
    return next((first for first in firsts if first.version == version), unspecified)
