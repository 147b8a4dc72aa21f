"""Runs cyclictest, and reads what it counted."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from nodrop.errors import LabFault
from nodrop.hosts.base import last_lines
from nodrop.hosts.errand import run_errand
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import find_tool

HISTOGRAM_US = 100_000
PACKAGE = "rt-tests"

# The kernel kills a real-time thread that runs for this long without sleeping. So a faulty one
# cannot keep a CPU, even where the kernel's own throttling is off.
_LONGEST_BURST_US = 500_000
_START_S = 120
# The counters are read by the same shell, so that our own start-up is not counted as load.
_BETWEEN_COUNTERS = 'cat /proc/stat && "$@" && cat /proc/stat'
_USER, _IDLE, _IOWAIT, _STEAL = 0, 3, 4, 7


@dataclass(frozen=True)
class Wakeups:
    """The wake-ups of all the measured CPUs. cyclictest cuts each to whole microseconds."""

    counts: Counter[int]
    """How often each latency occurred. One beyond the histogram counts as its CPU's maximum."""
    mean_us: float
    worst_cpu: int
    busy_share: float
    stolen_share: float
    """The share of the time in which a hypervisor kept the CPUs waiting."""

    def percentile_us(self, percentile: float) -> int:
        """The least latency that this share of the wake-ups did not exceed."""
        left = round(self.counts.total() * percentile / 100, 6)
        for latency_us, count in sorted(self.counts.items()):
            if (left := left - count) <= 0:
                return latency_us
        raise ValueError(f"{percentile} is no percentile")


def find_version(placement: Placement) -> str:
    cyclictest = find_tool(placement.machine, "cyclictest", PACKAGE)
    usage = placement.machine.host.run([cyclictest, "--help"], check=False).stdout
    return usage.partition("\n")[0].removeprefix("cyclictest V ")


def arguments(placement: Placement, duration_s: int, interval_us: int, priority: int) -> list[str]:
    cpus = ",".join(map(str, placement.cpus))
    return [
        *("--quiet", "--mlockall", f"--priority={priority}", f"--duration={duration_s}"),
        *(f"--interval={interval_us}", "--distance=0", f"--threads={len(placement.cpus)}"),
        *(f"--affinity={cpus}", f"--mainaffinity={placement.main_cpus[0]}"),
        *(f"--histogram={HISTOGRAM_US}", "--histfile=/dev/null", "--json=/proc/self/fd/1"),
    ]


def run_cyclictest(
    placement: Placement, duration_s: int, interval_us: int, priority: int
) -> Wakeups:
    machine, host = placement.machine, placement.machine.host
    # cyclictest keeps to the CPUs that it was started on, which leave out the isolated ones.
    allowed = ",".join(map(str, {*placement.cpus, *placement.main_cpus}))
    argv = ["taskset", "--cpu-list", allowed, "prlimit", f"--rttime={_LONGEST_BURST_US}"]
    argv += [find_tool(machine, "cyclictest", PACKAGE)]
    argv += arguments(placement, duration_s, interval_us, priority)
    command = host.as_root(host.onhost("errand", "sh", "-c", _BETWEEN_COUNTERS, "sh", *argv))
    done = run_errand(host, "cyclictest", command, duration_s + _START_S)
    if done.status != 0 or "{" not in done.stdout:
        said = last_lines(re.sub(r"(?s)\A.*?softirq .*?\n", "", done.stdout) + done.stderr, 5)
        raise LabFault(f"cyclictest on {host.name} failed with status {done.status}{said}")
    return read_output(done.stdout, placement.cpus)


def read_output(text: str, cpus: tuple[int, ...]) -> Wakeups:
    """`text` has /proc/stat, cyclictest's JSON, and /proc/stat again."""
    document, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
    threads = list(document["thread"].values())
    if (ran_on := sorted(thread["cpu"] for thread in threads)) != sorted(cpus):
        raise LabFault(f"cyclictest ran on the CPUs {ran_on}, and not on {sorted(cpus)}")
    counts: Counter[int] = Counter()
    for thread in threads:
        if not thread["cycles"]:
            raise LabFault(f"cyclictest's thread on CPU {thread['cpu']} never woke")
        own = Counter({int(us): count for us, count in thread["histogram"].items()})
        counts += own + Counter({thread["max"]: thread["cycles"] - own.total()})
    ticks = _ticks_between(text, cpus)
    return Wakeups(
        counts,
        mean_us=sum(thread["avg"] * thread["cycles"] for thread in threads) / counts.total(),
        worst_cpu=max(threads, key=lambda thread: thread["max"])["cpu"],
        busy_share=1 - (ticks[_IDLE] + ticks[_IOWAIT] + ticks[_STEAL]) / sum(ticks),
        stolen_share=ticks[_STEAL] / sum(ticks),
    )


def _ticks_between(text: str, cpus: tuple[int, ...]) -> list[int]:
    """Sums each column of /proc/stat. The columns after the stolen time repeat earlier ones."""
    ticks = [0] * (_STEAL + 1)
    for cpu in cpus:
        before, after = (row.split() for row in re.findall(rf"^cpu{cpu} (.*)", text, re.MULTILINE))
        for column in range(_USER, _STEAL + 1):
            ticks[column] += int(after[column]) - int(before[column])
    return ticks
