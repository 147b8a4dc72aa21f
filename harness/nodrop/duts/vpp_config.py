"""What VPP is told: its start-up file, and the CLI commands of each mode."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from nodrop.dpdk.rings import buffer_bytes, descriptors, pool_mb
from nodrop.duts.modes import Mode, count_macs, cross_connects, link_addresses
from nodrop.duts.routes import Routes
from nodrop.errors import LabFault
from nodrop.hosts.placement import Placement
from nodrop.traffic.workload import Workload

# Its interfaces, by their place. Further ones are named as a test bed's veths are.
PORT_NAMES = ("west", "east", *(f"port{number}" for number in range(3, 17)))

_BASE_HEAP_MB = 512
# A route has an entry, a load balance and counters for each thread; vectors grow by half.
_HEAP_BYTES_PER_ROUTE = 1024
_STATS_BYTES_PER_ROUTE_AND_THREAD = 96
_BASE_STATS_MB = 64
_SPARE_BUFFERS = 16384
# What the DPDK plugin takes for its rings.
_DPDK_MB = 64


def control_sections(placement: Placement) -> str:
    """Keeps this instance apart from any other. VPP merges a section that is given twice."""
    scratch = placement.scratch
    return (
        f"unix {{ nodaemon nosyslog cli-no-pager runtime-dir {scratch} "
        f"cli-listen {scratch}/cli.sock }}\n"
        f"api-segment {{ prefix {scratch.rpartition('/')[2]} }}\n"
    )


def startup_sections(
    placement: Placement, workload: Workload, mode: Mode, feature_mb: int = 0
) -> str:
    """Heap, buffers and tables, sized for the test."""
    workers = len(placement.cpus)
    nics = [
        (side, port)
        for side, port in zip(PORT_NAMES, placement.ports, strict=False)
        if port.kind == "pci"
    ]
    entries = count_macs(workload) if mode.name == "l2bd" else mode.route_count
    needed_mb = _BASE_HEAP_MB + feature_mb + (entries * _HEAP_BYTES_PER_ROUTE >> 20)
    heap_mb = placement.node.memory_mb or needed_mb
    stats_bytes = mode.route_count * (workers + 1) * _STATS_BYTES_PER_ROUTE_AND_THREAD
    buffers = _SPARE_BUFFERS + workers * sum(sum(descriptors(placement, p)) for _, p in nics)
    # A buffer cannot cross a page, so on small pages a jumbo frame takes several.
    data_bytes = max(2048, buffer_bytes(placement) if nics else 0)
    page, default_page = "4k", ""
    if nics:
        # VPP's `default-hugepage` is the kernel's default size, of which there may be none.
        page_mb = _hugepage_mb(placement)
        page, default_page = f"{page_mb}M", f" default-hugepage-size {page_mb}M"
        # The node's memory is all the hugepages that were reserved, and the heap is not alone.
        others_mb = (pool_mb(buffers, data_bytes), _DPDK_MB)
        left_mb = heap_mb - sum(math.ceil(mb / page_mb) * page_mb for mb in others_mb)
        heap_mb = min(heap_mb, max(needed_mb, left_mb))
    buckets = 1 << max(16, (entries // 2).bit_length())
    lines = [
        _cpu_section(placement),
        f"memory {{ main-heap-size {heap_mb}M main-heap-page-size {page}{default_page} }}",
        f"statseg {{ size {_BASE_STATS_MB + (stats_bytes >> 20)}M }}",
        f"buffers {{ buffers-per-numa {buffers} page-size {page} default data-size {data_bytes} }}",
    ]
    if 6 in mode.versions:
        lines += [f"ip6 {{ hash-buckets {buckets} heap-size {64 + (entries * 256 >> 20)}M }}"]
    if mode.name == "l2bd":
        lines += [
            f"l2fib {{ num-buckets {buckets} }}",
            f"l2learn {{ limit {2 * buckets + entries} }}",
        ]
    devices = []
    for side, port in nics:
        rx, tx = descriptors(placement, port)
        devargs = f" devargs {port.config.devargs}" if port.config.devargs else ""
        devices += [
            f"dev {port.address} {{ name {side} num-rx-queues {workers} "
            f"num-rx-desc {rx} num-tx-desc {tx}{devargs} }}"
        ]
    # Left on without a list of devices, the plugin would take every NIC that is down.
    off = "plugins { plugin dpdk_plugin.so { disable } }"
    lines += [f"dpdk {{ {' '.join(devices)} }}" if devices else off]
    return "\n".join([*lines, " ".join(placement.node.extra_args), ""])


def _hugepage_mb(placement: Placement) -> int:
    """The size with the most free memory on the main thread's NUMA node, where the heap goes."""
    inventory = placement.machine.survey()
    spare = [cpu for cpu in placement.main_cpus if cpu not in placement.cpus]
    numa = next(cpu.numa for cpu in inventory.cpus if cpu.number == [*spare, *placement.cpus][0])
    pools = inventory.hugepage_pools(numa)
    if not pools:
        raise LabFault(f"{placement.machine.host.name}: NUMA node {numa} has no hugepages for VPP")
    return max(pools, key=lambda pool: (pool.free * pool.size_kb, -pool.size_kb)).size_kb >> 10


