"""PLRsearch's belief about the critical load, and whether the trials bear it out."""

from statistics import median

import numpy as np

from nodrop_search.fitting import ln_erf, ln_stretch
from nodrop_search.posterior import Density, Posterior, posterior
from nodrop_search.trial import Limits, Trial

_FUNCTIONS = (ln_stretch, ln_erf)
# Fewer trials than this agree with almost any model.
_TRIALS_TO_TEST_A_FIT = 20
# A loss that both models gave less chance than this, before they saw it, is a burst.
_BURST_CHANCE = 1e-6


class Estimator:
    def __init__(self, target_loss_ratio: float, limits: Limits) -> None:
        self.target_loss_ratio = target_loss_ratio
        self._limits = limits
        self._trials: list[Trial] = []
        self._bursts: list[int] = []
        self._fits: list[Posterior] = []

    def add(self, trial: Trial) -> None:
        """A trial in which the tester fell short is evidence too, at the rate that it offered."""
        if not trial.offered_pps:
            return
        # Judged before the fit takes the trial in: a refit can bend to any single burst.
        if self._fits and all(fit.chance_of_at_least(trial) < _BURST_CHANCE for fit in self._fits):
            self._bursts.append(trial.result.lost)
        self._trials.append(trial)
        burst_frames = median(self._bursts or [1])
        self._fits = [
            posterior(
                Density(function, self._trials, self._limits, burst_frames),
                self.target_loss_ratio,
                self._fits[index] if self._fits else None,
            )
            for index, function in enumerate(_FUNCTIONS)
        ]

    @property
    def model_fits(self) -> bool:
        tested = len(self._trials) >= _TRIALS_TO_TEST_A_FIT
        return tested and not self._bursts and any(fit.explains_trials for fit in self._fits)

    def quantile_pps(self, share: float) -> float:
        """Of the critical load, with equal weights for the models that explain the trials."""
        if not self._fits:
            return float(self._limits.min_load_pps)
        fits = [fit for fit in self._fits if fit.explains_trials and not self._bursts] or self._fits
        loads = np.concatenate([fit.critical_pps for fit in fits])
        order = loads.argsort(kind="stable")
        weights = np.concatenate([fit.weights for fit in fits])[order] / len(fits)
        return float(np.interp(share, weights.cumsum() - weights / 2, loads[order]))
