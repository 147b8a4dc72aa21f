"""What a guest boots: enough to mount its host's files, and to start the agent from them."""

import shlex

from nodrop.errors import LabFault
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import find_tool, not_installed

SCRATCH = "/run/nodrop"

# What the guest writes stays in its own memory, on top of the host's files.
_INIT = """#!/busybox sh
set -e
/busybox mkdir /bin /host /own /new
/busybox --install -s /bin
for module in /modules/*; do [ ! -e "$module" ] || insmod "$module"; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 host /host
mount -t tmpfs own /own
mkdir /own/files /own/work
mount -t overlay -o lowerdir=/host,upperdir=/own/files,workdir=/own/work root /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs run /new/run
read -r modules < /modules-folder
mkdir -p /new/usr/lib/modules
mount --bind "/host$modules" /new/usr/lib/modules
cp /start /new/run/start
exec switch_root /new /bin/sh -e /run/start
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
_PACK = """
set -e
PATH=$PATH:/usr/sbin:/sbin
cd "$1"
root=$2 release=$3 busybox=$4
cp "$busybox" busybox
chmod +x init
realpath "$root/lib/modules" > modules-folder
mkdir modules
needed=$(modprobe --dirname "$root/" --set-version "$release" --all --show-depends \
    virtio_pci 9pnet_virtio 9p overlay)
number=100
echo "$needed" | sed -n 's/^insmod \\(.*\\.ko[^ ]*\\).*/\\1/p' | awk '!seen[$0]++' |
while read -r module; do
    case $module in
        *.xz) xz -dc "$module" ;;
        *.zst) zstd -dc "$module" ;;
        *) cat "$module" ;;
    esac > modules/$number.ko
    number=$((number + 1))
done
find . | cpio --quiet --create --format newc --owner 0:0 > "$1.cpio"
"""


def make_initramfs(placement: Placement, kernel: str, for_dpdk: list[str]) -> tuple[str, str]:
    """Its path, and the kernel's release. `for_dpdk` are PCI devices to keep from the kernel."""
    machine, host = placement.machine, placement.machine.host
    find_tool(machine, "cpio", "cpio")
    find_tool(machine, "modprobe", "kmod")
    busybox = find_tool(machine, "busybox", "busybox-static")
    if host.run(["ldd", busybox], check=False).status == 0:
        raise not_installed(machine, "static busybox", "busybox-static")
    if host.run(["test", "-r", kernel], check=False).status != 0:
        raise LabFault(
            f"{host.name}: cannot read the kernel {kernel}: name one that this user can read, "
            "as in kernel=ROOT/boot/vmlinuz-RELEASE"
        )
    root, _, release = host.run(["realpath", kernel]).stdout.strip().rpartition("/boot/vmlinuz-")
    index = f"{root}/lib/modules/{release}/modules.dep"
    if host.run(["test", "-r", index], check=False).status != 0:
        raise LabFault(
            f"{host.name}: a kernel is ROOT/boot/vmlinuz-RELEASE, with its modules in "
            f"ROOT/lib/modules/RELEASE, indexed by `depmod -b ROOT RELEASE`; {kernel} is not"
        )
    start = _START.format(
        scratch=SCRATCH,
        driver="uio_pci_generic" if for_dpdk else "virtio_net",
        devices=" ".join(for_dpdk),
        agent=shlex.join(host.onhost("guest")),
    )
    folder = f"{placement.scratch}/initramfs"
    host.run(["mkdir", folder])
    host.put(_INIT.encode(), f"{folder}/init")
    host.put(start.encode(), f"{folder}/start")
    host.run(["sh", "-c", _PACK, "sh", folder, root, release, busybox])
    return f"{folder}.cpio", release
