"""The run document, format 1.

Stored runs must open in every later release: a new field needs a default, and no field may be
renamed, removed or given another meaning.
"""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, JsonValue

LimitedBy: TypeAlias = Literal["dut", "tester", "line_rate", "max_load"]

FRAME_OVERHEAD_BYTES = 20  # preamble and inter-frame gap
SWITCH = "switch"
"""Its name among the hops of a service chain."""


def layer1_bps(pps: float, frame_size: float) -> float:
    return pps * (frame_size + FRAME_OVERHEAD_BYTES) * 8


class Record(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, allow_inf_nan=False, protected_namespaces=()
    )


class Latency(Record):
    """One-way latency of one direction at one load. With no frames, the figures are null."""

    direction: str
    load_pps: float
    percent_of_pdr: float | None = None
    count: int = 0
    min_us: float | None = None
    mean_us: float | None = None
    max_us: float | None = None
    percentiles_us: dict[str, float] = {}
    """Keyed by percentile, such as "99.9". Only those that `count` frames can support."""
    hdrh_ns: str | None = None
    """The whole distribution: a base64 compressed HdrHistogram, in nanoseconds."""
    reason: str | None = None
    """Why there are no figures."""


class Ledger(Record):
    """Where the sent frames went. The entries add up to the trial's `sent`."""

    received: int = 0
    refused: int = 0
    """Met a full receive ring at the DUT."""
    dropped: dict[str, int] = {}
    """By the DUT's own counters, keyed by cause."""
    missed_by_tester: int = 0
    """Forwarded by the DUT, and lost to the tester's own receive side."""
    corrupt: int = 0
    """Reached the tester's port with a bad checksum or length: the link's fault, as a rule."""
    unexplained: int = 0


class DirectionCounts(Record):
    direction: str
    sent: int
    received: int


class Timeline(Record):
    """From sequence numbers and timestamps. Moments count from the start of the trial."""

    last_loss_s: float | None = None
    """When the last frame that never returned was due to be sent."""
    longest_gap_s: float
    """Between two arrivals in a row, in one direction."""
    last_arrival_s: float


class Phases(Record):
    """What surrounded a trial, by RFC 2544 section 23."""

    routing_wait_s: float
    learning_frames: int
    learning_wait_s: float
    drain_s: float
    rest_s: float


class Hop(Record):
    """What one of several DUTs, or one part of a service chain, counted. Null: it has no count."""

    name: str
    received: int | None = None
    sent: int | None = None
    busy_share: float | None = None


class Trial(Record):
    """One load for one duration. Counts are totals over all directions."""

    load_pps: float
    """The load that was asked for."""
    duration_s: float
    sent: int
    lost: int
    offered_pps: float | None = None
    """The load that the tester really offered."""
    purpose: str = "search"
    """Such as probe, warm-up, ceiling, search, mrr, watch, latency or trial."""
    void: str | None = None
    """Why the trial cannot be believed. No result rests on a void trial."""
    ledger: Ledger | None = None
    directions: list[DirectionCounts] = []
    unsent: int = 0
    """Due, but never offered because the tester fell behind. Not loss."""
    late: int = 0
    """Frames of an earlier trial that arrived during this one. They offset nothing."""
    duplicate: int = 0
    reordered: int = 0
    stray: int = 0
    misdelivered: int = 0
    """Test frames that came back on the wrong port. They count as lost."""
    port_counters_only: bool = False
    """The tester could not tell test frames from stray or duplicate ones."""
    lost_in_catch_up: int = 0
    """Lost frames that the tester sent above the load after a stall: possibly its own loss."""
    max_lag_s: float | None = None
    """The furthest that the tester fell behind its schedule."""
    tail_s: float | None = None
    """How long after the sending the last frame arrived."""
    latency: list[Latency] = []
    timeline: Timeline | None = None
    phases: Phases | None = None
    cycles_per_frame: float | None = None
    """The DUT's, by its own count, in polls that found frames."""
    busy_share: float | None = None
    """The share of the time that the DUT's workers spent in such polls."""
    hops: list[Hop] = []
    sessions: int | None = None
    """How many the DUT held after a ramp-up."""

    @property
    def loss_ratio(self) -> float:
        return self.lost / self.sent if self.sent else 0.0

    @property
    def forwarded_pps(self) -> float:
        offered_pps = self.sent / self.duration_s if self.offered_pps is None else self.offered_pps
        return offered_pps - offered_pps * self.lost / (self.sent or 1)


