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
