"""The law of the errors ε, recovered from leave-one-out errors ε + z, in which z is normal.

Free deconvolution is far too noisy at usual sizes, so the law is taken from Tukey's g-and-h
family, a + b exp(h u² / 2) (exp(g u) − 1) / g for standard normal u, which spans skewness and tail
weight. It is fitted to bin counts by minimum Hellinger distance (Beran 1977), short of the far
tails where gross outliers lie.

The size of z is itself an estimate, and the result leans on it heavily. So it is a fifth
parameter: the logarithm of a factor on z, and on the prox parameters that come with it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working.leave_one_out import LeaveOneOut

NODES = np.linspace(-3.9, 3.9, 79)
MASSES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
# Normal noise that belongs to the law itself: it makes the sum over nodes smooth.
SMOOTHING = 0.1
# Each parameter in turn is nudged along these rows, after a first row that nudges none.
NUDGES = np.eye(6, 5, -1)
# A weak prior, for small samples, on location, log scale, skewness g and tail weight h.
_PRIOR_MEAN = np.array([0.0, 0.0, 0.0, 0.05, 0.0])
_BINS, _FAR, _MOST_STEPS = 13, 5.0, 50


def atoms(parameters: Floats, nodes: Floats = NODES) -> Floats:
    """The errors at standard normal ``nodes``, for each row of ``parameters``."""
    centre, log_scale, g, h, _ = parameters.T[..., None]
    g = np.where(np.abs(g) < 1e-8, 1e-8, g)
    return centre + np.exp(log_scale + h * nodes**2 / 2) * np.expm1(g * nodes) / g


@dataclass(frozen=True, eq=False)
class ErrorLaw:
    """
    Attributes
    ----------
    parameters, cov : the fitted parameters and their covariance
    influence : each row's part in the parameters' error, of shape (n, 5)
    gross : the shares of rows that lie far below and far above the law
    prediction_share : the mean share of z in the variance of a leave-one-out error
    """

    parameters: Floats
    cov: Floats
    influence: Floats
    gross: Floats
    prediction_share: float

    @classmethod
    def of(cls, fit: Fit, loo: LeaveOneOut, df: float, unsettled: set[str]) -> "ErrorLaw":
        """The law in units of the errors' scale. The size of z has ``df`` degrees of freedom."""
        counts, rms = fit.design.counts, loo.rms
        errors = loo.errors / rms
        share = min(counted.mean(loo.prediction_variances / rms**2, counts), 0.999)
        quartiles = counted.quantile(errors, [0.25, 0.5, 0.75], counts)
        bounds = quartiles[1] + np.array([-_FAR, _FAR])
        usable = (errors > bounds[0]) & (errors < bounds[1])
        n, usable_counts = counted.total(usable, counts), counted.take(counts, usable)
        end = ndtri(min(max(3 / n, 0.01), 0.1))
        levels = ndtr(np.linspace(end, -end, _BINS - 1))
        observed = np.diff(levels, prepend=0, append=1)
        edges, moved = (
            np.insert(bounds, 1, counted.quantile(own[usable], levels, usable_counts))
            for own in (errors, errors + 0.2 * loo.prox * fit.scores / rms)
        )
        size, prior_sd = np.sqrt(1 - share), np.array([5, 1, 1, TUNING.prior_tail, df**-0.5])

        def misfit(parameters: Floats) -> Floats:
            """Axes are parameters, edges and atoms."""
            factor = np.exp(parameters[:, 4, None, None])
            noise = np.sqrt(factor**2 * share + SMOOTHING**2)
            support = size * atoms(parameters)[:, None, :]
            at = edges[:, None] + (factor - 1) * (moved - edges)[:, None] / 0.2
            binned = np.maximum(np.diff(ndtr((at - support) / noise) @ MASSES), 1e-12)
            binned /= binned.sum(axis=1, keepdims=True)
            hellinger = 2 * np.sqrt(n) * (np.sqrt(binned) - np.sqrt(observed))
            return np.hstack([hellinger, (parameters - _PRIOR_MEAN) / prior_sd])

        scale = max((quartiles[2] - quartiles[0]) / 1.35, 0.05)
        parameters = np.array([quartiles[1] / size, np.log(scale), 0.0, 0.05, 0.0])
        for _ in range(_MOST_STEPS):  # Gauss-Newton
            here, *nudged = misfit(parameters + 1e-5 * NUDGES)
            jacobian = (np.array(nudged) - here).T / 1e-5
            cov = np.linalg.inv(jacobian.T @ jacobian)
            step = -cov @ jacobian.T @ here
            if np.sum((jacobian @ step) ** 2) < 0.01:
                break
            trials = parameters + np.outer([1, 0.4, 0.1], step / max(np.abs(step).max() / 0.5, 1))
            parameters = trials[np.argmin(np.square(misfit(trials)).sum(axis=1))]
        else:
            unsettled.add("the law of the errors")
        by_bin = np.pad(jacobian[:_BINS] @ cov / np.sqrt(n * observed)[:, None], ((1, 1), (0, 0)))
        gross = counted.mean(np.array([errors <= bounds[0], errors >= bounds[1]]), counts)
        return cls(parameters, cov, by_bin[np.searchsorted(edges, errors)], gross, share)
