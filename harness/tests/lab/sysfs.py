"""A made-up /sys and /proc, and a thread that answers what is written there as the kernel would.

Its PCI domain and its interfaces' names exist on no real machine.
"""

import shutil
import sys
import threading
from ipaddress import ip_network

WEST, EAST = "ffee:17:00.0", "ffee:17:00.1"
BOUND = {"driver": "vfio-pci", "driver_override": "vfio-pci"}
ENA = {"vendor": "0x1d0f", "device": "0xec20"}

_TOOLS = {
    "ip": "",
    "modprobe": 'mkdir -p "$2/sys/bus/pci/drivers/$3"',
    "sudo": 'shift; exec "$@"',
    "ethtool": """
    pause="$root/pause-$2"
    case $1 in
    -i) printf 'driver: made-up\\nfirmware-version: 9.20\\nsupports-priv-flags: yes\\n';;
    --show-priv-flags) cat "$root/flags-$2";;
    --set-priv-flags) echo "$3 : $4" > "$root/flags-$2";;
    -a) cat "$pause";;
    -A) test -e "$root/stubborn" && exit 1
        if test -e "$root/like-ice"; then
            test $3 = autoneg && exit 1
            set -- $1 $2 autoneg on $3 $4 $5 $6
        fi
        printf 'Autonegotiate:\\t%s\\nRX:\\t\\t%s\\nTX:\\t\\t%s\\n' $4 $6 $8 > "$pause";;
    esac""",
}


def add_card(sysfs, **keys):
    for index in (0, 1):
        sysfs.add_nic(f"17:00.{index}", f"lab{index}", **keys)


