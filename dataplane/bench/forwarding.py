"""The forwarder beside testpmd and l3fwd on one core, on memif and on a link that costs little.

That link is the pcap driver's `infinite_rx`: it copies frames from memory, and drops what is sent.
All contenders are started, and then take short turns while the others are stopped: a shared
machine changes its speed faster than a program starts.
"""

import argparse
import random
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from _common import interleave, paused, plan, print_ratio
from dpkt import in_cksum, pcap

from nodrop.duts import DUTS, l3fwd
from nodrop.testbed.lab import reserve
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop.traffic.binding import bind

# With 2M routes, these frames reach nearly every cache line of the table.
SCALE_FRAMES = 65_000
TURN_S = 0.1
TURNS = 8
OVERLOAD_PPS = 80e6
# With the headroom, as the forwarder's are on memif.
SMALL_BUFFER_BYTES = 256
TESTPMDS = [f"testpmd:args=--mbuf-size={SMALL_BUFFER_BYTES} --burst={n}" for n in (32, 64)]
L3FWDS = ["l3fwd-small:lookup=lpm", "l3fwd-small:lookup=fib", "l3fwd-em"]


class SmallBuffers(l3fwd.L3fwd):
    """Without hugepages, buffers of 2 KB have a page each, and so compete for one cache set."""

    def _build(self):
        edit = f"{l3fwd._EDIT}s/RTE_MBUF_DEFAULT_BUF_SIZE/{SMALL_BUFFER_BYTES}/\n"
        with patch.object(l3fwd, "_EDIT", edit):
            return super()._build()


class ExactMatch(SmallBuffers):
    """l3fwd's third lookup, which needs a rule for each flow."""

    def launch(self):
        self.options = self.options.model_copy(update={"lookup": "em"})
        return super().launch()

    def _rule_files(self, numbers):
        profile = self.plan.job.workload.profile
        ports = f"{profile.dst_port} {profile.src_port} 17"
        rules = {"ip4": f"R192.0.2.1 192.0.2.2 {ports} 0\n", "ip6": f"R::1 ::2 {ports} 0\n"}
        rules[profile.protocol] = "".join(
            f"R{profile.ips[side] + flow} {profile.ips[1 - side]} {ports} {numbers[side]}\n"
            for side in (0, 1)
            for flow in range(profile.flows)
        )
        files = [f"--rule_ipv{key[-1]}={self.put(key, text)}" for key, text in rules.items()]
        # It fills only one table.
        return [*files, "--ipv6"] if profile.protocol == "ip6" else files


DUTS.update({"l3fwd-small": SmallBuffers, "l3fwd-em": ExactMatch})


def write_capture(file, direction, frames):
    rng = random.Random(direction.tx_port)
    with Path(file).open("wb") as opened:
        writer = pcap.Writer(opened)
        for number in range(frames):
            frame = bytearray(direction.templates[0])
            for field in direction.fields:
                place = slice(field.offset, field.offset + field.width)
                value = field.value(rng.randrange(field.count) if field.random else number)
                word = int.from_bytes(frame[place]) & ~field.mask | value << field.shift
                frame[place] = word.to_bytes(field.width)
            for ip in (each.ip_offset for each in direction.checksums if each.kind == "ip4"):
                frame[ip + 10 : ip + 12] = bytes(2)
                frame[ip + 10 : ip + 12] = in_cksum(frame[ip : ip + 20]).to_bytes(2)
            writer.writepkt(frame, 0)


@contextmanager
def started_on_pcap(lab, case, frames):
    """Gives the DUT's placement, and the DUT."""
    with lab.place(case, lab.plan_cores(case, False)) as (tester, sut):
        macs = [tuple(port.mac for port in each.ports) for each in (tester, sut)]
        traffic, ports = bind(case.workload, *macs), []
        for port, direction in zip(sut.ports, traffic.streams, strict=True):
            file = f"{sut.scratch}/{port.name}.pcap"
            write_capture(file, direction, frames or case.profile.flows)
            config = {"devargs": f"rx_pcap={file},infinite_rx=1", "rx_descriptors": frames}
            ports.append(replace(port, kind="pcap", config=port.config.model_copy(update=config)))
        dut = case.plan.start(replace(sut, ports=tuple(ports)), macs[0])
        try:
            yield sut, dut
        finally:
            dut.stop()


@contextmanager
def on_pcap(lab, case, frames):
    """Gives the DUT's placement, and a function that measures its rate."""
    with started_on_pcap(lab, case, frames) as (sut, dut):

        def measure():
            before, began = dut.counters(), time.monotonic()
            time.sleep(TURN_S)
            added, took_s = dut.counters() - before, time.monotonic() - began
            assert added.sent > 0.99 * added.received
            return added.sent / took_s

        yield sut, measure


@contextmanager
def on_memif(lab, case, _):
    def measure():
        """None if the DUT was not the limit."""
        trial = bed.trial(TrialPlan((LoadStep(OVERLOAD_PPS, TURN_S),), drain_s=0.02), "mrr")
        assert not trial.misdelivered, "the DUT found no route"
        return trial.forwarded_pps if trial.ledger.refused else None

    with lab.start(case) as bed:
        yield bed.dut_placements[0], measure


def race(link, contenders, starts, frames=None):
    """`contenders` has a DUT and a profile for each name. A round counts if all were the limit."""
    rates_pps = defaultdict(list)
    for _ in range(starts):
        with reserve(plan()[0]) as lab, ExitStack() as stack:
            turns = {}
            for name, (dut, profile) in contenders.items():
                case = plan(dut=dut, profile=profile)[1]
                turns[name] = paused(stack, *stack.enter_context(link(lab, case, frames)))
                turns[name]()  # to warm up
            for of_round in zip(*interleave(turns, TURNS).values(), strict=True):
                if None not in of_round:
                    for name, pps in zip(turns, of_round, strict=True):
                        rates_pps[name].append(pps)
    return rates_pps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    starts = parser.parse_args().starts
    for title, link in (("pcap", on_pcap), ("memif", on_memif)):
        for mode, profile, peers, target in (
            ("l2xc", "ip4", TESTPMDS, 1.0),
            ("ip4", "ip4", L3FWDS, 1.15),
            ("ip6", "ip6", L3FWDS, 1.15),
        ):
            ours = f"forwarder:mode={mode}"
            rates_pps = race(link, {dut: (dut, profile) for dut in (ours, *peers)}, starts)
            print_ratio(f"{title}, {mode}", rates_pps, ours, peers, target)

        scales = {name: ("forwarder:mode=ip4", name) for name in ("ip4-scale2m-random", "ip4")}
        rates_pps = race(link, scales, starts, SCALE_FRAMES)
        print_ratio(f"{title}, 2M routes against 2", rates_pps, "ip4-scale2m-random", ["ip4"], 0.5)


if __name__ == "__main__":
    main()
