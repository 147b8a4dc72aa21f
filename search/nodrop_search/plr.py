"""PLRsearch: the load at which the mean loss ratio is a small target, from a long soak."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nodrop_search.fitting import ln_erf, ln_stretch, softplus
from nodrop_search.ledger import Irregular
from nodrop_search.numeric import require_not_negative, require_positive, require_ratio
from nodrop_search.posterior import posterior
from nodrop_search.trial import Limits, Measure, Trial

PROBABILITY = 0.95


@dataclass(frozen=True)
class SoakResult:
    estimate_pps: float
    lower_pps: float
    upper_pps: float
    probability: float
    """The posterior probability that the critical load lies between the two bounds."""
    model_fits: bool
    reason: Irregular | None
    estimates_pps: tuple[float, ...] = field(repr=False)
    """The estimate after each trial."""
    trials: tuple[Trial, ...] = field(repr=False)


def plrsearch(
    measure: Measure,
    *,
    target_loss_ratio: float,
    duration_s: float,
    min_load_pps: float,
    max_load_pps: float,
    first_trial_s: float = 5.0,
    trial_step_s: float = 0.1,
    shortfall_tolerance: float = 0.05,
    on_progress: Callable[[SoakResult], None] | None = None,
) -> SoakResult:
    require_ratio(target_loss_ratio=target_loss_ratio)
    require_positive(
        target_loss_ratio=target_loss_ratio, duration_s=duration_s, first_trial_s=first_trial_s
    )
    require_not_negative(trial_step_s=trial_step_s)
    limits = Limits(min_load_pps, max_load_pps, shortfall_tolerance)
    trials: list[Trial] = []
    estimates: list[float] = []
    load_pps = (min_load_pps + max_load_pps) / 2
    while True:
        trial = limits.run(measure, load_pps, first_trial_s + trial_step_s * len(trials))
        trials.append(trial)
        fits = [posterior(f, trials, target_loss_ratio, limits) for f in (ln_stretch, ln_erf)]
        lower, estimate, upper = np.quantile(
            np.concatenate([fit.critical_pps for fit in fits]),
            [(1 - PROBABILITY) / 2, 0.5, (1 + PROBABILITY) / 2],
            weights=np.concatenate([fit.weights for fit in fits]),
            method="inverted_cdf",
        ).tolist()
        top = max(t.offered_pps for t in trials)
        reason = None
        if estimate >= 0.999 * max_load_pps:
            reason = Irregular.max_load_passes
        elif estimate >= top and not all(t.counted for t in trials):
            reason = Irregular.tester_ceiling
        elif estimate <= 1.001 * min_load_pps:
            reason = Irregular.min_load_fails
        lost = np.array([t.result.lost for t in trials])
        model_fits = any((lost * softplus(-fit.ln_mean_lost)).max() < 10 for fit in fits)
        estimates.append(min(estimate, top))
        result = SoakResult(
            estimates[-1],
            min(lower, top),
            min(upper, top),
            PROBABILITY,
            model_fits,
            reason,
            tuple(estimates),
            tuple(trials),
        )
        if on_progress:
            on_progress(result)
        if sum(t.effective_s for t in trials) >= duration_s:
            return result
        early = max_load_pps if len(trials) == 1 else trial.forwarded_pps
        load_pps = limits.clamp(early if len(trials) < 4 else estimate)
