"""Which components stand clear of the noise, whose own spectrum need not be flat.

Noise is a bulk of population eigenvalues with no gap in it and none over `DOMINANCE` times the
mean of those below. A component can contradict that in two ways, and each has its test.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import ndtr

from bootwise.arrays import Floats
from bootwise.spectrum.limits import Ties
from bootwise.spectrum.moments import Moments

DOMINANCE = 4
_WINDOW = 15
# A gap further down also clears a component. The i-th gap below gets this share of the level.
_FIRST_SHARE, _SHARE_DECAY = 0.8, 2.5


def gap_statistic(values: Floats) -> Floats:
    """How far the first of descending ``values`` lies above the next few, in their own spread."""
    window = values[..., 1 : _WINDOW + 1]
    spread = np.maximum(window.std(axis=-1), 1e-9 * np.abs(values[..., 0]))
    return (values[..., 0] - window.mean(axis=-1)) / spread


def separation_pvalues(moments: Moments) -> Floats:
    """(r,): p-values, rising, for the hypothesis that each component is part of the bulk."""
    rank, full = moments.rank, min(moments.df, moments.rows.shape[1])
    # A longer run of large eigenvalues is the upper part of the bulk, not a set of components.
    most = int(np.ceil(2 * np.sqrt(full)))
    if rank <= min(most, full / 2):  # a few components and no noise at all
        return np.zeros(rank)
    tested = min(most, rank - 1)
    single = np.array([min(_gap(moments, k), _dominance(moments, k)) for k in range(tested)])
    shares = _FIRST_SHARE / np.arange(1, tested + 1) ** _SHARE_DECAY
    pvalues = np.ones(rank)
    for k in range(tested):
        pvalues[k] = min((single[k:] / shares[: tested - k]).min(), 1)
    return np.maximum.accumulate(pvalues)


@cache
def _table() -> tuple[Floats, Floats, Floats]:
    table = json.loads(files(__package__).joinpath("gap_table.json").read_text())
    return np.array(table["sizes"]), np.log(table["tails"]), np.log(table["quantiles"])


def _gap(moments: Moments, k: int) -> float:
    """The p-value of the gap below ``k``, against the spacing at the edge of a bulk.

    Any bulk's edge has the spacing of the Gaussian orthogonal ensemble, up to location and scale
    (Onatski, Econometrica 2009). The cube root makes a Wishart spectrum nearly symmetric too.
    """
    sizes, log_tails, log_quantiles = _table()
    size = moments.rank - k
    if size < sizes[0]:
        return 1.0
    position = np.interp(np.log(size), np.log(sizes), np.arange(len(sizes)))
    below, above = log_quantiles[int(position)], log_quantiles[int(np.ceil(position))]
    quantiles = below + (position % 1) * (above - below)
    observed = np.log(gap_statistic(np.cbrt(moments.values[k:])) + 1e-9)
    # Beyond the table, a power law: the true tail falls at least as fast.
    slope = (log_tails[-1] - log_tails[-3]) / (quantiles[-1] - quantiles[-3])
    beyond = slope * max(observed - quantiles[-1], 0)
    return float(np.exp(np.interp(observed, quantiles, log_tails, left=0) + beyond))


def _dominance(moments: Moments, k: int) -> float:
    """The p-value for: ``k`` is tied with some below it, or under `DOMINANCE` times their mean."""
    values, left = moments.values, moments.dimension - k - 1
    bound = DOMINANCE * values[k + 1 :].sum() / left * moments.df / (moments.df - k - 1)
    if values[k] <= bound:
        return 1.0
    ties = Ties.of(moments, k, 1)
    level = ties.level[0] * values[k] / moments.variances[k]
    variances = moments.variances
    gradient = ties.members[0] / variances[k]
    gradient[k + 1 :] = -1 / variances[k + 1 :].sum()
    se = np.sqrt(gradient @ moments.covariance @ gradient + ties.noise[0] + 1e-18)
    return float(ndtr(-np.min(np.r_[np.log(level / bound) / se, ties.against[1:]])))
