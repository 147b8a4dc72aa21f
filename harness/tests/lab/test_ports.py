"""Binding, hugepages, placement and SR-IOV, on a made-up sysfs tree."""

import sys

import pytest

from nodrop.config.profile import load_profile
from nodrop.duts import parse_dut
from nodrop.errors import InputError, LabFault
from nodrop.hosts.machine import Machine
from nodrop.progress import Progress
from nodrop.scenario import compile_scenario
from nodrop.testbed.lab import lock_machines, open_topology, reserve
from nodrop.testbed.pcie import pcie_warnings
from nodrop.testbed.ports import find_ports
from nodrop_results.run import Jitter

from .sysfs import BOUND, EAST, ENA, WEST, add_card


def case(topology, frame_size=64, cores=1, profile="ip4", dut="forwarder"):
    return compile_scenario(
        topology, parse_dut(dut, topology), load_profile(profile), frame_size, cores
    )


def assert_refused(sysfs, topology, error, message):
    before = sysfs.snapshot()
    with pytest.raises(error, match=message), reserve(topology):
        pass
    assert sysfs.snapshot() == before and not sysfs.commands("ip")


class TestBinding:
    def test_ports_and_hugepages_are_taken_and_given_back(self, sysfs, topology, monkeypatch):
        add_card(sysfs, numa_node=1, current_link_width=4)
        bystander = sysfs.add_nic("18:00.0", "lab2")
        sysfs.set_hugepages(1, total=100, free=24)
        sysfs.set_hugepages(1, total=2, free=1, size_kb=1048576)
        lab_file = topology(memory="2GB")
        before = sysfs.snapshot()
        monkeypatch.setattr(
            Machine, "measure_jitter", lambda *_: Jitter(stalls_per_s=0, longest_stall_s=0)
        )
        with reserve(lab_file) as lab:
            assert [sysfs.driver(a) for a in (WEST, EAST, bystander)] == ["vfio-pci"] * 2 + ["i40e"]
            assert (sysfs.hugepages(0), sysfs.hugepages(1)) == (0, 100 + 512 - 24)
            assert lab.topology.nodes["sut"].ports["east"].mac == "3c:fd:fe:00:17:01"

            grants = lab.plan_cores(case(lab_file, cores=2), share=False)
            assert grants["sut"].cpus == (4, 12, 5, 13) and not grants["sut"].warnings
            assert set(grants["sut"].main_cpus) == {6, 7, 14, 15}
            assert lab.host_facts(grants, quick=True)["sut"].nics["west"] == (
                "8086:158b at ffee:17:00.0, i40e, firmware 9.20, "
                "PCIe 8 GT/s x4 (of PCIe 8 GT/s x8), NUMA node 1, flow control off"
            )
            spilt = lab.plan_cores(case(lab_file, cores=5), share=False)["sut"]
            assert spilt.warnings == ("sut had workers outside the NUMA node of a port.",)
        assert sysfs.snapshot() == before
        assert "ip link set dev lab0 up mtu 1500 promisc off" in sysfs.commands("ip")

    @pytest.mark.parametrize(
        ("driver", "override"), [("mlx5_core", "(null)"), ("vfio-pci", "vfio-pci")]
    )
    def test_what_is_ready_is_left_alone(self, sysfs, topology, driver, override):
        add_card(sysfs, driver=driver, driver_override=override)
        sysfs.set_hugepages(0, total=4, free=4, size_kb=1048576)
        lab_file = topology()
        for name in ("lab0", "lab1", "lab-t0", "lab-t1"):
            sysfs.write(f"proc/sys/net/ipv6/conf/{name}/disable_ipv6", 1)
        before = sysfs.snapshot()
        with reserve(lab_file):
            assert sysfs.snapshot() == before and sysfs.driver(WEST) == driver

    def test_a_port_with_no_driver_and_no_numa_node(self, sysfs, topology):
        add_card(sysfs, driver=None, numa_node=-1)
        with reserve(topology()):
            assert sysfs.driver(WEST) == "vfio-pci" and sysfs.hugepages(0) == 2048
        assert sysfs.driver(WEST) is None

    def test_two_nodes_on_one_machine_each_get_their_memory(self, sysfs, write_topology):
        add_card(sysfs, group="shared")
        near, far = sysfs.add_nic("18:00.0"), sysfs.add_nic("98:00.0", numa_node=1)
        tester = {"west": {"pci": near}, "east": {"pci": far}, "memory": "1GB"}
        sut = {"west": {"pci": WEST}, "east": {"pci": EAST}, "memory": "2GB"}
        with reserve(open_topology(write_topology(tester, sut))):
            assert (sysfs.hugepages(0), sysfs.hugepages(1)) == (1536, 512)

    def test_a_running_trex_server_has_its_memory_already(self, sysfs, write_topology):
        add_card(sysfs, driver="vfio-pci", driver_override="vfio-pci")
        for name in ("lab-s0", "lab-s1"):
            sysfs.add_interface(name, mac=f"02:00:00:00:00:1{name[-1]}")
        tester = {"west": {"pci": WEST}, "east": {"pci": EAST}}
        tester |= {"driver": "trex", "trex_dir": "/opt/trex", "trex": {"attach": True}}
        sut = {"west": {"interface": "lab-s0"}, "east": {"interface": "lab-s1"}}
        with reserve(open_topology(write_topology(tester, sut))):
            assert sysfs.hugepages(0) == 0

    def test_hugepages_that_the_kernel_cannot_find(self, sysfs, topology):
        add_card(sysfs)
        (sysfs.pool(0) / "nr_hugepages").unlink()
        (sysfs.pool(0) / "nr_hugepages").symlink_to("/dev/null")
        assert_refused(sysfs, topology(), LabFault, "4096 MB short .* hugepages=")

    def test_a_failure_half_way_is_undone(self, sysfs, topology):
        add_card(sysfs)
        sysfs.add_tool("modprobe", "echo no such module >&2; exit 1")
        lab_file = topology()
        before = sysfs.snapshot()
        with (
            pytest.raises(LabFault, match=f"cannot set the driver of {WEST}: no such module"),
            reserve(lab_file),
        ):
            pass
        assert sysfs.snapshot() == before

    def test_a_harness_killed_over_ssh_leaves_nothing_changed(
        self, sysfs, topology, client, sshd, start, wait_until, tmp_path
    ):
        add_card(sysfs)
        topology(ssh="lab")
        before = sysfs.snapshot()
        (sshd.folder / "bin").symlink_to(sysfs.root / "bin")
        code = (
            "from nodrop.testbed.lab import *\n"
            "with reserve(open_topology('lab.yaml')): print(flush=True); input()"
        )
        try:
            harness = start(sys.executable, "-c", code, stdin=-1)
            assert harness.stdout.readline(), harness.stderr.read()
            assert sysfs.driver(WEST) == "vfio-pci"
            harness.kill()
            wait_until(lambda: sysfs.read(sysfs.pool(0) / "nr_hugepages") == "0")
            assert sysfs.snapshot() == before
        finally:
            (sshd.folder / "bin").unlink()

    def test_sudo_is_for_changes_only(self, sysfs, topology, write_topology):
        sysfs.add_tool("id", "echo 1000")
        with reserve(open_topology(write_topology())):
            assert not sysfs.commands("sudo")
        add_card(sysfs)
        with reserve(topology()):
            check, *changes = sysfs.commands("sudo")
        assert check == "sudo -n true" and changes
        assert all("onhost.devices" in command for command in changes)
        sysfs.add_tool("sudo", "exit 1")
        with pytest.raises(LabFault, match="needs root"), reserve(topology()):
            pass


