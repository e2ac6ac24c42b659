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

from bootwise.arrays import Floats, Ints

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
_POOLS = np.array([0.0, 0.3, 0.6, 0.85, 1.0])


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
    pools, blurs : rows grouped by the share of their predicted error's variance that is blur, and
        that share in each pool
    """

    parameters: Floats
    cov: Floats
    influence: Floats
    gross: Floats
    pools: list[Ints]
    blurs: Floats


def fit_error_law(
    errors: Floats, given: Floats, blur: Floats, spread: Floats, blur_doubt: float
) -> ErrorLaw:
    """The law of the errors in units of their scale, from predicted ``errors``.

    Those have root mean square ``spread`` and hold normal noise of variance ``blur``. ``given`` is
    their part that is due to the rows' give, and ``blur_doubt`` the fifth parameter's prior spread.
    """
    errors, given, blurred = errors / spread, given / spread, blur / spread**2
    pools = np.split(
        np.argsort(blurred), np.unique(np.rint(_POOLS * len(errors)).astype(int))[1:-1]
    )
    blurs = np.array([min(blurred[rows].mean(), 0.999) for rows in pools])
    masses = np.array([len(rows) / len(errors) for rows in pools])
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
    scale = max((quartiles[2] - quartiles[0]) / 1.35, 0.05)
    parameters = np.array([quartiles[1] / (masses @ shares), np.log(scale), 0.0, 0.05, 0.0])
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
    gross = np.array([np.mean(errors <= bounds[0]), np.mean(errors >= bounds[1])])
    return ErrorLaw(parameters, cov, by_bin[np.searchsorted(edges, errors)], gross, pools, blurs)
