from dataclasses import replace

import pytest

import nodrop
from nodrop.testers import TESTERS
from nodrop.testers.simulated import SimulatedTester

TOPOLOGY = """
name: bench
nodes:
  tester:
    role: tester
    driver: simulated
    simulation: {{{simulation}}}
    ports:
      west: {{virtual: simulated, link: a, {port}}}
      east: {{virtual: simulated, link: b, {port}}}
  sut:
    role: sut
    ports:
      west: {{virtual: simulated, link: a}}
      east: {{virtual: simulated, link: b}}
"""


@pytest.fixture
def topology(tmp_path):
    def write(simulation="", port="speed: 10Gbps"):
        path = tmp_path / "bench.yaml"
        path.write_text(TOPOLOGY.format(simulation=simulation, port=port))
        return path

    return write


@pytest.fixture
def simulate_run(tmp_path):
    def run(test, capacity="8Mpps", **flags):
        flags = {
            "topology": "simulated",
            "dut": f"simulated:model=hard,capacity={capacity}",
        } | flags
        return nodrop.measure(test, out=tmp_path / "runs", **flags)

    return run


@pytest.fixture
def simulate(simulate_run):
    """The one result of a simulated run."""

    def run(*arguments, **flags):
        (result,) = simulate_run(*arguments, **flags).results
        return result

    return run


@pytest.fixture
def tamper(monkeypatch):
    """Passes the simulated tester's counts through `change(counts, plan)`."""

    def install(change):
        class Tampered(SimulatedTester):
            def start(self, plan):
                super().start(plan)
                self.plan = plan

            def wait(self):
                return change(super().wait(), self.plan)

        monkeypatch.setitem(TESTERS._own, "simulated", Tampered)

    return install


@pytest.fixture
def shift():
    """Adds frames to the first direction's counts, and sets other counts."""

    def change(counts, sent=0, received=0, **others):
        first, *rest = counts.directions
        first = replace(first, sent=first.sent + sent, received=first.received + received)
        return replace(counts, directions=(first, *rest), **others)

    return change
