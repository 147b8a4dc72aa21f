"""A DUT that a YAML file describes."""

from pathlib import Path

import pytest

import nodrop
from nodrop.errors import InputError
from nodrop.progress import Progress

EXAMPLE = Path(__file__).parents[3] / "examples/duts/macswap.yaml"

ROUTER = """
name: My Router
router: yes
files: [run.sh]
templates: [routes.txt]
start: ./run.sh {{ west.address }} {{ east.address }}
ready: {command: test -e ready}
version: echo 1.2.3
counters: |
  lost=$(nstat -asz IpExtInNoRoutes | awk '{n += $2} END {print n}')
  printf '{"dropped": {"no_route": %d}}' $lost
stop: cp routes.txt affinity 'FOLDER'
"""
RUN = """#!/bin/sh -e
PATH=$PATH:/usr/sbin
echo 1 > /proc/sys/net/ipv4/ip_forward
echo 0 | tee /proc/sys/net/ipv4/conf/*/rp_filter
ip -batch routes.txt
nproc > affinity
touch ready
exec sleep infinity
"""
ROUTES = """
{% for port in (west, east) %}
address add 10.0.{{ port.number }}.1/24 dev {{ port.address }}
neighbour add 10.0.{{ port.number }}.2 lladdr {{ port.next_hop_mac }} dev {{ port.address }}
{% endfor %}
{% for route in routes %}
route add {{ route.prefix }} via 10.0.{{ route.port.number }}.2
{% endfor %}
"""


def test_a_dpdk_programs_version_and_counters_come_from_its_telemetry(measure):
    result, program = measure(f"command:file={EXAMPLE}", load="50kpps")
    assert (result.fault, result.trials[-1].lost) == (None, 0)
    assert (program.name, program.version[:6]) == ("macswap", "DPDK 2")


def test_a_relative_file_is_found_on_resume_from_another_folder(tmp_path, monkeypatch):
    """Each start leaves a mark, and then fails with a fault of the lab."""
    script = "start: sleep 99\nready: {command: 'true'}\n"
    script += f"version: echo $$ >> {tmp_path}/starts; false"
    (tmp_path / "my duts").mkdir()
    (tmp_path / "my duts/dut.yaml").write_text(script)
    monkeypatch.chdir(tmp_path)
    dut = "command:file=my duts/dut.yaml"
    run = nodrop.measure("mrr", dut=dut, quick=True, out="runs")
    assert run.results[0].resumable

    monkeypatch.chdir(tmp_path / "runs")
    (folder,) = (path.parent for path in Path().glob("*/run.json"))
    nodrop.resume(folder)
    assert len((tmp_path / "starts").read_text().split()) == 2
    assert Path.cwd() == tmp_path / "runs"


def test_what_a_dpdk_program_keeps_is_in_the_ledger(measure, tmp_path):
    (tmp_path / "sink.yaml").write_text(EXAMPLE.read_text().replace("=macswap", "=rxonly"))
    local = Path(__file__).parents[3] / "topologies/local.yaml"
    (tmp_path / "impatient.yaml").write_text(local.read_text().replace("10s", "2s"))
    result, _ = measure(
        f"command:file={tmp_path}/sink.yaml", tmp_path / "impatient.yaml", drain="0.1s"
    )
    assert "the DUT dropped them (not_forwarded)" in result.fault.message


def test_a_script_with_every_part(forwards, tmp_path):
    (tmp_path / "dut.yaml").write_text(ROUTER.replace("FOLDER", f"{tmp_path}/at the end"))
    (tmp_path / "run.sh").write_text(RUN)
    (tmp_path / "run.sh").chmod(0o755)
    (tmp_path / "routes.txt").write_text(ROUTES, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "at the end").mkdir()
    result, program = forwards(f"command:file={tmp_path}/dut.yaml", "local-veth")
    assert "-my-router-ip4base-" in result.name
    assert (program.version, set(program.config["sha256"])) == ("1.2.3", {"run.sh", "routes.txt"})
    assert "route add 198.19.0." in (tmp_path / "at the end/routes.txt").read_text()
    assert (tmp_path / "at the end/affinity").read_text() == "1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start: echo no licence; exit 7\nready: {log: up}", "ended with status 7\n  no licence"),
        (
            "start: sleep 99\nready: {command: test -e up, timeout: 0.1s}",
            "was not ready in 0.1 s: nodrop waited for `test -e up` to succeed (ready.command)",
        ),
        ("start: sleep 99\ncounters: echo 5 drops", "counters must be JSON such as"),
    ],
)
def test_a_program_that_fails(measure, tmp_path, text, message):
    (tmp_path / "dut.yaml").write_text(text)
    result, _ = measure(f"command:file={tmp_path}/dut.yaml", "local-veth")
    assert message in result.fault.message


def test_a_long_wait_names_the_pattern_that_nothing_matches(measure, tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr("nodrop.duts.command._SILENT_WAIT_S", 0.1)
    monkeypatch.setattr(Progress, "note", lambda _, text: notes.append(text))
    (tmp_path / "dut.yaml").write_text("start: echo hm; sleep 99\nready: {log: up, timeout: 1s}")
    result, _ = measure(f"command:file={tmp_path}/dut.yaml", "local-veth")
    awaited = "for its output to match `up` (ready.log)"
    assert f"dut on this machine: waiting up to 1 s {awaited}" in notes
    assert (
        f"was not ready in 1 s: nodrop waited {awaited}. "
        f"Check `ready` in {tmp_path}/dut.yaml, or raise ready.timeout"
    ) in result.fault.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: x", "dut.yaml:1: 'start' is missing"),
        (
            "start: x {{ core }}",
            "dut.yaml:1: start: unknown placeholder 'core'; did you mean 'cores'",
        ),
        ("start: x {{ west.macc }}", "unknown placeholder 'macc'; did you mean 'mac'"),
        ("start: x\nstop: y {{ eal", "dut.yaml:2: stop: a placeholder on its line 1"),
        ("start: x\nready: {log: '('}", "dut.yaml:2: ready.log: not a regular expression"),
        ("start: x\nfiles: [gone]", "cannot read the file"),
        ("start: x\nfiles: [a/f]\ntemplates: [b/f]", "two files would be uploaded as f"),
    ],
)
def test_a_wrong_file_is_refused_before_anything_starts(tmp_path, text, message):
    (tmp_path / "dut.yaml").write_text(text)
    with pytest.raises(InputError) as refusal:
        nodrop.estimate_s("mrr", dut=f"command:file={tmp_path}/dut.yaml")
    assert message in str(refusal.value)
