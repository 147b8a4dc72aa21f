"""What the lab is made of: two guests, their NICs, and the cables between them."""

from dataclasses import dataclass
from itertools import product

from nodrop.emulated.images import Image

# An old CPU, since its instructions are the quickest to emulate.
CPU = "Westmere"
# With a thread for each CPU, QEMU at times loses the end of an interrupt, and the guest hangs.
_EMULATOR = "tcg,thread=single"
NIC_NUMA = 1
SIDES = ("west", "east")


@dataclass(frozen=True)
class NicModel:
    device: str
    """This is the device as QEMU's -device takes it."""
    module: str
    """The kernel's driver."""


# Interfaces are numbered in this order, in which the drivers are loaded.
MODELS = {
    "virtio": NicModel("virtio-net-pci,disable-legacy=on,iommu_platform=on", "virtio_net"),
    "igb": NicModel("igb", "igb"),
    "e1000e": NicModel("e1000e", "e1000e"),
    "vmxnet3": NicModel("vmxnet3", "vmxnet3"),
}
_NIC_BUS = 0x80


@dataclass(frozen=True)
class Cable:
    """It joins the same NIC of both guests."""

    number: int
    model: str
    side: str

    @property
    def name(self) -> str:
        return f"{self.model}-{self.side}"

    @property
    def pci(self) -> str:
        return f"0000:{_NIC_BUS + self.number:02x}:00.0"

    @property
    def interface(self) -> str:
        return f"eth{self.number}"


# They count from 1, since eth0 carries SSH.
CABLES = tuple(Cable(number, *end) for number, end in enumerate(product(MODELS, SIDES), 1))


@dataclass(frozen=True)
class Server:
    name: str
    number: int
    image: Image
    program: str


TESTER = Server("tg", 0, Image("bookworm"), "nodrop-gen")
SUT = Server("sut", 1, Image("trixie"), "nodrop-fwd")
SERVERS = (TESTER, SUT)


def machine_options(*, kvm: bool) -> list[str]:
    """Two NUMA nodes, each with one CPU and 1 GB, behind an IOMMU."""
    argv = ["-machine", "q35,kernel-irqchip=split", "-accel", "kvm" if kvm else _EMULATOR]
    argv += ["-cpu", CPU, "-smp", "2,sockets=2", "-m", "2G"]
    for numa in (0, 1):
        argv += ["-object", f"memory-backend-ram,id=ram{numa},size=1G"]
        argv += ["-numa", f"node,nodeid={numa},cpus={numa},memdev=ram{numa}"]
    return [*argv, "-device", "intel-iommu,intremap=on,aw-bits=48"]


def nic_options(server: Server, folder: str) -> list[str]:
    """A root port for each NIC gives it an IOMMU group of its own. Cables are Unix sockets."""
    argv = ["-device", f"pxb-pcie,id=nics,bus=pcie.0,bus_nr={_NIC_BUS},numa_node={NIC_NUMA}"]
    # The end that connects keeps trying, so either guest can lose its power and come back.
    role = "server=on" if server is TESTER else "server=off,reconnect-ms=500"
    for cable in CABLES:
        name, number = cable.name, cable.number
        mac = f"52:54:00:00:{server.number:02x}:{number:02x}"
        socket = f"addr.type=unix,addr.path={folder}/{name}.cable"
        nic = f"{MODELS[cable.model].device},id={name}-nic"
        argv += ["-netdev", f"stream,id={name},{role},{socket}"]
        argv += ["-device", f"pcie-root-port,id=slot{number},bus=nics,chassis={number}"]
        argv += ["-device", f"{nic},netdev={name},bus=slot{number},mac={mac},romfile="]
    return argv
