"""DPDK's testpmd as the DUT."""

from typing import Literal

from nodrop.config.sizes import FCS_BYTES
from nodrop.config.topology import Arguments
from nodrop.duts.base import Options
from nodrop.duts.process import READY_TIMEOUT_S, ProcessDut
from nodrop.hosts.eal import STANDARD_FRAME_BYTES, eal_arguments, plan_buffers, port_numbers
from nodrop.hosts.tools import find_tool
from nodrop_results.run import Program

_HEADROOM_BYTES = 128


class TestpmdOptions(Options):
    mode: Literal["io", "mac"] = "io"
    program: str = "dpdk-testpmd"
    args: Arguments = []


class Testpmd(ProcessDut[TestpmdOptions]):
    options_model = TestpmdOptions
    summary = "DPDK's testpmd"

    @property
    def function(self) -> str:
        return f"testpmd-{self.options.mode}"

    @property
    def routes(self) -> bool:
        return self.options.mode == "mac"

    def launch(self) -> Program:
        placement, workers = self.placement, len(self.placement.cpus)
        buffers = plan_buffers(placement)
        # Its start-up messages would otherwise wait in a buffer.
        argv = ["stdbuf", "-oL", find_tool(placement.machine, self.options.program, "dpdk-dev")]
        argv += [*eal_arguments(placement, buffers.memory_mb), "--"]
        argv += [f"--forward-mode={self.options.mode}", f"--nb-cores={workers}"]
        argv += [f"--rxq={workers}", f"--txq={workers}"]
        argv += [f"--rxd={buffers.rx_descriptors}", f"--txd={buffers.tx_descriptors}"]
        argv += [f"--total-num-mbufs={buffers.count}"]
        argv += [f"--mbuf-size={buffers.data_bytes + _HEADROOM_BYTES}"]
        argv += ["--no-lsc-interrupt", "--no-flush-rx", "--no-mlockall"]
        on_nic = any(port.kind == "pci" for port in placement.ports)
        if on_nic and placement.frame_bytes > STANDARD_FRAME_BYTES:
            argv += [f"--max-pkt-len={placement.frame_bytes + FCS_BYTES}"]
        for number, mac in zip(port_numbers(placement), self.next_hop_macs, strict=True):
            argv += [f"--eth-peer={number},{mac}"]
        process = self.spawn("testpmd", argv + self.options.args)
        # It then waits for the tester's end of the links. Polling memif before that can crash.
        process.wait_for_log("^(Checking link statuses|Press enter to exit)", READY_TIMEOUT_S)
        return Program(name="testpmd", version=self.watch_telemetry(forwards_all=True) or "")
