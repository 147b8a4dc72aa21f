"""The forwarder beside testpmd and l3fwd on one core, on memif and on a link that costs little.

That link is the pcap driver's `infinite_rx`: it copies frames from memory, and drops what is sent.
"""

import argparse
import random
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from _common import interleave, placed, print_ratio, rate_pps
from dpkt import in_cksum, pcap

import nodrop
from nodrop.config.traffic import make_traffic
from nodrop.duts import DUTS
from nodrop.duts.l3fwd import L3fwd

# With 2M routes, these frames reach nearly every cache line of the table.
SCALE_FRAMES = 65_000


class ExactMatch(L3fwd):
    """l3fwd's third lookup, which needs a rule for each flow."""

    def __init__(self, options, profile):
        super().__init__(options, profile)
        self.options = options.model_copy(update={"lookup": "em"})

    def _rule_files(self, numbers):
        profile, ports = self.profile, f"{self.profile.dst_port} {self.profile.src_port} 17"
        rules = {"ip4": f"R192.0.2.1 192.0.2.2 {ports} 0\n", "ip6": f"R::1 ::2 {ports} 0\n"}
        rules[profile.protocol] = "".join(
            f"R{profile.ips[side] + flow} {profile.ips[1 - side]} {ports} {numbers[side]}\n"
            for side in (0, 1)
            for flow in range(profile.flows)
        )
        return [f"--rule_ipv{key[-1]}={self.put(key, text)}" for key, text in rules.items()]


def write_capture(file, profile, direction, frames):
    (field,), rng = direction.fields, random.Random(direction.tx_port)
    with Path(file).open("wb") as opened:
        writer = pcap.Writer(opened)
        for number in range(frames):
            frame = bytearray(direction.templates[0])
            place = slice(field.offset, field.offset + field.width)
            step = rng.randrange(field.count) if field.random else number % field.count
            frame[place] = (int.from_bytes(frame[place]) + step).to_bytes(field.width)
            if profile.protocol == "ip4":
                frame[24:26] = bytes(2)
                frame[24:26] = in_cksum(frame[14:34]).to_bytes(2)
            writer.writepkt(frame, 0)


def on_pcap(dut, profile, frames=None):
    with placed(dut=dut, profile=profile) as (case, tester, sut):
        macs = [tuple(port.mac for port in each.ports) for each in (tester, sut)]
        traffic, ports = make_traffic(case.profile, case.sizes, *macs), []
        for port, direction in zip(sut.ports, traffic.directions, strict=True):
            file = f"{sut.scratch}/{port.name}.pcap"
            write_capture(file, case.profile, direction, frames or case.profile.flows)
            config = {"devargs": f"rx_pcap={file},infinite_rx=1", "rx_descriptors": frames}
            ports.append(replace(port, kind="pcap", config=port.config.model_copy(update=config)))
        program = case.dut.make(case.profile)
        try:
            program.start(replace(sut, ports=tuple(ports)), macs[0])
            pps = rate_pps(lambda: program.counters().sent)
            assert program.counters().sent > 0.99 * program.counters().received
            return pps
        finally:
            program.stop()


def on_memif(dut, profile):
    with TemporaryDirectory() as out:
        (result,) = nodrop.measure("mrr", dut=dut, profile=profile, quick=True, out=out).results
    assert result.mrr.limited_by == "dut", result.mrr.evidence
    return result.mrr.pps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--links", default="pcap,memif")
    arguments = parser.parse_args()
    DUTS["l3fwd-em"] = ExactMatch
    l3fwds = ["l3fwd:lookup=lpm", "l3fwd:lookup=fib", "l3fwd-em"]
    for link in arguments.links.split(","):
        measure, cheap = {"pcap": on_pcap, "memif": on_memif}[link], link == "pcap"
        for mode, profile, peers, target in (
            ("l2xc", "ip4", ["testpmd", "testpmd:args=--burst=64"], 1.0),
            ("ip4", "ip4", l3fwds, cheap and 1.15),
            ("ip6", "ip6", l3fwds, cheap and 1.15),
        ):
            ours = f"forwarder:mode={mode}"
            duts = {dut: partial(measure, dut, profile) for dut in (ours, *peers)}
            print_ratio(f"{link}, {mode}", interleave(duts, arguments.rounds), ours, peers, target)

        extra = {"frames": SCALE_FRAMES} if cheap else {}
        scales = {
            profile: partial(measure, "forwarder:mode=ip4", profile, **extra)
            for profile in ("ip4-scale2m-random", "ip4")
        }
        rates_pps = interleave(scales, arguments.rounds)
        print_ratio(f"{link}, 2M routes against 2", rates_pps, "ip4-scale2m-random", ["ip4"], 0.5)


if __name__ == "__main__":
    main()
