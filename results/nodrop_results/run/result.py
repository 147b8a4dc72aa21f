"""One result, as it is stored."""

from typing import Literal

from nodrop_results.run.figures import (
    BackToBack,
    Histogram,
    LossPoint,
    Measurement,
    Mrr,
    Rate,
    Soak,
    StreamResult,
    Throughput,
    Timing,
)
from nodrop_results.run.record import Record
from nodrop_results.run.trial import Latency, Trial


class Conformance(Record):
    """One thing that an RFC asks for, and what was done."""

    section: str
    asked: str
    done: str
    conforms: bool


class Rfc2544(Record):
    """The throughput is the result's `ndr`. A test that was not asked for is null."""

    latency: Timing | None = None
    loss: list[LossPoint] | None = None
    back_to_back: BackToBack | None = None
    recovery: Timing | None = None
    reset: Timing | None = None
    statements: dict[str, str] = {}
    """What a report must state, by subject: addresses, modifiers, timestamps and so on."""
    conformance: list[Conformance] = []


class Chains(Record):
    """Service chains. The result's own rates are those that the tester saw."""

    chains: int
    functions: int
    """In each chain."""
    pipeline: bool
    link: str
    switch: str
    function: str
    runs_as: Literal["process", "container", "guest", "emulated guest"]
    switch_cpus: list[int]
    function_workers: int
    hop_sum_pps: float | None = None
    """The sum of what every function sent, in the trials that gave MRR or the forwarding rate."""
    switch_pps: float | None = None
    switch_busy_share: float | None = None


class FixedRates(Record):
    """The streams that keep their rates whatever the load, where others share the rest of it."""

    pps: float
    mean_frame_size: float


class HeldSessions(Record):
    """How a stateful DUT was brought to the same state for every trial."""

    method: Literal["ramp-up", "reset"]
    count: int
    """What it held, by its own count."""
    timeout_s: float | None = None
    ramp_ups: int = 0


class HintedBound(Record):
    loss_ratio: float
    lower_pps: float


class Hint(Record):
    """The earlier result that steered a search's choice of loads. It is no part of any figure."""

    run: str | None
    """The id of the run that has it. Null for this run."""
    name: str
    repeat: int
    bounds: list[HintedBound]
    flat_out_pps: float
    """What it forwarded at the highest load of its search."""


class Fault(Record):
    """What ended a result early."""

    message: str
    dut_crashed: bool = False
    """It ended by itself, or hung. Resuming a run leaves such a result as it is."""
    dut_hung: bool = False
    not_installed: bool = False
    refused: bool = False
    """No fault of the lab: the test bed, once it was up, could not do what was asked."""

    @property
    def other_kind(self) -> str:
        """What to call one that is not the DUT's crash."""
        return "Refused" if self.refused else "Lab fault"


class Result(Record):
    """One procedure on one start of one DUT."""

    test: str
    frame_size: int | str
    """Bytes with the FCS, or the name of a mix. Empty for a test that sends no frames."""
    name: str = ""
    """Size, cores, headers, function and test, such as 64b-1c-ethip4-ip4base-ndrpdr."""
    dut: str = ""
    """The key of this DUT in the environment."""
    profile: str = ""
    cores: int = 1
    sweep: dict[str, str] = {}
    """The value that each key of `--sweep` had, as it was typed."""
    repeat: int = 1
    quick: bool = False
    """Short trials, for a first look."""
    unit: Literal["frames", "transactions"] = "frames"
    directions: int = 2
    frame_mix: dict[int, int] = {}
    """How many frames of each size one round of the traffic holds, without `fixed_rates`."""
    fixed_rates: FixedRates | None = None
    tunnel_bytes: int = 0
    """What a tunnel adds to a frame. Sizes and bandwidths leave it out; the line rate has it."""
    added_bytes: int = 0
    """What the DUT adds on the link between two SUTs. It counts in the same way.

    Where that depends on a frame's size, as with ESP's padding, this is the most.
    """
    growth_bytes: int = 0
    """How much longer a frame is when it leaves the DUT than its size says. It may be shorter."""
    line_rate_pps: float | None = None
    """That of the tightest link."""
    line_rate_nominal: bool = False
    """The speed was declared for a virtual link, and the tester kept to it."""
    min_load_pps: float | None = None
    max_load_pps: float | None = None
    drift: float | None = None
    """How far the DUT's speed moved: 1 - slowest / fastest, of levels that lasted two trials.

    Null where it was not watched, or where no trial saturated the DUT.
    """
    hint: Hint | None = None
    ndr: Throughput | None = None
    pdr: Throughput | None = None
    mrr: Mrr | None = None
    soak: Soak | None = None
    forwarded: Rate | None = None
    """The forwarding rate of a single trial."""
    latency: list[Latency] = []
    rfc2544: Rfc2544 | None = None
    blocked: Timing | None = None
    """How long a reconfiguration kept the DUT from forwarding."""
    measurements: list[Measurement] = []
    histograms: list[Histogram] = []
    streams: list[StreamResult] = []
    """Empty unless the profile lists its streams."""
    conformance: list[Conformance] = []
    """With the standard that the test is named after. RFC 2544 has its own, in `rfc2544`."""
    cycles_per_frame: float | None = None
    """The DUT's, in the MRR trials, or else in the trials at the result's load."""
    busy_share: float | None = None
    chains: Chains | None = None
    sessions: HeldSessions | None = None
    proofs: list[str] = []
    """What showed, before measuring, that a tunnel or another feature of the DUT was on."""
    warnings: list[str] = []
    fault: Fault | None = None
    finished: bool = True
    trials: list[Trial] = []

    @property
    def resumable(self) -> bool:
        """A crash is a finding about the DUT, which measuring it again would erase."""
        return not self.fault.dut_crashed if self.fault else not self.finished

    @property
    def forwarded_trial(self) -> Trial:
        """The trial behind `forwarded`. A ramp-up, or a resumed run's warm-up, may follow it."""
        own = [trial for trial in self.trials if trial.purpose == "trial" and not trial.void]
        return (own or self.trials)[-1]

    @property
    def failed_checks(self) -> list[Measurement]:
        return [each for each in self.measurements if each.passed is False]

    @property
    def mean_frame_size(self) -> float | None:
        if self.frame_mix:
            total_bytes = sum(size * count for size, count in self.frame_mix.items())
            return total_bytes / sum(self.frame_mix.values())
        return self.frame_size if isinstance(self.frame_size, int) else None

    def mean_frame_size_at(self, load_pps: float | None) -> float | None:
        """Of all the frames of that load, those at fixed rates included."""
        size, fixed = self.mean_frame_size, self.fixed_rates
        if not (size and fixed and load_pps):
            return size
        return size + (fixed.mean_frame_size - size) * min(1, fixed.pps / load_pps)

    @property
    def rates(self) -> dict[str, Rate]:
        """The rates that this result has, by field name."""
        return {name: value for name, value in self if isinstance(value, Rate)}

    @property
    def figures(self) -> dict[str, Timing | BackToBack]:
        """Its times and burst lengths, by field name."""
        fields = [*self, *(self.rfc2544 or ())]
        return {name: value for name, value in fields if isinstance(value, Timing | BackToBack)}
