"""Each mode's own cycles a frame, beside testpmd's, l3fwd's and, with VPP_DIR, VPP's.

The contenders take turns on one core, overloaded, while `perf` samples where each one is. A
program's own cycles are those of the time stamp counter that it spends in user space, outside the
link's driver. `burn` adds a known number of them, which checks the method.
"""

import argparse
import os
import re
import signal
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median, quantiles

from _common import find_program, interleave, paused, plan, verdict
from forwarding import L3FWDS, OVERLOAD_PPS, TESTPMDS, started_on_pcap

from nodrop.duts import DUTS
from nodrop.duts.forwarder import Forwarder
from nodrop.testbed.lab import reserve
from nodrop.testers.trial import LoadStep, TrialPlan

TARGET = 0.7
TURN_S = 0.3
TURNS = 6
SETTLE_S = 0.02
# A sample costs tens of microseconds in a VM, which would inflate every figure if they came faster.
SAMPLE_S = 400e-6
BURN_CYCLES = 100
# The driver copies frames, takes and frees their buffers, and looks up thread-local variables.
# A NIC would also find each frame's type, so l3fwd is not charged for doing that itself.
DRIVER = re.compile(
    r"librte_net_(pcap|memif)|librte_mempool|librte_mbuf|memif_plugin|ld-linux|memmove|memcpy"
    r"|parse_ptype"
)


@dataclass(frozen=True)
class Turn:
    """A time, by the monotonic clock, in which a contender forwarded as fast as it could."""

    began: float
    ended: float
    pps: float


class WithoutVectors(Forwarder):
    def launch(self):
        node = self.placement.node.model_copy(
            update={"extra_args": ["--force-max-simd-bitwidth=64"]}
        )
        self.placement = replace(self.placement, node=node)
        return super().launch()


@contextmanager
def on_pcap(lab, case):
    with started_on_pcap(lab, case, None) as (sut, dut):

        def take_turn():
            before, began = dut.counters(), time.monotonic()
            time.sleep(TURN_S)
            added, ended = dut.counters() - before, time.monotonic()
            assert added.sent > 0.99 * added.received
            return Turn(began, ended, added.sent / (ended - began))

        yield sut, take_turn


@contextmanager
def on_memif(lab, case):
    def take_turn():
        """None if the DUT dropped frames, or had time to spare: idle polls would pass for work."""
        duration_s = TURN_S + 2 * SETTLE_S
        bed.tester.start(TrialPlan((LoadStep(OVERLOAD_PPS, duration_s),), drain_s=SETTLE_S))
        began = time.monotonic() + SETTLE_S
        counts = bed.tester.wait()
        taken = sum(direction.sent for direction in counts.directions) - counts.refused
        received = sum(direction.received for direction in counts.directions)
        if counts.refused < 0.05 * taken or received < 0.99 * taken:
            return None
        return Turn(began, began + TURN_S, taken / duration_s)

    with lab.start(case) as bed:
        yield bed.dut_placements[0], take_turn


