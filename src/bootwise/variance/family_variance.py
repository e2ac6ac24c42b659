"""The robust variance of a family's bias-reduced fit, to which its profile is scaled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of, quadratic, row_pieces, squared_lengths, unit_rows
from bootwise.estimators import counted
from bootwise.estimators.glm.absorbed import AbsorbedPoisson
from bootwise.estimators.glm.curvature import fourth_moments
from bootwise.estimators.glm.dispersion import Dispersion, fit_dispersion, fitted_variances
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.glm.tuning import TUNING
from bootwise.estimators.hat import residual_share
from bootwise.estimators.linearisation import Bias, Linearisation, WorkingModel
from bootwise.estimators.regression.working.linearise import with_working_model
from bootwise.variance.default import Variance, summed
from bootwise.variance.sandwich import Sandwich, sandwich


def robust_variance(model: GLM) -> Sandwich:
    """With the bias that is left where the variance is not the family's.

    Firth's penalty undoes ½ C XᵀW (log w)′ q, for the variances q that the family gives the linear
    predictors. The true bias has their true variances in place of q.
    """
    variance: Variance
    if isinstance(model, AbsorbedPoisson):
        working = model.working
        linear = with_working_model(working)
        least = working.scale**2 * (model.unit == 1)
        variance = AtLeastPooled(sandwich(linear).variance, linear, working.design.weights, least)
        return Sandwich(linear.estimate, linear.transform, variance, len(linear.basis), None)
    linear, roots = model.linearise(), np.sqrt(model.weights)
    pull = model.family.tilt(model.eta) / (2 * roots)
    scores = linear.scores + (pull * linear.leverage)[:, None]
    linear = replace(linear, scores=scores, working=WorkingModel(np.inf, shared=roots))
    if linear.cluster or linear.time:
        variance = AtLeastPooled(sandwich(linear).variance, linear, model.weights, model.unit == 1)
        fitted = quadratic(linear.basis, variance.cov)
    else:
        variance = FamilyVariance(linear, dispersion := fit_dispersion(model, linear))
        fitted = fitted_variances(linear, dispersion.variances)
    shift = counted.times(pull * (linear.leverage - fitted), linear.counts) @ linear.basis
    bias = Bias(shift, np.zeros((linear.p, linear.p)))
    return Sandwich(linear.estimate, linear.transform, variance, len(roots), bias)


@dataclass(frozen=True, eq=False)
class AtLeastPooled:
    """A ``sound`` variance, raised toward that of all the rows pooled where events are few.

    Under separation the residuals vanish, and a sandwich with them. The rows have the information
    ``weights``, and the pooled variance is ``least`` or more.
    """

    sound: Variance
    linear: Linearisation
    weights: Floats
    least: float

    @property
    def cov(self) -> Floats:
        return self.sound.cov

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        linear, (variance, df) = self.linear, self.sound.each(directions)
        squares = counted.total(np.square(linear.scores[:, 0]), linear.counts)
        level = max(squares / max(linear.residual_df, 1), self.least)
        units, lengths = unit_rows(directions)
        loadings = linear.basis / np.sqrt(self.weights)[:, None]
        masses = counted.times(self.weights, linear.counts)
        scarcity = level * fourth_moments(loadings, masses, units)
        return np.maximum(
            variance, level * lengths**2 * np.minimum(TUNING.few_events * scarcity, 1)
        ), df

    def total(self, directions: Floats) -> tuple[float, float]:
        variance, df = self.sound.total(directions)
        return max(variance, self.each(directions)[0].sum()), df


@dataclass(frozen=True, eq=False)
class FamilyVariance:
    """For independent rows: the working model's variance, plus the residuals' departure from it.

    A departure in a row's variance shows in its squared residual as (1 − h)² of itself. Few events
    and separation make residuals small, so a shortfall is only partly believed, and the variance is
    never under the family's own unless the outcome plainly is.
    """

    linear: Linearisation
    dispersion: Dispersion

    @cached_property
    def _columns(self) -> tuple[Floats, Floats]:
        """What the variance sums over the rows; and each row's square beyond the family's."""
        model, free = self.dispersion, residual_share(self.linear.leverage)
        squares = np.square(self.linear.scores[:, 0])
        gains = 1 / (free * np.maximum(free, TUNING.least_share))
        departures = gains * (squares - model.expected)
        summands = np.vstack([model.variances, departures, model.least, model.doubt.T])
        beyond = np.maximum(gains * (squares - np.minimum(model.least, model.expected)), 0)
        return counted.times(summands, self.linear.counts), beyond

    @cached_property
    def cov(self) -> Floats:
        """The departures count as far as they leave it well above singular."""
        (variances, departures, *_), basis = self._columns[0], self.linear.basis
        root = np.linalg.cholesky(gram_of(basis, variances))
        whitened = np.linalg.solve(root, np.linalg.solve(root, (basis.T * departures) @ basis).T)
        values, vectors = np.linalg.eigh(whitened)
        root = root @ vectors * np.sqrt(1 + np.maximum(values, -TUNING.narrowing))
        return root @ root.T

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        (summands, beyond), counts = self._columns, self.linear.counts
        sums = np.zeros((len(summands) + 2, len(directions)))
        excesses = counted.times(beyond, counts)
        for rows in row_pieces(len(beyond)):
            loadings = np.square(self.linear.basis[rows] @ directions.T)
            sums[:-2] += summands[:, rows] @ loadings
            sums[-2] += excesses[rows] @ loadings
            sums[-1] += (excesses[rows] * beyond[rows]) @ np.square(loadings, out=loadings)
        modelled, departure, least, *doubt, excess, spread = sums
        shortfall = TUNING.narrowing * np.maximum(departure, -modelled)
        variance = np.maximum(modelled + np.maximum(departure, shortfall), least)
        modelled = np.maximum(modelled, 1e-100)
        noise = TUNING.row_noise * spread / np.maximum(variance, np.maximum(excess, 1e-100)) ** 2
        unsure = squared_lengths(np.transpose(doubt) / modelled[:, None]) / 2
        noise += TUNING.model_noise * unsure * np.maximum(1 - least / modelled, 0)
        with np.errstate(divide="ignore"):
            return variance, np.maximum(1 / noise, TUNING.least_df)

    def total(self, directions: Floats) -> tuple[float, float]:
        with np.errstate(divide="ignore"):
            return summed(self, directions)
