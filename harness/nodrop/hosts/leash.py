"""A process on a leash: JSON lines each way, and it exits when we close its stdin or go silent."""

import json
import queue
import re
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nodrop.errors import DutCrashed, DutHung, LabFault, LostContact, NoAnswer
from nodrop.hosts.base import Host, in_background, last_lines, poll

HEARTBEAT_S = 5
REPLY_TIMEOUT_S = 30
EXIT_TIMEOUT_S = 12
_MAX_LOG_LINE_BYTES = 4096

Message = dict[str, Any]

# What the dynamic loader says, and what DPDK says of a driver's library. Other lines about a
# missing library, such as mlx5's on a machine without that NIC, do not end a program.
_CANNOT_LOAD = re.compile(
    r"(?:error while loading shared libraries|symbol lookup error): (.+)"
    r"|(?<!\S)(\S+: version `.+' not found)"
    r"|EAL: (\S+: (?:cannot open shared object file|undefined symbol).*)"
)


class Leashed:
    def __init__(
        self, host: Host, name: str, argv: Sequence[str], ended: type[LabFault] = LabFault
    ) -> None:
        """`ended` is raised if the process turns out to have ended by itself."""
        self.name = f"{name} on {host.name}"
        self.keys: re.Pattern[str] | None = None
        """What to leave out of its log, once it has been given keys."""
        self._host = host
        self._ended = ended
        self._silence: LabFault | None = None
        self._process = host.spawn(argv)
        self._log: deque[str] = deque(maxlen=2000)
        self._requests: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._events: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        # Threads do all the I/O, so that no call here can block on a stalled connection.
        in_background(self._write)
        self._reader = in_background(self._read)
        self._logger = in_background(self._keep_log)

    def _write(self) -> None:
        with self._process.stdin as stdin:
            while True:
                try:
                    request = self._requests.get(timeout=HEARTBEAT_S)
                except queue.Empty:
                    request = {"cmd": "heartbeat"}
                if request is None:
                    return
                stdin.write(json.dumps(request).encode() + b"\n")
                stdin.flush()

    def _read(self) -> None:
        try:
            with self._process.stdout as stdout:
                for line in stdout:
                    try:
                        message = json.loads(line)
                    except ValueError:
                        message = None
                    if isinstance(message, dict):
                        (self._events if "event" in message else self._replies).put(message)
                    else:  # such as a login script's greeting
                        self._log.append(line.decode(errors="replace"))
        finally:
            self._replies.put(None)
            self._events.put(None)

    def _keep_log(self) -> None:
        with self._process.stderr as stderr:
            while line := stderr.readline(_MAX_LOG_LINE_BYTES):
                self._log.append(line.decode(errors="replace"))

    @property
    def log(self) -> str:
        text = "".join(self._log.copy())
        return self.keys.sub("<key>", text) if self.keys else text

    def final_log(self) -> str:
        """If the process has ended, this waits for the last lines that it printed."""
        if self._process.wait(0) is not None:
            self._logger.join(1)
        return self.log

    def request(
        self, command: str, timeout_s: float = REPLY_TIMEOUT_S, **arguments: object
    ) -> Message:
        self._requests.put({"cmd": command, **arguments})
        return self._take(self._replies, timeout_s)

    def next_event(self, timeout_s: float) -> Message:
        return self._take(self._events, timeout_s)

    def remaining_events(self) -> Iterator[Message]:
        """The events that were never taken. Call this after close()."""
        self._reader.join(2)
        while not self._events.empty():
            if event := self._events.get():
                yield event

    def _take(self, source: "queue.SimpleQueue[Message | None]", timeout_s: float) -> Message:
        try:
            message = source.get(timeout=timeout_s)
        except queue.Empty:
            # A late answer must never be taken for the answer to something else.
            self._requests.put(None)
            self._process.kill()
            kind = DutHung if issubclass(self._ended, DutCrashed) else NoAnswer
            self._silence = kind(f"{self.name} hung: it gave no answer in {timeout_s:.0f} s")
            raise self._silence from None
        if message is None:
            source.put(None)
            raise self._why_it_ended()
        if "error" in message:
            raise LabFault(f"{self.name}: {message['error']}")
        return message

    def _why_it_ended(self) -> LabFault:
        if self._silence:
            return self._silence  # it was we who killed it
        status = self._process.wait(2)
        self._logger.join(2)
        if status is None:
            return LabFault(f"{self.name} closed its output{last_lines(self.log)}")
        if status < 0:
            # Its log says nothing of why a connection broke.
            return LostContact(f"lost contact with {self.name}")
        killed = 128 < status < 128 + signal.SIGRTMIN
        if not killed and (found := _CANNOT_LOAD.search(self.log)):
            library = next(filter(None, found.groups()))
            return LabFault(
                f"{self.name} cannot load a library: {library}. Install that library on "
                f"{self._host.name}, or build the program there again"
            )
        how = signal.Signals(status - 128).name if killed else f"status {status}"
        return self._ended(f"{self.name} ended with {how}{last_lines(self.log)}")

    def check_alive(self) -> None:
        if not self._reader.is_alive():
            raise self._why_it_ended()

    def wait_for_log(self, pattern: str, timeout_s: float) -> None:
        self.wait_until(lambda: re.search(pattern, self.log, re.MULTILINE), timeout_s)

    def wait_until(
        self, ready: Callable[[], object], timeout_s: float, check: Callable[[], None] | None = None
    ) -> None:
        """Meanwhile it runs `check`, or else checks that this process is alive."""
        if not poll(ready, timeout_s, check or self.check_alive):
            raise LabFault(f"{self.name} was not ready in {timeout_s:g} s{last_lines(self.log)}")

    def close(self, timeout_s: float = EXIT_TIMEOUT_S) -> None:
        self._requests.put(None)
        if self._process.wait(timeout_s) is None:
            self._process.kill()


def supervise(
    host: Host,
    name: str,
    argv: Sequence[str],
    *,
    root: bool = False,
    ended: type[LabFault] = LabFault,
) -> Leashed:
    """Put somebody else's program on a leash. All that it prints goes to the log."""
    command = host.onhost("supervisor", *argv)
    return Leashed(host, name, host.as_root(command) if root else command, ended)
