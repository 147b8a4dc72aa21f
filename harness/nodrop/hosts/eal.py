"""Turns a placement into the arguments that every DPDK program takes."""

from nodrop.hosts.placement import Attachment, Placement
from nodrop.hosts.rings import buffer_bytes, descriptors


def device_name(index: int, port: Attachment) -> str:
    return {"pci": port.address, "interface": f"net_af_packet{index}"}.get(
        port.kind, f"net_{port.kind}{index}"
    )


def device_string(placement: Placement, index: int, *, zero_copy: bool = False) -> str:
    """A port as DPDK names it, with its device arguments."""
    port = placement.ports[index]
    parts = [device_name(index, port)]
    if port.kind == "memif":
        parts += [f"socket={port.address}", "socket-abstract=no", f"mac={port.mac}"]
        parts += ["role=server" if port.listens else "role=client"]
        parts += [f"rsize={descriptors(placement, port)[0].bit_length() - 1}"]
        use_zero_copy = zero_copy and not port.listens
        parts += ["zero-copy=yes" if use_zero_copy else f"bsize={buffer_bytes(placement)}"]
    elif port.kind == "interface":
        frame_bytes = 1 << (buffer_bytes(placement) + 127).bit_length()
        parts += [f"iface={port.address}", f"qpairs={len(placement.cpus)}"]
        parts += [f"framesz={frame_bytes}", f"blocksz={frame_bytes}"]
        parts += [f"framecnt={descriptors(placement, port)[0]}"]
    return ",".join(parts + ([port.config.devargs] if port.config.devargs else []))


def eal_arguments(placement: Placement, memory_mb: int, *, zero_copy: bool = False) -> list[str]:
    """Lcore 0 is the main one, and the workers follow. The node's own `memory` comes first."""
    lcores = [f"0@({','.join(map(str, placement.main_cpus))})"]
    lcores += [f"{lcore}@{cpu}" for lcore, cpu in enumerate(placement.cpus, 1)]
    arguments = ["--lcores", ",".join(lcores), "--file-prefix", placement.scratch.split("/")[-1]]
    if any(port.kind == "pci" for port in placement.ports):
        arguments += ["--in-memory"]
    else:
        memory_mb = placement.node.memory_mb or memory_mb
        arguments += ["--no-pci", "--no-huge", "--no-shconf", "-m", str(memory_mb)]
    if zero_copy:
        arguments += ["--single-file-segments"]
    for index, port in enumerate(placement.ports):
        flag = "--allow" if port.kind == "pci" else "--vdev"
        arguments += [flag, device_string(placement, index, zero_copy=zero_copy)]
    return arguments + placement.node.extra_args
