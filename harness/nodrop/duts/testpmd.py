"""DPDK's testpmd as the DUT."""

import re
from dataclasses import replace
from typing import Literal

from nodrop.config.sizes import FCS_BYTES
from nodrop.config.topology import Arguments
from nodrop.dpdk.eal import STANDARD_FRAME_BYTES, Buffers, eal_arguments, plan_buffers, port_numbers
from nodrop.duts.dpdk_program import DpdkProgram
from nodrop.duts.driver import RESTART
from nodrop.duts.images import ImageOptions
from nodrop.duts.plan import DutPlan, Job
from nodrop.errors import LabFault
from nodrop.hosts.tools import find_tool
from nodrop_results.run import Program

_HEADROOM_BYTES = 128
_RING_REFUSED = re.compile(r"Invalid value for nb_(rx|tx)_desc\(=\d+\), should be: <= (\d+)")


class TestpmdOptions(ImageOptions):
    mode: Literal["io", "mac"] = "io"
    program: str = "dpdk-testpmd"
    args: Arguments = []


class Testpmd(DpdkProgram[TestpmdOptions]):
    options_model = TestpmdOptions
    summary = "DPDK's testpmd"

    @classmethod
    def make_plan(cls, job: Job[TestpmdOptions]) -> DutPlan:
        mode = job.options.mode
        return DutPlan(job, f"testpmd-{mode}", routes=mode == "mac", reset=RESTART)

    def launch(self) -> Program:
        planned = buffers = plan_buffers(self.placement)
        while True:
            try:
                self._start(buffers)
                break
            except LabFault:
                if (fitted := _fit_rings(buffers, self.log)) == buffers:
                    raise
                buffers = fitted
                self.make_way()
                self.enter_container()
        program = Program(name="testpmd", version=self.watch_telemetry(forwards_all=True) or "")
        if buffers != planned:
            program.config["rx_descriptors"] = buffers.rx_descriptors
            program.config["tx_descriptors"] = buffers.tx_descriptors
        return program

    def _start(self, buffers: Buffers) -> None:
        placement, workers = self.placement, len(self.placement.cpus)
        program = find_tool(placement.installed_on, self.options.program, "dpdk-dev")
        argv = [f"--forward-mode={self.options.mode}", f"--nb-cores={workers}"]
        argv += [f"--rxq={workers}", f"--txq={workers}"]
        argv += [f"--rxd={buffers.rx_descriptors}", f"--txd={buffers.tx_descriptors}"]
        argv += [f"--total-num-mbufs={buffers.count}"]
        argv += [f"--mbuf-size={buffers.data_bytes + _HEADROOM_BYTES}"]
        argv += ["--no-lsc-interrupt", "--no-flush-rx", "--no-mlockall"]
        if placement.has_nic and placement.frame_bytes > STANDARD_FRAME_BYTES:
            argv += [f"--max-pkt-len={placement.frame_bytes + FCS_BYTES}"]
        for number, mac in zip(port_numbers(placement), self.next_hop_macs, strict=True):
            argv += [f"--eth-peer={number},{mac}"]
        # It then waits for the tester's end of the links. Polling memif before that can crash.
        ready = "^(Checking link statuses|Press enter to exit)"
        eal = eal_arguments(placement, buffers.memory_mb)
        self.spawn_until(ready, "testpmd", program, eal, argv + self.options.args)


def _fit_rings(buffers: Buffers, log: str) -> Buffers:
    """testpmd does not fit its rings to a port, and only its refusal tells the port's limit.

    ENA, for one, has at most 1024 transmit descriptors. Rings only shrink, so the tries end.
    """
    most = {ring: int(size) for ring, size in _RING_REFUSED.findall(log)}
    return replace(
        buffers,
        rx_descriptors=min(buffers.rx_descriptors, most.get("rx", buffers.rx_descriptors)),
        tx_descriptors=min(buffers.tx_descriptors, most.get("tx", buffers.tx_descriptors)),
    )
