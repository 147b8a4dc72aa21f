"""testpmd, l3fwd and OVS, with real frames."""

import os
import signal

import pytest

import nodrop


@pytest.mark.parametrize(
    ("dut", "topology", "size"),
    [("testpmd:mode=mac", "local-vhost", 1518), ("testpmd", "local-veth", 1518)],
)
def test_testpmd(forwards, dut, topology, size):
    result, program = forwards(dut, topology, frame_size=size)
    assert "-testpmd-" in result.name
    assert program.version.startswith("DPDK 2")


def test_testpmd_does_not_poll_memif_before_it_connects(unconnected):
    with unconnected("testpmd") as (dut, _):
        (process,) = dut._processes
        assert process.log.endswith("Checking link statuses...\n")


@pytest.mark.parametrize(
    ("dut", "profile", "function"),
    [("l3fwd:lookup=fib", "ip4-scale20k", "ip4scale20k"), ("l3fwd", "ip6", "ip6base")],
)
def test_l3fwd(forwards, dut, profile, function):
    result, program = forwards(dut, profile=profile)
    assert f"-l3fwd-{function}-" in result.name
    assert "checksum offload" in program.config["source_change"]


@pytest.mark.parametrize(("mode", "topology"), [("l2xc", "local-vhost"), ("l2bd", "local-veth")])
def test_ovs(forwards, ovs, mode, topology):
    _, program = forwards(f"{ovs},mode={mode}", topology)
    assert ", DPDK 2" in program.version


def test_a_crash_in_a_search_ends_only_its_own_result(tmp_path):
    wrapper = tmp_path / "testpmd"
    wrapper.write_text(
        f'#!/bin/sh\necho $$ > {tmp_path}/pid\nulimit -c 0\nexec dpdk-testpmd "$@"\n'
    )
    wrapper.chmod(0o755)

    class Saboteur(nodrop.Progress):
        def trial(self, result, trial):
            if trial.purpose == "search" and result.dut == "doomed":
                os.kill(int((tmp_path / "pid").read_text()), signal.SIGSEGV)

    duts = [f"testpmd:program={wrapper},name=doomed", "testpmd"]
    flags = {"quick": True, "max_load": "20kpps", "duration_sum": "0.6s", "trials": 1}
    run = nodrop.measure("ndrpdr", dut=duts, out=tmp_path, progress=Saboteur(), **flags)
    crashed, after = run.results
    assert crashed.fault.dut_crashed
    assert "testpmd on this machine ended with SIGSEGV" in crashed.fault.message
    assert "Press enter to exit" in crashed.fault.message
    assert crashed.ndr is None
    assert after.fault is None
    assert after.ndr.pps > 0


@pytest.mark.parametrize(
    ("dut", "advice"),
    [
        ("testpmd:program=/nowhere/testpmd", "apt-get install dpdk-dev"),
        ("ovs:prefix=/nowhere", "apt-get install openvswitch-switch-dpdk"),
        ("vpp:prefix=/nowhere", "apt-get install vpp"),
    ],
)
def test_a_missing_program_names_its_package(measure, dut, advice):
    result, _ = measure(dut, "local-vhost")
    assert advice in result.fault.message
