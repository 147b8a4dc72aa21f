"""One SSH connection, closed as soon as its host stops answering. That ends every wait on it."""

import socket
import threading
from contextlib import ExitStack, suppress
from typing import Any

from paramiko import SSHException, Transport

from nodrop.errors import LabFault
from nodrop.hosts.base import in_background
from nodrop.hosts.ssh.hostkeys import check_host_key, known_keys, known_kinds_first
from nodrop.hosts.ssh.login import check_credentials, log_in
from nodrop.hosts.ssh.proxy import Proxy
from nodrop.hosts.ssh.target import Target

BROKEN = (SSHException, OSError, EOFError)


class Connection:
    def __init__(self, target: Target) -> None:
        check_credentials(target)
        self._target = target
        self._closed = threading.Event()
        self._proxy: Proxy | None = None
        with ExitStack() as stack:
            try:
                self.transport = Transport(self._open_socket(stack))
                stack.callback(self.transport.close)
                self._shake_hands()
                log_in(self.transport, target)
            except BROKEN as error:
                said = self._proxy.error_output if self._proxy else ""
                raise LabFault(_why_not_connected(target, error) + said) from error
            self._parts = stack.pop_all()
        in_background(self._keep_alive)

    def _open_socket(self, stack: ExitStack) -> Any:
        target = self._target
        address = (target.hostname, target.port)
        if target.jump:
            jump = Connection(target.jump)
            stack.callback(jump.close)
            return jump.transport.open_channel(
                "direct-tcpip", address, ("127.0.0.1", 0), timeout=target.connect_timeout_s
            )
        if target.proxy_command:
            self._proxy = Proxy(target.proxy_command)
            stack.callback(self._proxy.close)
            return self._proxy.socket
        tcp = stack.enter_context(socket.create_connection(address, target.connect_timeout_s))
        # Each trial is a few short messages, which must not wait for one another's ACK.
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tcp

    def _shake_hands(self) -> None:
        known = list(known_keys(self._target))
        options = self.transport.get_security_options()
        options.key_types = known_kinds_first(tuple(options.key_types), known)
        ended = threading.Event()
        self.transport.start_client(ended)
        if not ended.wait(self._target.connect_timeout_s):
            raise SSHException(f"no answer in {self._target.connect_timeout_s:g} s")
        if not self.transport.is_active():
            raise self.transport.get_exception() or EOFError
        check_host_key(self._target, self.transport.get_remote_server_key(), known)

    def _keep_alive(self) -> None:
        def ping() -> None:
            with suppress(*BROKEN):
                self.transport.global_request("keepalive@openssh.com")

        interval_s = self._target.alive_interval_s
        while not self._closed.wait(interval_s) and self.transport.is_active():
            pinging = in_background(ping)
            pinging.join(interval_s * self._target.alive_count)
            if pinging.is_alive():
                self.transport.close()

    def close(self) -> None:
        self._closed.set()
        with suppress(*BROKEN):
            self._parts.close()


def _why_not_connected(target: Target, error: Exception) -> str:
    where = target.name
    if where != f"{target.hostname}:{target.port}":
        where += f" ({target.hostname} port {target.port})"
    if target.jump:
        where += f" through {target.jump.name}"
    cause = getattr(error, "strerror", None) or str(error) or "it hung up"
    advice = f"Try `{target.ssh_command}`"
    # The emulated lab's guests are reached by ports of this address, and only while they run.
    if isinstance(error, ConnectionRefusedError) and target.given.host == "127.0.0.1":
        advice = (
            "If this is a guest of the emulated lab, the lab is down: run `make lab`. "
            f"Otherwise try `{target.ssh_command}`"
        )
    return f"cannot connect to {where}: {cause}. {advice}"
