"""A tester that sends nothing, and by default takes no time."""

import math
import time

from nodrop.config.traffic import Traffic
from nodrop.hosts.simulated import SimulatedHost
from nodrop.testers.base import Arrivals, Counts, Link, Tester, TrialPlan
from nodrop_results.run import Program


def _shares(total: int, count: int) -> list[int]:
    return [(total + count - 1 - rank) // count for rank in range(count)]


class SimulatedTester(Tester):
    def open(self) -> Program:
        return Program(name="simulated", config=self.placement.node.simulation.model_dump())

    def links(self) -> list[Link]:
        return [Link(True, None, "simulated") for _ in self.placement.ports]

    def load(self, traffic: Traffic) -> None:
        self._names = [direction.name for direction in traffic.directions]

    def start(self, plan: TrialPlan) -> None:
        self._plan = plan

    def wait(self) -> Counts:
        plan, simulation = self._plan, self.placement.node.simulation
        host = self.placement.machine.host
        assert isinstance(host, SimulatedHost)
        if simulation.real_time:
            time.sleep(plan.duration_s)

        sent = lost = 0
        for step in plan.steps:
            load_pps = min(
                step.load_pps * (1 - simulation.shortfall), simulation.ceiling_pps or math.inf
            )
            carried = host.carry(load_pps, step.duration_s, plan.number)
            sent += round(load_pps * step.duration_s)
            lost += carried.lost
        count = len(self._names)
        directions = []
        for name, offered, gone in zip(
            self._names, _shares(sent, count), _shares(lost, count), strict=True
        ):
            latency_ns = ((round(carried.latency_s * 1e9), offered - gone),)
            timed = plan.latency and offered > gone
            directions.append(Arrivals(name, offered, offered - gone, latency_ns if timed else ()))
        return Counts(tuple(directions), sending_s=plan.duration_s)

    def stop(self) -> None:
        pass

    def close(self) -> None:
        pass
