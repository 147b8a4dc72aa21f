"""A tester that sends nothing, and by default takes no time.

The simulated DUT treats all streams alike: each has the same loss ratio and latency. It drops the
streams that are expected to be dropped, and copies flooded ones to every other port.
"""

import math
import time

import numpy as np
from pydantic import Field

from nodrop.config.model import Model
from nodrop.config.units import Pps, Ratio
from nodrop.hosts.simulated import SimulatedHost
from nodrop.testers.interface import LinkState, Tester, Traits
from nodrop.testers.trial import Arrivals, Counts, TrialPlan, apportion, sum_directions
from nodrop.traffic.binding import StreamFrames, Traffic
from nodrop_results.run import Program, Timeline


class Simulation(Model):
    ceiling_pps: Pps | None = Field(None, alias="ceiling")
    shortfall: Ratio = 0
    real_time: bool = False


class SimulationKeys(Model):
    simulation: Simulation = Simulation()


class SimulatedTester(Tester):
    options_model = SimulationKeys
    traits = Traits(timestamps="simulated", counts_streams=True, counts_elsewhere=True)

    def open(self) -> Program:
        assert isinstance(self.placement.machine.host, SimulatedHost)
        self._host = self.placement.machine.host
        self._simulation = self.placement.node.options(SimulationKeys).simulation
        return Program(name="simulated", config=self._simulation.model_dump())

    def links(self) -> list[LinkState]:
        return [LinkState(True, None, "simulated") for _ in self.placement.ports]

    def set_traffic(self, traffic: Traffic) -> None:
        self._traffic = traffic

    def start(self, plan: TrialPlan) -> None:
        self._plan = plan
        self._host.now_s = 0

    def wait(self) -> Counts:
        plan, simulation = self._plan, self._simulation
        if simulation.real_time:
            time.sleep(plan.duration_s)

        count = len(self._traffic.streams)
        sent, lost = np.zeros(count, np.int64), np.zeros(count, np.int64)
        timeline = Timeline(longest_gap_s=count / plan.load_pps, last_arrival_s=plan.duration_s)
        elapsed_s = 0.0
        for step in plan.steps:
            load_pps = min(
                step.load_pps * (1 - simulation.shortfall), simulation.ceiling_pps or math.inf
            )
            carried = self._host.carry(load_pps, step.duration_s, plan.number)
            rates_pps = step.rates_pps(self._traffic.workload)
            offered = apportion(round(load_pps * step.duration_s), rates_pps)
            sent += offered
            lost += apportion(carried.lost, offered)
            if carried.outage and carried.outage[1] >= step.duration_s:
                timeline.last_arrival_s = elapsed_s + carried.outage[0]
            elif carried.outage:
                timeline.longest_gap_s += carried.outage[1] - carried.outage[0]
            elapsed_s += step.duration_s
            timeline.last_loss_s = elapsed_s if carried.lost else timeline.last_loss_s

        streams = {}
        for frames, frames_sent, gone in zip(self._traffic.streams, sent, lost, strict=True):
            received = 0 if frames.stream.dropped else int(frames_sent - gone)
            timed = plan.latency and received > 0
            streams[frames.name] = Arrivals(
                frames.stream.direction,
                int(frames_sent),
                received,
                latency_ns=((round(carried.latency_s * 1e9), received),) if timed else (),
                delay_variation_ns=((0, received - 1),) if timed and received > 1 else (),
                timeline=timeline if plan.timeline and not frames.stream.dropped else None,
                elsewhere=dict.fromkeys(self._flooded_ports(frames), received),
                mean_frame_size=frames.stream.mean_size,
            )
        directions = sum_directions(streams.values())
        return Counts(directions, plan.duration_s, tail_s=carried.tail_s, streams=streams)

    def _flooded_ports(self, frames: StreamFrames) -> set[int]:
        others = set(range(len(self.placement.ports))) - {frames.tx_port, frames.rx_port}
        return others if frames.stream.flooded else set()

    def stop(self) -> None:
        pass

    def close(self) -> None:
        pass
