"""A guest as a Host. All its processes share one channel, to the agent inside."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import IO

from nodrop.errors import LabFault
from nodrop.hosts.base import Host, Process, in_background
from nodrop.hosts.leash import REPLY_TIMEOUT_S, Leashed

_LOST = -1
_CHUNK_BYTES = 1 << 15


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


class _GuestProcess:
    def __init__(self, host: "GuestHost", number: int) -> None:
        self._host, self._number = host, number
        self._typed, self.stdin = _pipe()
        (self.stdout, out), (self.stderr, err) = _pipe(), _pipe()
        self._outputs = {"stdout": out, "stderr": err}
        self._status: int | None = None
        self._ended = threading.Event()

    def pass_input(self) -> None:
        with self._typed, suppress(LabFault):
            while data := os.read(self._typed.fileno(), _CHUNK_BYTES):
                self._host.ask("write", self._number, text=data.decode("latin-1"))
            self._host.ask("write", self._number, text="")

    def put_output(self, stream: str, text: str) -> None:
        with suppress(BrokenPipeError):
            self._outputs[stream].write(text.encode("latin-1"))
            self._outputs[stream].flush()

    def end(self, status: int) -> None:
        self._status = status
        self._ended.set()
        for pipe in self._outputs.values():
            with suppress(BrokenPipeError):
                pipe.close()

    def wait(self, timeout_s: float) -> int | None:
        self._ended.wait(timeout_s)
        return self._status

    def kill(self) -> None:
        with suppress(LabFault):
            self._host.ask("kill", self._number)


class GuestHost(Host):
    def __init__(self, hypervisor: Host, agent: Leashed) -> None:
        self.name = f"a guest on {hypervisor.name}"
        self.python = hypervisor.python
        self.cache_folder = hypervisor.cache_folder
        self._agent = agent
        self._asking = threading.Lock()
        self._numbers = count()
        self._running: dict[int, _GuestProcess] = {}
        in_background(self._hand_out_events)

    def ask(self, command: str, number: int, **arguments: object) -> None:
        with self._asking:
            self._agent.request(command, REPLY_TIMEOUT_S, number=number, **arguments)

    def spawn(self, argv: Sequence[str]) -> Process:
        number = next(self._numbers)
        process = self._running[number] = _GuestProcess(self, number)
        self.ask("spawn", number, argv=list(argv))
        in_background(process.pass_input)
        return process

    def _hand_out_events(self) -> None:
        with suppress(LabFault):
            while event := self._agent.next_event(threading.TIMEOUT_MAX):
                if event["event"] == "exit":
                    self._running.pop(event["number"]).end(event["status"])
                else:
                    self._running[event["number"]].put_output(event["event"], event["text"])
        while self._running:
            self._running.popitem()[1].end(_LOST)

    def close(self) -> None:
        self._agent.close()
