"""Checks of a node's software and of the cores that it would get."""

from collections.abc import Iterator
from functools import partial

from nodrop.config.topology import Hop
from nodrop.doctor.findings import Diagnosis, attempt, problem
from nodrop.dpdk.installed import dpdk_lacks, find_dpdk
from nodrop.duts.forwarder import Forwarder
from nodrop.errors import LabFault
from nodrop.hosts.base import last_lines
from nodrop.hosts.machine import Machine
from nodrop.scenario import Scenario
from nodrop.testbed.cores import Grant
from nodrop.testbed.lab import Lab
from nodrop.testers.trex.options import TrexKeys
from nodrop_results.wording import format_ratio

_JITTER_S = 1
# A ring of 2048 descriptors fills in about this time at the line rate of 10 GbE.
_HARMLESS_STALL_S = 140e-6


def check_software(hop: Hop, machine: Machine, scenario: Scenario) -> Diagnosis:
    if hop.node.driver == "trex":
        return _check_trex(hop, machine)
    finding = partial(Diagnosis, hop.name, "DPDK")
    try:
        version = find_dpdk(machine).version
    except LabFault as fault:
        if hop.node.role == "sut" and not issubclass(scenario.dut.kind, Forwarder):
            return finding("warning", f"Only nodrop's own DUTs need this: {fault}")
        return problem(hop.name, "DPDK", fault)
    if lacks := dpdk_lacks(machine):
        parts = "; ".join(f"{part}, for {use}" for part, use in lacks.items())
        advice = "To run those, install a complete DPDK"
        return finding("warning", f"{version} on {machine.host.name} lacks {parts}. {advice}")
    return finding("ok", f"{version} on {machine.host.name}, with the tools to build on it")


def _check_trex(hop: Hop, machine: Machine) -> Diagnosis:
    finding, host = partial(Diagnosis, hop.name, "TRex"), machine.host
    node = hop.node.options(TrexKeys)
    advice = "Set trex_dir to where TRex is unpacked"
    if not node.trex_dir:
        return finding("problem", f"The node has no trex_dir. {advice}")
    server = f"{node.trex_dir}/_t-rex-64"
    if not node.trex.attach and not host.succeeds(["test", "-x", server]):
        return finding("problem", f"{host.name} has no {server}. {advice}")
    # With no request to serve, the worker imports the client and ends.
    worker = host.onhost("trex_worker", node.trex_dir, "stateless", python=node.trex.python)
    if (done := host.run(worker, check=False)).status != 0:
        return finding("problem", last_lines(done.stderr, 1).strip())
    return finding("ok", f"In {node.trex_dir} on {host.name}, and Python can import its client")


def check_root(hop: Hop, machine: Machine) -> Diagnosis:
    return attempt(hop.name, "root", lambda: machine.host.as_root([]), "Available for its ports")


def _listed(cpus: list[int] | tuple[int, ...]) -> str:
    return ",".join(map(str, sorted(set(cpus))))


def check_cores(lab: Lab, hop: Hop, grant: Grant) -> Iterator[Diagnosis]:
    machine = lab.machines[hop.name]
    inventory = machine.inventory
    cpus = [cpu for cpu in inventory.cpus if cpu.number in grant.cpus]
    finding = partial(Diagnosis, hop.name)

    if grant.shares_cores:
        text = "shares a core with another node. Give each whole cores of its own, with `cores`"
        yield finding("cores", "warning", f"CPU {_listed(grant.cpus)} {text}")
    if numas := {p.nic.numa for p in lab.ports_of(hop.name) if p.nic.numa is not None}:
        where = f"NUMA node {' and '.join(map(str, sorted(numas)))}"
        if len(numas) > 1:
            yield finding("NUMA", "warning", f"Its ports are on {where}. Use ports of one node")
        elif away := [cpu.number for cpu in cpus if cpu.numa not in numas]:
            near = _listed([cpu.number for cpu in inventory.cpus if cpu.numa in numas])
            text = f"CPU {_listed(away)} is not on {where}, as its ports are"
            yield finding("NUMA", "warning", f"{text}. Give the node `cores: [{near}]`")
        else:
            yield finding("NUMA", "ok", f"Its ports and workers are on {where}")

    if busy := [cpu.number for cpu in cpus if cpu.number not in inventory.isolated_cpus]:
        text = f"Other work may run on CPU {_listed(busy)}"
        if 0 in busy:
            advice = "The kernel needs CPU 0: for steady numbers, use a machine with more cores"
        else:
            listed = _listed([*busy, *inventory.isolated_cpus])
            advice = f"Boot with isolcpus={listed} nohz_full={listed} rcu_nocbs={listed}"
        yield finding("isolation", "warning", f"{text}. {advice}")
    else:
        yield finding("isolation", "ok", f"CPU {_listed(grant.cpus)} is isolated")

    if slow := [cpu for cpu in cpus if cpu.governor not in ("", "performance")]:
        listed = _listed([cpu.number for cpu in slow])
        advice = f"Run: sudo cpupower -c {listed} frequency-set -g performance"
        yield finding("governor", "warning", f"CPU {listed} is on {slow[0].governor}. {advice}")
    else:
        yield finding("governor", "ok", cpus[0].governor or "The kernel does not set the frequency")

    yield _check_jitter(hop, machine, grant.cpus[0])


def _check_jitter(hop: Hop, machine: Machine, cpu: int) -> Diagnosis:
    finding = partial(Diagnosis, hop.name, "jitter")
    jitter = machine.measure_jitter(cpu, _JITTER_S)
    if jitter.longest_stall_s <= _HARMLESS_STALL_S:
        harmless = f"{_HARMLESS_STALL_S * 1e6:.0f} us"
        return finding("ok", f"CPU {cpu} had no stall of over {harmless} in {_JITTER_S} s")
    return finding(
        "warning",
        f"CPU {cpu} stalls {jitter.stalls_per_s:.0f} times a second, for up to "
        f"{jitter.longest_stall_s * 1e3:.3g} ms and {format_ratio(jitter.stalled_share)} of the "
        "time. Keep other work and interrupts off it, or trust PDR and MRR over NDR",
    )
