"""The `Linearisation` from which a regression's default variance is computed."""

from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import inverse_root, squared_lengths, times_triangle
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.hat import NEGLIGIBLE_LEVERAGE, Hat
from bootwise.estimators.linearisation import Linearisation, Secants, WorkingModel
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.estimators.regression.working import scales
from bootwise.estimators.regression.working.bias import estimate_bias
from bootwise.estimators.regression.working.breakdown import Refits
from bootwise.estimators.regression.working.curvature import Curvature
from bootwise.estimators.regression.working.error_law import ErrorLaw
from bootwise.estimators.regression.working.leave_one_out import LeaveOneOut
from bootwise.estimators.regression.working.secants import Pulled


def with_working_model(model: Model) -> Linearisation:
    """The fit as the weighted least squares that it behaves like, at any p/n."""
    if isinstance(model.fit, LeastSquaresFit) or not model.fit.residuals.any():
        return _least_squares(model)
    return _robust(model.with_distinct_scores())


def _least_squares(model: Model) -> Linearisation:
    design, unsettled = model.design, set[str]()
    residuals, df = design.weighted(model.fit.residuals), design.residual_df
    if model.cluster or model.sampling.time:
        working = WorkingModel(np.inf, shared=np.sqrt(design.weights))
    else:
        relative = ones = np.ones(len(residuals))
        level = counted.total(residuals**2, design.counts) / df
        if level > 0 and Hat(design.weighted_basis).leverage.max() > NEGLIGIBLE_LEVERAGE:
            relative = scales.least_squares_variances(design, residuals, unsettled) / level
        working = WorkingModel(df, level * relative, residuals**2, ones, True, unsettled=unsettled)
    rows = design.weighted_basis, residuals[:, None]
    return model.linearisation(design.transform, *rows, working=working)


def _robust(model: Model) -> Linearisation:
    fit, design, counts, unsettled = model.fit, model.design, model.design.counts, set[str]()
    curvature = Curvature.of(fit)
    loo = LeaveOneOut.of(fit, curvature, unsettled)
    shrinkage = _shrinkage(design, loo, curvature)
    weights = shrinkage * loo.weights + (1 - shrinkage) * design.weights * curvature.each
    basis, change = _orthonormal(design, weights)
    scores = design.weights * fit.scores / np.sqrt(weights)
    bias = estimate_bias(model, loo, ErrorLaw.of(fit, loo, curvature.df, unsettled), basis, weights)
    refits = Refits.of(fit, loo.rms)
    if model.cluster or model.sampling.time:
        shared = loo.weights / np.sqrt(weights) * loo.scales / counted.mean(loo.scales, counts)
        working = WorkingModel(curvature.df, shared=shared)
    else:
        relative = scales.relative_variances(loo.errors / loo.rms, counts)
        modelled = design.weights**2 * loo.score_squares / weights * relative
        working = WorkingModel(
            1 / (1 / curvature.df + 1 / (design.n - design.p)),
            variances=loo.weights**2 * loo.variances / weights,
            squares=shrinkage * modelled + (1 - shrinkage) * scores**2,
            dispersion=_dispersion(relative, fit.scores, curvature.each, shrinkage, counts),
        )

    # What refits show, taken from the design's coordinates to those of the basis.
    gross, to_basis = refits.gross_shifts(loo.rms, counts), np.linalg.inv(change).T
    if not model.sampling.time and (pulled := Pulled.of(model)):
        working = replace(working, secants=Secants(pulled.root @ to_basis, pulled.reliance))
        bias = replace(bias, shift=bias.shift - pulled.drift @ to_basis)
        gross = np.vstack([gross, pulled.scale_shifts])
    fragile = basis[refits.rows] * np.sqrt(1 if counts is None else counts[refits.rows, None])
    working = replace(
        working, gross_shifts=gross @ to_basis, fragile_rows=fragile, unsettled=unsettled
    )
    transform = design.transform @ change
    return model.linearisation(transform, basis, scores[:, None], working=working, bias=bias)


def _orthonormal(design: Design, weights: Floats) -> tuple[Floats, Floats]:
    """``sqrt(weights) * basis @ change``, orthonormal over all the copies, and that ``change``."""
    rows = np.sqrt(weights)[:, None] * design.basis
    change = inverse_root(counted.times(rows.T, design.counts) @ rows)
    return times_triangle(rows, change), change


def _shrinkage(design: Design, loo: LeaveOneOut, curvature: Curvature) -> Floats:
    """How far each row's curvature and score are shrunk to the model's (Ledoit and Wolf 2004).

    It is v / (v + d²), with v the sampling variance of the observed Hessian in the row's direction
    and d² the mean squared departure of that Hessian from the model's, beyond noise. It falls to
    zero as rows are added, so the plain sandwich is the limit.
    """
    basis, counts = _orthonormal(design, loo.weights)[0], design.counts
    leverage = squared_lengths(basis)
    excess = design.weights * curvature.each / loo.weights
    excess = excess / (counted.total(leverage * excess, counts) / design.p) - 1
    noise = counted.total((leverage * excess) ** 2, counts)
    departure = (basis.T * counted.times(excess, counts)) @ basis
    misfit = max(np.square(departure).sum() - noise, 0) / design.p
    sampling = np.maximum(design.leverage, 1e-12) / curvature.share
    return sampling / (sampling + misfit)


def _dispersion(
    relative: Floats, scores: Floats, curvature: Floats, shrinkage: Floats, counts: Counts
) -> Floats:
    """Half the variance of what each row adds to the logarithm of a variance estimate.

    The modelled part adds ``relative``, and the row's own ψ² / mean ψ² − 2ψ′ / mean ψ′.
    """
    own = scores**2 / counted.mean(scores**2, counts)
    own -= 2 * curvature / counted.mean(curvature, counts)
    mix = np.array([shrinkage, 1 - shrinkage])
    cov = np.cov(relative, own, fweights=None if counts is None else counts.astype(np.int64))
    return np.einsum("ai,ai->i", cov @ mix, mix) / 2
