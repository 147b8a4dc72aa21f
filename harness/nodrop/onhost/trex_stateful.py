"""Trials of connections, in TRex's stateful mode (ASTF)."""

from __future__ import annotations

import time
from typing import Any

from trex.astf import api as astf

from .trex_session import Session

# Longer than any drain, so that a UDP flow ends only by its last response.
_UDP_KEEPALIVE_MS = 900_000


def _programs(protocol: str, exchanges: int, payload_bytes: int) -> tuple[Any, Any]:
    """The client's, and the server's."""
    payload = "x" * payload_bytes
    client, server = (astf.ASTFProgram(stream=protocol == "tcp") for _ in range(2))
    if protocol == "udp":
        client.set_keepalive_msg(_UDP_KEEPALIVE_MS)
        server.set_keepalive_msg(_UDP_KEEPALIVE_MS)
    for _ in range(exchanges):
        if protocol == "udp":
            client.send_msg(payload)
            server.recv_msg(1)
            server.send_msg(payload)
            client.recv_msg(1)
        else:
            client.send(payload)
            server.recv(payload_bytes)
            server.send(payload)
            client.recv(payload_bytes)
    if protocol == "tcp":
        server.wait_for_peer_close()
    return client, server


class StatefulSession(Session):
    client_class = astf.ASTFClient

    def _acquire(self) -> None:
        self.client.acquire()

    def _clear(self) -> None:
        self.client.stop()
        self.client.clear_profile()

    def load(self, next_hop: str, **transaction: Any) -> None:
        self._transaction = transaction
        self.client.set_service_mode(self.ports)
        self.client.set_l2_mode(self.ports[0], next_hop)
        self.client.set_service_mode(self.ports, enabled=False)

    def _profile(self, per_s: float, count: int, port: int) -> Any:
        given = self._transaction
        addresses = astf.ASTFIPGen(
            dist_client=astf.ASTFIPGenDist(given["clients"]),
            dist_server=astf.ASTFIPGenDist(given["servers"]),
            glob=astf.ASTFIPGenGlobal(ip_offset="0.0.0.0"),
        )
        client, server = _programs(given["protocol"], given["exchanges"], given["payload_bytes"])
        template = astf.ASTFTemplate(
            astf.ASTFTCPClientTemplate(addresses, program=client, port=port, cps=per_s, limit=count),
            astf.ASTFTCPServerTemplate(server, assoc=astf.ASTFAssociationRule(port)),
        )
        settings = astf.ASTFGlobalInfo()
        settings.tcp.mss = max(given["payload_bytes"] + 12, 536)  # with room for timestamps
        return astf.ASTFProfile(addresses, settings, settings, templates=template)

    def _begin(self, per_s: float, count: int, port: int) -> tuple[dict[str, Any], float]:
        self.client.load_profile(self._profile(per_s, count, port))
        before, begins = self.counters(), time.monotonic()
        # Counters of connections start from 0. With `nc`, stopping waits for no open connection.
        self.client.start(nc=True, client_mask=1 << self.ports[0] // 2)
        return before, begins

    def _connections(self) -> dict[str, int]:
        found = self.client.get_traffic_stats(skip_zero=False)
        client, server = found["client"], found["server"]
        no_room = server["err_s_nf_throttled"] + server["err_flow_overflow"]
        if self._transaction["protocol"] == "udp":
            opened, done = client["udps_connects"], client["udps_closed"] - client["udps_keepdrops"]
            return {"opened": opened, "done": done, "repeated": 0, "no_room": no_room}
        return {
            "no_room": no_room,
            "opened": client["tcps_connattempt"],
            # The client closes first, and then lingers.
            "done": server["tcps_closed"] - server["tcps_drops"] - server["tcps_conndrops"],
            "repeated": sum(
                max(end["tcps_rexmttimeo"] + end["tcps_rexmttimeo_syn"], end["tcps_sndrexmitpack"])
                for end in (client, server)
            ),
        }

    def _attempted(self, before: dict[str, Any]) -> int:
        return self._connections()["opened"]

    def _is_sending(self) -> bool:
        return bool(self.client.is_traffic_active())

    def _end_sending(self) -> None:
        pass

    def _missing(self, before: dict[str, Any]) -> int:
        now = self._connections()
        return now["opened"] - now["done"]

    def _finish(self) -> dict[str, Any]:
        after = {**self.counters(), **self._connections(), "raw": self.client.get_traffic_stats()}
        self.client.stop()
        return after
