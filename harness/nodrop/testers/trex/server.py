"""The configuration and the command of a TRex server on a placement."""

import re

import yaml

from nodrop.config.sizes import ETHERNET_BYTES
from nodrop.dpdk.eal import device_name, device_string
from nodrop.dpdk.rings import buffer_bytes
from nodrop.errors import CannotRun
from nodrop.hosts.leash import Message
from nodrop.hosts.placement import Placement
from nodrop.testers.trex.options import TrexKeys

# One thread answers requests and one times frames. The rest send.
_SERVICE_THREADS = 2
_NIC_MEMORY_MB = 4096
_MEMORY_PER_BUFFER_FACTOR_MB = 256
_VIRTUAL_PAIR_MB = 512
# This leaves room for what a DUT may add to a full frame.
_LEAST_MTU = 1800
# A frame of a stream lies in one of TRex's buffers if it is no longer than this.
_ONE_BUFFER_BYTES = 128
_NO_MACS = {"src_mac": "02:00:00:00:00:00", "dest_mac": "02:00:00:00:00:00"}
_IN_FOLDER = 'cd "$1" && shift && LD_LIBRARY_PATH=$PWD exec ./_t-rex-64 "$@"'


def _pairs(placement: Placement) -> int:
    """TRex takes its ports in pairs, and each pair has sending threads of its own."""
    return (len(placement.ports) + 1) // 2


def is_low_end(placement: Placement) -> bool:
    needed = _SERVICE_THREADS + _pairs(placement)
    too_few = len(placement.cpus) < needed
    wanted = placement.node.options(TrexKeys).trex.low_end
    if too_few and wanted is False:
        raise CannotRun(
            f"without low_end TRex needs {needed} cores, and it has {len(placement.cpus)}"
        )
    return too_few or bool(wanted)


def _memory_mb(placement: Placement) -> int:
    default_mb = _NIC_MEMORY_MB if placement.has_nic else _VIRTUAL_PAIR_MB * _pairs(placement)
    return placement.node.memory_mb or default_mb


def _ports_config(placement: Placement, stateful: bool) -> Message:
    ports = placement.ports
    kinds = {port.kind for port in ports}
    if "vhost" in kinds or ("pci" in kinds and len(kinds) > 1):
        raise CannotRun("TRex takes only PCI ports, or only memif or kernel interfaces")
    dummies = ["dummy"] if len(ports) % 2 else []
    macs = [{"src_mac": p.mac, "dest_mac": p.peer_mac or p.mac} for p in ports]
    config: Message = {"port_info": macs + [_NO_MACS for _ in dummies]}
    if "pci" not in kinds:
        devices = [f"--vdev={device_string(placement, i)}" for i in range(len(ports))]
        if stateful or buffer_bytes(placement) > _ONE_BUFFER_BYTES:
            # TRex makes such a frame of several buffers. Its memif driver joins them, slowly, only
            # where its own buffer size is the smaller, which as the server it never uses.
            devices = [re.sub(r"bsize=\d+", "bsize=32", device) for device in devices]
        config["interfaces"] = devices + dummies
        config["interfaces_vdevs"] = [device_name(*port) for port in enumerate(ports)] + dummies
        return config
    config["interfaces"] = [port.address for port in ports] + dummies
    # TRex has one value of each for all its ports.
    for key, theirs in (
        ("mtu", "port_mtu"),
        ("rx_descriptors", "rx_desc"),
        ("tx_descriptors", "tx_desc"),
        ("devargs", "dpdk_devargs"),
    ):
        value, *others = {getattr(port.config, key) for port in ports}
        if others:
            raise CannotRun(f"TRex needs the same {key} on all of its ports")
        if value:
            config[theirs] = [value] if key == "devargs" else value
    # TRex would ask for the most that the driver claims, which a ConnectX then refuses.
    config.setdefault("port_mtu", max(_LEAST_MTU, placement.frame_bytes - ETHERNET_BYTES))
    return config


def server_config(placement: Placement, *, stateful: bool = False) -> Message:
    """The one entry of trex_cfg.yaml."""
    rpc_port = placement.node.options(TrexKeys).trex.rpc_port
    config = {
        "version": 2,
        "prefix": placement.scratch.split("/")[-1],
        "zmq_rpc_port": rpc_port,
        "zmq_pub_port": rpc_port - 1,
        "limit_memory": _memory_mb(placement),
        **_ports_config(placement, stateful),
    }
    if placement.has_nic:
        # TRex's usual memory layout needs a hugetlbfs mount, and leaves files in it.
        config |= {"new_memory": True, "ext_dpdk_opt": ["--in-memory"]}
    if is_low_end(placement):
        return config | {"low_end": True, "low_end_core": placement.cpus[0]}
    master, timer, *senders = placement.cpus
    numa = {cpu.number: cpu.numa for cpu in placement.machine.inventory.cpus}
    each = len(senders) // _pairs(placement)
    threads = [senders[pair * each : (pair + 1) * each] for pair in range(_pairs(placement))]
    layout = {"master_thread_id": master, "latency_thread_id": timer}
    pairs = [{"socket": numa[cpus[0]], "threads": cpus} for cpus in threads]
    return config | {"c": each, "platform": {**layout, "dual_if": pairs}}


def server_arguments(placement: Placement, *, stateful: bool) -> list[str]:
    arguments = ["-i", "--astf" if stateful else "--stl", "--hdrh", "--no-scapy-server"]
    arguments += ["--iom", "0", "--no-key", "--no-termio"]
    if placement.has_nic:
        factor = max(1, _memory_mb(placement) // _MEMORY_PER_BUFFER_FACTOR_MB)
        arguments += [] if is_low_end(placement) else ["--mbuf-factor", str(factor)]
        nic = placement.machine.find_nic(placement.ports[0].address)
        if nic and nic.device and nic.device.driver == "mlx5_core":
            arguments += ["--mlx5-so"]
    # A shared core, or a NIC whose link is down, holds a thread up for longer than it allows.
    arguments += ["--no-watchdog"]
    if any(port.shares_ring for port in placement.ports):
        # Waiting for room in the DUT's ring would pass its loss off as the tester's limit.
        arguments += ["--queue-drop"]
    return arguments + placement.node.extra_args


def server_command(placement: Placement, folder: str, *, stateful: bool) -> list[str]:
    """It avoids the script t-rex-64, which binds ports and ends other servers' helpers."""
    path = f"{placement.scratch}/trex_cfg.yaml"
    config = server_config(placement, stateful=stateful)
    placement.machine.host.put(yaml.safe_dump([config]).encode(), path)
    argv = ["sh", "-c", _IN_FOLDER, "sh", folder, "--cfg", path]
    return argv + server_arguments(placement, stateful=stateful)
