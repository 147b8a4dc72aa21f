"""Other people's data planes, with the SUT reached over SSH."""

import pytest

import nodrop


@pytest.mark.parametrize(("dut", "kind"), [("linux:mode=ip4,acl=1", "veth"), ("testpmd", "vhost")])
def test_a_dut_over_ssh(client, write_topology, tmp_path, dut, kind):
    ports = {side: {"virtual": kind} for side in ("west", "east")}
    topology = write_topology(ports, ports | {"ssh": "lab"}, link_timeout="10s")
    flags = {"load": "5kpps", "duration": "0.1s", "drain": "1s", "quick": True, "out": tmp_path}
    (result,) = nodrop.measure("trial", dut=dut, topology=topology, **flags).results
    assert result.fault is None, result.fault.message
    assert (result.trials[-1].sent > 0, result.trials[-1].lost) == (True, 0)


@pytest.mark.parametrize("ready", ["ready: {log: up}", ""])
def test_a_program_that_the_sut_lacks_can_be_sent(client, write_topology, tmp_path, ready):
    (tmp_path / "dut.yaml").write_text(f"start: ./absent\n{ready}")
    ports = {side: {"virtual": "veth"} for side in ("west", "east")}
    topology = write_topology(ports, ports | {"ssh": "lab"})
    flags = {"topology": topology, "load": "5kpps", "quick": True, "out": tmp_path}
    (result,) = nodrop.measure("trial", dut=f"command:file={tmp_path}/dut.yaml", **flags).results
    assert "ended with status 127" in result.fault.message
    assert (
        "on lab. Give a full path that exists there, or send the program with `files`"
    ) in result.fault.message
