"""A lab of two QEMU guests for the session. Every test must leave both as it found them."""

import os
import subprocess
from contextlib import closing

import pytest

from nodrop.emulated.lab import EmulatedLab
from nodrop.hosts.ssh.host import SshHost
from nodrop.progress import Progress

_STATE = r"""
cd /sys/bus/pci/devices
find *:8?:*/driver -maxdepth 0 -printf '%p %l\n'
ls -d *:8?:*/net/* *:8?:*/virtio*/net/* | sed 's/virtio[0-9]*.//'
grep . */sriov_numvfs *:8?:*/driver_override /sys/devices/system/node/*/hugepages/*/nr_hugepages
cd /sys/class/net
grep . eth*/address eth*/mtu eth*/flags /proc/sys/net/ipv6/conf/eth*/disable_ipv6
for name in eth3 eth4 eth5 eth6; do ethtool -a $name | head -4; done
find /tmp -maxdepth 1 -name 'nodrop-*'
pgrep -l 'nodrop|dpdk|python'
true
"""


def run_on(guest, script):
    with closing(SshHost(guest.ssh)) as host:
        return host.run(["sh", "-c", script], timeout_s=120).stdout


class Lab(EmulatedLab):
    run_on = staticmethod(run_on)

    def start(self):
        self.up(kvm=os.environ.get("KVM") == "1")

    def state(self):
        return [run_on(guest, _STATE).splitlines() for guest in self.guests]

    def topology(self, name, **keys):
        """The path of one of its topologies, or of a copy with more keys at the top."""
        path = self.folder / f"{name}.yaml"
        if keys:
            text = path.read_text() + "".join(f"{key}: {value}\n" for key, value in keys.items())
            path = self.folder / f"{name}-changed.yaml"
            path.write_text(text)
        return str(path)


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"), Progress())
    try:
        lab.start()
        lab.as_booted = lab.state()
        assert all(len(lines) > 40 for lines in lab.as_booted)
        yield lab
    finally:
        lab.down()


@pytest.fixture
def lab(running_lab):
    yield running_lab
    try:
        assert running_lab.state() == running_lab.as_booted
    except BaseException:
        # One test's mess must not fail the next.
        for guest in running_lab.guests:
            guest.power_off()
        running_lab.start()
        raise


@pytest.fixture
def measuring(nodrop_program, tmp_path):
    """Starts `nodrop measure`, and returns the process once it has shown an MRR trial."""
    processes = []

    def start(*arguments):
        process = subprocess.Popen(
            [nodrop_program, "measure", *arguments, "--json"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        processes.append(process)
        shown = []
        while not shown or shown[-1].split()[1:2] != ["mrr"]:
            shown.append(process.stderr.readline())
            assert shown[-1], "".join(shown)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()
