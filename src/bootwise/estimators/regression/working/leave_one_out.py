"""The weighted least-squares fit that a robust fit behaves like, at any p/n (El Karoui 2018).

Row i's leave-one-out error is t = ε + z, where z, the other rows' error in predicting it, is close
to normal. Its score is then g(t) = ψ(prox(cρ)(t)), where the prox parameter c is how far a unit
score moves its own fitted value. With d = E g′(t), the fit responds as least squares would with
weight d / (1 − c d) and error g(t) / d − z. The c follow from the weights in turn, as
h / (1 − h) over the weight, so the two are iterated.

The law taken for the errors sets only how weights and variances differ between rows. Their
levels are matched to the curvature and scores that the data show.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.hat import leverage_under
from bootwise.estimators.regression.location import location
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working.curvature import Curvature
from bootwise.estimators.regression.working.scales import ScaleModel, candidate_features
from bootwise.losses import Loss

# A Fibonacci lattice: the quadrature rule for an error and an independent normal z.
_LEVELS = (np.arange(144) + 0.5) / 144
_NORMALS = ndtri(_LEVELS[np.arange(144) * 89 % 144])
_MOST_STEPS = 30
_STEP = 0.15
_GRID = 0.04
_LEAST_RESIDUAL_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """What each row would meet if it were left out. Arrays have an entry per row.

    Attributes
    ----------
    errors : the leave-one-out errors t
    scales : the root mean square of the row's own error ε
    prediction_variances : the variance of z
    prox : the prox parameter c
    score_squares : E g(t)²
    weights, variances : the row's weight and error variance in the equivalent least squares
    """

    errors: Floats
    scales: Floats
    prediction_variances: Floats
    prox: Floats
    score_squares: Floats
    weights: Floats
    variances: Floats

    @classmethod
    def of(cls, fit: Fit, curvature: Curvature, unsettled: set[str]) -> "LeaveOneOut":
        """With logistic errors, between the normal law and the heavy-tailed ones."""
        design, base, counts = fit.design, fit.design.weights, fit.design.counts
        free = fit.residuals != 0
        typical = counted.median(np.abs(fit.residuals[free]), counted.take(counts, free)) / 0.6
        reference = logit(_LEVELS) * np.sqrt(3) / np.pi
        reference -= location(fit.loss, typical * reference) / typical
        reference /= np.sqrt(np.mean(reference**2))
        target = float(np.minimum(reference**2, TUNING.cap).mean())

        weights, m = _matched(fit, curvature, base)
        scales, chosen = np.full(len(base), typical), np.empty((0, len(base)))
        for iteration in range(_MOST_STEPS):
            prox = (1 - m) / m / weights * base
            errors = fit.residuals + prox * fit.scores
            predictions = prox / base * (prox * design.masses @ fit.scores**2) / design.p
            scale_model = ScaleModel(errors, predictions, target, counts, unsettled)
            scales = scale_model.fit(chosen, scales)
            if iteration == 1:
                chosen, scales = scale_model.select(candidate_features(design), scales)
            relative, variances, squares = _respond(fit, reference, scales, predictions, prox)
            before, (weights, m) = weights, _matched(fit, curvature, relative * base)
            if iteration > 0 and counted.mean(np.log(weights / before) ** 2, counts) < 0.03**2:
                break
        else:
            unsettled.add("the weights of the rows")

        factors = counted.times(base**2 / weights, counts)
        total = fit.scores**2 @ factors
        variances *= total / counted.total(m * weights * variances, counts)
        squares *= total / (squares @ factors)
        return cls(errors, scales, predictions, prox, squares, weights, variances)

    @property
    def rms(self) -> Floats:
        """The root mean square of the leave-one-out errors."""
        return np.sqrt(self.scales**2 + self.prediction_variances)


def _matched(fit: Fit, curvature: Curvature, weights: Floats) -> tuple[Floats, Floats]:
    """``weights`` at the level of the observed curvature, and m = 1 − leverage under them."""
    design = fit.design
    relative, leverage = weights / design.weights, design.leverage
    if np.ptp(relative):
        leverage = leverage_under(design.basis, weights, design.counts)
    m = np.maximum(1 - leverage, _LEAST_RESIDUAL_SHARE)
    return weights * curvature.total / counted.total(relative * m, design.counts), m


def _respond(
    fit: Fit, reference: Floats, scales: Floats, prediction_variances: Floats, prox: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each row's weight, error variance and squared score. Like rows share one evaluation."""
    counts = fit.design.counts
    typical = counted.median(scales, counts)
    # On this scale, steps are relative for large values and absolute for negligible ones.
    floors = np.array([[1e-6 * typical], [0.3 * typical], [0.3 * counted.mean(prox, counts)]])
    rows = np.array([scales, np.sqrt(prediction_variances), prox])
    steps = np.rint(np.arcsinh(rows / floors) / _GRID).astype(np.int64)
    keys, where = np.unique(np.ravel_multi_index(tuple(steps), (4096,) * 3), return_inverse=True)
    table = np.sinh(_GRID * np.array(np.unravel_index(keys, (4096,) * 3))) * floors
    parts = np.array_split(table, 1 + len(keys) // 2000, axis=1)
    found = np.hstack([_expectations(fit.loss, reference, *part) for part in parts])
    weights, variances, squares = found[:, where]
    usual = counted.median(weights * scales, counts) / np.minimum(scales, typical)
    return np.clip(weights, 1e-6 * usual, TUNING.most_weight * usual), variances, squares


def _expectations(
    loss: Loss, reference: Floats, scales: Floats, prediction_sd: Floats, prox: Floats
) -> Floats:
    """d / (1 − c d), the variance of g(t) / d − z, and that of g(t)."""
    z, c = np.outer(prediction_sd, _NORMALS), prox[:, None]
    errors = np.outer(scales, reference) + z
    step = _STEP * np.hypot(scales, prediction_sd)[:, None]
    above, below = loss.prox_score(errors + step, c), loss.prox_score(errors - step, c)
    d = np.mean((above - below) / (2 * step), axis=1)
    scores = loss.prox_score(errors, c)
    variance = np.var(scores / d[:, None] - z, axis=1)
    return np.array([d / np.maximum(1 - prox * d, 1e-9), variance, scores.var(axis=1)])
