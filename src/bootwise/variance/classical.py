"""Textbook standard errors for errors of one law, as R's summaries of lm, rlm and rq have them."""

import numpy as np
from scipy.special import ndtri

from bootwise.errors import MethodError, argument
from bootwise.estimators import counted
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.losses import Absolute, Huber, PiecewiseLinear, Smooth
from bootwise.results.uncertainty import Factored

_MOST_RANKS = 5000


def classical_errors(model: Model) -> Factored:
    """σ²(XᵀX)⁻¹, with the σ of the loss, on n − p degrees of freedom."""
    design, loss = model.design, model.fit.loss
    if isinstance(loss, PiecewiseLinear):
        sigma = np.sqrt(loss.level * (1 - loss.level)) * sparsity(model.fit, loss.level)
    elif isinstance(loss, Huber | Smooth):
        sigma = _huber_sigma(model.fit, loss)
    else:
        sigma = model.scale
    root = sigma * design.transform.T
    return Factored(model.estimate, root, np.zeros(design.p), design.residual_df)


def _huber_sigma(fit: Fit, loss: Huber | Smooth) -> float:
    """Huber's (1981, §7.6) formula, with his correction for p/n."""
    design, slopes = fit.design, loss.psi_prime(fit.residuals)
    mean, variance = counted.mean(slopes, design.counts), counted.variance(slopes, design.counts, 1)
    correction = 1 + design.p / design.n * variance / mean**2
    spread = np.sqrt(design.masses @ fit.scores**2 / (design.n - design.p))
    return float(spread * correction / mean)


def sparsity(fit: Fit, level: float) -> float:
    """One over the errors' density at the fit: the slope of the smallest residuals' quantiles.

    The bandwidth is Hall and Sheather's (1988), and the slope is a median regression's.
    """
    n, p, z = fit.design.n, fit.design.p, ndtri(level)
    shape = 1.5 * np.exp(-z * z) / (2 * np.pi) / (2 * z * z + 1)
    count = max(p + 1, int(np.ceil(n * (ndtri(0.975) ** 2 * shape / n) ** (1 / 3))))
    free = fit.residuals != 0
    errors = (fit.residuals * np.sqrt(fit.design.weights))[free]
    rows, counts = counted.split(
        np.abs(errors), [count + 1], counted.take(fit.design.counts, free)
    )[0]
    if (size := counted.size(rows, counts)) < 3:
        raise MethodError(
            f"the errors' density needs 3 residuals that are not zero, got {size}",
            f"use {argument('method', 'auto')}",
        )
    # Evenly spaced ranks stand in for the rest, where copies make them many.
    ranks = np.linspace(0, size - 1, min(size, max(len(rows), _MOST_RANKS))).round().astype(int)
    nearest = counted.ranked(errors[rows], ranks, counts)
    line = Design.of(np.column_stack([np.ones(len(ranks)), ranks / (n - p)]), ("level", "slope"))
    return float(line.transform[1] @ QuantileFit.of(line, nearest, Absolute()).solution)
