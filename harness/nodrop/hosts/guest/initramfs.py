"""What any guest boots first: busybox, the modules that lead to its root, and a script."""

from collections.abc import Mapping, Sequence

from nodrop.errors import LabFault
from nodrop.hosts.machine import Machine
from nodrop.hosts.tools import find_tool, not_installed

_INIT = """#!/busybox sh
set -e
/busybox mkdir /bin /new
/busybox --install -s /bin
for module in /modules/*; do [ ! -e "$module" ] || insmod "$module"; done
. /mount-root
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs -o mode=755 run /new/run
cp /start /new/run/start
exec switch_root /new /bin/sh -e /run/start
"""

_PACK = """
set -e
PATH=$PATH:/usr/sbin:/sbin
cd "$1"
folder=$1 root=$2 release=$3 busybox=$4
shift 4
cp "$busybox" busybox
chmod +x init
realpath "$root/lib/modules" > modules-folder
mkdir modules
needed=$(modprobe --dirname "$root/" --set-version "$release" --all --show-depends "$@")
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
find . | cpio --quiet --create --format newc --owner 0:0 > "$folder.cpio"
"""


def make_initramfs(
    machine: Machine, folder: str, kernel: str, modules: Sequence[str], files: Mapping[str, str]
) -> tuple[str, str]:
    """Packs `files` by way of a new folder. Returns the archive's path, and the kernel's release.

    Two of the files are scripts: `mount-root` mounts the guest's root at /new, and `start` then
    runs there as the first process.
    """
    host = machine.host
    find_tool(machine, "cpio", "cpio")
    find_tool(machine, "modprobe", "kmod")
    busybox = find_tool(machine, "busybox", "busybox-static")
    if host.succeeds(["ldd", busybox]):
        raise not_installed(machine, "static busybox", "busybox-static")
    if not host.succeeds(["test", "-r", kernel]):
        raise LabFault(
            f"{host.name}: cannot read the kernel {kernel}: name one that this user can read, "
            "as in kernel=ROOT/boot/vmlinuz-RELEASE"
        )
    root, _, release = host.run(["realpath", kernel]).stdout.strip().rpartition("/boot/vmlinuz-")
    index = f"{root}/lib/modules/{release}/modules.dep"
    if not host.succeeds(["test", "-r", index]):
        raise LabFault(
            f"{host.name}: a kernel is ROOT/boot/vmlinuz-RELEASE, with its modules in "
            f"ROOT/lib/modules/RELEASE, indexed by `depmod -b ROOT RELEASE`; {kernel} is not"
        )
    host.run(["mkdir", folder])
    for name, text in {"init": _INIT, **files}.items():
        host.put(text.encode(), f"{folder}/{name}")
    host.run(["sh", "-c", _PACK, "sh", folder, root, release, busybox, *modules])
    return f"{folder}.cpio", release
