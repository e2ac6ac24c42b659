"""Textbook standard errors for errors of one law, as R's summaries of lm, rlm and rq have them."""

import numpy as np
from scipy.special import ndtri

from bootwise.errors import MethodError, argument
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.losses import Absolute, Huber, PiecewiseLinear, Smooth
from bootwise.results.uncertainty import Factored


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
    return Factored(model.estimate, root, np.zeros(design.p), design.n - design.p)


def _huber_sigma(fit: Fit, loss: Huber | Smooth) -> float:
    """Huber's (1981, §7.6) formula, with his correction for p/n."""
    design, slopes = fit.design, loss.psi_prime(fit.residuals)
    correction = 1 + design.p / design.n * slopes.var(ddof=1) / slopes.mean() ** 2
    spread = np.sqrt(design.weights @ fit.scores**2 / (design.n - design.p))
    return float(spread * correction / slopes.mean())


def sparsity(fit: Fit, level: float) -> float:
    """One over the errors' density at the fit: the slope of the smallest residuals' quantiles.

    The bandwidth is Hall and Sheather's (1988), and the slope is a median regression's.
    """
    n, p, z = fit.design.n, fit.design.p, ndtri(level)
    shape = 1.5 * np.exp(-z * z) / (2 * np.pi) / (2 * z * z + 1)
    count = max(p + 1, int(np.ceil(n * (ndtri(0.975) ** 2 * shape / n) ** (1 / 3))))
    free = (fit.residuals * np.sqrt(fit.design.weights))[fit.residuals != 0]
    nearest = np.sort(free[np.argsort(np.abs(free))[: count + 1]])
    if len(nearest) < 3:
        raise MethodError(
            f"the errors' density needs 3 residuals that are not zero, got {len(nearest)}",
            f"use {argument('method', 'auto')}",
        )
    ranks = np.arange(len(nearest)) / (n - p)
    line = Design.of(np.column_stack([np.ones_like(ranks), ranks]), ("level", "slope"))
    return float(line.transform[1] @ QuantileFit.of(line, nearest, Absolute()).solution)
