"""Puts the default together: the linearised fit, its variance and its bias."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import orthonormalise, squared_lengths
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.slopes import Slopes, observed_slopes
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.variance import scales as scale_model
from bootwise.variance.bias import estimate_bias
from bootwise.variance.breakdown import Refits, WithBreakdown
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.error_law import fit_error_law
from bootwise.variance.linearise import Cavity, linearise, with_error_law
from bootwise.variance.row_variance import NEGLIGIBLE_LEVERAGE, RowVariance, expected_squares
from bootwise.variance.sandwich import Bias, Sandwich, Variance

# The least variance by which the curvature in a direction is taken to depart from the model's.
_LEAST_MISFIT = 0.005


def sandwich(model: Model) -> Sandwich:
    if isinstance(model.fit, LeastSquaresFit):
        return _least_squares(model, model.fit)
    if not model.fit.residuals.any():
        return _least_squares(model, LeastSquaresFit.of(model.design, model.fit.residuals))
    return _robust(model)


def _least_squares(model: Model, fit: LeastSquaresFit) -> Sandwich:
    design = model.design
    n, p = design.n, design.p
    basis, residuals = design.weighted_basis, np.sqrt(design.weights) * fit.residuals
    working = np.full(n, fit.sigma**2)
    matters = design.leverage.max() > NEGLIGIBLE_LEVERAGE or model.cluster is not None
    modelled = matters and fit.sigma > 0
    if modelled:
        working = scale_model.least_squares_variances(design, residuals)
    variance: Variance
    if model.cluster:
        shared = np.sqrt(working) / fit.sigma if modelled else np.ones(n)
        variance = ClusterVariance(basis, residuals, shared, model.cluster, np.inf)
    else:
        expected = expected_squares(basis, working)
        variance = RowVariance(basis, working, expected, residuals**2, np.ones(n), n - p)
    return Sandwich(model.estimate, design.transform, variance, Bias(np.zeros(p), np.zeros((p, p))))


def _robust(model: Model) -> Sandwich:
    fit, design = model.fit, model.design
    slopes = observed_slopes(fit)
    counting_df = (design.n - design.p) * slopes.share / (2 * (1 - slopes.share) + 1e-9)
    cavity = linearise(fit, slopes)
    given = cavity.give * fit.scores
    law = fit_error_law(cavity.errors, given, cavity.blur, cavity.spread, counting_df**-0.5)
    cavity = with_error_law(fit, slopes, cavity, law)

    trust = _trust(design, cavity, slopes)
    weights = (1 - trust) * cavity.weights + trust * design.weights * slopes.each
    basis, change = orthonormalise(design.basis, weights)
    residuals = design.weights * fit.scores / np.sqrt(weights)
    refits = Refits.of(fit, cavity.spread)
    variance: Variance
    if model.cluster:
        shared = cavity.weights / np.sqrt(weights) * cavity.scales / cavity.scales.mean()
        variance = ClusterVariance(basis, residuals, shared, model.cluster, counting_df)
    else:
        working = cavity.weights**2 * cavity.variances / weights
        errors = _predicted_errors(model, cavity, refits)
        relative = scale_model.relative_variances(errors / cavity.spread)
        modelled = design.weights**2 * cavity.score_squares / weights * relative
        variance = RowVariance(
            basis,
            working,
            expected_squares(basis, working),
            (1 - trust) * modelled + trust * residuals**2,
            _noise(relative, fit.scores, slopes, trust),
            1 / (1 / counting_df + 1 / (design.n - design.p)),
            floor=0.7,  # stand-ins can be negative, so that a few of them may sum to nothing
        )
    if len(gross := refits.gross_shifts(cavity.spread)):
        variance = WithBreakdown(variance, gross @ np.linalg.inv(change).T)
    bias = estimate_bias(model, cavity, law, basis, weights)
    return Sandwich(model.estimate, design.transform @ change, variance, bias)


def _predicted_errors(model: Model, cavity: Cavity, refits: Refits) -> Floats:
    """The linearised ones, but those of the real ``refits`` in a quantile fit.

    Such a fit nearly always passes through those rows, so the model alone sets their errors.
    """
    errors = cavity.errors.copy()
    if isinstance(model.fit, QuantileFit):
        errors[refits.rows] = model.fit.residuals[refits.rows] - refits.moves
    return errors


def _trust(design: Design, cavity: Cavity, slopes: Slopes) -> Floats:
    """How far each row's own slope and score replace the model's: Ledoit and Wolf's shrinkage.

    It rises as more rows inform the row's direction, and as the Hessian that the rows' own slopes
    give departs from the model's by more than noise. So the plain sandwich is the limit.
    """
    basis = orthonormalise(design.basis, cavity.weights)[0]
    leverage = squared_lengths(basis)
    excess = design.weights * slopes.each / cavity.weights
    excess = excess / (leverage @ excess / design.p) - 1
    noise = np.sum((leverage * excess) ** 2) * (1 + 5 / design.p)
    misfit = (np.square((basis.T * excess) @ basis).sum() - 1.5 * noise) / design.p
    doubt = np.maximum(design.leverage, 1e-12) / slopes.share
    return 1 / (1 + doubt / max(misfit, _LEAST_MISFIT))


def _noise(relative: Floats, scores: Floats, slopes: Slopes, trust: Floats) -> Floats:
    """Half the variance of what each row adds to the logarithm of a variance estimate."""
    own = scores**2 / np.mean(scores**2) - 2 * slopes.each / slopes.each.mean()
    mix = np.array([1 - trust, trust])
    return np.einsum("ai,ai->i", np.cov(relative, own) @ mix, mix) / 2