@contextmanager
def sampled(placement, samples):
    """On leaving, `samples` has the time and the place of each one."""
    file = f"{placement.scratch}/perf.data"
    record = ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event", "-o", file]
    record += ["-e", "cpu-clock:u", "-c", str(round(SAMPLE_S * 1e9)), "-k", "CLOCK_MONOTONIC"]
    record += ["--control", "fd:0,1", "--delay", "-1", "-p", find_program(placement).name]
    with subprocess.Popen(record, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as perf:
        try:
            print("enable", file=perf.stdin, flush=True)
            assert perf.stdout.readline() == "ack\n", "perf cannot sample here"
            yield
        finally:
            perf.send_signal(signal.SIGINT)
            perf.wait()
    text = subprocess.check_output(
        ["perf", "script", "-i", file, "-F", "time,ip,sym,dso"], text=True
    )
    for time_s, symbol, library in re.findall(r"([\d.]+): +\w+ (.*) \((.*)\)", text):
        samples.append((float(time_s), f"{Path(library).name} {symbol}"))


def clock_hz():
    """Of the time stamp counter, as the kernel found it."""
    return float(re.search(r"bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text(), re.I)[1]) * 5e5


def cycles_by_place(turn, samples):
    """What a frame cost in each function."""
    frames = turn.pps * (turn.ended - turn.began)
    each = SAMPLE_S * clock_hz() / frames
    places = Counter(place for time_s, place in samples if turn.began <= time_s < turn.ended)
    assert places, "perf took no sample in a turn"
    return {place: count * each for place, count in places.items()}


def own(cycles):
    return sum(spent for place, spent in cycles.items() if not DRIVER.search(place))


def race(link, duts, profile, starts):
    """For each DUT, `cycles_by_place` of each round in which all of them were overloaded."""
    found = defaultdict(list)
    for _ in range(starts):
        samples = {dut: [] for dut in duts}
        with reserve(plan()[0]) as lab, ExitStack() as stack:
            takers = {}
            for dut in duts:
                placement, take = stack.enter_context(link(lab, plan(dut=dut, profile=profile)[1]))
                stack.enter_context(sampled(placement, samples[dut]))
                takers[dut] = paused(stack, placement, take)
                takers[dut]()  # to warm up
            turns = interleave(takers, TURNS)
        for of_round in filter(all, zip(*turns.values(), strict=True)):
            for dut, turn in zip(duts, of_round, strict=True):
                found[dut].append(cycles_by_place(turn, samples[dut]))
    return found


def report(title, found, target, show_places):
    if min(map(len, found.values()), default=0) < 2:
        print(f"{title}: not measured, since too few rounds had every contender at its limit")
        return
    cycles = {dut: list(map(own, rounds)) for dut, rounds in found.items()}
    ours, *peers = cycles
    line = f"{title}, {len(cycles[ours])} rounds"
    if peers:
        best = min(peers, key=lambda dut: median(cycles[dut]))
        low, ratio, high = quantiles(a / b for a, b in zip(cycles[ours], cycles[best], strict=True))
        line += f": {ratio:.2f} of the best peer's (quartiles {low:.2f} to {high:.2f})"
        line += f"; target {target}: {verdict(ratio <= target)}" if target else ""
    print(line)
    for dut, rounds in found.items():
        whole = median(sum(each.values()) for each in rounds)
        print(f"    {median(cycles[dut]):6.1f} own cycles of {whole:5.1f}: {dut}", flush=True)
        if show_places:
            for place, spent in sum(map(Counter, rounds), Counter()).most_common(10):
                note = " (driver)" if DRIVER.search(place) else ""
                print(f"{spent / len(rounds):20.1f} {place}{note}")


def check_method(starts):
    duts = [f"forwarder:mode=ip4,burn={cycles}" for cycles in (BURN_CYCLES, 2 * BURN_CYCLES)]
    less, more = race(on_pcap, duts, "ip4", starts).values()
    added = median(own(b) - own(a) for a, b in zip(less, more, strict=True))
    print(f"{BURN_CYCLES} cycles more that are burnt on each frame read as {added:.1f}")


def cases(vpp):
    """A name, our DUT, a profile, the peers on any link, and those that need memif."""

    def on_vpp(options):
        return [f"vpp:prefix={vpp},{options}"] if vpp else []

    yield "l2xc", "mode=l2xc", "ip4", TESTPMDS, on_vpp("mode=l2xc")
    yield "l2bd", "mode=l2bd", "l2", [], on_vpp("mode=l2bd")
    for mode in ("ip4", "ip6"):
        yield mode, f"mode={mode}", mode, L3FWDS, on_vpp(f"mode={mode}")
    # l3fwd has too little room for so many IPv6 routes.
    for mode, peers in (("ip4", ["l3fwd-small:lookup=fib"]), ("ip6", [])):
        profile = f"{mode}-scale:flows=10k,order=random"
        yield f"{mode}-scale", f"mode={mode}", profile, peers, on_vpp(f"mode={mode}")
    yield "vectors", "mode=ip4", "ip4", ["without-vectors:mode=ip4"], []
    yield "acl", "mode=ip4,acl=50", "ip4", [], on_vpp("mode=ip4,acl=50")
    yield "nat44", "mode=nat44", "nat44-64k", [], []
    yield "gtpu", "mode=gtpu", "gtpu", [], []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="only these, such as ip4")
    parser.add_argument("--link", choices=("memif", "pcap"), default="memif")
    parser.add_argument("--starts", type=int, default=2)
    parser.add_argument("--places", action="store_true", help="show the costliest functions")
    given = parser.parse_args()
    DUTS["without-vectors"] = WithoutVectors
    if "VPP_DIR" not in os.environ:
        print("VPP's cycles: not measured. Set VPP_DIR to the folder that holds bin/vpp")
    if not given.cases or "method" in given.cases:
        check_method(given.starts)
    for name, options, profile, peers, memif_peers in cases(os.environ.get("VPP_DIR")):
        if given.cases and name not in given.cases:
            continue
        link = on_memif if given.link == "memif" else on_pcap
        duts = [f"forwarder:{options}", *peers, *(memif_peers if link is on_memif else [])]
        found = race(link, duts, profile, given.starts)
        report(f"{given.link}, {name}", found, None if name == "vectors" else TARGET, given.places)


if __name__ == "__main__":
    main()
