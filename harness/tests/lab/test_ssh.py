import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from paramiko import PKey

from nodrop.config.ssh import Ssh
from nodrop.errors import InputError, LabFault
from nodrop.hosts.leash import supervise
from nodrop.hosts.local import LocalHost
from nodrop.hosts.ssh import target
from nodrop.hosts.ssh.certificates import read_certificate
from nodrop.hosts.ssh.host import SshHost


def log_in(host="lab", **keys):
    with closing(SshHost(Ssh(host=host, **keys))) as connected:
        assert connected.run(["printenv", "USER"]).stdout == "bench\n"


def is_running(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.fixture(params=["local", "ssh"])
def host(request, client):
    with closing(LocalHost() if request.param == "local" else SshHost(Ssh(host="lab"))) as host:
        yield host


class TestEveryHost:
    def test_text_stays_text(self, host, tmp_path):
        texts = [f"; touch {tmp_path}/x", "$(id)", "`id`", "a  b", "'\"\\", "*", "~", "", "é\n{}"]
        assert host.run(["printf", r"%s\0", *texts]).stdout.split("\0")[:-1] == texts
        assert not (tmp_path / "x").exists()

    def test_status_and_both_outputs(self, host):
        done = host.run(["sh", "-c", "echo out; echo err >&2; exit 7"], check=False)
        assert (done.status, done.stdout, done.stderr) == (7, "out\n", "err\n")
        assert host.run(["sh", "-c", "kill -9 $$"], check=False).status == 137
        with pytest.raises(LabFault, match="no-such-program"):
            host.run(["no-such-program"])

    def test_more_data_than_any_window(self, host, tmp_path):
        data = bytes(range(256)) * 20_000
        host.put(data, f"{tmp_path}/a b")
        assert (tmp_path / "a b").read_bytes() == data
        done = host.run(["sh", "-c", "head -c 5000000 /dev/zero >&2; head -c 5000000 /dev/zero"])
        assert len(done.stdout) == len(done.stderr) == 5_000_000

    def test_a_command_that_overruns_is_killed_with_its_children(self, host, tmp_path, wait_until):
        process = host.spawn(["sh", "-c", "sleep 100 & echo $!; wait"])
        child = process.stdout.readline()
        assert process.wait(0) is None and is_running(child)
        process.kill()
        wait_until(lambda: not is_running(child))
        with pytest.raises(LabFault, match=r"`sleep 100` did not end within 0.1 s"):
            host.run(["sleep", "100"], timeout_s=0.1)

    def test_a_folder_is_copied_once_for_each_content(self, host, tmp_path):
        host.cache_folder = str(tmp_path / "cache")
        (source := tmp_path / "source").mkdir()
        (source / "a.c").write_text("one")
        first = Path(host.copy_folder(source))
        (first / "built").touch()
        assert Path(host.copy_folder(source), "built").exists()
        (source / "a.c").write_text("two")
        assert Path(host.copy_folder(source), "source/a.c").read_text() == "two"
        assert (first / "source/a.c").read_text() == "one"


class TestConnection:
    def test_one_login_serves_many_commands(self, client, sshd):
        before = sshd.log.count("Accepted")
        with closing(SshHost(Ssh(host="lab"))) as host:
            assert [host.run(["echo", str(n)]).stdout for n in range(25)][-1] == "24\n"
        assert sshd.log.count("Accepted") == before + 1

    def test_too_many_processes_at_once(self, client):
        with closing(SshHost(Ssh(host="lab"))) as host:
            held = [host.spawn(["cat"]) for _ in range(10)]
            with pytest.raises(LabFault, match="raise MaxSessions"):
                host.spawn(["cat"])
            assert all(process.wait(0) is None for process in held)

    def test_a_login_greeting_is_not_output(self, client, sshd):
        (rc := sshd.folder / "home/.ssh/rc").parent.mkdir(exist_ok=True)
        rc.write_text("printf 'Welcome to the lab'")
        try:
            log_in()
        finally:
            rc.unlink()

    def test_the_topology_comes_before_the_config(self, client, sshd):
        client.configure("Host 127.0.0.1\nUser nobody\nPort 1", key=False)
        log_in(f"bench@127.0.0.1:{sshd.port}", key=f"{sshd.folder}/key")

    def test_included_files_and_comments(self, client, sshd):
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
    def test_a_bad_config(self, client, config, message):
        client.configure(config)
        with pytest.raises(InputError, match=rf"\.ssh/config.*: .*{message}"):
            log_in()

    @pytest.mark.parametrize(
        ("config", "jump", "logins"),
        [("Host lab\nProxyJump gate", None, 2), ("", "gate,bench@inner", 3)],
    )
    def test_jump_hosts(self, client, sshd, config, jump, logins):
        client.configure(config)
        before = sshd.log.count("Accepted")
        log_in(jump=jump)
        assert sshd.log.count("Accepted") == before + logins

    def test_proxy_command(self, client, sshd):
        ssh = f"ssh -F {client.folder}/config -o UserKnownHostsFile={client.known_hosts}"
        client.configure(f"Host lab\nProxyCommand {ssh} -o BatchMode=yes -W %h:%p gate")
        before = sshd.log.count("Accepted")
        log_in()
        assert sshd.log.count("Accepted") == before + 2

    def test_a_proxy_command_has_a_shell_and_the_topologys_port(self, client, sshd, monkeypatch):
        monkeypatch.setenv("LAB_SSH", "ssh -o BatchMode=yes")
        monkeypatch.setenv("SHELL", "/bin/sh")
        ssh = "$LAB_SSH -F ~/.ssh/config -o UserKnownHostsFile=$HOME/.ssh/known_hosts"
        note = "$(echo %n %r 100%% > ~/tokens)"
        client.configure(f"Host lab\nPort 1\nProxyCommand {ssh} -W %h:%p gate {note} 2> /dev/null")
        log_in(port=sshd.port)
        assert (client.folder.parent / "tokens").read_text() == "lab bench 100%\n"

    def test_a_proxy_command_that_fails_is_quoted(self, client):
        client.configure("ProxyCommand sh -c 'echo the gate is shut >&2'")
        with pytest.raises(LabFault, match=r"(?s)cannot connect to lab.*the gate is shut"):
            log_in()

    def test_the_systems_config_comes_after_the_users(self, client, sshd, tmp_path, monkeypatch):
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

    def test_nobody_listens(self, client):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            with pytest.raises(LabFault, match=r"cannot connect to lab:.*Connection refused"):
                log_in(port=closed.getsockname()[1])

    def test_a_server_that_never_speaks(self, client):
        client.configure("ConnectTimeout 1")
        with (
            socket.create_server(("127.0.0.1", 0)) as mute,
            pytest.raises(LabFault, match="no answer in 1 s"),
        ):
            log_in(port=mute.getsockname()[1])

    def test_a_cut_ends_what_ran_on_the_host(self, cable, wait_until):
        with closing(SshHost(Ssh(host="far"))) as host:
            program = supervise(host, "sleep", ["sleep", "100"])
            pid = program.request("pid")["pid"]
            cable.cut()
            with pytest.raises(LabFault, match="lost contact with sleep on far"):
                program.next_event(60)
            with pytest.raises(LabFault, match="lost contact with far"):
                host.run(["true"], check=False)
        wait_until(lambda: not is_running(pid))

    def test_a_stall_ends_every_wait(self, client, cable):
        client.configure(f"Port {cable.port}\nServerAliveInterval 1\nServerAliveCountMax 2")
        with closing(SshHost(Ssh(host="far"))) as host:
            running = host.spawn(["cat"])
            cable.stalled = True
            with pytest.raises(LabFault, match="lost contact with far"):
                host.run(["true"])
            assert running.wait(30) == -1

    def test_the_far_end_of_a_stall_lets_go(self, start):
        hasty = "from nodrop.onhost import leash, supervisor; leash.HEARTBEAT_TIMEOUT_S = 0.2; "
        argv = [sys.executable, "-c", hasty + "supervisor.main()", "sleep", "100"]
        assert start(*argv, stdin=subprocess.PIPE).wait(30) == 128 + 15


class TestHostKeys:
    def test_an_unknown_key_is_refused_before_any_login(self, client, sshd):
        client.known_hosts.unlink()
        before = sshd.log.count("Accepted")
        listed = subprocess.check_output(["ssh-keygen", "-lf", sshd.folder / "host_ed25519.pub"])
        with pytest.raises(LabFault, match=r"is not in .*known_hosts.* `ssh lab` once") as refusal:
            log_in()
        assert listed.split()[1].decode() in str(refusal.value)
        assert sshd.log.count("Accepted") == before and not client.known_hosts.exists()

    def test_a_changed_key_is_refused_and_the_advice_works(self, client, sshd):
        other = client.public_key(client.make_key(client.folder / "other"))
        client.known_hosts.write_text(f"# lab\n[127.0.0.1]:{sshd.port} {other}\n")
        client.configure("StrictHostKeyChecking no")
        with pytest.raises(LabFault, match=r"has changed from the one in .*known_hosts:2") as error:
            log_in()
        subprocess.run(str(error.value).split("`")[1], shell=True, check=True, capture_output=True)
        with pytest.raises(LabFault, match="is not in"):
            log_in()

    def test_the_topology_may_name_its_own_file(self, client, sshd):
        (own := client.folder / "lab hosts").touch()
        with pytest.raises(LabFault, match=r"is not in \S+/lab hosts") as refusal:
            log_in(known_hosts=str(own))
        client.known_hosts.rename(own)
        log_in(known_hosts=str(own))
        _, *advice = shlex.split(str(refusal.value).split("`")[1])
        ssh = ["ssh", "-F", client.folder / "config", "-o", "BatchMode=yes", *advice, "true"]
        subprocess.run(ssh, check=True)

    def test_a_jump_hosts_key_is_checked_too(self, client):
        client.configure("Host gate\nHostKeyAlias gate")
        with pytest.raises(LabFault, match=r"^gate: its host key"):
            log_in(jump="gate")

    def test_a_hashed_file_with_another_kind_of_key_and_odd_lines(self, client, sshd):
        client.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {sshd.host_key('ecdsa')}\n")
        subprocess.run(["ssh-keygen", "-Hf", client.known_hosts], check=True, capture_output=True)
        odd = f"@cert-authority * {sshd.host_key()}\nhalf a\n|1|x|y ssh-rsa z\n"
        client.known_hosts.write_text(odd + client.known_hosts.read_text())
        log_in()

    @pytest.mark.parametrize(
        ("lines", "message"),
        [("* KEY\n@revoked * KEY", "is revoked in"), ("*,![127.0.0.?]:* KEY", "is not in")],
    )
    def test_keys_that_are_ruled_out(self, client, sshd, lines, message):
        client.known_hosts.write_text(lines.replace("KEY", sshd.host_key()))
        with pytest.raises(LabFault, match=message):
            log_in()


class TestHostCertificates:
    @pytest.fixture
    def certified(self, client, sshd, own_sshd):
        """`lab` leads to a server that has a certificate. Tells whether OpenSSH trusts it."""

        def start(flags="-n 127.0.0.1", lines="@cert-authority * CA", kind="ed25519"):
            keys = {"CA": "ed25519", "OTHER": "ed25519", "HOST": kind}
            keys = {name: client.make_key(client.folder / name, of) for name, of in keys.items()}
            sign = ["ssh-keygen", "-q", "-h", "-I", "rack-4", "-s", keys["CA"], *flags.split()]
            subprocess.run([*sign, f"{keys['HOST']}.pub"], check=True)
            server = own_sshd(f"HostKey {keys['HOST']}\nHostCertificate {keys['HOST']}-cert.pub")
            lines = re.sub("CA|OTHER|HOST", lambda name: client.public_key(keys[name[0]]), lines)
            client.known_hosts.write_text(lines + "\n")
            client.configure(f"Port {server.port}\nIdentityFile {server.folder}/key", key=False)
            options = ["-o", "BatchMode=yes", "-o", f"UserKnownHostsFile={client.known_hosts}"]
            ssh = ["ssh", "-F", client.folder / "config", *options, "lab", "true"]
            return subprocess.run(ssh, capture_output=True).returncode == 0

        return start

    @pytest.mark.parametrize(
        "given",
        [
            {},
            {"kind": "rsa"},
            {"kind": "ecdsa", "lines": "@cert-authority 127.0.0.* CA"},
            {"flags": "-n 127.0.0.1 -V -2d:-1d", "lines": "@cert-authority * CA\n* HOST"},
        ],
    )
    def test_trusted(self, certified, given):
        assert certified(**given)
        log_in()

    @pytest.mark.parametrize(
        ("given", "message"),
        [
            ({"flags": "-n other"}, "certificate is for 'other', not for '127.0.0.1'"),
            ({"flags": "-n 127.0.0.1 -V -2d:-1d"}, "certificate has expired"),
            ({"flags": "-n 127.0.0.1 -V +1d:+2d"}, "certificate is not valid yet"),
            ({"flags": "-n 127.0.0.1 -O critical:x"}, "certificate has critical options"),
            ({"lines": "@cert-authority * OTHER"}, "is not signed by a @cert-authority"),
            ({"lines": "@cert-authority *.elsewhere CA"}, "is not in"),
            ({"lines": "* CA"}, "has changed"),
            ({"lines": "@cert-authority * CA\n@revoked * CA"}, "signed by a key that is revoked"),
            ({"lines": "@cert-authority * CA\n@revoked * HOST"}, ", is revoked in"),
        ],
    )
    def test_refused(self, certified, given, message):
        assert not certified(**given)
        with pytest.raises(LabFault, match=message):
            log_in()

    def test_a_certificate_that_was_altered_is_none(self, client):
        """Without a server, because sshd would not load one."""
        key = client.make_key(client.folder / "host")
        subprocess.run(["ssh-keygen", "-qhI", "rack-4", "-s", key, f"{key}.pub"], check=True)
        shown = PKey.from_path(key)
        assert read_certificate(shown).key_id == b"rack-4"
        shown.public_blob.key_blob = shown.public_blob.key_blob.replace(b"rack-4", b"rack-5")
        assert read_certificate(shown) is None


class TestLogin:
    def test_a_wrong_key(self, client):
        client.configure(key=False)
        client.make_key(client.folder / "id_ed25519")
        with pytest.raises(LabFault, match=r"refused the login of bench. Tried: \S+/id_ed25519\."):
            log_in()

    def test_a_missing_key_or_variable(self, client):
        with pytest.raises(InputError, match="no key file /nowhere"):
            log_in(key="/nowhere")
        with pytest.raises(InputError, match="password_env names is not set"):
            log_in(password_env="NODROP_TEST_UNSET")

    def test_keys_that_cannot_be_used(self, client):
        client.configure(key=False)
        client.make_key(client.folder / "id_ed25519", passphrase="open sesame")
        (client.folder / "id_rsa").write_text("nonsense")
        with pytest.raises(LabFault, match=r"passphrase \(ssh-add it\).*id_rsa, which cannot be"):
            log_in()

    @pytest.fixture
    def agent(self, client, sshd, start, monkeypatch):
        """It holds the right key, after more wrong ones than sshd lets anybody try."""
        client.configure(key=False)
        agent = start("ssh-agent", "-D", "-s", "-a", "agent")
        agent.stdout.readline()
        monkeypatch.chdir(client.folder.parents[1])
        monkeypatch.setenv("SSH_AUTH_SOCK", "agent")

        def add(wrong):
            keys = [client.make_key(client.folder / f"wrong{n}") for n in range(wrong)]
            subprocess.run(["ssh-add", "-q", *keys, sshd.folder / "key"], check=True)

        return add

    def test_the_agent(self, client, agent):
        agent(wrong=1)
        log_in()
        client.configure("IdentitiesOnly yes", key=False)
        with pytest.raises(LabFault, match="Tried: nothing"):
            log_in()

    def test_a_named_key_is_picked_from_a_full_agent(self, sshd, agent):
        agent(wrong=7)
        with pytest.raises(LabFault, match="refused the login"):
            log_in()
        log_in(key=f"{sshd.folder}/key.pub")

    def test_a_password_from_a_variable(self, client, sshd, monkeypatch, caplog):
        client.configure(key=False)
        caplog.set_level("DEBUG")
        monkeypatch.setenv("LAB_PASSWORD", sshd.password)
        log_in(password_env="LAB_PASSWORD")
        monkeypatch.setenv("LAB_PASSWORD", "horse")
        with pytest.raises(LabFault, match=r"Tried: the password in \$LAB_PASSWORD") as error:
            log_in(password_env="LAB_PASSWORD")
        assert "password" in caplog.text and "horse" not in caplog.text + str(error.value)

    def test_a_password_from_a_prompt(self, client, sshd, start):
        client.configure(key=False)
        code = (
            "from nodrop.hosts.ssh.host import *; "
            "print('got', SshHost(Ssh(host='lab')).run(['printenv', 'USER']).stdout)"
        )
        with ExitStack() as stack:
            ours, theirs = (stack.enter_context(os.fdopen(fd, "r+b", 0)) for fd in os.openpty())
            ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
            start(sys.executable, "-c", code, start_new_session=True, **ends)
            theirs.close()
            shown = b""
            while b"bench@lab's password: " not in shown:
                shown += ours.read(1000)
            ours.write(sshd.password.encode() + b"\n")
            while b"got bench" not in shown:
                shown += ours.read(1000)
        assert b"horse" not in shown
