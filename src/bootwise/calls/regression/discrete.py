"""The default for a quantile fit among tied responses: percentiles of reweighted fits.

Such a fit jumps between the values of the response, and percentile limits can end on them.
"""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri

from bootwise.arrays import Floats
from bootwise.calls.regression.diagnostics import zero_width_notes
from bootwise.engine.algebra import gram_of
from bootwise.engine.run import Run
from bootwise.estimators import counted
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.guesses import typical_size
from bootwise.estimators.regression.solvers.huber import clipped_shifts
from bootwise.estimators.regression.solvers.huber_mad import NORMAL_MAD
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.estimators.regression.solvers.ties import snapped
from bootwise.losses import Huber
from bootwise.resampling.calibrated import calibrated
from bootwise.resampling.replicates import draw, failure_notes
from bootwise.results.curves import Extended, Percentile
from bootwise.results.uncertainty import HypothesisTest, Inference, Replicated, without_rounding
from bootwise.variance.joint import with_singles

# A tied fit that the data allow takes at most this share of the replicates: enough for 90% limits.
_MOST_SHARE = 0.055
_ROUNDINGS = 4
# Refits among ties take several times their usual `Fit.seconds`, so this comes to a second or two.
_BUDGET, _FEWEST = 0.3, 99


def affordable(model: Model, total: int) -> int:
    """``total`` replicates, or fewer of a large problem."""
    return min(max(int(_BUDGET / model.fit.seconds()) // 100 * 100 - 1, _FEWEST), total)


def discrete(model: Model, run: Run, total: int) -> Inference:
    if isinstance(model.loss, Huber) and model.loss.scale != 0:
        model = _Rescaled(**{field.name: getattr(model, field.name) for field in fields(model)})
    changes = draw(model, calibrated(model.kappa), total, run) - model.estimate
    note = (
        "Many responses are equal and lie exactly on the fit or near it, so the errors have no "
        f"density. The intervals are percentiles of {total} refits with random weights."
    )
    if model.cluster:
        note += " Each cluster gets one weight, which is too narrow if they are few or unequal."
    taken = 0
    for change, pvalue in _tied_fits(model) if changes.any() else ():
        count = int((total + 1) * min(pvalue / 2, _MOST_SHARE))
        changes[taken : taken + count] = change
        taken += count
    notes = note, *zero_width_notes(model, changes, 0.05), *failure_notes(model, changes, True)
    found = Percentiles(model.estimate, snapped(without_rounding(model.estimate, changes)))
    return Inference("weighted", found, notes)


def _tied_fits(model: Model) -> Iterator[tuple[Floats, float]]:
    """The changes to fits through the response's values next below and above, and their p-values.

    The truth may be such a fit. With several predictors, noise in the slopes keeps the estimate and
    its replicates strictly between the two, so that percentiles reach neither.
    """
    fit, design, values = model.fit, model.design, np.unique(model.response)
    assert isinstance(fit, QuantileFit)
    fitted, middles = model.response - fit.residuals, (values[:-1] + values[1:]) / 2
    rounding = 1e-9 * typical_size(fit.residuals)
    for places in np.searchsorted(values, fitted) - 1, np.searchsorted(values, fitted, "right"):
        for _ in range(_ROUNDINGS):  # a pass may leave some slope, which the next rounds away
            rounded = QuantileFit.of(design, values.take(places, mode="clip") - fitted, fit.loss)
            moves = design.basis @ rounded.solution
            places = np.searchsorted(middles, fitted + moves)
            if design.count(np.abs(rounded.residuals) < rounding) > design.n / 2:
                break
        residuals = fit.residuals - moves
        residuals[np.abs(residuals) < rounding] = 0
        if design.count(residuals == 0) > 2 * design.p and (residuals != fit.residuals).any():
            yield design.transform @ rounded.solution, _score_test(fit, residuals)


def _score_test(fit: QuantileFit, residuals: Floats) -> float:
    """The p-value of other ``residuals``, whose zeros take the score that best evens the rest."""
    design, tied = fit.design, residuals == 0
    scores, masses = fit.loss.psi(residuals), design.masses
    scores[tied] = np.clip(-masses @ scores / masses[tied].sum(), *fit.loss.slopes)
    cov, pull = gram_of(design.basis, masses * design.weights * scores**2), design.project(scores)
    return float(chdtrc(design.p, pull @ np.linalg.lstsq(cov, pull)[0]))


class _Rescaled(Model):
    """Huber's fit with a scale of zero, whose refits estimate the scale again.

    That scale is zero when half of the responses lie on the fit, which may be by chance.
    """

    def at(self, weights: Floats) -> Floats:
        assert isinstance(self.loss, Huber)
        design, estimates, errors = self.design, super().at(weights), self.fit.residuals
        masses = counted.times(self.units.per_row(weights), self._copies_in_unit) * design.weights
        shifts = np.linalg.solve(design.transform, (estimates - self.coefficients).T).T
        half = masses.sum(axis=1) * (1 + self.kappa) / 2
        for b in np.flatnonzero(shifts.any(axis=1) | (masses @ (errors == 0) < half)):
            residuals = errors - design.basis @ shifts[b]
            scale = float(counted.ranked(np.abs(residuals), half[b], masses[b])) / NORMAL_MAD
            if (edge := self.loss.k * scale) > 1e-9 * typical_size(errors):
                shift = clipped_shifts(design.basis, masses[b], residuals, -edge, edge)[0]
                estimates[b] += design.transform @ shift
        return estimates


class Percentiles(Replicated):
    """Replicates that are too far from normal for a Wald test, and may be few."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        plain = Percentile.of(self.replicates)
        self.prefer("percentile", Extended(plain.ordered, plain.count, self.se))

    def test(self, null: Floats) -> HypothesisTest:
        """The share of the replicates that lie as far from their mean as ``null`` does."""
        draws, k = self.replicates[~np.isnan(self.replicates).any(axis=1)], len(null)
        if k == 1:
            share = 2 * min(self.curves["percentile"].tail(null, side)[0] for side in (-1, 1))
        else:
            gaps = (np.vstack([null, draws]) - draws.mean(axis=0)) / np.where(self.se, self.se, 1)
            distances = np.einsum("bk,kb->b", gaps, np.linalg.pinv(gaps, 1e-10))
            share = np.mean(distances >= distances[0] * (1 - 1e-9))
        together = HypothesisTest(float(chdtri(k, min(share, 1)) / k), k, np.inf)
        return with_singles(together, self.curves["percentile"], null)
