"""What a takeover costs, what it does to interfaces, and what is said when it cannot be undone."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from nodrop.errors import InputError, NotRestored
from nodrop.hosts.local import LocalHost
from nodrop.hosts.machine import Machine
from nodrop.progress import Progress
from nodrop.testbed.cores import Demand, plan_cores
from nodrop.testbed.lab import open_topology, reserve

from .sysfs import EAST, WEST, add_card

# A user namespace may lock only a few megabytes for its rings.
SMALL = {"rx_descriptors": 512}


class Noted(Progress):
    def __init__(self):
        self.notes = []

    def note(self, text):
        self.notes.append(text)


def test_it_takes_a_few_round_trips_and_says_what_it_does(sysfs, topology, monkeypatch):
    add_card(sysfs, pause="on")
    lab_file, progress, started, spawn = topology(), Noted(), [], LocalHost.spawn
    monkeypatch.setattr(
        LocalHost, "spawn", lambda host, argv: started.append(argv) or spawn(host, argv)
    )
    with reserve(lab_file, progress=progress):
        assert len(started) <= 10
    assert progress.notes == [
        "Reserving 4096 MB of hugepages on this machine",
        "Taking over tester.west, tester.east, sut.west, sut.east on this machine",
    ]


def test_a_third_and_a_fourth_port_are_taken_only_for_traffic_that_uses_them(sysfs, tmp_path):
    nodes = {role: {"role": role, "ports": {}} for role in ("tester", "sut")}
    addresses = [f"ffee:17:00.{index}" for index in range(4)]
    for index, address in enumerate(addresses):
        sysfs.add_nic(f"17:00.{index}", f"lab{index}")
        sysfs.add_interface(f"lab-t{index}")
        nodes["tester"]["ports"][f"p{index}"] = {"interface": f"lab-t{index}", "link": index}
        nodes["sut"]["ports"][f"p{index}"] = {"pci": address, "link": index}
    (path := tmp_path / "four.yaml").write_text(yaml.safe_dump({"nodes": nodes}))
    with reserve(open_topology(str(path))) as lab:
        assert list(map(sysfs.driver, addresses)) == ["vfio-pci"] * 2 + ["i40e"] * 2
        lab.take_ports(4)
        assert list(map(sysfs.driver, addresses)) == ["vfio-pci"] * 4
    assert list(map(sysfs.driver, addresses)) == ["i40e"] * 4 and sysfs.hugepages(0) == 0


def test_what_cannot_be_undone_is_a_fault(sysfs, topology):
    add_card(sysfs)
    with (
        pytest.raises(NotRestored, match=r"could not restore its settings: lab1: it is busy$"),
        reserve(topology()),
    ):
        sysfs.add_tool("ip", 'test "$4" != lab1 || { echo it is busy >&2; exit 1; }')
    assert sysfs.driver(WEST) == sysfs.driver(EAST) == "i40e" and sysfs.hugepages(0) == 0


@pytest.mark.parametrize("setting", ["Suite Setup", "Test Setup"])
def test_a_suite_that_cannot_undo_ends_with_a_lab_fault(sysfs, topology, cli, tmp_path, setting):
    add_card(sysfs)
    topology()
    sysfs.add_tool("ip", 'test "$4" != lab1 || { echo it is busy >&2; exit 1; }')
    (tmp_path / "own.robot").write_text(
        f"*** Settings ***\nLibrary    nodrop.robot\n{setting}    A Test Bed Is Reserved\n"
        "*** Test Cases ***\nNothing\n    No Operation\n"
    )
    assert "1 lab fault" in cli("suite", "own.robot", "--topology", "lab.yaml", status=3).stdout


def test_a_failure_to_undo_does_not_hide_an_earlier_one(sysfs, topology):
    add_card(sysfs)
    with pytest.raises(KeyboardInterrupt), reserve(topology(), progress=(progress := Noted())):
        sysfs.add_tool("ip", "echo it is busy >&2; exit 1")
        raise KeyboardInterrupt
    assert "lab1: it is busy; lab0: it is busy" in progress.notes[-1]


def test_a_connection_that_is_cut_before_the_clean_up(sysfs, topology, cable, sshd, wait_until):
    add_card(sysfs)
    lab_file = topology(ssh="far")
    (sshd.folder / "bin").symlink_to(sysfs.root / "bin")
    try:
        with pytest.raises(NotRestored, match="contact was lost before"), reserve(lab_file):
            cable.cut()
        wait_until(lambda: sysfs.read(sysfs.pool(0) / "nr_hugepages") == "0")
    finally:
        (sshd.folder / "bin").unlink()


def test_flow_control_is_turned_off_before_the_kernel_lets_go(sysfs, topology):
    """DPDK's driver for the E810 cannot do it, and the kernel's refuses `autoneg`."""
    add_card(sysfs, driver="ice")
    sysfs.write("like-ice", "")
    sysfs.write("pause-lab0", "Autonegotiate:\ton\nRX:\t\ton\nTX:\t\ton")
    lab_file = topology()
    before = sysfs.snapshot()
    with reserve(lab_file):
        assert sysfs.read("pause-lab0").split()[2:] == ["RX:", "off", "TX:", "off"]
        tools = [line.split()[0] for line in sysfs.commands(("ethtool -A", "modprobe"))]
        assert tools == ["ethtool", "ethtool", "modprobe"]
    assert sysfs.snapshot() == before


def test_the_kernel_sends_no_ipv6_of_its_own(sysfs, topology):
    add_card(sysfs, driver="mlx5_core")
    lab_file = topology(east={"interface": "lab1"})
    sysfs.add_route("2001:db8::/64", "lab-t1")
    before = sysfs.snapshot()
    with reserve(lab_file):
        # The last two have an address to lose, and a DUT that may route IPv6.
        names = ("lab-t0", "lab0", "lab-t1", "lab1")
        assert [sysfs.has_ipv6(name) for name in names] == [False, False, True, True]
    assert sysfs.snapshot() == before


def test_a_reserved_test_bed_measures_on_interfaces(write_topology):
    """Taking them over adds their MACs and MTUs to the topology, which is no change to it."""
    nodes = [
        {s: {"interface": f"{n}-{s}", **SMALL} for s in ("west", "east")} for n in ("tg", "sut")
    ]
    script = "mount -t sysfs sysfs /sys\n"
    for side in ("west", "east"):
        script += f"ip link add tg-{side} type veth peer sut-{side}\n"
    code = (
        "import nodrop, sys\n"
        "with nodrop.reserve(sys.argv[1]) as bed:\n"
        "    run = bed.measure('trial', load='1kpps', duration='0.5s', out=sys.argv[1] + '.d')\n"
        "print(run.results[0].model_dump_json())"
    )
    argv = ["unshare", "-Urnm", "sh", "-ec", f'{script}exec "$@"', "sh", sys.executable]
    done = subprocess.run(
        [*argv, "-c", code, write_topology(*nodes)],
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"},
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert not result["fault"] and result["trials"][-1]["sent"] > result["trials"][-1]["lost"]


def test_a_tester_gets_no_cpu_that_its_program_refuses(sysfs):
    inventory = Machine(LocalHost(), Progress()).inventory
    near_the_nic = Demand("tg", 2, numas=(1,), max_cpu=4)
    assert plan_cores(inventory, [near_the_nic], share=False)["tg"].cpus == (4, 1)
    with pytest.raises(InputError, match="cannot use CPU 5, nor any above 4"):
        plan_cores(inventory, [Demand("tg", 1, [4, 5], max_cpu=4)], share=False)


def test_a_plug_in_is_told_of_a_deferred_command_that_fails_if_it_gave_a_purpose():
    machine = Machine(LocalHost(), Progress())
    machine.defer(["false"])
    machine.defer(["sh", "-c", "echo it is busy >&2; exit 1"], "restore eth1")
    with pytest.raises(NotRestored, match=r"^[^\n]*could not restore eth1: it is busy$"):
        machine.close()