class TestRefusals:
    @pytest.mark.parametrize(
        ("routes", "ssh", "message"),
        [
            ({"0.0.0.0/0": "lab1"}, "", "carries a default route"),
            ({"::/0": "lab1"}, "", "carries a default route"),
            ({"0.0.0.0/0": "lab-vlan"}, "", "carries a default route"),
            (
                {"0.0.0.0/0": "other", "192.0.2.0/24": "lab1"},
                "192.0.2.7 5000 198.51.100.1 22",
                "carries the SSH connection",
            ),
            ({"192.0.2.0/24": "lab1"}, "::ffff:10.0.0.1 1 ::ffff:192.0.2.1 22", "carries the SSH"),
            ({}, "fe80::1%lab1 5000 fe80::2%lab1 22", "carries the SSH connection"),
            ({"192.0.2.0/24": "lab-vlan"}, "", "has addresses or routes"),
        ],
    )
    def test_a_port_that_the_host_needs(self, sysfs, topology, monkeypatch, routes, ssh, message):
        add_card(sysfs)
        sysfs.write("sys/class/net/lab-vlan/lower_lab-bond", "")
        sysfs.write("sys/class/net/lab-bond/lower_lab1", "")
        for network, name in {"fe80::/64": "lab0", "ff00::/8": "lab0", **routes}.items():
            sysfs.add_route(network, name)
        monkeypatch.setenv("SSH_CONNECTION", ssh)
        assert_refused(sysfs, topology(), InputError, f"sut.east: {EAST} {message}")

    def test_an_interface_that_the_host_needs(self, sysfs, topology):
        add_card(sysfs)
        sysfs.add_route("0.0.0.0/0", "lab1")
        assert_refused(sysfs, topology(east={"interface": "lab1"}), InputError, "default route")

    @pytest.mark.parametrize(
        ("east", "error", "message"),
        [
            ({"pci": "ffee:99:00.0"}, LabFault, "has no device ffee:99:00.0"),
            ({"interface": "lab9"}, LabFault, "has no interface lab9"),
            ({"interface": "lab0"}, InputError, "is the same device as sut.east"),
            ({"pci": "ffee:20:00.0"}, InputError, "is not a network device"),
            ({"pci": "ffee:21:00.0"}, LabFault, "group with ffee:20:00.0, which nvme holds"),
            ({"pci": "ffee:22:00.0"}, LabFault, "no IOMMU.*intel_iommu=on.*noiommu_mode"),
            ({"pci": "ffee:24:00.0"}, InputError, "only frames for its own MAC.*its `mac`"),
            ({"pci": "ffee:23:00.0"}, LabFault, "has 2 virtual functions, which would be lost"),
            ({"pci": EAST, "vf": {"index": 4}}, LabFault, "offers 4 virtual functions"),
        ],
    )
    def test_a_port_that_cannot_be_used(self, sysfs, topology, east, error, message):
        add_card(sysfs)
        sysfs.add_nic("20:00.0", driver="nvme", group="disk", **{"class": "0x010802"})
        sysfs.add_nic("21:00.0", group="disk")
        (sysfs.devices / sysfs.add_nic("22:00.0") / "iommu_group").unlink()
        sysfs.add_nic("23:00.0", sriov_numvfs=2)
        sysfs.add_nic("24:00.0", **BOUND, **ENA)
        assert_refused(sysfs, topology(east=east), error, message)


