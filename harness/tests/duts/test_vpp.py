"""Against a real VPP: `make test-vpp VPP_DIR=...`."""

import os

import pytest

pytestmark = pytest.mark.vpp


@pytest.fixture
def vpp():
    return f"vpp:prefix={os.environ['VPP_DIR']}"


@pytest.mark.parametrize(
    ("mode", "profile", "topology", "size"),
    [
        ("l2xc", "ip4", "local", 64),
        ("l2bd", "ip4", "local", 9000),
        ("ip4", "ip4", "local-vhost", 1518),
        ("ip4", "ip4", "local-veth", 64),
        ("ip6", "ip6", "local", 78),
    ],
)
def test_modes(forwards, vpp, mode, profile, topology, size):
    result, program = forwards(f"{vpp},mode={mode}", topology, profile=profile, frame_size=size)
    print(result.name, topology, program.version)
    assert f"-vpp-{mode}base-" in result.name
    assert program.version.startswith("v2")


@pytest.mark.parametrize(
    ("options", "profile"), [("", "ip4-scale2m-random"), (",routes=200k", "ip6")]
)
def test_scale(forwards, vpp, options, profile):
    result, _ = forwards(vpp + options, profile=profile, load="20kpps")
    print(result.name)
    assert "scale2" in result.name


def test_the_users_own_start_up_file_and_commands(forwards, vpp, tmp_path):
    (tmp_path / "startup.conf").write_text(
        "unix { cli-listen {{ scratch }}/other.sock }\ncpu { main-core {{ cpus }} }\n"
        "memory { main-heap-size 300M main-heap-page-size 4k }\nbuffers { page-size 4k }\n"
        "plugins { plugin dpdk_plugin.so { disable } }\n"
    )
    (tmp_path / "patch.vpp").write_text(
        "set interface l2 xconnect west east\nset interface l2 xconnect east west\n"
    )
    files = f"startup={tmp_path}/startup.conf,commands={tmp_path}/patch.vpp"
    result, program = forwards(f"{vpp},mode=none,{files}")
    assert "-vpp-patch-" in result.name
    assert "xconnect" in program.config["commands"]


def test_a_start_up_file_with_too_few_workers_is_warned_of(measure, vpp, tmp_path):
    (tmp_path / "startup.conf").write_text(
        "cpu { main-core 0 corelist-workers 1 }\nbuffers { page-size 4k }\n"
        "memory { main-heap-size 300M main-heap-page-size 4k default-hugepage-size 1024M }\n"
        "plugins { plugin dpdk_plugin.so { disable } }\n"
    )
    dut = f"{vpp},startup={tmp_path}/startup.conf"
    result, _ = measure(dut, "local-veth", cores=2, share_cores=True)
    assert any("1 of the 2 workers of sut got no frames" in text for text in result.warnings)


def test_a_wrong_command_is_named(measure, vpp, tmp_path):
    (tmp_path / "wrong.vpp").write_text("show version\nset interface state north up\n")
    result, _ = measure(f"{vpp},commands={tmp_path}/wrong.vpp")
    assert "VPP refused a command" in result.fault.message
    assert "north" in result.fault.message


def test_the_ledger_has_vpps_reason(started, vpp, tmp_path, light):
    (tmp_path / "drop.vpp").write_text("ip route add 198.19.0.0/25 via drop\n")
    with started(f"{vpp},mode=ip4,commands={tmp_path}/drop.vpp", topology="local") as bed:
        trial = bed.trial(light, "trial")
        counted = bed.duts[0].counters()
    print(trial.ledger)
    assert 0 < trial.lost < trial.sent / 2
    assert list(trial.ledger.dropped.values()) == [trial.lost]
    assert (counted.dropped.total(), counted.received) == (trial.lost, trial.sent)


def test_reset_and_reconfiguration(started, vpp, light):
    with started(f"{vpp},mode=ip4", topology="local") as bed:
        bed.reset_dut()
        bed.duts[0].reconfigure()
        bed.trial(light, "warm-up")
        trial = bed.trial(light, "trial")
    assert (trial.sent > 0, trial.lost) == (True, 0)


@pytest.mark.parametrize(
    ("mode", "topology"), [("ip4", "local"), ("l2xc", "local-vhost"), ("l2bd", "local-veth")]
)
def test_ndr_pdr_and_mrr(measure, vpp, mode, topology):
    result, _ = measure(f"{vpp},mode={mode}", topology, "ndrpdr")
    ledger = next(trial.ledger for trial in result.trials if trial.purpose == "mrr")
    print(result.name, topology, {name: rate.pps for name, rate in result.rates.items()}, ledger)
    assert result.fault is None and result.ndr.pps > 0
    assert not [cause for cause in ledger.dropped if "packets" in cause]
