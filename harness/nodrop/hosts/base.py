"""The Host interface. An implementation only has to start a process."""

import hashlib
import io
import shlex
import tarfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Protocol

from nodrop.errors import LabFault, NoAnswer

_ONHOST = Path(__file__).parents[1] / "onhost"
_NOT_COPIED = {"__pycache__", "tests", "bench"}

# A folder is unpacked beside its place and then moved, so that no power cut leaves half of it.
_UNPACK = """
mkdir -p "${1%/*}" && draft=$(mktemp -d "$1.XXXXXX") && chmod 755 "$draft" &&
tar -x --no-same-owner -m -C "$draft" && find "$draft" -exec sync {} + &&
{ mv -T "$draft" "$1" || rm -r "$draft"; }
"""
# A service or a container may have no HOME.
_MAKE_CACHE_FOLDER = """
home=${HOME:-$(getent passwd "$(id -u)" | cut -d: -f6)}
folder=${XDG_CACHE_HOME:-$home/.cache}/nodrop
printf %s "$folder" && mkdir -p "$folder"
"""
_RUN_MODULE = (
    "import importlib, sys; sys.path.insert(0, sys.argv.pop(1)); "
    "importlib.import_module(sys.argv.pop(1)).main()"
)


class Process(Protocol):
    @property
    def stdin(self) -> IO[bytes]: ...
    @property
    def stdout(self) -> IO[bytes]: ...
    @property
    def stderr(self) -> IO[bytes]: ...

    def wait(self, timeout_s: float) -> int | None:
        """The exit status, or None if it is still running.

        A signal gives 128 + its number, and a lost connection a negative status.
        """

    def kill(self) -> None: ...


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: str
    stderr: str


def in_background(work: Callable[[], object]) -> threading.Thread:
    """Runs work on a process's pipes. If they break, the process's status will say why."""

    def run() -> None:
        with suppress(OSError, EOFError):
            work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def poll(
    is_done: Callable[[], object], timeout_s: float, check: Callable[[], None] = lambda: None
) -> bool:
    """False if the time ran out. `check` can end the wait early, by raising."""
    deadline = time.monotonic() + timeout_s
    while not is_done():
        check()
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def last_lines(text: str, count: int = 12) -> str:
    return "".join(f"\n  {line[-1000:]}" for line in text.strip().splitlines()[-count:])


class Host(ABC):
    name: str
    python = "python3"

    @abstractmethod
    def spawn(self, argv: Sequence[str]) -> Process:
        """Start a process. No shell interprets the arguments."""

    @abstractmethod
    def close(self) -> None: ...

    def run(
        self, argv: Sequence[str], *, stdin: bytes = b"", timeout_s: float = 60, check: bool = True
    ) -> Completed:
        process = self.spawn(argv)
        stdout, stderr = io.BytesIO(), io.BytesIO()

        def feed() -> None:
            with process.stdin:
                process.stdin.write(stdin)

        def collect(pipe: IO[bytes], into: io.BytesIO) -> None:
            with pipe:
                into.write(pipe.read())

        deadline = time.monotonic() + timeout_s
        in_background(feed)
        readers = [
            in_background(lambda: collect(process.stdout, stdout)),
            in_background(lambda: collect(process.stderr, stderr)),
        ]
        status = None
        try:
            for reader in readers:
                reader.join(max(0, deadline - time.monotonic()))
            status = process.wait(max(0, deadline - time.monotonic()))
        finally:
            if status is None:
                process.kill()
        # The text of one of our scripts would tell the user nothing.
        shown = ["..." if "\n" in word else word for word in argv]
        command = f"{self.name}: `{shlex.join(shown)[:120]}`"
        if status is None:
            raise NoAnswer(f"{command} did not end within {timeout_s:g} s")
        if status < 0:
            raise LabFault(f"lost contact with {self.name}")
        texts = [output.getvalue().decode(errors="replace") for output in (stdout, stderr)]
        if check and status != 0:
            raise LabFault(f"{command} failed with status {status}{last_lines(''.join(texts))}")
        return Completed(status, *texts)

    def succeeds(self, argv: Sequence[str]) -> bool:
        return self.run(argv, check=False).status == 0

    def sleep(self, duration_s: float) -> None:
        """Waits by this host's clock, which in a simulation is not the real one."""
        time.sleep(duration_s)

    def on_terminal(self, argv: Sequence[str]) -> list[str]:
        """What to run on this machine so that the command gets the user's terminal."""
        return list(argv)

    def put(self, data: bytes, path: str) -> None:
        self.run(["sh", "-c", 'cat > "$1"', "sh", path], stdin=data)

    def as_root(self, argv: Sequence[str]) -> list[str]:
        return [*self._sudo, *argv]

    @cached_property
    def _sudo(self) -> list[str]:
        if self.run(["id", "-u"]).stdout.strip() == "0":
            return []
        if not self.succeeds(["sh", "-c", "sudo -n true"]):
            raise LabFault(f"{self.name}: this needs root; allow the user sudo without a password")
        return ["sudo", "-n"]

    @cached_property
    def cache_folder(self) -> str:
        done = self.run(["sh", "-c", _MAKE_CACHE_FOLDER], check=False)
        if done.status != 0:
            raise LabFault(
                f"{self.name}: cannot make {done.stdout}, where nodrop keeps its programs. Set "
                "HOME or XDG_CACHE_HOME to a folder that this user may write to"
            )
        return done.stdout

    def copy_folder(self, folder: Path) -> str:
        """Copy a folder into the host's cache, once for each content. Returns its parent there."""
        digest, archive = hashlib.sha256(), io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for file in sorted(folder.rglob("*")):
                inside = file.relative_to(folder.parent)
                hidden = any(part in _NOT_COPIED or part[0] == "." for part in inside.parts)
                if file.is_file() and not hidden:
                    digest.update(f"{inside}\0".encode() + file.read_bytes())
                    tar.add(file.resolve(), str(inside))
        target = f"{self.cache_folder}/{folder.name}-{digest.hexdigest()[:12]}"
        if not self.succeeds(["test", "-d", target]):
            self.run(["sh", "-c", _UNPACK, "sh", target], stdin=archive.getvalue())
        return target

    @cached_property
    def _onhost_parent(self) -> str:
        return self.copy_folder(_ONHOST)

    def onhost(self, module: str, *arguments: str, python: str | None = None) -> list[str]:
        """The command that runs one of our `onhost` programs here."""
        start = [python or self.python, "-I", "-B", "-c", _RUN_MODULE, self._onhost_parent]
        return [*start, f"onhost.{module}", *arguments]
