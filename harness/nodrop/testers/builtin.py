"""nodrop-gen as the tester."""

import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from nodrop.config.units import MAX_LOAD_PPS
from nodrop.dpdk.dataplane import DataPlane
from nodrop.errors import CannotRun
from nodrop.hosts.leash import REPLY_TIMEOUT_S, Message
from nodrop.hosts.placement import Placement
from nodrop.testers.builtin_messages import describe_stream, read_esp_report, read_report
from nodrop.testers.interface import LinkState, Tester, Traits
from nodrop.testers.trial import Counts, Frames, LoadStep, TimedFrames, Trace, Traced, TrialPlan
from nodrop.traffic.binding import Traffic
from nodrop_results.run import Program

CATCH_UP_FACTOR = 1.5
# However long frames keep trickling in, the drain ends this much after its quiet time.
_MAX_EXTRA_DRAIN_S = 10
# A counted trial may take this many times its duration to send all of its frames.
_MAX_COUNTED_STRETCH = 10


class BuiltinTester(Tester):
    traits = Traits(
        scales_with_dut=True,
        default_workers=2,
        takes_one_port=True,
        counts_streams=True,
        counts_elsewhere=True,
        counts_esp=True,
        captures=True,
    )

    def __init__(self, placement: Placement) -> None:
        super().__init__(placement)
        self._opened = ExitStack()
        # With DPDK's drivers for these links, the tester saturates before a fast DUT does.
        is_virtual = {port.kind for port in placement.ports} in ({"memif"}, {"vhost"})
        needs_dpdk = any(port.listens or port.config.devargs for port in placement.ports)
        self._own_links = is_virtual and not needs_dpdk

    def open(self) -> Program:
        self._generator = DataPlane("nodrop-gen", self.placement, own_links=self._own_links)
        self._opened.callback(self._generator.close)
        program = self._generator.configure()
        program.config = {"catch_up_factor": CATCH_UP_FACTOR}
        return program

    def links(self) -> list[LinkState]:
        return [
            LinkState(
                port["link_up"],
                port.get("speed_mbps", 0) * 1e6 or None,
                port.get("driver", ""),
                port.get("link_drops", 0),
            )
            for port in self._generator.request("status")["ports"]
        ]

    def set_traffic(self, traffic: Traffic) -> None:
        self._traffic = traffic
        speeds_bps = [port.config.speed_bps for port in self.placement.ports]
        streams = [describe_stream(each, speeds_bps[each.tx_port]) for each in traffic.streams]
        self._generator.request("load", streams=streams, seed=traffic.seed)

    def start(self, plan: TrialPlan) -> None:
        self._ports_before = self._generator.request("status")["ports"]
        if spis := self._traffic.esp_spis:
            (stream,) = self._traffic.streams
            esp = {"port": stream.rx_port, "first_spi": spis[0], "tunnels": len(spis)}
            # Without tags, only a surplus shows that frames of an earlier trial were counted.
            self._start(replace(plan, full_drain=True), {"esp": esp})
        else:
            self._start(plan, {})

    def _start(self, plan: TrialPlan, more: Message) -> None:
        send_s = 1 + plan.duration_s * _MAX_COUNTED_STRETCH if plan.counted else plan.duration_s
        drain_s = plan.drain_s + _MAX_EXTRA_DRAIN_S
        self._timeout_s = send_s + drain_s + REPLY_TIMEOUT_S
        self._generator.request(
            "start",
            steps=[
                {
                    "frames": step.stream_frames(self._traffic.workload),
                    "duration_s": step.duration_s,
                }
                for step in plan.steps
            ],
            send_s=send_s,
            quiet_s=plan.drain_s,
            drain_s=drain_s,
            full_drain=plan.full_drain,
            catch_up_factor=CATCH_UP_FACTOR,
            max_pps=plan.line_rate_pps or MAX_LOAD_PPS,
            latency=plan.latency,
            timeline=plan.timeline,
            answer=self.answer is not None,
            **more,
        )

    def wait(self) -> Counts:
        report = self._serve_until_done(self._timeout_s)
        read = read_esp_report if self._traffic.esp_spis else read_report
        return read(report, self._traffic.streams, self._ports_before)

    def trace(self, trace: Trace) -> Traced | None:
        if self._traffic.esp_spis:
            return None
        positions = trace.positions
        starts = np.flatnonzero(np.diff(positions, prepend=positions[0]) != 1)
        runs = np.column_stack((positions[starts], np.diff(starts, append=len(positions))))
        step = LoadStep(trace.load_pps, len(positions) / trace.load_pps)
        plan = TrialPlan((step,), counted=True, drain_s=trace.drain_s)
        self._start(plan, {"trace": {"stream": trace.direction, "runs": runs.tolist()}})
        samples: list[Message] = []
        report = self._serve_until_done(self._timeout_s, samples)
        frames = [(s["is_test_frame"], (s["port"], bytes.fromhex(s["bytes"]))) for s in samples]
        return Traced(
            sent=report["streams"][trace.direction]["sent"],
            returned=np.frombuffer(report["returned"].encode(), np.uint8) == ord("1"),
            sending_s=report["last_sent_s"],
            test_frames=[frame for is_test_frame, frame in frames if is_test_frame],
            other_frames=[frame for is_test_frame, frame in frames if not is_test_frame],
        )

    def answer_neighbours(self, frames: Frames, duration_s: float) -> None:
        self._generator.request("listen", duration_s=duration_s)
        for port, frame in frames:
            self._send(port, frame)
        self._serve_until_done(duration_s + REPLY_TIMEOUT_S)

    def _send(self, port: int, frame: bytes) -> None:
        self._generator.request("send", port=port, bytes=frame.hex())

    def _serve_until_done(self, timeout_s: float, heard: list[Message] | None = None) -> Message:
        deadline = time.monotonic() + timeout_s
        while True:
            event = self._generator.next_event(max(0, deadline - time.monotonic()))
            if event["event"] != "frame":
                return event
            if heard is not None:
                heard.append(event)
            if self.answer and (reply := self.answer(event["port"], bytes.fromhex(event["bytes"]))):
                self._send(event["port"], reply)

    def start_capture(self, frames: int) -> None:
        self._capture_frames = frames
        self._generator.request("capture", frames=frames)

    def captured(self, port: int) -> tuple[TimedFrames, TimedFrames]:
        def earliest(frames: list[tuple[int, str]]) -> TimedFrames:
            """Each worker has kept its own first frames."""
            frames = sorted(frames, key=lambda frame: frame[0])[: self._capture_frames]
            return [(time_ns, bytes.fromhex(text)) for time_ns, text in frames]

        kept = self._generator.request("captured", port=port)
        return earliest(kept["sent"]), earliest(kept["received"])

    def unplug(self) -> None:
        if not self._own_links and any(port.kind == "memif" for port in self.placement.ports):
            raise CannotRun("DPDK's memif driver, which a port's devargs select, cannot reconnect")

    def replug(self) -> None:
        self._generator.request("reconnect")

    def stop(self) -> None:
        self._generator.request("stop")

    def close(self) -> None:
        self._opened.close()
