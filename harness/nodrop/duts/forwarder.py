"""nodrop-fwd as the DUT."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from nodrop.config.addresses import mac_hex
from nodrop.dpdk.dataplane import DataPlane
from nodrop.dpdk.installed import require_libraries
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import MANY_PORTS, RESTART, RestartingDriver
from nodrop.duts.forwarder_esp import (
    crypto_arguments,
    crypto_name,
    esp_settings,
    missing_cards,
    plan_esp,
)
from nodrop.duts.forwarder_modes import ForwarderMode, ForwarderOptions, describe_routes, plan_mode
from nodrop.duts.overlays.base import UNWRAPPED, WRAPPED
from nodrop.duts.plan import DutPlan, Job
from nodrop.errors import DutCrashed, LabFault
from nodrop.hosts.leash import Message
from nodrop_results.run import Program

F = TypeVar("F", bound=ForwarderOptions)


@dataclass(frozen=True, kw_only=True)
class ForwarderPlan(DutPlan):
    mode: ForwarderMode


class Forwarder(RestartingDriver[F]):
    options_model = ForwarderOptions
    summary = "nodrop-fwd, our DPDK forwarder"
    has_counters = True
    port_counts = MANY_PORTS
    switch_ports = 32
    joins_any_queues = False
    overlays: ClassVar[tuple[str, ...]] = ("ipsec",)
    plan: ForwarderPlan

    @classmethod
    def make_plan(cls, job: Job[F]) -> DutPlan:
        mode = plan_esp(job, job.end) if job.end else plan_mode(job.options, job.workload)
        return ForwarderPlan(
            job,
            mode.function,
            routes=mode.name not in ("l2xc", "l2bd"),
            # A restart would count from 1 again, and so use its IVs twice under one key.
            reset=None if job.end else RESTART,
            reconfiguration=None if job.end else mode.reconfiguration,
            session_table=mode.session_table,
            learns=mode.name == "l2bd",
            mode=mode,
        )

    def spare_buffers(self) -> int:
        return 0

    def settings(self) -> Message:
        """What nodrop-fwd's "configure" takes, beside the ports."""
        settings: Message = {"burn_cycles": 0 if self.placement.patches else self.options.burn or 0}
        if patches := self.placement.patches or self.plan.mode.patches:
            rules = [vars(p) | {"dst_mac": p.dst_mac and mac_hex(p.dst_mac)} for p in patches]
            return settings | {"mode": "steer", "patches": rules}
        next_hops = list(map(mac_hex, self.next_hop_macs))
        settings |= {"mode": self.plan.mode.name, "next_hops": next_hops, **self.plan.mode.settings}
        return settings | (esp_settings(self.plan.job.end) if self.plan.job.end else {})

    def launch(self) -> Program:
        placement, mode, end = self.placement, self.plan.mode, self.plan.job.end
        if not placement.patches:
            for feature, library in mode.libraries.items():
                require_libraries(placement.builds_on, f"the forwarder's {feature}", library)
        self._process = DataPlane(
            "nodrop-fwd",
            placement,
            table_mb=0 if placement.patches else mode.table_mb,
            spare_buffers=self.spare_buffers(),
            devices=crypto_arguments(self.options, end, placement) if end else (),
            ended=DutCrashed,
        )
        self.cleanup.callback(self._process.close)
        try:
            program = self._process.configure(**self.settings())
        except LabFault as fault:
            if self.options.crypto_cards and "found no crypto device" in str(fault):
                raise missing_cards(self.options, placement) from fault
            raise
        program.config = {"mode": "steer" if placement.patches else mode.name}
        if end:
            program.config["crypto"] = crypto_name(self.options, end)
        return program

    def counters(self) -> DutCounters:
        reply = self._process.request("counters")
        if reply["dropped"]["sequence_exhausted"]:
            # Its drops from here on would pass for loss, and a search would go on down.
            raise LabFault(
                "a tunnel has used up its 2^32 sequence numbers: use more tunnels, or less time"
            )
        counters = DutCounters(
            dropped=Counter(reply["dropped"]),
            received=sum(port["received"] for port in reply["ports"]),
            sent=sum(port["sent"] for port in reply["ports"]),
            busy_cycles=reply["busy_cycles"],
            total_cycles=reply["total_cycles"],
            by_worker=tuple(reply["received_by_worker"]),
        )
        for index, port in enumerate(reply["ports"]):
            errors = Counter({cause: port.get(cause, 0) for cause in ("rx_errors", "tx_errors")})
            counters += DutCounters(refused=port.get("rx_missed", 0), dropped=errors)
            counters = counters.count_full_ring(self.placement, index, port["tx_ring_full"])
        return counters

    def evidence(self) -> dict[str, int]:
        if not self.plan.job.end:
            return {}
        reply = self._process.request("counters")
        return {WRAPPED: reply["encrypted"], UNWRAPPED: reply["decrypted"]}

    @contextmanager
    def tap(self, port: int, frames: int) -> Iterator[list[bytes]]:
        self._process.request("sample", port=port, frames=frames)
        kept: list[bytes] = []
        yield kept
        kept += map(bytes.fromhex, self._process.request("sample", port=port, frames=0)["frames"])

    def count_sessions(self) -> int:
        return int(self._process.request("sessions")["count"])

    def clear_sessions(self) -> None:
        self._process.request("sessions", clear=True)

    forget_addresses = clear_sessions

    def reconfigure(self) -> None:
        routes = self.plan.mode.spare_routes(next(self.batches))
        self._process.request("add_routes", routes=[describe_routes(routes)])

    def check_alive(self) -> None:
        self._process.check_alive()
