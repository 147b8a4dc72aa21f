"""Service chains: a DUT that is made of other DUTs, a switch and the functions behind it."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from nodrop.config.profile import Profile
from nodrop.config.topology import Node, Topology
from nodrop.duts.base import Dut, DutCounters, State
from nodrop.duts.chain.layout import EAST, WEST, Layout
from nodrop.duts.chain.options import ChainOptions
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.guest import Guest
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Placement
from nodrop_results.run import SWITCH, Chains, Program


class Chain(Dut[ChainOptions]):
    options_model = ChainOptions
    summary = "service chains: other DUTs as functions, behind a switch"
    takes_one_port = True

    def __init__(self, options: ChainOptions, profile: Profile) -> None:
        from nodrop.duts import parse_part  # its table has this class too

        super().__init__(options, profile)
        self._switch_spec = parse_part("switch", options.switch)
        self._specs = [
            parse_part("function", options.numbered.get(number, options.function))
            for number in range(1, options.functions + 1)
        ]
        self._switch = self._switch_spec.make(profile)
        self._functions = [
            [spec.make(profile) for spec in self._specs] for _ in range(options.chains)
        ]
        on_memif = not options.guest and "memif" in self._switch.port_kinds
        self._layout = Layout(
            options.chains,
            tuple(function.routes for function in self._functions[0]),
            options.link or ("memif" if on_memif else "vhost"),
            options.pipeline,
            options.ring,
        )
        self._stateful = [function for function in self._functions[0] if function.state]
        self._guests: list[Guest] = []
        self._cleanup = ExitStack()

    def _name(self, chain: int, function: int) -> str:
        return f"chain {chain + 1} " * (self.options.chains > 1) + f"function {function + 1}"

    @property
    def _parts(self) -> dict[str, Dut[Any]]:
        return {SWITCH: self._switch} | {
            self._name(chain, number): function
            for chain, functions in enumerate(self._functions)
            for number, function in enumerate(functions)
        }

    def check(self, topology: Topology) -> None:
        _, sut, *others = topology.path()
        if others:
            raise CannotRun(f"--dut chain: it needs one SUT, and {topology.name!r} has more")
        self._check_parts(len(sut.ports))
        self._switch_spec.check_ports(topology)
        steered = self.options.chains > 1 or len(sut.ports) == 1
        profile = self.profile
        if steered and ("dst_mac" in profile.vary or profile.trex_file or profile.transactions):
            raise CannotRun(
                "--dut chain: the tester picks a chain by the destination MAC, "
                f"which it cannot set in profile {profile.name!r}"
            )
        if self._stateful and self.options.chains > 1:
            raise CannotRun("--dut chain: a flow must keep to one stateful function: use chains=1")

    def _check_parts(self, wires: int) -> None:
        switch, link = self._switch_spec, self._layout.link
        if not switch.kind.switch_ports:
            raise InputError(f"--dut chain: {switch.label} is no switch: use forwarder or ovs")
        if "mode" in switch.options.model_fields_set:
            raise InputError("--dut chain: the switch has no mode, as the chains set its rules")
        if link not in switch.kind.port_kinds:
            raise CannotRun(f"--dut chain: the switch {switch.label} takes no {link} ports")
        if (ports := wires + self._layout.links_to_switch) > switch.kind.switch_ports:
            raise CannotRun(
                f"--dut chain: the switch needs {ports} ports, and {switch.label} has "
                f"{switch.kind.switch_ports}. Try pipeline=yes, or switch=ovs"
            )
        needs = {"pci", "interface"} if self.options.guest else {link}
        for spec in self._specs:
            if needs.isdisjoint(spec.kind.port_kinds):
                raise CannotRun(f"--dut chain: {spec.label} takes no {link} ports. Try guest=yes")

    def function_cores(self, cores: int) -> int:
        each = self.options.function_cores or cores
        if each != cores and not self._switch.joins_any_queues:
            raise CannotRun(
                f"--dut chain: behind {self._switch_spec.label}, each function has as many cores "
                f"as the switch, {cores}. For function_cores={each}, use switch=ovs"
            )
        for spec in self._specs:
            spec.check_cores(each)
        return each * self.options.chains * self.options.functions

    @property
    def function(self) -> str:
        options = self.options
        joint = "pipeline" if options.pipeline else "vm" if options.guest else "chain"
        work = "-".join(dict.fromkeys(function.function for function in self._functions[0]))
        return f"{options.chains}ch-{options.functions}nf-{self._layout.link}-{joint}-{work}"

    @property
    def routes(self) -> bool:
        return any(self._layout.routers)

    def macs(self, placement: Placement) -> tuple[str, str] | None:
        if self.routes or self.options.chains > 1 or len(placement.ports) == 1:
            return self._layout.entry_mac(0, WEST), self._layout.entry_mac(0, EAST)
        return None

    @property
    def mac_count(self) -> int:
        return self.options.chains

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        options, layout = self.options, self._layout
        self._switch_cpus = placement.cpus
        workers = len(placement.function_cpus) // (options.chains * options.functions)
        self._workers = workers
        if workers != len(placement.cpus) and not self._switch.joins_any_queues:
            raise LabFault("the cores have unlike numbers of threads: list like ones in `cores`")
        ports, patches = layout.switch(placement.ports, placement.scratch)
        switch = replace(placement, ports=ports, patches=patches)
        programs = {SWITCH: self._switch.start(switch, next_hop_macs)}
        cpus = iter(placement.function_cpus)
        for chain, functions in enumerate(self._functions):
            for number, function in enumerate(functions):
                own = replace(
                    placement,
                    node=Node(role="sut", ports={}),  # the node's settings are the switch's
                    ports=tuple(
                        layout.function_port(chain, number, side, placement.scratch)
                        for side in (WEST, EAST)
                    ),
                    cpus=tuple(next(cpus) for _ in range(workers)),
                    scratch=placement.machine.scratch(),
                    # It seeds random loss, which must differ from function to function.
                    repeat=placement.repeat + (chain * options.functions + number << 10),
                )
                own = self._house(own, function, root=placement.needs_root)
                next_hops = layout.next_hops(chain, number, next_hop_macs)
                programs[f"function {number + 1}"] = function.start(own, next_hops)
        self.warnings += dict.fromkeys(text for p in self._parts.values() for text in p.warnings)
        versions = [f"{program.name} {program.version}" for program in programs.values()]
        for guest in self._guests[:1]:
            versions.append(guest.version)
            if guest.emulated:
                self.warnings.append("QEMU emulated the guests, without KVM: no rate is typical.")
        config = options.model_dump(mode="json", exclude_none=True, exclude={"numbered"})
        config |= {name: program.model_dump() for name, program in programs.items()}
        return Program(name="chain", version="; ".join(dict.fromkeys(versions)), config=config)

    def _house(self, placement: Placement, function: Dut[Any], *, root: bool) -> Placement:
        """In a guest or a namespace of its own, with the rights to reach the switch's sockets."""
        if self.options.guest:
            options = self.options
            guest = Guest(placement, options.kernel, options.guest_memory_mb, kvm=options.kvm)
            self._cleanup.callback(guest.close)
            self._guests.append(guest)
            return guest.boot(for_dpdk="pci" in function.port_kinds)
        namespace = Namespace(placement.machine, root=root)
        self._cleanup.callback(namespace.close)
        ports = tuple(replace(port, namespace=namespace) for port in placement.ports)
        return replace(placement, ports=ports)

    def describe_chains(self) -> Chains:
        guest = "emulated guest" if self._guests and self._guests[0].emulated else "guest"
        return Chains.model_validate(
            {
                **self.options.model_dump(include={"chains", "functions", "pipeline"}),
                "link": self._layout.link,
                "switch": self._switch_spec.label.partition(":")[0],
                "function": " + ".join(dict.fromkeys(spec.label for spec in self._specs)),
                "runs_as": guest if self._guests else "process",
                "switch_cpus": list(self._switch_cpus),
                "function_workers": self._workers,
            }
        )

    def before_trial(self) -> None:
        for part in self._parts.values():
            part.before_trial()

    def hop_counters(self, name: str) -> dict[str, DutCounters | None]:
        return {name: part.counters() for name, part in self._parts.items()}

    @property
    def state(self) -> State | None:
        states = [function.state for function in self._stateful if function.state]
        timeouts_s = [state.timeout_s for state in states if state.timeout_s]
        sessions = sum(state.sessions for state in states)
        return State(sessions, min(timeouts_s, default=None)) if states else None

    def count_sessions(self) -> int:
        return sum(function.count_sessions() for function in self._stateful)

    def clear_sessions(self) -> None:
        for function in self._stateful:
            function.clear_sessions()

    def check_alive(self) -> None:
        for guest in self._guests:
            guest.check_alive()
        for name, part in self._parts.items():
            try:
                part.check_alive()
            except LabFault as fault:
                raise type(fault)(f"{name}: {fault}") from fault

    def stop(self) -> None:
        with self._cleanup:
            for part in reversed(self._parts.values()):
                self._cleanup.callback(part.stop)
