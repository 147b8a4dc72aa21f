"""Service chains: a DUT that is made of other DUTs, a switch and the functions behind it."""

from dataclasses import replace
from itertools import product
from typing import Any

from nodrop.config.topology import Node
from nodrop.duts.abilities import KeepsSessions, PreparesTrials
from nodrop.duts.chain.layout import EAST, WEST
from nodrop.duts.chain.options import ChainOptions
from nodrop.duts.chain.plan import ChainPlan, plan_chain
from nodrop.duts.chain.taps import TAP_LINKS, Taps
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import DutDriver
from nodrop.duts.images import in_image
from nodrop.duts.plan import DutPlan, Job
from nodrop.errors import LabFault
from nodrop.hosts.guest import Guest
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Placement
from nodrop_results.run import SWITCH, Chains, Program


class Chain(DutDriver[ChainOptions]):
    options_model = ChainOptions
    summary = "service chains: other DUTs as functions, behind a switch"
    port_counts = range(1, 3)
    plan: ChainPlan

    @classmethod
    def make_plan(cls, job: Job[ChainOptions]) -> DutPlan:
        return plan_chain(job)

    def launch(self) -> Program:
        options, layout = self.options, self.plan.layout
        self._parts: dict[str, DutDriver[Any]] = {}
        self._guests: list[Guest] = []
        self._taps: Taps | None = None
        self._switch_cpus = self.placement.cpus if self.plan.switch else ()
        self._cpus = (*self.placement.cpus, *self.placement.function_cpus)[len(self._switch_cpus) :]
        self._workers = len(self._cpus) // (options.chains * options.functions)
        if self._workers != len(self.placement.cpus) and not self.plan.joins_any_queues:
            raise LabFault("the cores have unlike numbers of threads: list like ones in `cores`")
        programs = {SWITCH: self._start_switch(self.plan.switch)} if self.plan.switch else {}
        for chain, number in product(range(options.chains), range(options.functions)):
            plan, name = self.plan.functions[number], f"function {number + 1}"
            own = self._enclose(self._place(chain, number), plan)
            function = plan.start(own, layout.next_hops(chain, number, self.next_hop_macs))
            self._parts[f"chain {chain + 1} {name}" if options.chains > 1 else name] = function
            programs[name] = function.program
        self.warnings += dict.fromkeys(text for p in self._parts.values() for text in p.warnings)
        versions = [f"{program.name} {program.version}" for program in programs.values()]
        if self._guests:
            versions.append(self._guests[0].version)
            if self._guests[0].emulated:
                self.warnings.append("QEMU emulated the guests, without KVM: no rate is typical.")
        config = {name: program.model_dump() for name, program in programs.items()}
        return Program(name="chain", version="; ".join(dict.fromkeys(versions)), config=config)

    def _start_switch(self, plan: DutPlan) -> Program:
        layout, wires = self.plan.layout, len(self.placement.ports)
        if layout.link in TAP_LINKS:
            self._taps = Taps(self.placement, layout.link, self.cleanup)
            self.placement = self._taps.placement
            self.warnings.append(
                f"On {layout.link} links, threads of QEMU or of the kernel copy each frame. They "
                "ran on the SUT's spare CPUs, which the result's cores do not count."
            )
        switch = layout.switch(self.placement)
        if self._taps:
            self._taps.make(switch.ports[wires:], self._workers)
        self._parts[SWITCH] = plan.start(switch, self.next_hop_macs)
        return self._parts[SWITCH].program

    def _place(self, chain: int, number: int) -> Placement:
        placement, index = self.placement, chain * self.options.functions + number
        return replace(
            placement,
            node=Node(role="sut", ports={}),  # the node's settings are the switch's
            ports=tuple(
                self.plan.layout.function_port(chain, number, side, placement)
                for side in (WEST, EAST)
            ),
            cpus=self._cpus[index * self._workers : (index + 1) * self._workers],
            scratch=placement.machine.scratch(),
            # It seeds random loss, which must differ from function to function.
            repeat=placement.repeat + (index << 10),
        )

    def _enclose(self, placement: Placement, function: DutPlan) -> Placement:
        """Puts a function in a guest or a namespace, from which it can still reach the switch."""
        options = self.options
        if options.guest:
            guest = Guest(placement, options.kernel, options.guest_memory_mb, kvm=options.kvm)
            self.cleanup.callback(guest.close)
            self._guests.append(guest)
            for_dpdk = "pci" in function.job.driver.port_kinds
            return guest.boot(for_dpdk=for_dpdk, vhost_net=options.link == "vhost-net")
        if placement.has_nic:  # DPDK may need to see the NIC's interfaces
            return placement
        namespace = Namespace(placement.machine, root=self.placement.needs_root)
        self.cleanup.callback(namespace.close)
        ports = tuple(replace(port, namespace=namespace) for port in placement.ports)
        return replace(placement, ports=ports)

    def describe_chains(self) -> Chains:
        guest = "emulated guest" if self._guests and self._guests[0].emulated else "guest"
        contained = all(in_image(function.job.options) for function in self.plan.functions)
        switch = self.plan.switch
        labels = (function.job.label for function in self.plan.functions)
        return Chains.model_validate(
            {
                **self.options.model_dump(include={"chains", "functions", "pipeline"}),
                "link": self.plan.layout.link,
                "switch": switch.job.label.partition(":")[0] if switch else "the NIC",
                "function": " + ".join(dict.fromkeys(labels)),
                "runs_as": guest if self._guests else "container" if contained else "process",
                "switch_cpus": list(self._switch_cpus),
                "function_workers": self._workers,
            }
        )

    def before_trial(self) -> None:
        for part in self._parts.values():
            if isinstance(part, PreparesTrials):
                part.before_trial()

    def part_counters(self) -> dict[str, DutCounters | None]:
        counters = {name: part.counters() for name, part in self._parts.items()}
        if self._taps and (switch := counters[SWITCH]):
            counters[SWITCH] = switch + self._taps.counters()
        return counters

    def _stateful(self) -> list[KeepsSessions]:
        functions = (part for name, part in self._parts.items() if name != SWITCH)
        return [f for f in functions if f.plan.session_table and isinstance(f, KeepsSessions)]

    def count_sessions(self) -> int:
        return sum(function.count_sessions() for function in self._stateful())

    def clear_sessions(self) -> None:
        for function in self._stateful():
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
        """The switch ends before its functions, and they before their guests and namespaces."""
        with self.cleanup:
            for part in reversed(self._parts.values()):
                self.cleanup.callback(part.stop)
