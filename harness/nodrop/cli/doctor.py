"""`nodrop doctor`."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from nodrop.cli.options import FindingsJson, Text, Topology, Wait, example, option
from nodrop.cli.status import Status

commands = typer.Typer()


@commands.command(epilog=example("doctor --topology lab.yaml"))
def doctor(
    topology: Topology = "local",
    dut: Annotated[Text, option("NAME[:key=value,...]", "Default: forwarder.")] = None,
    profile: Annotated[str, option("NAME|FILE", "The frames of the probe. Default: ip4.")] = "ip4",
    cores: Annotated[int, option("N", "The DUT's cores. Default: 1.")] = 1,
    wait: Wait = None,
    as_json: FindingsJson = False,
) -> Status:
    """Check a test bed before a run, and say what to do. It leaves all as it was.

    The exit status is 3 if something would stop a run, and 0 otherwise.
    """
    from nodrop.cli.live import LiveProgress
    from nodrop.cli.printing import print_advice
    from nodrop.doctor import examine
    from nodrop.procedures.batch import plan_batch
    from nodrop_results.collect import gather

    flags = {"test": "mrr", "topology": topology, "dut": dut, "cores": cores, "wait": wait}
    flags["profile"] = profile
    with LiveProgress() as progress:
        findings = examine(plan_batch(flags), progress)
    levels = Counter(finding.level for finding in findings)
    if as_json:
        print(json.dumps({"findings": [asdict(finding) for finding in findings]}, indent=1))
    else:
        subjects = gather(findings, lambda finding: finding.subject)
        for subject in sorted(subjects, key=lambda subject: subject.startswith("link ")):
            print(subject)
            for finding in subjects[subject]:
                print_advice(f"  {finding.level:8} {finding.check}: {finding.text}", " " * 11)
        print(f"\nProblems: {levels['problem']}. Warnings: {levels['warning']}.")
    return Status.LAB_FAULT if levels["problem"] else Status.DONE
