"""Reaching a host, and losing it."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from nodrop.config.ssh import Ssh
from nodrop.errors import InputError, LabFault
from nodrop.hosts.leash import supervise
from nodrop.hosts.ssh import target
from nodrop.hosts.ssh.host import SshHost

from .helpers import is_running, log_in


def test_one_login_serves_many_commands(client, sshd):
    before = sshd.log.count("Accepted")
    with closing(SshHost(Ssh(host="lab"))) as host:
        assert [host.run(["echo", str(n)]).stdout for n in range(25)][-1] == "24\n"
    assert sshd.log.count("Accepted") == before + 1


def test_too_many_processes_at_once(client):
    with closing(SshHost(Ssh(host="lab"))) as host:
        held = [host.spawn(["cat"]) for _ in range(10)]
        with pytest.raises(LabFault, match="raise MaxSessions"):
            host.spawn(["cat"])
        assert all(process.wait(0) is None for process in held)


def test_a_login_greeting_is_not_output(client, sshd):
    (rc := sshd.folder / "home/.ssh/rc").parent.mkdir(exist_ok=True)
    rc.write_text("printf 'Welcome to the lab'")
    try:
        log_in()
    finally:
        rc.unlink()


def test_the_topology_comes_before_the_config(client, sshd):
    client.configure("Host 127.0.0.1\nUser nobody\nPort 1", key=False)
    log_in(f"bench@127.0.0.1:{sshd.port}", key=f"{sshd.folder}/key")


def test_included_files_and_comments(client, sshd):
    (client.folder / "lab.conf").write_text("Host lab # rack 4\n  User bench # ours\nHost x\n")
    client.configure("Include *.conf\nUser nobody")
    log_in()
    with pytest.raises(LabFault, match="refused the login of nobody"):
        log_in("other")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("Include config", "Include lines go round"),
        ("ProxyJump lab", "ProxyJump lines go round"),
        ("Port", "Unparsable line Port"),
    ],
)
def test_a_bad_config(client, config, message):
    client.configure(config)
    with pytest.raises(InputError, match=rf"\.ssh/config.*: .*{message}"):
        log_in()


@pytest.mark.parametrize(
    ("config", "jump", "logins"),
    [("Host lab\nProxyJump gate", None, 2), ("", "gate,bench@inner", 3)],
)
def test_jump_hosts(client, sshd, config, jump, logins):
    client.configure(config)
    before = sshd.log.count("Accepted")
    log_in(jump=jump)
    assert sshd.log.count("Accepted") == before + logins


def test_proxy_command(client, sshd):
    ssh = f"ssh -F {client.folder}/config -o UserKnownHostsFile={client.known_hosts}"
    client.configure(f"Host lab\nProxyCommand {ssh} -o BatchMode=yes -W %h:%p gate")
    before = sshd.log.count("Accepted")
    log_in()
    assert sshd.log.count("Accepted") == before + 2


def test_a_proxy_command_has_a_shell_and_the_topologys_port(client, sshd, monkeypatch):
    monkeypatch.setenv("LAB_SSH", "ssh -o BatchMode=yes")
    monkeypatch.setenv("SHELL", "/bin/sh")
    ssh = "$LAB_SSH -F ~/.ssh/config -o UserKnownHostsFile=$HOME/.ssh/known_hosts"
    note = "$(echo %n %r 100%% > ~/tokens)"
    client.configure(f"Host lab\nPort 1\nProxyCommand {ssh} -W %h:%p gate {note} 2> /dev/null")
    log_in(port=sshd.port)
    assert (client.folder.parent / "tokens").read_text() == "lab bench 100%\n"


def test_a_proxy_command_that_fails_is_quoted(client):
    client.configure("ProxyCommand sh -c 'echo the gate is shut >&2'")
    with pytest.raises(LabFault, match=r"(?s)cannot connect to lab.*the gate is shut"):
        log_in()


def test_the_systems_config_comes_after_the_users(client, sshd, tmp_path, monkeypatch):
    monkeypatch.setattr(target, "SYSTEM_CONFIG", system := tmp_path / "ssh_config")
    system.write_text("Include *.conf\nHost *\nUser nobody\n")
    (tmp_path / "50-site.conf").write_text(
        f"Match final all\nIdentityFile {sshd.folder}/key\nHost lab\nProxyJump gate\n"
    )
    usual = f"HostName 127.0.0.1\nPort {sshd.port}\nUser bench\n"
    for own, logins in [("", 2), ("ProxyCommand none", 1)]:
        (client.folder / "config").write_text(usual + own)
        before = sshd.log.count("Accepted")
        log_in()
        assert sshd.log.count("Accepted") == before + logins
    system.write_text("Port\n")
    with pytest.raises(InputError, match=rf"^{system}: Unparsable line"):
        log_in()


def test_nobody_listens(client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(LabFault, match=r"cannot connect to lab:.*Connection refused"):
            log_in(port=closed.getsockname()[1])


def test_a_lab_that_is_down_is_named_once_with_the_way_to_start_it(client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        said = rf"^cannot connect to 127.0.0.1:{port}: Connection refused\. .*run `make lab`"
        with pytest.raises(LabFault, match=said):
            SshHost(Ssh(host="127.0.0.1", port=port))


def test_a_server_that_never_speaks(client):
    client.configure("ConnectTimeout 1")
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        pytest.raises(LabFault, match="no answer in 1 s"),
    ):
        log_in(port=mute.getsockname()[1])


def test_a_cut_ends_what_ran_on_the_host(cable, wait_until):
    with closing(SshHost(Ssh(host="far"))) as host:
        program = supervise(host, "sleep", ["sleep", "100"])
        pid = program.request("pid")["pid"]
        cable.cut()
        with pytest.raises(LabFault, match="lost contact with sleep on far"):
            program.next_event(60)
        with pytest.raises(LabFault, match="lost contact with far"):
            host.run(["true"], check=False)
    wait_until(lambda: not is_running(pid))


def test_a_stall_ends_every_wait(client, cable):
    client.configure(f"Port {cable.port}\nServerAliveInterval 1\nServerAliveCountMax 2")
    with closing(SshHost(Ssh(host="far"))) as host:
        running = host.spawn(["cat"])
        cable.stalled = True
        with pytest.raises(LabFault, match="lost contact with far"):
            host.run(["true"])
        assert running.wait(30) == -1


def test_the_far_end_of_a_stall_lets_go(start):
    hasty = "from nodrop.onhost import leash, supervisor; leash.HEARTBEAT_TIMEOUT_S = 0.2; "
    argv = [sys.executable, "-c", hasty + "supervisor.main()", "sleep", "100"]
    assert start(*argv, stdin=subprocess.PIPE).wait(30) == 128 + 15
