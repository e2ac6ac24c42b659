"""The law of the errors, recovered from predicted errors that are blurred by normal noise.

Free deconvolution is far too noisy at usual sizes, so the law is taken from Tukey's g-and-h
family, which spans skewness and tail weight. It is fitted to bin counts, short of the far tails
where gross outliers lie.

The size of the blur is itself an estimate, and the result leans on it heavily. So it is a fifth
parameter: the logarithm of a factor on the blur, and on the rows' give that comes with it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats

NODES = np.linspace(-3.9, 3.9, 79)
MASSES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
# Normal noise that belongs to the law itself: it makes the sum over nodes smooth.
SMOOTHING = 0.1
# Each parameter in turn is nudged along these rows, after a first row that nudges none.
NUDGES = np.eye(6, 5, -1)
# A weak prior, for small samples, on location, log scale, skewness g and tail weight h.
_PRIOR_MEAN = np.array([0.0, 0.0, 0.0, 0.05, 0.0])
_PRIOR_SD = np.array([5.0, 1.0, 1.2, 0.2])
_BINS = 13
_GROSS = 5.0


def atoms(parameters: Floats, nodes: Floats = NODES) -> Floats:
    """The errors at standard normal ``nodes``, for each row of ``parameters``."""
    centre, log_scale, g, h, _ = parameters.T[..., None]
    g = np.where(np.abs(g) < 1e-8, 1e-8, g)
    return centre + np.exp(log_scale + h * nodes**2 / 2) * np.expm1(g * nodes) / g


@dataclass(frozen=True, eq=False)
class ErrorLaw:
    """Fitted parameters, their covariance, and each row's part (n, 5) in their error."""

    parameters: Floats
    cov: Floats
    influence: Floats


def fit_error_law(
    errors: Floats, given: Floats, blurs: Floats, masses: Floats, blur_doubt: float
) -> ErrorLaw:
    """Fit to predicted errors of unit mean square, of which ``given`` is due to the rows' give.

    In a fraction ``masses[j]`` of the rows they are normal noise of variance ``blurs[j]``, plus an
    error scaled to make up the rest. ``blur_doubt`` is the prior's spread for the fifth parameter.
    """
    bounds = np.median(errors) + np.array([-_GROSS, _GROSS])
    usable = (errors > bounds[0]) & (errors < bounds[1])
    n = int(usable.sum())
    end = ndtri(min(max(3 / n, 0.01), 0.1))
    levels = ndtr(np.linspace(end, -end, _BINS - 1))
    counts = np.diff(levels, prepend=0, append=1)
    edges, moved = (
        np.insert(bounds, 1, np.quantile((errors + step * given)[usable], levels))
        for step in (0, 0.2)
    )
    shares, prior_sd = np.sqrt(1 - blurs), np.append(_PRIOR_SD, blur_doubt)

    def misfit(parameters: Floats) -> Floats:
        """Axes are parameters, pools of rows, edges and atoms."""
        factor = np.exp(parameters[:, 4, None, None, None])
        noise = np.sqrt(factor**2 * blurs[:, None, None] + SMOOTHING**2)
        support = shares[:, None, None] * atoms(parameters)[:, None, None, :]
        at = edges[:, None] + (factor - 1) * (moved - edges)[:, None] / 0.2
        binned = np.maximum(np.diff(masses @ (ndtr((at - support) / noise) @ MASSES)), 1e-12)
        binned /= binned.sum(axis=1, keepdims=True)
        hellinger = 2 * np.sqrt(n) * (np.sqrt(binned) - np.sqrt(counts))
        return np.hstack([hellinger, (parameters - _PRIOR_MEAN) / prior_sd])

    quartiles = np.quantile(errors, [0.25, 0.5, 0.75])
    spread = max((quartiles[2] - quartiles[0]) / 1.35, 0.05)
    parameters = np.array([quartiles[1] / (masses @ shares), np.log(spread), 0.0, 0.05, 0.0])
    for _ in range(20):  # Gauss-Newton
        here, *nudged = misfit(parameters + 1e-5 * NUDGES)
        jacobian = (np.array(nudged) - here).T / 1e-5
        cov = np.linalg.inv(jacobian.T @ jacobian)
        step = -cov @ jacobian.T @ here
        if np.sum((jacobian @ step) ** 2) < 0.01:
            break
        trials = parameters + np.outer([1, 0.4, 0.1], step / max(np.abs(step).max() / 0.5, 1))
        parameters = trials[np.argmin(np.square(misfit(trials)).sum(axis=1))]
    by_bin = np.pad(jacobian[:_BINS] @ cov / np.sqrt(n * counts)[:, None], ((1, 1), (0, 0)))
    return ErrorLaw(parameters, cov, by_bin[np.searchsorted(edges, errors)])
