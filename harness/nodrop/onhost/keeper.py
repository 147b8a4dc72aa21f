"""Holds a host's lock and scratch folder, and undoes our changes when the harness goes away."""

from __future__ import annotations

import errno
import json
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from .leash import Leash
from .programs import find_programs

TIMEOUT_S = 120


def _name_owner(listener: socket.socket, owner: dict[str, str]) -> None:
    while True:
        with suppress(OSError), listener.accept()[0] as asker:
            asker.sendall(json.dumps(owner).encode())


def lock(name: str, owner: dict[str, str]) -> dict[str, object]:
    """An abstract socket is a lock that every user can see, and that no crash can leave behind."""
    address = "\0nodrop-lock-" + name
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        with listener, suppress(OSError, ValueError):
            listener.settimeout(2)
            listener.connect(address)
            return {"owner": json.loads(listener.recv(1 << 16))}
        return {"owner": {}}
    listener.listen()
    threading.Thread(target=_name_owner, args=(listener, owner), daemon=True).start()
    return {"owner": owner}


def _run(argv: list[str]) -> dict[str, object]:
    """What it printed, or else why it failed."""
    try:
        # Our own stderr may be a broken pipe by now, which would kill whatever writes to it.
        done = subprocess.run(
            argv, input="", capture_output=True, errors="replace", timeout=TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"failure": str(error)}
    if done.returncode != 0:
        return {"failure": done.stderr.strip() or "it failed"}
    return {"output": done.stdout}


def _undo(leash: Leash, argv: list[str], purpose: str) -> None:
    if (failure := _run(argv).get("failure")) and purpose:
        leash.send({"event": "failed", "text": f"could not {purpose}: {failure}"})


def _remove(leash: Leash, path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if Path(path).exists():  # a program that ran as root has made a folder in it
        _undo(leash, ["sudo", "-n", "rm", "-rf", "--one-file-system", path], f"remove {path}")


def _wake(leash: Leash, scratches: list[str]) -> None:
    """A program that a signal has stopped cannot see that its leash has gone."""
    stopped = [str(pid) for pid, each in find_programs(scratches).items() if each.is_stopped]
    argv = ["sh", "-c", 'kill -CONT "$@"', "sh", *stopped]
    if stopped and "failure" in _run(argv):  # they run as root
        _undo(leash, ["sudo", "-n", *argv], "")


def main() -> None:
    leash = Leash()
    scratches: list[str] = []
    with ExitStack() as undo:

        def scratch() -> dict[str, object]:
            # TMPDIR may be too long, as a socket's path has at most 107 bytes.
            path = tempfile.mkdtemp(prefix="nodrop-", dir="/tmp")
            undo.callback(_remove, leash, path)
            scratches.append(path)
            return {"path": path}

        def defer(argv: list[str], purpose: str) -> None:
            undo.callback(_undo, leash, argv, purpose)

        def change(do: list[str], back: list[str] | None, purpose: str) -> dict[str, object]:
            """The keeper makes the change, so its undoing cannot start while it is under way."""
            if back:
                defer(back, purpose)
            return _run(do)

        try:
            leash.serve({"lock": lock, "scratch": scratch, "defer": defer, "change": change})
        finally:
            # This comes first, as a port cannot be restored while a program holds it.
            _wake(leash, scratches)
    leash.send({"event": "done"})