def _cpu_section(placement: Placement) -> str:
    """Where there is no core to spare for the main thread, it forwards as the only worker."""
    has_spare = not set(placement.main_cpus) & set(placement.cpus)
    if len(placement.cpus) == 1 and not has_spare:
        return f"cpu {{ main-core {placement.cpus[0]} }}"
    main = [cpu for cpu in placement.main_cpus if cpu not in placement.cpus]
    if not main:
        raise LabFault("VPP needs a core for its main thread, beside those of its workers")
    return f"cpu {{ main-core {main[0]} corelist-workers {','.join(map(str, placement.cpus))} }}"


def create_ports(placement: Placement) -> Iterator[str]:
    """Whatever its kind, an interface ends up with its name from PORT_NAMES, and its MAC."""
    for index, port in enumerate(placement.ports):
        yield from _create_interface(placement, index)
        yield f"set interface mac address {PORT_NAMES[index]} {port.mac}"


def _create_interface(placement: Placement, index: int) -> list[str]:
    port, queues = placement.ports[index], len(placement.cpus)
    if port.kind == "memif":
        slots = descriptors(placement, port)[0]
        return [
            f"create memif socket id {index + 1} filename {port.address}",
            f"create interface memif id 0 socket-id {index + 1} no-zero-copy "
            f"ring-size {slots} buffer-size {buffer_bytes(placement)} "
            f"{'master' if port.listens else 'slave'} rx-queues {queues} tx-queues {queues}",
            f"set interface name memif{index + 1}/0 {PORT_NAMES[index]}",
        ]
    if port.kind == "vhost":
        if not port.listens:
            raise LabFault(f"VPP can be only the back end of vhost-user link {port.config.link}")
        return [
            f"create vhost-user socket {port.address} renumber {index}",
            f"set interface name VirtualEthernet0/0/{index} {PORT_NAMES[index]}",
        ]
    if port.kind == "interface":
        # Version 3 of the ring holds frames back until a block is full.
        return [
            f"create host-interface v2 name {port.address} num-rx-queues {queues} "
            f"num-tx-queues {queues} cksum-gso-disable",
            f"set interface name host-{port.address} {PORT_NAMES[index]}",
            f"set interface rx-mode {PORT_NAMES[index]} polling",
        ]
    return []


def mode_commands(
    mode: Mode, workload: Workload, next_hop_macs: tuple[str, ...], names: Sequence[str]
) -> list[str]:
    lines = [f"set interface state {name} up" for name in names]
    if mode.name == "l2xc":
        targets = {patch.in_port: patch.out_port for patch in cross_connects("vpp", workload)}
        # VPP sends on a port only if that is in a layer 2 mode itself.
        targets = {target: source for source, target in targets.items()} | targets
        lines += [f"set interface l2 xconnect {names[a]} {names[b]}" for a, b in targets.items()]
    if mode.name == "l2bd":
        lines += [f"set interface l2 bridge {name} 1" for name in names]
    for (port, name), version in product(enumerate(names), mode.versions):
        own, next_hop = link_addresses(port, version)
        lines += [f"set interface ip address {name} {own}"]
        lines += [f"set ip neighbor {name} {next_hop} {next_hop_macs[port]} static"]
        lines += [f"ip6 nd {name} ra-suppress"] if version == 6 else []
    return lines + [route_command(routes, names) for routes in mode.routes]


def route_command(routes: Routes, names: Sequence[str]) -> str:
    via = f"{link_addresses(routes.port, routes.first.version)[1]} {names[routes.port]}"
    return f"ip route add count {routes.count} {routes.first}/{routes.length} via {via}"