class TestInterfaces:
    def test_flow_control_is_off_for_the_run(self, sysfs, topology):
        add_card(sysfs, pause="on")
        lab_file = topology({"interface": "lab0", "mtu": 9000}, {"interface": "lab1"})
        before = sysfs.snapshot()
        with reserve(lab_file) as lab:
            assert "on" not in sysfs.read("pause-lab0").split()
            assert str(lab.ports[-1].nic).endswith("flow control off")
            assert "ip link set dev lab0 up mtu 9000" in sysfs.commands("ip")
            assert sysfs.driver(WEST) == "i40e" and sysfs.hugepages(0) == 0
            with pytest.raises(InputError, match="its MTU of 1500 allows 1518 B"):
                lab.plan_cores(case(lab_file, 1519), share=False)
        assert sysfs.snapshot() == before

    def test_the_bed_is_warned_of_flow_control_and_pcie(self, sysfs, topology, monkeypatch):
        add_card(sysfs, pause="on", current_link_width=4)
        sysfs.write("stubborn", "")
        lab_file = topology({"interface": "lab0"}, {"interface": "lab1"})
        monkeypatch.setattr("nodrop.testbed.bed.TestBed.stop", lambda _: None)
        with reserve(lab_file) as lab, lab.start(case(lab_file), bring_up=lambda _: None) as bed:
            assert str(lab.ports[-1].nic).endswith("flow control on")
            assert "could not be turned off on sut.west" in bed.warnings[0]
            assert "PCIe 8 GT/s x4 link of sut.west and sut.east" in next(
                iter(bed.warnings_from_pps)
            )


@pytest.mark.parametrize(
    ("lanes", "east", "profile", "size", "most_pps"),
    [
        # 31.5 Gb/s, over 1514 + 6 * 24 + 16 bytes a frame.
        (4, EAST, "ip4", 1518, 2.353e6),
        (4, EAST, "ip4", 64, 39.38e6),
        (8, EAST, "ip4", 1518, None),
        (4, EAST, "ip4-one-way", 1518, None),
        (2, EAST, "ip4-one-way", 1518, 1.176e6),
        (4, "ffee:18:00.0", "ip4", 1518, None),
    ],
)
def test_what_pcie_allows_two_25gbe_ports(sysfs, topology, lanes, east, profile, size, most_pps):
    for address in ("17:00.0", "17:00.1", "18:00.0"):
        sysfs.add_nic(address, current_link_width=lanes)
    lab_file = topology(east={"pci": east})
    with lock_machines(lab_file, 0, Progress()) as machines:
        ports = find_ports(lab_file.path(), machines)
        warnings = pcie_warnings(ports, case(lab_file, size, profile=profile), 25e9)
    assert list(warnings.values()) == ([pytest.approx(0.7 * most_pps, 1e-3)] if most_pps else [])


def test_pcie_carries_the_bytes_that_a_tunnel_adds(sysfs, topology):
    for address in ("17:00.0", "17:00.1"):
        sysfs.add_nic(address, current_link_width=2)
    lab_file = topology()
    scenario = case(lab_file, 1518, profile="ip4-one-way", dut="forwarder:overlay=ipsec")
    with lock_machines(lab_file, 0, Progress()) as machines:
        warnings = pcie_warnings(find_ports(lab_file.path(), machines), scenario, 25e9)
    # 15.75 Gb/s, over 1570 + 7 * 24 + 16 bytes a frame.
    assert list(warnings.values()) == [pytest.approx(0.7 * 1.1227e6, 1e-3)]
