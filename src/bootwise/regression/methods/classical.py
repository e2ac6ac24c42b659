"""Textbook standard errors for errors of one law, as R's summaries of lm, rlm and rq have them."""

import numpy as np
from scipy.special import ndtri

from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.losses import Absolute, Huber, PiecewiseLinear, Smooth
from bootwise.regression.design import Design
from bootwise.regression.model import Model
from bootwise.regression.solvers.fit import Fit
from bootwise.regression.solvers.quantile import QuantileFit
from bootwise.regression.uncertainty import Factored, Inference
from bootwise.regression.wording import verdict


def classical(model: Model, run: Run, n_resamples: int) -> Inference:
    design, loss = model.design, model.fit.loss
    if isinstance(loss, PiecewiseLinear):
        sigma = np.sqrt(loss.level * (1 - loss.level)) * sparsity(model.fit, loss.level)
    elif isinstance(loss, Huber | Smooth):
        sigma = _huber_sigma(model.fit, loss)
    else:
        sigma = model.scale
    note = verdict(model, 1.0, "it rests on p/n being small, and can be off either way")
    note += " It assumes that all errors have one variance, and can fail badly if they do not."
    factored = Factored(sigma * design.transform.T, np.zeros(design.p), design.n - design.p)
    return Inference("classical", factored, (note,))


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
