"""A QEMU guest that boots a distribution's kernel on its host's files, and needs no image."""

import re
from contextlib import ExitStack
from dataclasses import replace

from nodrop.config.topology import Port
from nodrop.errors import DutCrashed, LabFault
from nodrop.hosts.guest.host import GuestHost
from nodrop.hosts.guest.system import SCRATCH, make_system
from nodrop.hosts.leash import Leashed
from nodrop.hosts.machine import Machine
from nodrop.hosts.placement import Attachment, Placement
from nodrop.hosts.tools import find_tool

BOOT_TIMEOUT_S = 90

_FIRST_SLOT = 0x10
# Frames stay whole and unchanged, as on a wire.
_NO_OFFLOADS = ",".join(
    f"{name}=off"
    for name in ("csum", "gso", "guest_csum", "guest_tso4", "guest_tso6", "guest_ecn", "guest_ufo")
)
# This joins QEMU's two pipes to stdout and stdin. The shell closes its own stdout, so that the
# reader sees the output end when QEMU does.
_RELAY = 'cat "$1.out" & exec >&-; cat 1<> "$1.in"; kill $! 2> /dev/null'


class Guest:
    """Its vCPU 0 does the housekeeping, and each of the others has one of the placement's CPUs."""

    def __init__(
        self, placement: Placement, kernel: str | None, memory_mb: int, *, kvm: bool
    ) -> None:
        self._placement = placement
        self._kernel = kernel or f"/boot/vmlinuz-{placement.machine.inventory.facts.kernel}"
        self._memory_mb = memory_mb
        self.emulated = not (kvm and placement.machine.host.succeeds(["test", "-w", "/dev/kvm"]))
        self._channel = f"{placement.scratch}/agent"
        self._cleanup = ExitStack()
        self._qemu: Leashed | None = None
        self.version = ""

    def boot(self, *, for_dpdk: bool, vhost_net: bool = False) -> Placement:
        """The placement as a program inside sees it: with PCI devices, or else with interfaces.

        QEMU itself copies the frames of a tap, unless `vhost_net` has the kernel do it.
        """
        placement, host = self._placement, self._placement.machine.host
        qemu = find_tool(placement.machine, "qemu-system-x86_64", "qemu-system-x86")
        ports = tuple(_inside(port, index, for_dpdk) for index, port in enumerate(placement.ports))
        devices = [port.address for port in ports] if for_dpdk else []
        initramfs, release = make_system(placement, self._kernel, devices)
        host.run(["mkfifo", f"{self._channel}.in", f"{self._channel}.out"])
        argv = ["taskset", "--cpu-list", ",".join(map(str, placement.main_cpus)), qemu]
        argv += [*self._machine(initramfs, for_dpdk), *self._ports(vhost_net)]
        self._qemu = placement.supervise("QEMU", argv, DutCrashed)
        self._cleanup.callback(self._qemu.close)
        self._qemu.wait_for_log("the guest is ready", BOOT_TIMEOUT_S)
        agent = Leashed(host, "the guest", ["sh", "-c", _RELAY, "sh", self._channel])
        machine = Machine(GuestHost(host, agent), placement.machine.progress)
        self._cleanup.callback(machine.close)
        self._pin(self._qemu.request("pid")["pid"])
        self.version = f"QEMU {host.run([qemu, '--version']).stdout.split()[3]}, Linux {release}"
        return replace(
            placement,
            machine=machine,
            hypervisor=placement.machine,
            ports=ports,
            cpus=tuple(range(1, len(placement.cpus) + 1)),
            main_cpus=(0,),
            scratch=SCRATCH,
        )

    def _machine(self, initramfs: str, for_dpdk: bool) -> list[str]:
        workers = len(self._placement.cpus)
        settings = "console=ttyS0 quiet panic=-1"
        if for_dpdk:
            settings += f" isolcpus=1-{workers} irqaffinity=0 hugepages={self._memory_mb // 4}"
        share = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
        options = {
            "name": "nodrop,debug-threads=on",
            "machine": f"q35,accel={'tcg' if self.emulated else 'kvm'},memory-backend=ram",
            "cpu": "max",
            "smp": str(1 + workers),
            # The other end of a vhost-user link reads and writes the guest's memory.
            "object": f"memory-backend-memfd,id=ram,size={self._memory_mb}M,share=on",
            "m": str(self._memory_mb),
            "kernel": self._kernel,
            "initrd": initramfs,
            "append": settings,
            "virtfs": share,
            "display": "none",
            "serial": "stdio",
            "chardev": f"pipe,id=agent,path={self._channel}",
        }
        argv = [part for key, value in options.items() for part in (f"-{key}", value)]
        argv += ["-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent"]
        return [*argv, "-nodefaults", "-no-reboot"]

    def _ports(self, vhost_net: bool) -> list[str]:
        queues, argv = len(self._placement.cpus), []
        # Without KVM, QEMU crashes when a guest's kernel unmasks a vhost-user port's MSI-X vector.
        vectors = 0 if self.emulated else 2 * queues + 2
        for index, port in enumerate(self._placement.ports):
            name, ring = f"port{index}", port.config.rx_descriptors
            if port.kind == "vhost":
                argv += ["-chardev", f"socket,id={name},path={port.address},server=on,wait=off"]
                back_end = f"vhost-user,chardev={name}"
            else:
                # Unless it is forced, QEMU does the copying itself for a guest without MSI-X.
                kernel = "vhost=on,vhostforce=on" if vhost_net else "vhost=off"
                back_end = f"tap,ifname={port.address},script=no,downscript=no,{kernel}"
            argv += ["-netdev", f"{back_end},id={name},queues={queues}"]
            argv += [
                "-device",
                f"virtio-net-pci,netdev={name},addr={_FIRST_SLOT + index:#x},mac={port.mac},"
                f"mq=on,vectors={vectors},rx_queue_size={ring},tx_queue_size={ring},"
                f"romfile=,{_NO_OFFLOADS}",
            ]
        return argv

    def _pin(self, pid: int) -> None:
        host = self._placement.machine.host
        names = host.run(["sh", "-c", f"grep . /proc/{pid}/task/*/comm"], check=False).stdout
        threads = {
            int(vcpu): thread for thread, vcpu in re.findall(r"(\d+)/comm:CPU (\d+)/", names)
        }
        for vcpu, cpu in enumerate(self._placement.cpus, 1):
            if vcpu not in threads:
                raise LabFault(f"{host.name}: QEMU has no thread of its own for vCPU {vcpu}")
            pin = ["taskset", "--cpu-list", "--pid", str(cpu), threads[vcpu]]
            host.run(self._placement.command(pin))

    def check_alive(self) -> None:
        if self._qemu:
            self._qemu.check_alive()
            # QEMU goes on, and the result would bear the name of a link that it did not use.
            if found := re.search(".*falling back on userspace virtio", self._qemu.log):
                raise LabFault(f"{self._qemu.name} gave up vhost: {found[0]}")

    def close(self) -> None:
        self._cleanup.close()


def _inside(port: Attachment, index: int, for_dpdk: bool) -> Attachment:
    address = f"0000:00:{_FIRST_SLOT + index:02x}.0" if for_dpdk else f"eth{index}"
    rings = port.config.model_dump(include={"link", "rx_descriptors", "tx_descriptors"})
    config = Port.model_validate(rings | {"pci" if for_dpdk else "interface": address})
    inside = replace(port, config=config, address=address, namespace=None, in_guest=True)
    return replace(inside, kind="pci" if for_dpdk else "interface")
