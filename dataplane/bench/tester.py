"""The built-in tester: how well it keeps to a load, what a trial costs, and how much it offers.

TREX_DIR adds what a trial with a real TRex costs. trex_rates.py compares what the two offer.
"""

import os
import time
from contextlib import ExitStack
from statistics import median
from tempfile import TemporaryDirectory

from _common import interleave, placed, print_ratio, rate_pps, started, trex_topology, verdict

from nodrop.duts import parse_dut
from nodrop.testers.trial import LoadStep, TrialPlan

ROUNDS = 7


def accuracy():
    overheads_s = []
    with started() as bed:
        for load_pps in (18e3, 200e3, 1e6, 3e6):
            errors = []
            for _ in range(9):
                before = time.monotonic()
                trial = bed.trial(TrialPlan((LoadStep(load_pps, 0.5),), drain_s=0), "trial")
                overheads_s.append(time.monotonic() - before - 0.5)
                errors.append(abs(trial.offered_pps / load_pps - 1))
            print(
                f"asked for {load_pps / 1e6:g} Mpps: off by {median(errors):.4%} in the median "
                f"trial, and {max(errors):.4%} at worst; "
                f"target 0.1%: {verdict(median(errors) <= 0.001)}"
            )
    print(
        f"a trial costs {median(overheads_s) * 1e3:.1f} ms beyond its duration and drain in the "
        f"median, and {max(overheads_s) * 1e3:.1f} ms at worst; "
        f"target 30 ms: {verdict(median(overheads_s) <= 0.03)}"
    )


def trex_cost(topology):
    heavy = {"profile": "ip4-scale200k", "frame_size": "imix"}
    for name, flags in (("64 B", {}), ("IMIX, 200k routes", heavy)):
        with started(topology=topology, **flags) as bed:
            for latency in (False, True):
                costs_s = []
                for _ in range(15):
                    before = time.monotonic()
                    bed.tester.start(TrialPlan((LoadStep(100e3, 0.2),), latency=latency))
                    drain_s = bed.tester.wait().drain_s
                    costs_s.append(time.monotonic() - before - 0.2 - drain_s)
                title = f"{name}, with latency" if latency else name
                print(
                    f"a TRex trial ({title}) costs {median(costs_s):.3f} s in the median, and "
                    f"{max(costs_s):.3f} s at worst; "
                    f"target 0.2 s: {verdict(median(costs_s) <= 0.2)}"
                )


def taken_from_generator():
    """Only frames that the forwarder took count: more may be offered, and refused."""
    with started() as bed:
        bed.tester.start(TrialPlan((LoadStep(100e6, 3),), drain_s=0))
        pps = rate_pps(lambda: bed.duts[0].counters().received)
        bed.tester.stop()
        bed.tester.wait()
        return pps


def taken_from_flowgen():
    with placed() as (case, tester, sut), ExitStack() as stack:
        text = "testpmd:args=--forward-mode=flowgen --txpkts=60 --burst=64"
        flowgen = parse_dut(text, case.topology).plan(case.workload, case.topology, 1)
        macs = tuple(port.mac for port in sut.ports)
        forwarder = case.plan.start(sut, macs)
        stack.callback(flowgen.start(tester, macs).stop)
        stack.callback(forwarder.stop)
        return rate_pps(lambda: forwarder.counters().received)


def main():
    accuracy()
    if "TREX_DIR" in os.environ:
        with TemporaryDirectory() as folder:
            trex_cost(trex_topology(folder, flow_stats=True))
    else:
        print("a TRex trial's cost: not measured. Set TREX_DIR to the folder that holds t-rex-64")
    testers = {"nodrop-gen": taken_from_generator, "flowgen": taken_from_flowgen}
    rates_pps = interleave(testers, ROUNDS)
    print_ratio("offered on memif, against flowgen", rates_pps, "nodrop-gen", ["flowgen"], 1.0)


if __name__ == "__main__":
    main()
