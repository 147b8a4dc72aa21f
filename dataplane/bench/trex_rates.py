"""What the TRex of TREX_DIR offers on memif: by its own client, and through nodrop.

The built-in tester runs beside them. Each contender has a forwarder, which counts what it takes.
They take turns on the same two cores, and meanwhile the programs that poll are stopped.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from _common import interleave, paused, plan, print_ratio, trex_topology

from nodrop.testbed.lab import reserve
from nodrop.testers.trex import connection, server
from nodrop.testers.trial import LoadStep, TrialPlan

ROUNDS = 4
SETTLE_S = 0.1
TURN_S = 0.3
FRAMES = ("fixed", "cached", "computed")
TREX_LOAD_PPS = 40e6
GENERATOR_LOAD_PPS = 100e6


def taken_pps(bed):
    """What the forwarder takes from the tester, and what the tester has room to take back."""
    time.sleep(SETTLE_S)
    before, began = bed.duts[0].counters(), time.monotonic()
    time.sleep(TURN_S)
    added, took_s = bed.duts[0].counters() - before, time.monotonic() - began
    return {"offered": added.received / took_s, "returned": added.sent / took_s}


def through_nodrop(bed, load_pps):
    bed.tester.start(TrialPlan((LoadStep(load_pps, 3),), drain_s=0))
    pps = taken_pps(bed)
    bed.tester.stop()
    bed.tester.wait()
    return pps


@contextmanager
def as_it_comes():
    """A server that starts meanwhile has its usual priorities, and memif its usual buffers."""
    config = server.server_config

    def with_usual_buffers(placement, **mode):
        made = config(placement, **mode)
        return made | {
            "interfaces": [re.sub(r",bsize=\d+", "", text) for text in made["interfaces"]]
        }

    with (
        patch.object(server, "server_config", with_usual_buffers),
        patch.object(connection, "is_low_end", return_value=False),
    ):
        yield


def start_client(stack, bed):
    """It takes the server's ports over from nodrop, in the server's network namespace."""
    argv = [
        sys.executable,
        "-Wignore",
        str(Path(__file__).with_name("_trex_client.py")),
        os.environ["TREX_DIR"],
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return stack.enter_context(subprocess.Popen(bed.tester._namespace.command(argv), **pipes))


def by_own_client(bed, client, **settings):
    print(json.dumps(settings), file=client.stdin, flush=True)
    assert client.stdout.readline() == "started\n"
    pps = taken_pps(bed)
    print(file=client.stdin, flush=True)
    assert client.stdout.readline() == "stopped\n"
    return pps


def own_name(frames, flow_stats):
    return f"own client ({frames}, flow statistics)" if flow_stats else f"own client ({frames})"


def nodrop_name(flow_stats):
    return f"through nodrop ({'flow statistics' if flow_stats else 'port counters'})"


TARGETS = {nodrop_name(False): 0.9, nodrop_name(True): 0.9, "nodrop-gen": 1.5}


def start_contenders(stack, folder):
    """For each one, a function that measures it."""
    lab = stack.enter_context(reserve(plan()[0]))

    def start(topology):
        bed = stack.enter_context(lab.start(plan(topology=topology)[1]))
        return bed, paused(stack, bed.dut_placements[0], lambda measure: measure())

    turns = {}
    for flow_stats in (False, True):
        bed, in_turn = start(trex_topology(folder, flow_stats))
        measure = partial(through_nodrop, bed, TREX_LOAD_PPS)
        turns[nodrop_name(flow_stats)] = partial(in_turn, measure)

    with as_it_comes():
        bed, in_turn = start(trex_topology(folder, flow_stats=False))
    client = start_client(stack, bed)
    for frames, flow_stats in product(FRAMES, (False, True)):
        settings = {"frames": frames, "flow_stats": flow_stats, "load_pps": TREX_LOAD_PPS}
        measure = partial(by_own_client, bed, client, **settings)
        turns[own_name(frames, flow_stats)] = partial(in_turn, measure)

    bed, in_turn = start("local")
    measure = paused(stack, bed.tester.placement, partial(through_nodrop, bed, GENERATOR_LOAD_PPS))
    return turns | {"nodrop-gen": partial(in_turn, measure)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    starts = parser.parse_args().starts
    if "TREX_DIR" not in os.environ:
        print("TRex's rates: not measured. Set TREX_DIR to the folder that holds t-rex-64")
        return
    turns = defaultdict(list)
    for _ in range(starts):
        with TemporaryDirectory() as folder, ExitStack() as stack:
            for name, more in interleave(start_contenders(stack, folder), ROUNDS).items():
                turns[name] += more

    own = [name for name in turns if name not in TARGETS]
    for what in ("offered", "returned"):
        rates_pps = {name: [turn[what] for turn in each] for name, each in turns.items()}
        print(f"{what}, in Mpps:")
        for name, each in rates_pps.items():
            print(f"{median(each) / 1e6:8.2f} {name}")
        best = max(own, key=lambda name: median(rates_pps[name]))
        for ours, target in TARGETS.items():
            print_ratio(f"{what}, {ours} against TRex's best", rates_pps, ours, [best], target)


if __name__ == "__main__":
    main()
