"""Which DUTs there are, and what each refuses."""

import pytest

import nodrop
from nodrop.config.plugins import PluginTable
from nodrop.duts.adapter import adapt
from nodrop.duts.driver import DutDriver
from nodrop.errors import CannotRun, InputError

PLUGIN = """
from nodrop.duts.testpmd import Testpmd

class Mine(Testpmd):
    summary = "a DUT from another package"

    def start(self, placement, next_hop_macs): ...
"""


@pytest.mark.parametrize(
    ("flags", "kind", "message"),
    [
        ({"dut": "linux"}, CannotRun, "has memif. Try --topology local-veth"),
        ({"dut": ",name=base"}, InputError, "',name=base' lacks the kind of DUT"),
        ({"dut": ":name=base"}, InputError, "':name=base' lacks the kind of DUT"),
        ({"dut": "duts/My.yaml"}, InputError, "is given as command:file=duts/My.yaml$"),
        ({"dut": "my.yml,name=a"}, InputError, "is given as command:file=my.yml,name=a$"),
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


def test_a_plug_in_that_cannot_run_is_named(tmp_path, monkeypatch):
    info = tmp_path / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[nodrop.duts]\nmine = mine:Mine\nbroken = gone:Dut\n")
    (tmp_path / "mine.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    table = PluginTable("nodrop.duts", DutDriver, {}, adapt)
    with pytest.raises(InputError, match=r"broken = gone:Dut in nodrop\.duts cannot be loaded"):
        table["broken"]
    with pytest.raises(InputError, match=r"no longer have start\(\): subclass ProcessDut"):
        table["mine"]
