"""Writes runs.tar.xz, beside this file. Run it with the Python of a checkout of release 0.1.0."""

import contextlib
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import nodrop
from nodrop.testers.simulated import SimulatedTester
from nodrop_results.trend import update_trend

ARCHIVE = Path(__file__).resolve().with_name("runs.tar.xz")


def measure(test, out, dut="capacity=10Mpps", **flags):
    dut = f"simulated:name=box,{dut}"
    return nodrop.measure(test, topology="simulated", dut=dut, out=out, **flags)


def other_settings():
    measure("ndrpdr", "speed/full", repeat=2)
    measure("ndrpdr", "speed/slow", repeat=2, speed="1Gbps")
    collapse = "model=collapse,capacity=10Mpps"
    measure("mrr", "max-load/full", collapse, repeat=3)
    measure("mrr", "max-load/capped", collapse, repeat=3, max_load="11Mpps")
    for flows in (10, 1000):
        Path("mine.yaml").write_text(f"flows: {flows}")
        measure("mrr", f"profile/{flows}", profile="mine.yaml", repeat=2)


def failed_starts():
    """The minimum load is so near the DUT's limit that it fails in three starts of five."""
    for seed in range(100):
        dut = f"model=jitter-2,capacity=10Mpps,seed={seed}"
        flags = {"repeat": 5, "min_load": "10Mpps"}
        if sum(not each.ndr.pps for each in measure("ndrpdr", "tries", dut, **flags).results) == 3:
            measure("ndrpdr", "failed/most", dut, **flags)
            measure("ndrpdr", "failed/none", "model=jitter-2,capacity=10.3Mpps", **flags)
            return
    raise SystemExit("no seed fails three starts")


def cut_off():
    for out, capacity in (("before", "10Mpps"), ("after", "9.4Mpps")):
        flags = {"quick": True, "width": "0.5%", "search": "binary", "time_limit": "2s"}
        measure("ndrpdr", f"cut-off/{out}", f"model=hard,capacity={capacity}", repeat=3, **flags)


def uneven_directions():
    """A DUT that forwards all from the west, and at most 1 Mpps from the east."""
    wait = SimulatedTester.wait

    def starve(tester):
        counts = wait(tester)
        west, east = counts.directions
        received = min(east.sent, round(1e6 * counts.sending_s))
        return replace(counts, directions=(west, replace(east, received=received)))

    with patch.object(SimulatedTester, "wait", starve):
        measure("mrr", "uneven", "capacity=50Mpps", repeat=2)


def history():
    """Eight good nights and four bad ones, of tests whose keys differ in every way."""
    for night in range(12):
        capacity, outage = ("10Mpps", "0.1s") if night < 8 else ("8Mpps", "0.2s")
        dut = f"capacity={capacity},outage={outage},seed={night}"
        flags = {"quick": True, "label": [f"build=b{night}"]}
        measure("mrr", "history", dut, trials=2 + night % 2, **flags)
        measure("mrr", "history", dut, max_load="20Mpps", **flags)
        measure("mrr", "history", dut, profile="l2", **flags)
        measure("mrr", "history", dut, profile="gtpu", cores=2, speed="10Gbps", **flags)
        measure("reconf", "history", dut, frame_size="imix", **flags)
        measure("trial", "history", dut, load="7Mpps", **flags)
    print(len(update_trend("history").new_regressions), "regressions reported")


def interrupted():
    class Interrupt(nodrop.Progress):
        def trial(self, result, trial):
            if sum(each.purpose == "mrr" for each in result.trials) == 2:
                raise KeyboardInterrupt

    for profile in ("l2-scale1m", "gtpu"):
        with contextlib.suppress(KeyboardInterrupt):
            measure("mrr", f"interrupted/{profile}", profile=profile, progress=Interrupt())


def worth_keeping(member):
    return None if member.name.endswith(("run.schema.json", ".html", "tries")) else member


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for write in (other_settings, failed_starts, cut_off, uneven_directions, history, interrupted):
        write()
    for document in Path().rglob("profile/*/*/run.json"):
        document.write_text(document.read_text().replace(folder, "/home/user"))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(".", filter=worth_keeping)