class SearchGoal(Record):
    """The goal attributes of RFC 9971. The width is (upper - lower) / upper."""

    loss_ratio: float
    exceed_ratio: float
    final_trial_s: float
    duration_sum_s: float
    width: float
    initial_trial_s: float | None = None


class Rate(Record):
    """A rate, total over all directions. Unless the DUT limited it, read it as "at least"."""

    pps: float | None
    """Null where nothing could be measured; `reason` says why."""
    limited_by: LimitedBy
    evidence: str = ""
    """Why `limited_by` is what it is, in one sentence."""
    reason: str | None = None
    """Why the result is irregular."""
    uncertainty: float | None = None
    """As a share of `pps`, from the search's width and the drift. Finer digits mean nothing."""


class Throughput(Rate):
    """What a search found: `pps` is the conditional throughput."""

    lower_pps: float | None = None
    upper_pps: float | None = None
    regular: bool = True
    estimated: bool = False
    """The bounds did not close, but the trials show the DUT's limit: `pps` is no mere bound."""
    goal: SearchGoal | None = None
    search: str | None = None


class Mrr(Rate):
    """The median forwarding rate at the maximum load."""

    samples_pps: list[float] = []


class SoakStep(Record):
    elapsed_s: float
    estimate_pps: float
    lower_pps: float
    upper_pps: float


class Soak(Rate):
    """PLRsearch's estimate of the load that gives the target loss ratio."""

    target_loss_ratio: float
    lower_pps: float | None = None
    upper_pps: float | None = None
    probability: float | None = None
    """What the interval from `lower_pps` to `upper_pps` stands for."""
    model_fits: bool = False
    steps: list[SoakStep] = []


class Repeated(Record):
    """A figure that is measured several times. With no samples, `reason` says why not."""

    limited_by: LimitedBy = "dut"
    evidence: str = ""
    reason: str | None = None
    method: str = ""
    load_pps: float | None = None


class Timing(Repeated):
    """A time: a latency, or how long a DUT took to recover or was blocked."""

    mean_s: float | None = None
    samples_s: list[float] = []
    resolution_s: float | None = None
    mean_lost: float | None = None
    action: str | None = None
    """What was done to the DUT during each trial."""


class BackToBack(Repeated):
    """The longest burst at the line rate that loses nothing (RFC 9004), over all directions."""

    mean_frames: float | None = None
    samples_frames: list[int] = []
    step_frames: int | None = None
    """The widest interval at which a search ended."""
    max_burst_s: float | None = None
    implied_buffer_s: float | None = None
    corrected_buffer_s: float | None = None


class LossPoint(Record):
    """One point of RFC 2544's frame loss rate."""

    offered_pps: float
    percent_of_line_rate: float | None = None
    loss_ratio: float
    limited_by: LimitedBy = "dut"
    """`tester` where most of the loss was the tester's own."""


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
    runs_as: Literal["process", "guest", "emulated guest"]
    switch_cpus: list[int]
    function_workers: int
    hop_sum_pps: float | None = None
    """The sum of what every function sent, in the trials that gave MRR or the forwarding rate."""
    switch_pps: float | None = None
    switch_busy_share: float | None = None


class Sessions(Record):
    """How a stateful DUT was brought to the same state for every trial."""

    method: Literal["ramp-up", "reset"]
    count: int
    """What it held, by its own count."""
    timeout_s: float | None = None
    ramp_ups: int = 0


class Fault(Record):
    """What ended a result early."""

    message: str
    dut_crashed: bool = False
    """It ended by itself, or hung. Resuming a run leaves such a result as it is."""
    dut_hung: bool = False
    not_installed: bool = False


