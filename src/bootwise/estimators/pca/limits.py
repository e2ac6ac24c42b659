"""Confidence limits for one population eigenvalue that allow for ties of unknown size.

Suppose that eigenvalues ``start`` to ``stop`` share the population value t. Given the lower sample
eigenvalues λⱼ, each of the group's sample eigenvalues λ solves

    λ / (1 + push) = t W,    push = Σⱼ κⱼ λⱼ / (λ − λⱼ) / n,

where W is the matching eigenvalue of a Wishart matrix of the group's size, and κⱼ the cross
kurtosis. That is a pivot, and assumes no shape for the lower spectrum. The more eigenvalues are
tied below λ, the higher they push it, so the lower limit takes the largest such group that the data
do not reject; the upper limit does the same with those above. White noise is the group of all p.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, gammainccinv, logit, ndtr, stdtrit

from bootwise.arrays import Floats, Ints
from bootwise.estimators.pca.moments import ScoreMoments, gaps
from bootwise.estimators.pca.ties import ExtremeLaw

# The normal scores at which limits are tabulated, with the usual levels among them.
SCORES = np.union1d(np.r_[0:3:0.25, 3:8.5:0.5], [1.6448536269514722, 1.959963984540054])
AT_95 = int(np.searchsorted(SCORES, 1.95))
# The score from which a tie counts as ruled out for the estimate and the labels.
RESOLVED = 1.6448536269514722
_CHI2_SKEW = np.sqrt(8)


@dataclass(frozen=True, eq=False)
class TiedGroups:
    """The groups that may hold eigenvalue ``k`` at their top (``side=1``) or bottom (-1).

    Every array has one entry per group, from the lone eigenvalue upward.

    Attributes
    ----------
    members : (groups, r), 1 for the sample eigenvalues in each group
    level, pooled : the group's population value, from eigenvalue ``k`` and from all members
    spread : the law of sample eigenvalue ``k`` about the mean of the group's
    offset : how far the tie alone typically moves the log of sample eigenvalue ``k``
    noise : the variance that the lower spectrum adds to ``log(level)``
    against : the normal score of the evidence that the group is not tied
    """

    moments: ScoreMoments
    k: int
    side: int
    size: Ints
    members: Floats
    level: Floats
    pooled: Floats
    spread: ExtremeLaw
    offset: Floats
    noise: Floats
    against: Floats

    @classmethod
    def of(cls, moments: ScoreMoments, k: int, side: int, dropped: int = 0) -> "TiedGroups":
        """``dropped`` leaves out the push of that many eigenvalues just below the group."""
        values, rank = moments.values, moments.rank
        if side > 0:
            size = _sizes(moments.dimension - k)
            start, stop = np.full_like(size, k), np.minimum(k + size, rank)
        else:
            size = _sizes(k + 1)
            start, stop = k + 1 - size, np.full_like(size, k + 1)
            # Sampling all but never puts two this close; whitening or an orthogonal design does.
            nearest = values[k] * (1 - moments.tuning.touching * moments.df ** (-2 / 3))
            dropped += int(np.count_nonzero(values[k + 1 :] > nearest))
        index = np.arange(rank)
        members = ((index >= start[:, None]) & (index < stop[:, None])).astype(float)
        # Each eigenvalue above the group uses up one degree of freedom.
        df, df_below = moments.df - start, np.maximum(moments.df - stop, 1)
        ratio = np.where(index >= (stop + dropped)[:, None], values / gaps(values[k], values), 0)
        push = ratio @ moments.kurtosis[k] / df_below
        inflation = 1 + 2 * push + ratio**2 @ moments.kurtosis[k] / df_below
        inflation = np.maximum(inflation / (1 + push) ** 2, 1)
        kurtosis = _within_kurtosis(moments, members, k)
        total = members @ values
        cross = push * df_below / np.maximum(ratio.sum(axis=1), 1e-300)
        pushes = moments.repulsion[stop, stop] - moments.repulsion[start, stop]
        pooled = total / (size + cross * pushes / df_below)
        own = moments.own_noise(k) if side > 0 else 0
        spread = ExtremeLaw.of(size, df / inflation / kurtosis, side, own)
        debiased = values[k] / (1 + push)
        # Left uninflated, the spread is that of the sample eigenvalues themselves, or a bit more.
        raw = ExtremeLaw.of(size, df / kurtosis, side, own)
        if side > 0:
            widest = np.maximum.accumulate(np.r_[0, -np.diff(values[k:])])[stop - k - 1]
            against = np.maximum(
                spread.score(np.log(debiased / pooled)),
                raw.gap_score(widest / values[k]) - moments.tuning.gap_margin,
            )
        else:
            against = raw.score(np.log(total / size / values[k]))
        restore = members @ moments.variances / total * moments.df / df
        level, pooled = debiased * np.exp(-side * spread.median) * restore, pooled * restore
        noise = 2 * kurtosis * (inflation - 1) / (size * df)
        return cls(
            moments, k, side, size, members, level, pooled, spread, raw.median, noise, against
        )

    @cached_property
    def without_neighbours(self) -> list["TiedGroups"]:
        """The same groups without the push of the next eigenvalue below, of the next two, ..."""
        most = min(self.moments.tuning.neighbours_dropped, self.moments.rank - self.k - 1)
        return [self.of(self.moments, self.k, self.side, count + 1) for count in range(most)]

    def largest(self, z: Floats, most: float = np.inf) -> Ints:
        """The index of the largest group, of at ``most`` that size, not ruled out at each score."""
        weakest = np.minimum.accumulate(self.against[self.size <= most][::-1])[::-1]
        return np.searchsorted(weakest, z, side="right") - 1

    def gradient(self, share: bool) -> Floats:
        """(groups, r): of the log of each group's mean, or its share, in the variances."""
        variances = self.moments.variances
        return self.members / (self.members @ variances)[:, None] - share / variances.sum()

    def limits(self, share: bool) -> Floats:
        """The limits at `SCORES`, for the eigenvalue or for its share of the total variance.

        On the log scale, the quantile of the error that the group has in common and that of the
        `ExtremeLaw` are added in squares (Zou and Donner's MOVER). A share goes by its logit.
        """
        moments, gradient = self.moments, self.gradient(share)
        variance = np.einsum("gj,gj->g", gradient @ moments.covariance, gradient) + self.noise
        # The error of the mean: all that is left where every squared score is the same.
        variance += 4 * ((gradient * moments.variances) ** 2).sum(axis=1) / moments.df**2
        group = self.largest(np.maximum(SCORES + moments.tuning.tie_margin, RESOLVED))
        # Where sizes are skipped, the largest plausible one may lie up to the next.
        group += np.r_[np.diff(self.size) > 1, False][group]
        df, skew = _influence_shape(moments, moments.influence @ gradient[group[AT_95]])
        z = np.minimum(-stdtrit(df, ndtr(-SCORES)), 30)
        # The common part is skewed as the chi-squared law of a Gaussian score's variance is.
        variance = np.maximum(variance, 1e-30)[group]
        shape = 1 / np.clip(variance, 1e-12, 2 / moments.df + self.noise[group])
        quantile = gammainccinv(shape, np.minimum(ndtr(-self.side * z), 1 - 1e-16))
        common = np.log(quantile / gammainccinv(shape, 0.5)) * np.sqrt(variance * shape)
        # A sample that has missed a long tail has too small a variance, and too small an error for
        # it, but is still more skewed than the square of a Gaussian.
        unseen = moments.tuning.unseen_tail * (1 - _CHI2_SKEW / max(-self.side * skew, _CHI2_SKEW))
        common = np.abs(common) + unseen * SCORES * np.sqrt(variance)
        own = self.spread.excess(SCORES[:, None])[np.arange(len(SCORES)), group]
        shift = variance / 3 - self.side * np.hypot(common, own)
        if not share:
            return self.level[group] * np.exp(np.minimum(shift, 40))
        centre = np.minimum(self.level[group] / moments.trace, 1 - 1e-15)
        return expit(logit(centre) + shift / (1 - centre))


