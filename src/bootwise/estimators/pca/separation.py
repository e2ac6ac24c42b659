"""Which components stand clear of the noise, whose own spectrum need not be flat.

Noise is a bulk of population eigenvalues with no gap in it and none that dominates the mean of
those below. On correlations, or with few columns, it is also made of unrelated columns. Each of the
three conditions has its test.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import ndtr

from bootwise.arrays import Floats
from bootwise.estimators.pca.limits import TiedGroups
from bootwise.estimators.pca.moments import ScoreMoments
from bootwise.estimators.pca.ties import ExtremeLaw

_WINDOW = 15


def gap_statistic(values: Floats) -> Floats:
    """How far the first of descending ``values`` lies above the next few, in their own spread."""
    window = values[..., 1 : _WINDOW + 1]
    spread = np.maximum(window.std(axis=-1), 1e-9 * np.abs(values[..., 0]))
    return (values[..., 0] - window.mean(axis=-1)) / spread


def noise_is_unrelated(p: int, correlation: bool) -> bool:
    """Whether related columns make a component: with so few, no bulk shows its own spacing."""
    return correlation or p <= _WINDOW


def separation_pvalues(moments: ScoreMoments) -> Floats:
    """(r,): p-values, rising, for the hypothesis that each component is part of the bulk."""
    rank, tuning = moments.rank, moments.tuning
    full = min(moments.weighting.effective_units - 1, moments.sample.rows.shape[1])
    # A longer run of large eigenvalues is the upper part of the bulk, not a set of components.
    most = int(np.ceil(tuning.tested * np.sqrt(full)))
    if rank <= min(most, full / 2):  # a few components and no noise at all
        return np.zeros(rank)
    tested = min(most, rank - 1)
    single = np.array([min(_gap(moments, k), _dominance(moments, k)) for k in range(tested)])
    shares = tuning.first_share / np.arange(1, tested + 1) ** tuning.share_decay
    pvalues = np.ones(rank)
    for k in range(tested):
        pvalues[k] = min((single[k:] / shares[: tested - k]).min(), 1)
    if noise_is_unrelated(moments.sample.rows.shape[1], moments.sample.correlation):
        related = _relation(moments)
        pvalues = np.minimum(pvalues, related)
        if moments.sample.correlation:  # then any first component implies related columns
            pvalues[0] = related[0]
    return np.maximum.accumulate(pvalues)


def _relation(moments: ScoreMoments) -> Floats:
    """(r,): p-values for: the variance along each axis v is that of unrelated columns, Σ vⱼ² sⱼ².

    The ratio of the two is at most the top eigenvalue of the correlation matrix, so it is referred
    to that eigenvalue's law under white noise (Roy's largest root). On correlations this is
    Kaiser's rule, that an eigenvalue is over 1, as a test.
    """
    axes, kurtosis = moments.axes, moments.kurtosis
    ratios = axes.values / (moments.weighting.variances(axes.rows) @ axes.vectors**2)
    cross = (kurtosis.sum(axis=1) - kurtosis.diagonal()) / max(axes.rank - 1, 1)
    own = np.array([moments.own_noise(k) for k in range(axes.rank)])
    p = len(axes.vectors)
    law = ExtremeLaw.of(np.array(p), moments.df / np.maximum(cross, 1), 1, own)
    # A correlation matrix has no noise on its diagonal. This factor gives level 5% at p = 2.
    return ndtr(-law.score(np.log(ratios) * np.sqrt(1 + 1 / p)))


@cache
def _table() -> dict[str, Floats]:
    table = json.loads(files(__package__).joinpath("gap_table.json").read_text())
    return {name: np.log(values) for name, values in table.items()}


def _gap(moments: ScoreMoments, k: int) -> float:
    """The p-value of the gap below ``k``, against the spacing at the edge of a bulk.

    Where sampling mixes the eigenvalues, any bulk's edge has the spacing of the Gaussian
    orthogonal ensemble, up to location and scale (Onatski, Econometrica 2009); the cube root makes
    a Wishart spectrum nearly symmetric too. Where they lie too far apart for that, they may also
    fall as independent draws do, which leave wider gaps.
    """
    values = moments.values[k:]
    if len(values) < 3:
        return 1.0
    observed = float(gap_statistic(np.cbrt(values)))
    # Nor does a gap count that the component's own heavy tails could have made.
    chance = ndtr(-np.log(values[0] / values[1]) / np.sqrt(moments.own_noise(k) + 1e-30))
    pvalue = max(_tail("mixed", len(values), observed), float(chance))
    # Clusters and weights skew the spectrum of noise, so there every tie must be ruled out too.
    if moments.weighting.units.masses is not None:
        pvalue = max(pvalue, ndtr(-TiedGroups.of(moments, k, 1).against[1:].min()))
    window = np.log(values[1 : _WINDOW + 1])
    if window.std() > moments.tuning.unmixed * np.sqrt(len(window) / (moments.df - k)):
        return max(pvalue, _tail("independent", len(values), observed))
    return pvalue


def _tail(null: str, size: int, observed: float) -> float:
    """The tail probability of the `gap_statistic` of ``size`` values. The table holds logs."""
    table, at = _table(), np.log(max(observed, 1e-9))
    tails = table["tails"]
    quantiles = [np.interp(np.log(size), table["sizes"], column) for column in table[null].T]
    # Beyond the table, a power law: the true tail falls at least as fast.
    slope = (tails[-1] - tails[-3]) / (quantiles[-1] - quantiles[-3])
    return float(
        np.exp(np.interp(at, quantiles, tails, left=0) + slope * max(at - quantiles[-1], 0))
    )


def _dominance(moments: ScoreMoments, k: int) -> float:
    """The p-value for: ``k`` is tied with some below it, or does not dominate their mean."""
    values, left = moments.values, moments.dimension - k - 1
    mean = values[k + 1 :].sum() / left * moments.df / (moments.df - k - 1)
    bound = moments.tuning.dominance * mean
    if values[k] <= bound:
        return 1.0
    ties = TiedGroups.of(moments, k, 1)
    level = ties.level[0] * values[k] / moments.variances[k]
    variances = moments.variances
    gradient = ties.members[0] / variances[k]
    gradient[k + 1 :] = -1 / variances[k + 1 :].sum()
    se = np.sqrt(gradient @ moments.covariance @ gradient + ties.noise[0] + 1e-18)
    return float(ndtr(-np.min(np.r_[np.log(level / bound) / se, ties.against[1:]])))
