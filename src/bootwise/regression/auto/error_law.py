"""The law of the errors, recovered from predicted errors that are blurred by normal noise.

Free deconvolution is far too noisy at usual sizes, so the law is taken from Tukey's g-and-h
family, which spans skewness and tail weight. It is fitted to bin counts, short of the far tails
where gross outliers lie.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats

_NODES = np.linspace(-3.9, 3.9, 79)
MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
# Normal noise that belongs to the law itself: it makes the sum over nodes smooth.
SMOOTHING = 0.1
# Location, log scale, skewness g and tail weight h: a weak prior, for small samples.
_PRIOR_MEAN = np.array([0.0, 0.0, 0.0, 0.05])
_PRIOR_SD = np.array([5.0, 1.0, 1.2, 0.2])
_BINS = 13
_GROSS = 5.0


def atoms(parameters: Floats) -> Floats:
    """The law's support, with probabilities `MASSES`; parameters lie along the last axis."""
    centre, log_scale, g, h = np.moveaxis(parameters, -1, 0)[..., None]
    g = np.where(np.abs(g) < 1e-8, 1e-8, g)
    return centre + np.exp(log_scale + h * _NODES**2 / 2) * np.expm1(g * _NODES) / g


@dataclass(frozen=True, eq=False)
class ErrorLaw:
    """Fitted parameters, their covariance, and each row's part (n, 4) in their error."""

    parameters: Floats
    cov: Floats
    influence: Floats


def fit_error_law(errors: Floats, shares: Floats, masses: Floats) -> ErrorLaw:
    """Fit to predicted errors of unit mean square.

    In a fraction ``masses[j]`` of the rows they are ``shares[j]`` times an error, plus normal
    noise of variance ``1 - shares[j]**2``.
    """
    bounds = np.median(errors) + np.array([-_GROSS, _GROSS])
    usable = errors[(errors > bounds[0]) & (errors < bounds[1])]
    n = len(usable)
    end = ndtri(min(max(3 / n, 0.01), 0.1))
    levels = ndtr(np.linspace(end, -end, _BINS - 1))
    edges = np.insert(bounds, 1, np.quantile(usable, levels))
    counts = np.diff(levels, prepend=0, append=1)
    noise = np.sqrt(1 - shares**2 + SMOOTHING**2)[:, None, None]

    def misfit(parameters: Floats) -> Floats:
        support = shares[:, None, None] * atoms(parameters)[:, None, None, :]
        below = masses @ (ndtr((edges[:, None] - support) / noise) @ MASSES)
        binned = np.maximum(np.diff(below), 1e-12)
        binned /= binned.sum(axis=1, keepdims=True)
        hellinger = 2 * np.sqrt(n) * (np.sqrt(binned) - np.sqrt(counts))
        return np.hstack([hellinger, (parameters - _PRIOR_MEAN) / _PRIOR_SD])

    quartiles = np.quantile(errors, [0.25, 0.5, 0.75])
    spread = max((quartiles[2] - quartiles[0]) / 1.35, 0.05)
    parameters = np.array([quartiles[1] / (masses @ shares), np.log(spread), 0.0, 0.05])
    for _ in range(20):  # Gauss-Newton
        here, *nudged = misfit(parameters + 1e-5 * np.eye(5, 4, -1))
        jacobian = (np.array(nudged) - here).T / 1e-5
        cov = np.linalg.inv(jacobian.T @ jacobian)
        step = -cov @ jacobian.T @ here
        if np.sum((jacobian @ step) ** 2) < 0.01:
            break
        trials = parameters + np.outer([1, 0.4, 0.1], step / max(np.abs(step).max() / 0.5, 1))
        parameters = trials[np.argmin(np.square(misfit(trials)).sum(axis=1))]
    by_bin = jacobian[:_BINS] @ cov / np.sqrt(n * counts)[:, None]
    return ErrorLaw(
        parameters, cov, np.pad(by_bin, ((1, 1), (0, 0)))[np.searchsorted(edges, errors)]
    )
