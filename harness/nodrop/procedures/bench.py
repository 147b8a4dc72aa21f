"""A test bed as a procedure sees it: it asks for trials, and gets none that is void."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nodrop.config.settings import Settings
from nodrop.duts.abilities import HasParts
from nodrop.errors import CannotRun, LabFault, Outage
from nodrop.procedures.loads import plan_loads
from nodrop.procedures.state import SessionKeeper, plan_sessions
from nodrop.procedures.streams import forwarded_size, nothing_returns, stream_results
from nodrop.procedures.trial_log import TrialLog
from nodrop.progress import Progress
from nodrop.testbed.bed import Action, TestBed
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop.traffic.workload import Workload
from nodrop_results import Trial
from nodrop_results.run import Rate, Throughput
from nodrop_search import TrialResult

MAX_ATTEMPTS = 3
MAX_DRAIN_S = 2.0  # RFC 2544 section 23
LEARNING_PPS = 200e3
_MAX_LEARNING_FRAMES = 1_000_000


class Bench:
    def __init__(self, bed: TestBed, settings: Settings, log: TrialLog | None = None) -> None:
        """Without a log, its trials are neither shown nor stored."""
        log = log or TrialLog(bed.scenario.empty_result(settings.test, quick=True), Progress())
        self.bed, self.settings, self.log = bed, settings, log
        self.result, self.progress = log.result, log.progress
        self.loads = plan_loads(settings, bed.scenario, bed.wire_speed_bps)
        self.drain_s = MAX_DRAIN_S if settings.drain_s is None else settings.drain_s
        self.send: Callable[[TrialPlan, str, Action | None], Trial] = bed.trial
        """Makes one attempt at a trial. Whatever must surround each trial wraps this."""
        self.before_measuring: Callable[[float], None] = lambda _: None
        """Gets the length of each trial of a search or of latency, and may put others before it."""
        self.goal_streams: list[str] = []
        """A search heeds only the loss of these streams, or of all if the list is empty."""
        self._part = ""
        self._latest: Trial | None = None
        self.result.line_rate_pps = self.loads.line_rate_pps
        self.result.line_rate_nominal = self.loads.line_rate_nominal
        if isinstance(dut := bed.duts[0], HasParts):
            self.result.chains = dut.describe_chains()
        self.result.sessions = sessions = plan_sessions(settings, bed.scenario)
        if sessions:
            self.send = SessionKeeper(bed, sessions, self.loads, self.keep).trial

    @property
    def can_time(self) -> bool:
        """Frames that return have a latency, and transactions do not."""
        return self.result.unit == "frames" and not nothing_returns(self.loads.workload)

    def load(self, workload: Workload, part: str) -> None:
        """Begins a part of the test that has traffic of its own, and so has its own loads."""
        self.bed.load(workload)
        self.loads = plan_loads(self.settings, self.bed.scenario, self.bed.wire_speed_bps, workload)
        self._part = part

    def keep(self, trial: Trial) -> None:
        trial.part = self._part
        self.log.keep(trial)

    def record_streams(self, at: str, trials: Sequence[Trial], rate: Rate | None = None) -> None:
        """Records how each stream fared in the trials behind the figure that `at` names."""
        workload = self.loads.workload
        self.result.streams += stream_results(workload, at, trials)
        # A search for some streams gives the load offered. Any other rate is what came through.
        if rate and rate.pps and self.goal_streams and isinstance(rate, Throughput):
            rate.mean_frame_size = workload.mean_size(rate.pps)
        elif rate:
            rate.mean_frame_size = forwarded_size(workload, trials)

    @property
    def learning_frames(self) -> int:
        """A DUT must see a frame of each flow, unless it was given a route or session for each."""
        profile = self.bed.scenario.profile
        if profile.streams:
            # A bridge must see every source MAC. Other flows are sent by the check that follows.
            streams, load_pps = self.loads.workload.streams, min(LEARNING_PPS, self.loads.max_pps)
            sources = (stream.headers[0].series("src") for stream in streams)
            rates = zip(sources, self.loads.workload.rates_pps(load_pps), strict=True)
            rounds = [
                s.count * s.stride * load_pps / pps for s, pps in rates if pps and s.count > 1
            ]
            return min(round(max([len(streams), *rounds])), _MAX_LEARNING_FRAMES)
        knows_all = profile.routes == "host" or self.result.sessions
        return self.loads.directions * (1 if knows_all else profile.flows)

    def trial(
        self, load_pps: float, duration_s: float, purpose: str, *, latency: bool = False
    ) -> Trial:
        # Each direction needs at least one frame.
        duration_s = max(duration_s, self.loads.directions / load_pps)
        return self.run(TrialPlan((LoadStep(load_pps, duration_s),), latency=latency), purpose)

    def run(self, plan: TrialPlan, purpose: str, action: Action | None = None) -> Trial:
        trial = self.log.replay(plan, purpose) or self._attempt(plan, purpose, action)
        self.log.answered.append(trial)
        return trial

    def _attempt(self, plan: TrialPlan, purpose: str, action: Action | None) -> Trial:
        line_rate_pps, number = self.loads.line_rate_pps, len(self.log.answered) + 1
        plan = replace(plan, drain_s=self.drain_s, line_rate_pps=line_rate_pps, number=number)
        for _ in range(MAX_ATTEMPTS):
            self.progress.sending(purpose, plan.duration_s)
            try:
                trial = self._latest = self.send(plan, purpose, action)
            except Outage:
                self._doubt_latest()
                raise
            self.keep(trial)
            if trial.late and self.settings.drain_s is None:
                self.drain_s = max(self.drain_s, min(2 * self.drain_s, MAX_DRAIN_S))
            if not trial.void:
                return trial
        raise LabFault(f"{MAX_ATTEMPTS} trials in a row were void: {trial.void}")

    def _doubt_latest(self) -> None:
        """An outage is seen some time after it begins, and a resumed search must not rest on it."""
        if self._latest and (self._latest.lost or self._latest.unsent) and not self._latest.void:
            self._latest.void = "the outage that ended the next trial may have begun in this one"

    def measure(self, load_pps: float, duration_s: float) -> TrialResult:
        """The measure function that the searches get."""
        self.before_measuring(duration_s)
        trial = self.trial(load_pps, duration_s, "search").of_streams(self.goal_streams)
        if not trial.judged:
            raise CannotRun(
                f"no frame that the goal could count was due in a trial of {duration_s:g} s at "
                f"{self.loads.format(load_pps)}: raise --min-load or the rate of those streams"
            )
        return TrialResult(trial.judged, trial.lost, trial.offered_pps)

    def trials(self, purpose: str) -> list[Trial]:
        """Returns the valid trials of this purpose in the present part of the test."""
        own = (trial for trial in self.result.trials if trial.part == self._part)
        return [trial for trial in own if trial.purpose == purpose and not trial.void]

    def searched(self) -> list[Trial]:
        """Returns the trials of the searches, with only the streams that their goals count."""
        return [trial.of_streams(self.goal_streams) for trial in self.trials("search")]
