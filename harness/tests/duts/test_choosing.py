"""Which DUTs there are, and what each refuses."""

import os

import pytest

import nodrop
from nodrop.errors import CannotRun, InputError

PLUGIN = """
from nodrop.duts.base import Dut, Options
from nodrop.duts.testpmd import Testpmd

class Mine(Testpmd):
    summary = "a DUT from another package"
    function = "mine"
"""


@pytest.mark.parametrize(
    ("flags", "kind", "message"),
    [
        ({"dut": "linux"}, CannotRun, "has memif. Try --topology local-veth"),
        ({"dut": "ovs"}, CannotRun, "Try --topology local-vhost"),
        ({"dut": "l3fwd", "profile": "ip4-scale20k"}, CannotRun, "1024 with lookup=lpm"),
        ({"dut": "vpp:mode=ip4", "profile": "ip4-dot1q"}, CannotRun, "routes untagged frames"),
        ({"dut": "vpp:mode=ip6"}, InputError, "cannot route profile 'ip4'"),
        ({"dut": "vpp:mode=l2xc,routes=2k"}, InputError, "has no routes"),
        ({"dut": "vpp:commands=/nowhere"}, InputError, "cannot read /nowhere"),
        ({"dut": "linux:mode=l2bd,nat=yes", "topology": "local-veth"}, InputError, "nat needs"),
    ],
)
def test_refusals(flags, kind, message):
    with pytest.raises(kind, match=message):
        nodrop.estimate_s("mrr", **flags)


def test_another_package_adds_a_dut(cli, cli_json, write_topology, tmp_path):
    info = tmp_path / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[nodrop.duts]\nmine = mine:Mine\nbroken = gone:Dut\n[nodrop.testers]\nodd = mine:Mine\n"
    )
    (tmp_path / "mine.py").write_text(PLUGIN)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    trial = ["measure", "trial", "--load", "5kpps", "--duration", "0.1s", "--quick"]
    trial += ["--drain", "1s"]
    trial += ["--topology", write_topology()]
    (result,) = cli_json(*trial, "--dut", "mine", env=env)["results"]
    assert (result["name"], result["trials"][-1]["lost"]) == ("64b-1c-ethip4-mine-trial", 0)
    refusal = cli(*trial, "--dut", "broken", env=env, status=2).stderr
    assert "broken = gone:Dut in nodrop.duts cannot be loaded" in " ".join(refusal.split())
