"""Keeps a stateful DUT's sessions the same for every trial: all there, or none."""

import math
import time
from collections.abc import Callable

from nodrop.config.settings import Settings
from nodrop.duts.abilities import KeepsSessions
from nodrop.duts.plan import SessionTable
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.procedures.loads import Loads
from nodrop.scenario import Scenario
from nodrop.testbed.bed import Action, TestBed
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results import Trial
from nodrop_results.run import HeldSessions
from nodrop_results.wording import format_pps, format_time

_RAMP_UP_PPS = 100e3
_MIN_RAMP_UP_S = 0.05
_ATTEMPTS = 3
_DRAIN_S = 0.1
# The rest of a timeout is left for starting the trial, and for a DUT whose timers are coarse.
_TRUSTED_SHARE = 0.8


def session_table(scenario: Scenario) -> SessionTable | None:
    """Either SUT may keep sessions. If both do, the one that forgets them sooner counts."""
    tables = (plan.session_table for plan in scenario.plans.values() if plan.session_table)
    return min(tables, key=lambda table: table.timeout_s or math.inf, default=None)


def plan_sessions(settings: Settings, scenario: Scenario) -> HeldSessions | None:
    """Returns None for a DUT that keeps no sessions."""
    profile = scenario.profile
    if not (state := session_table(scenario)):
        return None
    if profile.streams:
        raise CannotRun(
            f"{scenario.dut.label} keeps sessions, and those of profile {profile.name!r} cannot "
            "be counted: use a profile without `streams`"
        )
    if profile.order == "random" and not profile.transactions:
        raise CannotRun(f"profile {profile.name!r} has random flows: a ramp-up would miss some")
    method = settings.state or ("reset" if profile.transactions else "ramp-up")
    if method == "ramp-up" and (profile.transactions or profile.trex_file):
        raise CannotRun(
            f"--state: the flows of profile {profile.name!r} are not known, so no ramp-up can "
            "be verified. Use --state reset"
        )
    if method == "reset" and settings.ramp_up_load:
        raise InputError("--ramp-up-load: it has no effect where the sessions are reset")
    if method == "reset" and len(scenario.workload.directions) > 1:
        raise CannotRun(
            "--state: after a reset, frames from the east would come before their sessions. "
            "Use a profile with `directions: west-east`"
        )
    if "west-east" not in profile.direction_names:
        raise CannotRun(f"profile {profile.name!r} opens no session: they start in the west")
    count = state.sessions if method == "ramp-up" else 0
    return HeldSessions(method=method, count=count, timeout_s=state.timeout_s)


def ramp_up_s(settings: Settings, scenario: Scenario) -> float:
    sessions = plan_sessions(settings, scenario)
    return sessions.count * len(scenario.workload.directions) / _RAMP_UP_PPS if sessions else 0


class SessionKeeper:
    def __init__(
        self, bed: TestBed, sessions: HeldSessions, loads: Loads, record: Callable[[Trial], None]
    ) -> None:
        given_pps, max_pps = loads.given_pps.get("ramp_up_load"), loads.max_pps
        self._bed = bed
        self._duts = [
            dut for dut in bed.duts if dut.plan.session_table and isinstance(dut, KeepsSessions)
        ]
        self._sessions = sessions
        self._record = record
        self._flows = bed.scenario.profile.sessions
        self._frames = self._flows * len(bed.scenario.workload.directions)
        self._load_pps = min(given_pps or min(_RAMP_UP_PPS, self._frames / _MIN_RAMP_UP_S), max_pps)
        self._attempts = 1 if given_pps else _ATTEMPTS
        self._fresh_since: float | None = None
        """Every session has had a frame since this moment."""

    def trial(self, plan: TrialPlan, purpose: str, action: Action | None) -> Trial:
        timeout_s = self._sessions.timeout_s or math.inf
        if self._sessions.method == "reset":
            self._reset()
        elif (
            self._fresh_since is None
            or time.monotonic() + plan.duration_s > self._fresh_since + _TRUSTED_SHARE * timeout_s
        ):
            self._ramp_up()
        started = time.monotonic()
        trial = self._bed.trial(plan, purpose, action)
        if self._sessions.method == "reset" and trial.lost:
            # The loss may be that of a full table.
            trial.sessions = self._count()
        if action:
            self._fresh_since = None
        elif not (trial.lost or trial.void) and trial.directions[0].sent >= self._flows:
            self._fresh_since = started
        return trial

    def _count(self) -> int:
        """The sessions that the DUTs hold. If any has a wrong number, this is the lowest such."""
        counts = [dut.count_sessions() for dut in self._duts]
        return next((n for n in sorted(counts) if n != self._sessions.count), counts[0])

    def _reset(self) -> None:
        for dut in self._duts:
            dut.clear_sessions()
        if left := self._count():
            raise LabFault(f"the DUT still held {left:,} sessions after they were cleared")

    def _ramp_up(self) -> None:
        """Sends one frame of each flow. Unless the load was given, a failure halves it."""
        for attempt in range(self._attempts):
            if attempt > 0:
                self._load_pps /= 2
            started = time.monotonic()
            step = LoadStep(self._load_pps, self._frames / self._load_pps)
            plan = TrialPlan((step,), counted=True, drain_s=_DRAIN_S)
            trial = self._bed.trial(plan, "ramp-up")
            trial.sessions = self._count()
            self._record(trial)
            self._sessions.ramp_ups += 1
            took_s, timeout_s = time.monotonic() - started, self._sessions.timeout_s
            if timeout_s and took_s > _TRUSTED_SHARE * timeout_s:
                raise LabFault(
                    f"the ramp-up took {format_time(took_s)}, and a session lasts only "
                    f"{format_time(timeout_s)}: raise the DUT's timeout, or --ramp-up-load"
                )
            if trial.sessions == self._sessions.count:
                self._fresh_since = started
                return
        raise LabFault(
            f"after a ramp-up at {format_pps(self._load_pps)} the DUT held {trial.sessions:,} "
            f"sessions, and not {self._sessions.count:,}: check the size of its table, "
            "or lower --ramp-up-load"
        )
