"""Plans service chains, and refuses those that cannot work."""

from dataclasses import dataclass

from nodrop.config.topology import Hop
from nodrop.duts.abilities import Switches
from nodrop.duts.chain.layout import EAST, WEST, Layout
from nodrop.duts.chain.options import ChainOptions
from nodrop.duts.chain.taps import TAP_LINKS
from nodrop.duts.chain.vfs import VfLayout
from nodrop.duts.images import in_image
from nodrop.duts.modes import sets_next_hop
from nodrop.duts.plan import DutPlan, Job, SessionTable
from nodrop.duts.spec import DutSpec
from nodrop.errors import CannotRun, InputError


@dataclass(frozen=True, kw_only=True)
class ChainPlan(DutPlan):
    layout: Layout
    switch: DutPlan | None
    """None where the NIC is the switch."""
    functions: tuple[DutPlan, ...]
    """These are the functions of one chain, from the west."""
    joins_any_queues: bool


def plan_chain(job: Job[ChainOptions]) -> ChainPlan:
    assert job.topology
    options, workload, profile = job.options, job.workload, job.workload.profile
    _, sut, *others = job.topology.path()
    if others:
        raise CannotRun(f"--dut chain: it needs one SUT, and {job.topology.name!r} has more")
    switch, *specs = job.files
    each = options.function_cores or job.cores
    functions = tuple(spec.plan(workload, None, each) for spec in specs)
    on_memif = not options.guest and "memif" in switch.kind.port_kinds
    link = options.link or ("memif" if on_memif else "vhost")
    routers = tuple(function.routes for function in functions)
    layout = Layout(options.chains, routers, link, options.pipeline, options.ring)
    if on_vfs := link == "vf":
        layout = _lay_vfs(layout, specs, sut)
    else:
        _check_parts(switch, specs, layout, len(sut.ports), options.guest)
        switch.check_ports(job.topology)
    steered = options.chains > 1 or len(sut.ports) == 1
    if steered and (sets_next_hop(workload) or profile.trex_file or profile.transactions):
        raise CannotRun(
            "--dut chain: the tester picks a chain by the destination MAC, "
            f"which it cannot set in profile {profile.name!r}"
        )
    tables = [function.session_table for function in functions if function.session_table]
    if tables and options.chains > 1:
        raise CannotRun("--dut chain: a flow must keep to one stateful function: use chains=1")
    if each != job.cores and not switch.kind.joins_any_queues:
        raise CannotRun(
            f"--dut chain: behind {switch.label}, each function has as many cores "
            f"as the switch, {job.cores}. For function_cores={each}, use switch=ovs"
        )
    joint = "pipeline" if options.pipeline else "vm" if options.guest else "chain"
    work = "-".join(dict.fromkeys(function.function for function in functions))
    timeout_s = min((table.timeout_s for table in tables if table.timeout_s), default=None)
    entries = (layout.entry_mac(0, WEST), layout.entry_mac(0, EAST))
    return ChainPlan(
        job,
        f"{options.chains}ch-{options.functions}nf-{link}-{joint}-{work}",
        routes=any(routers),
        # With no switch, the first function has the cores that it would have had.
        extra_cores=each * (options.chains * options.functions - on_vfs),
        on_spare_vfs=on_vfs,
        fixed_macs=entries if steered or any(routers) else (),
        mac_count=options.chains,
        session_table=SessionTable(sum(t.sessions for t in tables), timeout_s) if tables else None,
        layout=layout,
        switch=None if on_vfs else switch.plan(workload, None, job.cores),
        functions=functions,
        joins_any_queues=switch.kind.joins_any_queues,
    )


def _lay_vfs(layout: Layout, functions: list[DutSpec], sut: Hop) -> VfLayout:
    for spec, routes in zip(functions, layout.routers, strict=True):
        if not routes or "pci" not in spec.kind.port_kinds:
            raise CannotRun(
                "--dut chain: a NIC switches by MAC, so link=vf needs functions that route on PCI "
                f"ports, which {spec.label} does not. Try function.mode=ip4"
            )
    on_vfs = VfLayout(**vars(layout), wires=len(sut.ports))
    on_vfs.check(sut)
    return on_vfs


def _check_parts(
    switch: DutSpec, functions: list[DutSpec], layout: Layout, wires: int, in_guests: bool
) -> None:
    kind, link = switch.kind, layout.link
    most_ports = kind.switch_ports if isinstance(kind, Switches) else 0
    if not most_ports:
        raise InputError(f"--dut chain: {switch.label} is no switch: use forwarder or ovs")
    if "mode" in switch.options.model_fields_set:
        raise InputError("--dut chain: the switch has no mode, as the chains set its rules")
    if ("interface" if link in TAP_LINKS else link) not in kind.port_kinds:
        raise CannotRun(f"--dut chain: the switch {switch.label} takes no {link} ports")
    if (ports := wires + layout.links_to_switch) > most_ports:
        raise CannotRun(
            f"--dut chain: the switch needs {ports} ports, and {switch.label} has "
            f"{most_ports}. Try pipeline=yes, or switch=ovs"
        )
    needs = {"pci", "interface"} if in_guests else {link}
    for spec in functions:
        if in_guests and in_image(spec.options):
            raise InputError("--dut chain: a function runs in a guest or from an image, not both")
        if needs.isdisjoint(spec.kind.port_kinds):
            raise CannotRun(f"--dut chain: {spec.label} takes no {link} ports. Try guest=yes")
