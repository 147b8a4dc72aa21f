"""The system of a function's guest: its host's files, and the agent started from them."""

import shlex

from nodrop.hosts.guest.initramfs import make_initramfs
from nodrop.hosts.placement import Placement

SCRATCH = "/run/nodrop"

_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
# What the guest writes stays in its own memory, on top of the host's files.
_MOUNT_ROOT = """
mkdir /host /own
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 host /host
mount -t tmpfs own /own
mkdir /own/files /own/work
mount -t overlay -o lowerdir=/host,upperdir=/own/files,workdir=/own/work root /new
read -r modules < /modules-folder
mkdir -p /new/usr/lib/modules
mount --bind "/host$modules" /new/usr/lib/modules
"""

_START = """
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mkdir {scratch}
modprobe --all virtio_console {driver}
for device in {devices}; do
    echo $device > /sys/bus/pci/devices/$device/driver/unbind
    echo uio_pci_generic > /sys/bus/pci/devices/$device/driver_override
    echo $device > /sys/bus/pci/drivers_probe
done
until [ -e /dev/vport*p1 ]; do sleep 0.1; done
port=$(echo /dev/vport*p1)
exec {agent} <> $port >&0
"""


def make_system(placement: Placement, kernel: str, for_dpdk: list[str]) -> tuple[str, str]:
    """The initramfs, and the kernel's release. `for_dpdk` are devices to keep from the kernel."""
    start = _START.format(
        scratch=SCRATCH,
        driver="uio_pci_generic" if for_dpdk else "virtio_net",
        devices=" ".join(for_dpdk),
        agent=shlex.join(placement.machine.host.onhost("guest")),
    )
    files = {"mount-root": _MOUNT_ROOT, "start": start}
    folder = f"{placement.scratch}/initramfs"
    return make_initramfs(placement.machine, folder, kernel, _MODULES, files)
