"""Turns a placement into DPDK's arguments, and starts our own programs with them."""

from collections.abc import Sequence
from importlib.metadata import version

from nodrop.errors import LabFault
from nodrop.hosts.build import build_dataplane
from nodrop.hosts.leash import Leashed, Message
from nodrop.hosts.placement import Attachment, Placement
from nodrop_results.run import Program

START_TIMEOUT_S = 300

# Deep rings ride out the stalls of a busy machine; 2^14 is the most that memif allows.
_MEMIF_SLOTS = 2**14
_MEMIF_RING_BYTES = 2**25
_NIC_DESCRIPTORS = 2048
_BUFFER_OVERHEAD_BYTES = 384
_BASE_MEMORY_MB = 96


def needs_root(placement: Placement) -> bool:
    return any(port.kind in ("pci", "interface") for port in placement.ports)


def buffer_bytes(placement: Placement) -> int:
    """A buffer holds a whole frame. Small ones keep a memif ring in the cache."""
    least = 128 if all(port.kind == "memif" for port in placement.ports) else 2048
    return max(least, -(-(placement.frame_bytes + 32) // 128) * 128)


def descriptors(placement: Placement, port: Attachment) -> tuple[int, int]:
    """The sizes of the receive ring and of the transmit ring."""
    rx, tx = port.config.rx_descriptors, port.config.tx_descriptors
    if port.kind != "memif":
        return rx or _NIC_DESCRIPTORS, tx or _NIC_DESCRIPTORS
    wanted = rx or tx or min(_MEMIF_SLOTS, _MEMIF_RING_BYTES // buffer_bytes(placement))
    slots = 1 << wanted.bit_length() - 1
    return slots, slots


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


def in_scratch(placement: Placement, argv: Sequence[str]) -> list[str]:
    """The command, with DPDK's runtime files kept in the scratch folder."""
    return ["env", f"RUNTIME_DIRECTORY={placement.scratch}", *argv]


class DataPlane(Leashed):
    """nodrop-fwd or nodrop-gen, started and given its ports."""

    def __init__(
        self,
        program: str,
        placement: Placement,
        *,
        table_mb: int = 0,
        spare_buffers: int = 0,
        zero_copy: bool = False,
        ended: type[LabFault] = LabFault,
    ) -> None:
        host = placement.machine.host
        self._build = build_dataplane(placement.machine)
        self._program = program
        self._placement = placement
        self._ports: list[Message] = []
        buffers = spare_buffers
        for index, port in enumerate(placement.ports):
            rx, tx = descriptors(placement, port)
            if port.kind == "memif" and (port.listens or not zero_copy):
                rx = tx = 64  # it copies, so no buffer of ours waits in its rings
            buffers += len(placement.cpus) * (rx + tx + 2048)
            self._ports.append(
                {
                    "name": device_name(index, port),
                    "mac": port.mac.replace(":", ""),
                    "rx_descriptors": rx,
                    "tx_descriptors": tx,
                    "shares_ring": port.shares_ring,
                }
            )
        pool_mb = buffers * (buffer_bytes(placement) + _BUFFER_OVERHEAD_BYTES) >> 20
        # A buffer may not cross a page, which can waste as much again.
        memory_mb = _BASE_MEMORY_MB + table_mb + 2 * pool_mb
        argv = [f"{self._build.folder}/{program}", "--no-telemetry"]
        argv = in_scratch(
            placement, argv + eal_arguments(placement, memory_mb, zero_copy=zero_copy)
        )
        super().__init__(
            host, program, host.as_root(argv) if needs_root(placement) else argv, ended
        )

    def configure(self, **settings: object) -> Program:
        status = self.request(
            "configure",
            START_TIMEOUT_S,
            ports=self._ports,
            max_frame_bytes=self._placement.frame_bytes,
            buffer_bytes=buffer_bytes(self._placement),
            **settings,
        )
        return Program(
            name=self._program,
            version=f"{version('nodrop')}+{self._build.source_hash}, {status['dpdk']}",
        )
