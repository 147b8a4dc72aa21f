"""What the benchmarks of the data plane share."""

import os
import re
import signal
import time
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

import yaml

from nodrop.config.bundled import find_file
from nodrop.procedures.batch import plan_batch
from nodrop.testbed.lab import reserve


def plan(**flags):
    batch = plan_batch({"test": "mrr", **flags})
    return batch.topology, batch.scenarios[0]


@contextmanager
def started(**flags):
    topology, case = plan(**flags)
    with reserve(topology) as lab, lab.start(case) as bed:
        yield bed


@contextmanager
def placed(**flags):
    """The case, the tester's placement and the DUT's, with nothing started."""
    topology, case = plan(**flags)
    with reserve(topology) as lab, lab.place(case, lab.plan_cores(case, False)) as placements:
        yield case, *placements


def trex_topology(folder, flow_stats):
    """`local`, with the TRex of TREX_DIR as its tester."""
    document = yaml.safe_load(find_file("topologies", "local").read_text())
    document["nodes"]["tester"] |= {"driver": "trex", "trex_dir": os.environ["TREX_DIR"]}
    document["nodes"]["tester"]["trex"] = {"flow_stats": flow_stats}
    (file := Path(folder, "trex.yaml")).write_text(yaml.safe_dump(document, sort_keys=False))
    return file


def rate_pps(count, samples=5, sample_s=0.2):
    """The median rise of a counter, after a moment to warm up."""
    readings = []
    for _ in range(samples + 1):
        time.sleep(sample_s)
        readings.append((count(), time.monotonic()))
    return median((n - m) / (t - s) for (m, s), (n, t) in pairwise(readings))


def interleave(contenders, rounds):
    """Each one's rate in each round. The order flips, so that a drift favours none."""
    rates_pps = {name: [] for name in contenders}
    for number in range(rounds):
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            rates_pps[name].append(contenders[name]())
    return rates_pps


def verdict(is_met):
    return "met" if is_met else "MISSED"


def print_ratio(title, rates_pps, ours, peers, target=None):
    """Against the peer with the best median."""
    if len(rates_pps[ours]) < 2:
        print(f"{title}: not measured, since too few rounds had every contender at its limit")
        return
    peer = max(peers, key=lambda name: median(rates_pps[name]))
    ratios = [a / b for a, b in zip(rates_pps[ours], rates_pps[peer], strict=True)]
    low, _, high = quantiles(ratios)
    medians = ", ".join(f"{name} {median(rates_pps[name]) / 1e6:.2f}" for name in (ours, *peers))
    judged = f"; target {target}: {verdict(median(ratios) >= target)}" if target else ""
    print(
        f"{title}: {median(ratios):.2f} (quartiles {low:.2f} to {high:.2f}){judged}\n"
        f"    Mpps in {len(ratios)} rounds: {medians}",
        flush=True,
    )


def find_program(placement):
    """The /proc folder of the DPDK program, or the VPP, on a placement."""
    marks = (
        f"--file-prefix\0{Path(placement.scratch).name}\0",
        f"{placement.scratch}/startup.conf",
    )
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if any(mark in (process / "cmdline").read_text() for mark in marks):
                found.append(process)
    return next(
        each for each in found if re.search("librte_eal|libvlib", (each / "maps").read_text())
    )


def paused(stack, placement, measure):
    """Stops the placement's program. The function returned lets it run for one measurement."""
    pid = int(find_program(placement).name)

    def take_turn(*arguments):
        os.kill(pid, signal.SIGCONT)
        pps = measure(*arguments)
        os.kill(pid, signal.SIGSTOP)
        return pps

    stack.callback(os.kill, pid, signal.SIGCONT)
    os.kill(pid, signal.SIGSTOP)
    return take_turn