class Result(Record):
    """One procedure on one start of one DUT."""

    test: str
    frame_size: int | str
    """Bytes with the FCS, or the name of a mix."""
    name: str = ""
    """Size, cores, headers, function and test, such as 64b-1c-ethip4-ip4base-ndrpdr."""
    dut: str = ""
    """The key of this DUT in the environment."""
    profile: str = ""
    cores: int = 1
    repeat: int = 1
    quick: bool = False
    """Short trials, for a first look."""
    unit: Literal["frames", "transactions"] = "frames"
    directions: int = 2
    frame_mix: dict[int, int] = {}
    """How many frames of each size one round of the traffic holds."""
    tunnel_bytes: int = 0
    """What a tunnel adds to a frame. Sizes and bandwidths leave it out; the line rate has it."""
    added_bytes: int = 0
    """What the DUT adds on the link between two SUTs. It counts in the same way."""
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
    cycles_per_frame: float | None = None
    """The DUT's, in the MRR trials, or else in the trials at the result's load."""
    busy_share: float | None = None
    chains: Chains | None = None
    sessions: Sessions | None = None
    warnings: list[str] = []
    fault: Fault | None = None
    finished: bool = True
    trials: list[Trial] = []

    @property
    def resumable(self) -> bool:
        """A crash is a finding about the DUT, which measuring it again would erase."""
        return not self.fault.dut_crashed if self.fault else not self.finished

    @property
    def mean_frame_size(self) -> float | None:
        if self.frame_mix:
            total_bytes = sum(size * count for size, count in self.frame_mix.items())
            return total_bytes / sum(self.frame_mix.values())
        return self.frame_size if isinstance(self.frame_size, int) else None

    @property
    def rates(self) -> dict[str, Rate]:
        """The rates that this result has, by field name."""
        return {name: value for name, value in self if isinstance(value, Rate)}

    @property
    def figures(self) -> dict[str, Timing | BackToBack]:
        """Its times and burst lengths, by field name."""
        fields = [*self, *(self.rfc2544 or ())]
        return {name: value for name, value in fields if isinstance(value, Timing | BackToBack)}


class Jitter(Record):
    """How often a spinning core was held up."""

    stalls_per_s: float
    """Stalls of over 100 us."""
    longest_stall_s: float
    stalled_share: float = 0.0
    """The share of the time that those stalls took."""


class HostFacts(Record):
    hostname: str = ""
    kernel: str = ""
    kernel_command_line: str = ""
    os: str = ""
    cpu: str = ""
    cpu_count: int = 0
    nics: dict[str, str] = {}
    """Driver, firmware and PCIe link of each physical port."""
    jitter: Jitter | None = None


class Program(Record):
    name: str = ""
    version: str = ""
    config: dict[str, JsonValue] = {}


class Environment(Record):
    nodrop: str = ""
    python: str = ""
    test_bed: str = ""
    simulated: bool = False
    """No frame was sent."""
    hosts: dict[str, HostFacts] = {}
    tester: Program = Field(default_factory=Program)
    duts: dict[str, Program] = {}


class StoredSummary(Record):
    """One figure over all the starts of one DUT for one test."""

    name: str
    """That of its results."""
    dut: str
    metric: str
    """Such as pdr or "latency p99 at 50% of PDR". Empty where every start met a fault."""
    unit: str
    value: float | None
    """That of a typical start. Null where half of the starts or more gave no number."""
    low: float | None
    """Of the 95% interval. Null for one start."""
    high: float | None
    """Also null where the interval has no upper end, as for an "at least"."""
    starts: int
    failed_starts: int
    """Those that gave no number: no load passed, the DUT crashed, or the lab had a fault."""
    limited_by: LimitedBy
    reason: str | None = None
    """Why there is no value, or why it is only a bound."""


class Precision(Record):
    """How `--precision` ended. Both figures are half an interval, as a share of its value."""

    wanted: float
    reached: float | None
    """That of the widest interval. Null where some figure has none."""
    ended_by: Literal["precision", "time_limit", "no_value", "fault"]


class Run(Record):
    """The results of one command, with the environment and every trial."""

    format: Literal[1]
    id: str = ""
    started: datetime | None = None
    ended: datetime | None = None
    """Null while the run goes on, and where it was interrupted."""
    labels: dict[str, str] = {}
    settings: dict[str, JsonValue] = {}
    environment: Environment
    results: list[Result]
    precision: Precision | None = None
    summaries: list[StoredSummary] = []
    """They follow from the results. Runs of release 0.1.0 have none."""
