"""Starting, attaching and leaving."""

import os
import shlex

import pytest
import yaml

from nodrop.errors import LabFault
from nodrop.testers.base import Step, TrialPlan
from nodrop.testers.trex import TrexTester


def test_api_versions_that_differ_are_both_named(new_rig):
    with pytest.raises(LabFault, match=r"server: '6.0', client: '5.1'"):
        new_rig(faults={"api": "6.0"})


def test_ports_are_not_taken_from_their_owner(new_rig):
    rig = new_rig(faults={"owner": "alice"}, opened=False)
    with pytest.raises(LabFault, match="already taken by 'alice'"):
        rig.tester.open()
    rig.tester.close()
    assert [request["force"] for request in rig.stand_in.requests("acquire")] == [False] * 2
    assert not rig.stand_in.requests("remove_all_streams") + rig.stand_in.requests("stop_traffic")


def test_leaving_in_a_trial_stops_the_traffic_and_frees_the_ports(new_rig):
    rig = new_rig()
    rig.tester.start(TrialPlan((Step(1000, 600),)))
    rig.tester.close()  # all that the worker sees of a killed harness is this end of its input
    for method in ("stop_traffic", "release"):
        assert {request["port_id"] for request in rig.stand_in.requests(method)} == {0, 1}


def test_a_link_that_is_down(new_rig):
    rig = new_rig(faults={"link_up": False})
    assert [link.up for link in rig.tester.links()] == [False, False]
    rig.stand_in.set()
    assert [link.up for link in rig.tester.links()] == [True, True]


def test_no_server_to_attach_to(new_rig):
    rig = new_rig(opened=False)
    rig.stand_in.stop()
    with pytest.raises(LabFault, match=f"no TRex server listens on port {rig.stand_in.port}"):
        rig.tester.open()


def test_a_wrong_trex_dir(placement, tmp_path):
    tester = TrexTester(placement(tmp_path, trex_dir=str(tmp_path), trex={"attach": True}))
    with pytest.raises(LabFault, match="check trex_dir"):
        tester.open()
    tester.close()


def measure(cli, release, server, *arguments, **options):
    """With the tester's ports joined to each other, and `server` as TRex's program."""
    program = release.folder / "_t-rex-64"
    program.write_text(f"#!/bin/sh\n{server}\n")
    program.chmod(0o755)
    port = {"virtual": "memif", "link": "a"}
    node = {"role": "tester", "driver": "trex", "ports": {"west": port, "east": dict(port)}}
    node |= {"trex_dir": str(release.folder), "trex": {"python": str(release.python)}}
    topology = release.folder / "lab.yaml"
    topology.write_text(yaml.safe_dump({"nodes": {"tg": node | {"lock": f"test{os.getpid()}"}}}))
    return cli("measure", *arguments, "--topology", topology, **options)


def test_a_whole_run_starts_a_server_of_its_own(cli_json, release):
    release.set(capacity_pps=100e3)
    server = f'cp "$2" trex_cfg.yaml; exec {shlex.join(release.argv)} 4501'
    run = measure(
        cli_json, release, server, "trial", "--load", "400kpps", "--duration", "0.1", "--quick"
    )
    trial = run["results"][0]["trials"][-1]
    assert (trial["sent"], trial["lost"]) == (40_000, 30_000)
    assert run["environment"]["tester"]["version"] == "v3.08"
    assert yaml.safe_load((release.folder / "trex_cfg.yaml").read_text())[0]["low_end"]


def test_a_server_that_fails_to_start_is_quoted(cli, release):
    done = measure(cli, release, "echo not enough memory; exit 1", "mrr", status=3)
    assert "not enough memory" in done.stdout + done.stderr
