"""Other people's data planes, with the SUT reached over SSH."""

import pytest

import nodrop

TOPOLOGY = """
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports: {west: {virtual: KIND, link: a}, east: {virtual: KIND, link: b}}
  sut:
    role: sut
    ssh: {host: lab}
    ports: {west: {virtual: KIND, link: a}, east: {virtual: KIND, link: b}}
"""


@pytest.mark.parametrize(("dut", "kind"), [("linux:mode=ip4,acl=1", "veth"), ("testpmd", "vhost")])
def test_a_dut_over_ssh(client, tmp_path, dut, kind):
    (tmp_path / "lab.yaml").write_text(TOPOLOGY.replace("KIND", kind))
    flags = {"load": "5kpps", "duration": "0.1s", "quick": True, "out": tmp_path}
    (result,) = nodrop.measure("trial", dut=dut, topology=tmp_path / "lab.yaml", **flags).results
    assert result.fault is None, result.fault.message
    assert (result.trials[-1].sent > 0, result.trials[-1].lost) == (True, 0)