def lower_and_upper(below: TiedGroups, above: TiedGroups, share: bool) -> tuple[Floats, Floats]:
    """Both limits at `SCORES`, each monotone in the score.

    A very close neighbour below pushes by an amount so variable that the upper limit is lower
    without it, and leaving a neighbour out only ever errs upward. So the tightest limit holds.
    """
    upper = np.min([ties.limits(share) for ties in (above, *above.without_neighbours)], axis=0)
    return np.minimum.accumulate(below.limits(share)), np.maximum.accumulate(upper)


def _sizes(most: int) -> Ints:
    """Every size up to 25, and steps of 4% beyond."""
    steps = np.arange(np.log(most + 1) / np.log(1.04) + 1)
    return np.unique(np.minimum(np.round(1.04**steps), most).astype(np.int64))


def _within_kurtosis(moments: ScoreMoments, members: Floats, k: int) -> Floats:
    """The factor by which each group's spread exceeds in variance that of Gaussian rows.

    It is Mardia's kurtosis, or the part of it from pairs of different scores if that is larger.
    A lone eigenvalue takes its mean cross kurtosis with the others.
    """
    kurtosis, relative = moments.kurtosis, moments.values / moments.values[k]
    weights = members * relative
    pairs, own = weights.sum(axis=1) ** 2, (weights**2).sum(axis=1)
    total = np.einsum("gj,gj->g", weights @ kurtosis, weights)
    cross = (total - weights**2 @ kurtosis.diagonal()) / np.maximum(pairs - own, 1e-6)
    others = np.minimum(relative, 1)
    others[k] = 0
    lone = kurtosis[k] @ others / max(others.sum(), 1e-300)
    factor = np.where(members.sum(axis=1) > 1, np.maximum(total / (pairs + 2 * own), cross), lone)
    return np.maximum(factor, 1e-3)  # scores with no rows in common would give 0


def _influence_shape(moments: ScoreMoments, influence: Floats) -> tuple[float, float]:
    """Satterthwaite's df = 2n / (kurtosis − 1) for the variance of n units, and their skewness."""
    units, size = moments.weighting.units, np.abs(influence).max()
    n, most = units.size, moments.weighting.effective_units - 1
    if size == 0:
        return most, 0.0
    scaled = influence / size
    squares = units.observed * scaled**2
    second, third, fourth = squares.sum() / n, squares @ scaled / n, squares @ scaled**2 / n
    df = min(2 * n / max(fourth / second**2 - 1, 1), most)
    return float(df), float(third / second**1.5)
