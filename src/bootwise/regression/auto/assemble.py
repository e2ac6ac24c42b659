"""Puts the default together: the linearised fit, its variance and its bias."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.regression.auto.bias import estimate_bias
from bootwise.regression.auto.cluster_variance import ClusterVariance
from bootwise.regression.auto.linearise import Cavity, linearise
from bootwise.regression.auto.row_variance import NEGLIGIBLE_LEVERAGE, RowVariance, expected_squares
from bootwise.regression.auto.sandwich import Bias, Sandwich, Variance
from bootwise.regression.auto.scales import (
    CAP,
    candidate_features,
    fit_scales,
    select_features,
    sensitivity,
)
from bootwise.regression.auto.slopes import Slopes, observed_slopes
from bootwise.regression.design import orthonormalise
from bootwise.regression.model import Model
from bootwise.regression.solvers.least_squares import LeastSquaresFit

# A row's own slope and score take over from the model once about this many rows with a slope
# inform its direction.
_ENOUGH_ROWS = 200


def sandwich(model: Model) -> Sandwich:
    if isinstance(model.fit, LeastSquaresFit):
        return _least_squares(model, model.fit)
    if not model.fit.residuals.any():
        return _least_squares(model, LeastSquaresFit.of(model.design, model.fit.residuals))
    return _robust(model)


def _least_squares(model: Model, fit: LeastSquaresFit) -> Sandwich:
    design = model.design
    n, p = design.n, design.p
    root = np.sqrt(design.weights)
    basis = root[:, None] * design.basis if design.is_weighted else design.basis
    residuals = root * fit.residuals
    variance: Variance
    if model.cluster:
        variance = ClusterVariance(basis, residuals, root, model.cluster, np.inf)
    else:
        working, slack = np.full(n, fit.sigma**2), 1 - design.leverage
        expected = working * slack
        if design.leverage.max() > NEGLIGIBLE_LEVERAGE and fit.sigma > 0:
            working, expected = _modelled_variances(fit, basis, residuals)
        variance = RowVariance(basis, working, expected, residuals**2, np.ones(n), n - p)
    return Sandwich(design.transform, variance, Bias(np.zeros(p), np.zeros((p, p))))


def _modelled_variances(
    fit: LeastSquaresFit, basis: Floats, residuals: Floats
) -> tuple[Floats, Floats]:
    design = fit.design
    slack = np.maximum(1 - design.leverage, 1e-4)
    errors, give = residuals / slack, design.leverage / slack
    blur = give * (give @ residuals**2) / design.p
    scales = fit_scales(errors, blur, np.empty((0, design.n)), np.full(design.n, fit.sigma), 0.83)
    _, scales = select_features(errors, blur, candidate_features(design), scales, 0.83)
    working = scales**2 * (residuals @ residuals) / (slack @ scales**2)
    return working, expected_squares(basis, working)


def _robust(model: Model) -> Sandwich:
    fit, design = model.fit, model.design
    slopes = observed_slopes(fit)
    cavity = linearise(fit, slopes)
    trust = 1 / (1 + _ENOUGH_ROWS * np.maximum(design.leverage, 1e-12) / slopes.share)
    weights = (1 - trust) * cavity.weights + trust * design.weights * slopes.each
    basis, change = orthonormalise(design.basis, weights)
    residuals = design.weights * fit.scores / np.sqrt(weights)
    counting_df = (design.n - design.p) * slopes.share / (2 * (1 - slopes.share) + 1e-9)
    variance: Variance
    if model.cluster:
        shared = cavity.weights / np.sqrt(weights)
        variance = ClusterVariance(basis, residuals, shared, model.cluster, counting_df)
    else:
        working = cavity.weights**2 * cavity.variances / weights
        relative = _relative_variances(cavity)
        expected = expected_squares(basis, working)
        variance = RowVariance(
            basis,
            working,
            expected,
            (1 - trust) * design.weights**2 * cavity.score_squares / weights * relative
            + trust * residuals**2,
            _noise(relative, fit.scores, slopes, trust),
            1 / (1 / counting_df + 1 / (design.n - design.p)),
        )
    bias = estimate_bias(model, cavity, basis, weights, counting_df)
    return Sandwich(design.transform @ change, variance, bias)


def _relative_variances(cavity: Cavity) -> Floats:
    """Bounded stand-ins for each row's variance over the model's.

    They average 1, and their mean over any rows grows as the square of those rows' scale.
    """
    squares = np.minimum((cavity.errors / cavity.spread) ** 2, CAP)
    return 1 + (squares - squares.mean()) / sensitivity(squares)


def _noise(relative: Floats, scores: Floats, slopes: Slopes, trust: Floats) -> Floats:
    """Half the variance of what each row adds to the logarithm of a variance estimate."""
    own = scores**2 / np.mean(scores**2) - 2 * slopes.each / slopes.each.mean()
    mix = np.array([1 - trust, trust])
    return np.einsum("ai,ai->i", np.cov(relative, own) @ mix, mix) / 2
