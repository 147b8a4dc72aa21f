"""What the kernel has counted in the linux DUT's namespace."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from nodrop.duts.counters import DutCounters
from nodrop.hosts.base import Host
from nodrop.hosts.namespace import Namespace

_READ_COUNTERS = """
PATH=$PATH:/usr/sbin:/sbin
ip -json -stats link show group default && nstat --json --ignore --noupdate --zeros &&
{ [ ! -e /proc/net/stat/nf_conntrack ] || cat /proc/net/stat/nf_conntrack; }
"""
_IP_DROPS = {
    "no_route": ("IpExtInNoRoutes", "Ip6InNoRoutes", "IpOutNoRoutes", "Ip6OutNoRoutes"),
    "bad_header": ("IpInHdrErrors", "Ip6InHdrErrors"),
    "bad_address": ("IpInAddrErrors", "Ip6InAddrErrors"),
    "too_big": ("IpFragFails", "Ip6InTooBigErrors"),
}


def frames_by_cpu(host: Host, cpus: Sequence[int]) -> tuple[int, ...]:
    """What the network stack has handled on each, in any namespace."""
    rows = map(str.split, host.run(["cat", "/proc/net/softnet_stat"]).stdout.splitlines())
    # Since Linux 5.10 a row names its CPU. Before, it was right only with every CPU online.
    frames = {int(row[12], 16) if row[12:] else n: int(row[0], 16) for n, row in enumerate(rows)}
    return tuple(frames.get(cpu, 0) for cpu in cpus)


def read_counters(
    namespace: Namespace, queues: Mapping[str, str], to_tester: Collection[str]
) -> DutCounters:
    """`queues` has, for each port, the interface whose steering queue its frames wait in.

    What the ports `to_tester` could not send found the tester's own queue full.
    """
    links, snmp, *conntrack = namespace.shell(_READ_COUNTERS).splitlines()
    kernel = json.loads(snmp)["kernel"]
    dropped = Counter(
        {cause: sum(kernel.get(key, 0) for key in keys) for cause, keys in _IP_DROPS.items()}
    )
    for row in conntrack[1:]:
        per_cpu = dict(zip(conntrack[0].split(), row.split(), strict=True))
        dropped["conntrack"] += int(per_cpu["drop"], 16)
    counters = DutCounters(dropped=dropped)
    # A link of another group, such as a tunnel, is listed as an empty object.
    statistics = {link["ifname"]: link["stats64"] for link in json.loads(links) if link}
    for name, queue in queues.items():
        rx, tx = statistics[name]["rx"], statistics[name]["tx"]
        errors = Counter(rx_errors=rx["errors"], tx_errors=tx["errors"])
        # The kernel counts a frame that finds the steering queue full as dropped.
        missed = statistics[queue]["rx"]["dropped"] + rx["over_errors"]
        counters += DutCounters(missed, dropped=errors, received=rx["packets"], sent=tx["packets"])
        if name in to_tester:
            counters += DutCounters(tester_ring_full=tx["dropped"])
        else:
            counters += DutCounters(dropped=Counter(tx_dropped=tx["dropped"]))
    return counters
