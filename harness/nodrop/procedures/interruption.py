"""How long a DUT stops forwarding when it is reset (RFC 6201) or reconfigured under load."""

from collections.abc import Callable
from statistics import fmean
from typing import Annotated

from nodrop.config.settings import Load, Trials, TrialSeconds, flag
from nodrop.errors import CannotRun
from nodrop.hosts.local import LocalHost
from nodrop.procedures.bench import Bench
from nodrop.procedures.goals import SearchSettings
from nodrop.procedures.limits import NO_THROUGHPUT, at_throughput
from nodrop.procedures.probe import probe_links
from nodrop.procedures.procedure import TRIAL_OVERHEAD_S, BedProcedure
from nodrop.procedures.throughput import search
from nodrop.scenario import Scenario
from nodrop.testbed.bed import Action
from nodrop.testbed.streams import returning_by_direction
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results import Trial
from nodrop_results.run import Throughput, Timing

_RECONF_REPEATS = 3
_COMMAND_GRACE_S = 60
# Frames must flow again for this share of the window, or the outage may have been longer.
_BACK_SHARE = 0.1


class InterruptionSettings(SearchSettings):
    trials: Trials = None
    window_s: Annotated[
        TrialSeconds | None, flag("TIME", "How long a DUT has to recover in a trial.", "window")
    ] = None

    @property
    def watched_s(self) -> float:
        """How long a trial goes on after the action."""
        return self.window_s or (3 if self.quick else 30)

    def choose_action(
        self, bench: Bench, command: str | None, own: str | None, do: Callable[[], object]
    ) -> tuple[str | None, Callable[[], object]]:
        """Gives the words and the function of the user's command, or else of the DUT's own way."""
        if command:
            argv, timeout_s = ["sh", "-c", command], self.watched_s + _COMMAND_GRACE_S
            return f"the command `{command}`", lambda: LocalHost().run(argv, timeout_s=timeout_s)
        if own and (count := len(bench.bed.duts)) > 1:
            own += f", on each of {count} SUTs in turn"
        return own, do


class Reconf(InterruptionSettings, BedProcedure):
    summary = "how long a reconfiguration blocks the DUT, at NDR or at --load"
    figures = ("blocked", "ndr")
    needs_frames = True
    headlines = ("blocked",)

    load: Load = None
    reconf_command: Annotated[
        str | None, flag("COMMAND", "Reconfigures the DUT. Runs here, in sh.")
    ] = None

    def check(self, scenario: Scenario) -> None:
        super().check(scenario)
        if not (self.reconf_command or scenario.plan.reconfiguration):
            raise CannotRun(
                f"nodrop cannot reconfigure {scenario.dut.label}: give --reconf-command, or a DUT "
                "that routes, such as forwarder:mode=ip4"
            )

    def estimate_s(self, scenario: Scenario) -> float:
        trials = 1 + (self.trials or _RECONF_REPEATS)
        return self.usual_search_s(TRIAL_OVERHEAD_S) + trials * (1 + self.watched_s)

    def measure(self, bench: Bench) -> None:
        if self.load:
            held = Throughput(pps=bench.loads.given_pps["load"], limited_by="max_load")
        else:
            held = bench.result.ndr = search(bench, self, {"NDR": self.ndr_goal})[0]
        own = bench.bed.duts[0].plan.reconfiguration
        what, do = self.choose_action(bench, self.reconf_command, own, bench.bed.reconfigure_dut)
        action, repeats = Action(0.5 if self.quick else 2, do), self.trials or _RECONF_REPEATS
        bench.result.blocked = measure_outage(bench, held, action, what, repeats, self.watched_s)


def measure_outage(
    bench: Bench, held: Throughput, action: Action, what: str | None, repeats: int, watched_s: float
) -> Timing:
    if not held.pps:
        return Timing(reason=NO_THROUGHPUT)
    purpose = "reset" if action.is_reset else "reconf"
    # A reconfiguration may block a DUT in many short spells, which only the count of frames sums.
    plan = TrialPlan((LoadStep(held.pps, action.after_s + watched_s),), timeline=action.is_reset)
    control = bench.run(plan, "control")
    trials = []
    for _ in range(repeats):
        trials.append(bench.run(plan, purpose, action))
        if not _came_back(trials[-1], control, watched_s):
            probe_links(bench)
            reason = f"it did not forward again within {watched_s:g} s: try a longer --window"
            return Timing(reason=reason, action=what, load_pps=held.pps)

    samples_s = [_outage_s(trial, control) for trial in trials]
    return Timing(
        mean_s=fmean(samples_s),
        samples_s=samples_s,
        # What a trial shows when nothing is done to the DUT cannot be told from an outage.
        resolution_s=max(_outage_s(control, control), bench.loads.directions / held.pps),
        mean_lost=fmean(trial.lost for trial in trials),
        action=what,
        method="the longest gap between arrivals" if control.timeline else "frames lost / load",
        **at_throughput(held),
    )


def _outage_s(trial: Trial, control: Trial) -> float:
    if trial.timeline:
        return trial.timeline.longest_gap_s
    offered_pps = trial.offered_pps or trial.load_pps
    lost_s = trial.loss_ratio * trial.sent / offered_pps
    if trial.purpose != "reset":
        return lost_s
    # While its link is down, a port drops frames without counting them as sent, keeps them for
    # later, or holds the sender up. So the outage is the time that the frames which returned do not
    # account for, in the worse direction.
    control_s = control.sent / (control.offered_pps or control.load_pps)
    due, got = (returning_by_direction(each) for each in (control, trial))
    forwarding_s = min(control_s * got[name][1] / sent for name, (sent, _) in due.items() if sent)
    return max(lost_s, trial.sent / offered_pps - forwarding_s)


def _came_back(trial: Trial, control: Trial, watched_s: float) -> bool:
    if trial.timeline:
        return trial.timeline.last_arrival_s > trial.duration_s - _BACK_SHARE * watched_s
    return _outage_s(trial, control) < (1 - _BACK_SHARE) * watched_s