class Sysfs:
    """Two NUMA nodes of four cores. CPU n + 8 is the second thread of CPU n."""

    def __init__(self, root):
        self.root = root
        self.devices = root / "sys/bus/pci/devices"
        self._names = {}
        self._routes = []
        self.write("proc/sys/kernel/random/boot_id", "made-up")
        self.write("proc/self/status", "Cpus_allowed_list:\t0-15")
        self.write("proc/net/dev", "")
        self.write("log", "")
        for cpu in range(16):
            folder = f"sys/devices/system/cpu/cpu{cpu}"
            self.write(f"{folder}/topology/thread_siblings_list", f"{cpu % 8},{cpu % 8 + 8}")
            self.write(f"{folder}/cpufreq/scaling_governor", "performance")
            (root / folder / f"node{cpu % 8 // 4}").mkdir()
        for numa in (0, 1):
            for size_kb in (2048, 1048576):
                self.set_hugepages(numa, 0, 0, size_kb)
        for name, body in _TOOLS.items():
            self.add_tool(name, body)
        self._closed = threading.Event()
        self._kernel = threading.Thread(target=self._act_as_kernel)
        self._kernel.start()

    def close(self):
        self._closed.set()
        self._kernel.join()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def read(self, path):
        return (self.root / path).read_text().strip()

    def add_tool(self, name, body):
        log = f'echo {name} "$@" >> "$root/log"'
        self.write(f"bin/{name}", f"#!/bin/sh\nroot='{self.root}'\n{log}\n{body}")
        (self.root / "bin" / name).chmod(0o755)

    def commands(self, start):
        return [line for line in self.read("log").splitlines() if line.startswith(start)]

    def snapshot(self):
        """Every setting, to show that nothing has changed."""
        files = [*(self.root / "sys").rglob("*"), *(self.root / "proc/sys").rglob("*")]
        files += [*self.root.glob("pause-*"), *self.root.glob("flags-*")]
        found = {
            f: f.readlink() if f.is_symlink() else f.is_file() and f.read_text() for f in files
        }
        shown = {f: str(v).replace("(null)", "").strip() for f, v in found.items() if v}
        return {file: value for file, value in shown.items() if value}

    def pool(self, numa, size_kb=2048):
        return self.root / f"sys/devices/system/node/node{numa}/hugepages/hugepages-{size_kb}kB"

    def set_hugepages(self, numa, total, free, size_kb=2048):
        self.write(self.pool(numa, size_kb) / "nr_hugepages", total)
        self.write(self.pool(numa, size_kb) / "free_hugepages", free)

    def hugepages(self, numa):
        return int(self.read(self.pool(numa) / "nr_hugepages"))

    def add_nic(self, address, name=None, driver="i40e", group=None, pause="off", **files):
        """`address` is without the domain. Returns the whole one."""
        address = f"ffee:{address}"
        device = self.devices / address
        usual = {"class": "0x020000", "vendor": "0x8086", "device": "0x158b", "numa_node": 0}
        usual |= {"driver_override": "(null)", "sriov_numvfs": 0, "sriov_totalvfs": 4}
        for which in ("current", "max"):
            usual |= {f"{which}_link_speed": "8.0 GT/s PCIe", f"{which}_link_width": 8}
        for key, value in (usual | files).items():
            self.write(device / key, value)
        members = self.root / f"sys/kernel/iommu_groups/{group or address}/devices"
        members.mkdir(parents=True, exist_ok=True)
        (members / address).symlink_to(device)
        (device / "iommu_group").symlink_to(members.parent)
        if name:
            self._names[address] = name
            mac = f"3c:fd:fe:00:{address[5:7]}:0{address[-1]}"
            self.add_interface(name, mac, pause)
            (self.root / "sys/class/net" / name / "device").symlink_to(device)
        if driver:
            (self.devices.parent / "drivers" / driver).mkdir(parents=True, exist_ok=True)
            self._bind(address, driver)
        return address

    def add_interface(self, name, mac="02:00:00:00:00:01", pause="off"):
        files = {"address": mac, "mtu": 1500, "flags": "0x1003", "carrier": 1, "speed": 25000}
        for key, value in files.items():
            self.write(f"sys/class/net/{name}/{key}", value)
        self.write(f"pause-{name}", f"Autonegotiate:\toff\nRX:\t\t{pause}\nTX:\t\t{pause}")
        self.write(f"proc/sys/net/ipv6/conf/{name}/disable_ipv6", 0)
        with (self.root / "proc/net/dev").open("a") as file:
            print(f"  {name}: 0 0", file=file)

    def has_ipv6(self, name):
        return self.read(f"proc/sys/net/ipv6/conf/{name}/disable_ipv6") == "0"

    def add_route(self, network, name):
        self._routes.append((ip_network(network), name))

        def word(address):
            return f"{int.from_bytes(address.packed, sys.byteorder):08X}"

        ip4, ip6 = ["Iface Destination Gateway Flags RefCnt Use Metric Mask"], []
        for net, name in self._routes:
            if net.version == 4:
                ip4.append(f"{name}\t{word(net[0])}\t00000000\t1\t0\t0\t0\t{word(net.netmask)}")
            else:
                ip6.append(f"{net[0].packed.hex()} {net.prefixlen:02x} {'0' * 32} 00 {name}")
        self.write("proc/net/route", "\n".join(ip4))
        self.write("proc/net/ipv6_route", "\n".join(ip6))

    def driver(self, address):
        link = self.devices / address / "driver"
        return link.readlink().name if link.is_symlink() else None

    def _bind(self, address, driver):
        device = self.devices / address
        if self.read(device / "driver_override") not in ("(null)", "", driver):
            return
        if driver == "vfio-pci":
            if self.read(device / "driver_override") != driver:
                return
        elif address in self._names:
            (device / "net" / self._names[address]).mkdir(parents=True)
        (device / "driver").symlink_to(self.devices.parent / "drivers" / driver)

    def _unbind(self, address, driver):
        assert self.driver(address) == driver
        shutil.rmtree(self.devices / address / "net", ignore_errors=True)
        (self.devices / address / "driver").unlink()

    def _set_vfs(self, device, count):
        for index, link in enumerate(sorted(device.glob("virtfn*"))):
            if index >= count:
                shutil.rmtree((link / "iommu_group").resolve())
                shutil.rmtree(link.resolve())
                link.unlink()
        for index in range(len(list(device.glob("virtfn*"))), count):
            slot = 2 + int(device.name[-1])
            address = self.add_nic(f"{device.name[5:7]}:0{slot}.{index}", driver="iavf")
            (self.devices / address / "physfn").symlink_to(device)
            (device / f"virtfn{index}").symlink_to(self.devices / address)

    def _act_as_kernel(self):
        while not self._closed.wait(0.02):
            for file in list(self.devices.parent.glob("drivers/*/*bind")):
                if address := self.read(file):
                    file.unlink()
                    (self._bind if file.name == "bind" else self._unbind)(address, file.parent.name)
            for address in list(self._names):
                file = self.devices / address / "sriov_numvfs"
                if file.exists() and (count := self.read(file)):
                    self._set_vfs(file.parent, int(count))
