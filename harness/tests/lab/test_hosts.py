"""What every host does alike, on this machine and over SSH."""

import os
import pwd
from contextlib import closing
from pathlib import Path

import pytest

from nodrop.config.ssh import Ssh
from nodrop.errors import LabFault
from nodrop.hosts.local import LocalHost
from nodrop.hosts.ssh.host import SshHost
from nodrop.onhost.files import link_name

from .helpers import is_running


@pytest.fixture(params=["local", "ssh"])
def host(request, client):
    with closing(LocalHost() if request.param == "local" else SshHost(Ssh(host="lab"))) as host:
        yield host


def test_text_stays_text(host, tmp_path):
    texts = [f"; touch {tmp_path}/x", "$(id)", "`id`", "a  b", "'\"\\", "*", "~", "", "é\n{}"]
    assert host.run(["printf", r"%s\0", *texts]).stdout.split("\0")[:-1] == texts
    assert not (tmp_path / "x").exists()


def test_status_and_both_outputs(host):
    done = host.run(["sh", "-c", "echo out; echo err >&2; exit 7"], check=False)
    assert (done.status, done.stdout, done.stderr) == (7, "out\n", "err\n")
    assert host.run(["sh", "-c", "kill -9 $$"], check=False).status == 137
    with pytest.raises(LabFault, match="no-such-program"):
        host.run(["no-such-program"])


def test_more_data_than_any_window(host, tmp_path):
    data = bytes(range(256)) * 20_000
    host.put(data, f"{tmp_path}/a b")
    assert (tmp_path / "a b").read_bytes() == data
    done = host.run(["sh", "-c", "head -c 5000000 /dev/zero >&2; head -c 5000000 /dev/zero"])
    assert len(done.stdout) == len(done.stderr) == 5_000_000


def test_a_command_that_overruns_is_killed_with_its_children(host, tmp_path, wait_until):
    process = host.spawn(["sh", "-c", "sleep 100 & echo $!; wait"])
    child = process.stdout.readline()
    assert process.wait(0) is None and is_running(child)
    process.kill()
    wait_until(lambda: not is_running(child))
    with pytest.raises(LabFault, match=r"`sleep 100` did not end within 0.1 s"):
        host.run(["sleep", "100"], timeout_s=0.1)


def test_a_folder_is_copied_once_for_each_content(host, tmp_path):
    host.cache_folder = str(tmp_path / "cache")
    (source := tmp_path / "source").mkdir()
    (source / "a.c").write_text("one")
    first = Path(host.copy_folder(source))
    (first / "built").touch()
    assert Path(host.copy_folder(source), "built").exists()
    (source / "a.c").write_text("two")
    assert Path(host.copy_folder(source), "source/a.c").read_text() == "two"
    assert (first / "source/a.c").read_text() == "one"


def test_without_home_the_cache_is_in_the_accounts_own_folder(monkeypatch):
    monkeypatch.delenv("HOME")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert LocalHost().cache_folder == f"{pwd.getpwuid(os.getuid()).pw_dir}/.cache/nodrop"


def test_a_link_of_sysfs_is_read_with_what_python_3_8_has(tmp_path, monkeypatch):
    monkeypatch.delattr(Path, "readlink")
    (tmp_path / "driver").symlink_to("../drivers/i40e")
    assert (link_name(tmp_path / "driver"), link_name(tmp_path / "absent")) == ("i40e", "")


def test_a_cache_that_cannot_be_made_is_named_and_no_script_is_shown(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    said = " ".join(cli("measure", "mrr", "--quick", status=3).stderr.split())
    assert "Set HOME or XDG_CACHE_HOME" in said and "sh -c" not in said
    with pytest.raises(LabFault, match=r"`sh -c \.\.\.` failed with status 1\n  no room"):
        LocalHost().run(["sh", "-c", "echo no room\nexit 1"])
