"""Where the DUT's cores spend their time at its highest load, by Linux's perf."""

from collections import Counter
from functools import partial

from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import find_tool
from nodrop.procedures.bench import Bench
from nodrop.scenario import Scenario
from nodrop.testbed.bed import Action
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results.run import Measurement
from nodrop_results.wording import format_pps

_RECORD_S = 2
# This is no multiple of a timer's frequency, so samples do not keep meeting the same work.
_SAMPLES_PER_S = 997
_LONGEST_TRIAL_S = 60
_MAX_FUNCTIONS = 15
_MIN_SHARE = 0.005


def check_perf(scenario: Scenario) -> None:
    if not scenario.dut_has_machine:
        raise CannotRun(f"--perf: {scenario.dut.label} does not run on a machine of the topology")


def find_perf(placement: Placement) -> list[str]:
    """Whole cores can be sampled only as root."""
    return placement.machine.host.as_root([find_tool(placement.machine, "perf", "linux-perf")])


def record_functions(bench: Bench) -> None:
    """Samples in a trial of its own, after all others, since sampling slows the DUT."""
    bed, placement = bench.bed, bench.bed.dut_placements[0]
    host, perf, data = placement.machine.host, find_perf(placement), f"{placement.scratch}/perf"
    cpus = ",".join(map(str, {*placement.cpus, *placement.function_cpus}))

    def record() -> None:
        sampling = ["--cpu", cpus, "--freq", str(_SAMPLES_PER_S), "--no-buildid", "--output", data]
        try:
            host.run([*perf, "record", *sampling, "--", "sleep", str(_RECORD_S)])
        finally:
            bed.tester.stop()

    load_pps = bench.loads.given_pps.get("load") or bench.loads.top_pps
    plan = TrialPlan((LoadStep(load_pps, _LONGEST_TRIAL_S),), drain_s=bench.drain_s)
    columns = ["--fields", "sample,dso,symbol", "--field-separator", "\t"]
    try:
        bench.send(plan, "perf", Action(0, record))
        report = host.run([*perf, "report", "--input", data, "--stdio", "--quiet", *columns])
    except LabFault as fault:
        if type(fault) is not LabFault:
            raise
        bench.result.warnings.append(f"There is no profile: {fault}")
        return
    evidence = f"Of the time on CPU {cpus}, with {format_pps(load_pps)} asked for."
    figure = partial(Measurement, name="CPU time", unit="ratio", detail=True)
    for name, share in top_functions(report.stdout):
        bench.result.measurements.append(figure(subject=name, value=share, evidence=evidence))
        evidence = ""  # Only the first measurement carries it, since it is the same for all.


def top_functions(report: str) -> list[tuple[str, float]]:
    """Gives each its share of the samples. Addresses with no name add up for each program."""
    samples: Counter[str] = Counter()
    for line in filter(str.strip, report.splitlines()):
        count, program, symbol = (cell.strip() for cell in line.split("\t", 2))
        function = symbol.partition("] ")[2]
        name = f"{'no symbol' if function.startswith('0x') else function} in {program}"
        samples[name] += int(count)
    total, ranked = samples.total(), samples.most_common(_MAX_FUNCTIONS)
    return [(name, count / total) for name, count in ranked if count >= _MIN_SHARE * total]
