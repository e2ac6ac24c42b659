"""Percentile intervals read at adjusted levels: BCa (Efron 1987) and its small-sample forms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats
from bootwise.results.composite import Wrapper
from bootwise.results.curves import Curve, Percentile, t_quantile


def _rounding(estimate: Floats, replicates: Floats) -> tuple[Floats, Floats]:
    """How far the farthest replicate lies from the estimate, and how far rounding could put one."""
    lowest, highest = np.fmin.reduce(replicates, axis=0), np.fmax.reduce(replicates, axis=0)
    farthest = np.maximum(highest - estimate, estimate - lowest)
    return farthest, 1e-11 * farthest + 4e-16 * np.abs(estimate)


def ties(estimate: Floats, replicates: Floats) -> np.ndarray:
    """Where (B, k) replicates equal the estimate, but for rounding."""
    return np.abs(replicates - estimate) <= _rounding(estimate, replicates)[1]


def is_degenerate(estimate: Floats, replicates: Floats) -> bool:
    """Whether all the replicates that did not fail are `ties`."""
    farthest, rounding = _rounding(estimate, replicates)
    return bool((farthest <= rounding).all())


def median_bias(estimate: Floats, draws: Percentile) -> Floats:
    """The normal score of the share of draws below the estimate, ties counting as half."""
    count = np.maximum(draws.count, 1)
    rounding = _rounding(estimate, draws.at_rank(np.array([0 * count, count])))[1]
    below = [
        (own.searchsorted(low, "left") + own.searchsorted(high, "right")) / 2
        for own, low, high in zip(
            draws.ordered.T, estimate - rounding, estimate + rounding, strict=True
        )
    ]
    return ndtri(np.minimum(np.maximum(below, 0.5), count - 0.5) / count)


def acceleration(influence: Floats, copies: Floats | None = None) -> Floats:
    """A sixth of the skewness of the sum of (n, k) influence values, each held ``copies`` times."""
    largest = np.abs(influence).max(axis=0)
    scaled = influence / np.where(largest > 0, largest, 1)
    squares = scaled * scaled if copies is None else scaled * scaled * copies[:, None]
    spread = np.where(largest > 0, squares.sum(axis=0), 1)
    return np.einsum("nk,nk->k", squares, scaled) / (6 * spread**1.5)


@dataclass(frozen=True, eq=False)
class Adjusted(Wrapper, ABC):
    """Quantiles of the replicates at other scores. They never leave the replicates' range."""

    inner: Percentile

    @abstractmethod
    def score(self, z: Floats) -> Floats:
        """The score at which to read the replicates."""

    def limit(self, z: Floats) -> Floats:
        return self.inner.where_resolved(z, self.inner.at_rank(self.inner.rank(self.score(z))))

    def mc_error(self, z: Floats) -> Floats:
        count, score = self.inner.count, self.score(z)
        rank = np.minimum(np.maximum((count + 1) * ndtr(score), 1), count)
        variance = self._level_variance(score, rank / (count + 1))
        return self.inner.error_at(rank, np.sqrt(count * variance))

    def _level_variance(self, score: Floats, level: Floats) -> Floats:
        """B times the variance of the true level of the limit."""
        return level * (1 - level)


@dataclass(frozen=True, eq=False)
class Expanded(Adjusted):
    """The percentile interval, widened as the t interval widens the normal (Hesterberg 2015).

    ``factor`` undoes the bootstrap's shrinkage of the standard error, which has ``df`` degrees of
    freedom.
    """

    factor: Floats | float = 1.0
    df: Floats | float = np.inf

    def score(self, z: Floats) -> Floats:
        return self.factor * t_quantile(z, self.df)


@dataclass(frozen=True, eq=False, kw_only=True)
class BCa(Expanded):
    """The bias-corrected and accelerated interval; the textbook one until it is `expanded`."""

    bias: Floats
    acceleration: Floats

    @classmethod
    def of(
        cls, estimate: Floats, replicates: Floats, influence: Floats, copies: Floats | None = None
    ) -> "BCa":
        """From a (k,) estimate, (B, k) replicates and (n, k) centred influence values.

        The scale of the influence values does not matter. ``copies`` are frequency weights.
        """
        draws, skew = Percentile.of(replicates), acceleration(influence, copies)
        skew = np.where(np.isnan(skew), 0, skew)
        return cls(draws, bias=median_bias(estimate, draws), acceleration=skew)

    def expanded(self, factor: Floats | float, df: Floats | float) -> "BCa":
        """With the small-sample widening of `Expanded`."""
        return replace(self, factor=factor, df=df)

    def score(self, z: Floats) -> Floats:
        shifted = self.bias + np.minimum(np.maximum(super().score(z), -1e6), 1e6)
        return self.bias + shifted / np.maximum(1 - self.acceleration * shifted, 1e-6)

    def _level_variance(self, score: Floats, level: Floats) -> Floats:
        # The bias term is itself estimated from the replicates, and moves the level.
        share = ndtr(self.bias)
        densities = np.exp((self.bias**2 - score**2) / 2)
        slope = densities * (1 + (1 + self.acceleration * (score - self.bias)) ** 2)
        shared = np.minimum(share, level) - share * level
        return level * (1 - level) + slope**2 * share * (1 - share) - 2 * slope * shared


@dataclass(frozen=True, eq=False)
class Calibrated(Adjusted):
    """BCa with levels calibrated on the statistic's linear part, for one component.

    The bootstrap-t interval of the linear part needs no refits. The replicates are read at the
    level at which those of the linear part, sorted in ``linear``, meet its limit ``target``.
    ``bias`` is what the statistic's curvature adds to the median bias. For a mean this is the
    bootstrap-t interval; like BCa it respects the range and any monotone change of scale.
    """

    linear: Floats
    target: Curve
    bias: Floats

    def score(self, z: Floats) -> Floats:
        count = len(self.linear)
        rank = np.interp(self.target.limit(z), self.linear, np.arange(1, count + 1), 0, count + 1)
        # Short of the last replicate, which is the noisiest, so that limits still rise with z.
        last = 0.9 * ndtri(count / (count + 1))
        return np.clip(ndtri(rank / (count + 1)) + 2 * self.bias, z / 10 - last, z / 10 + last)

    def mc_error(self, z: Floats) -> Floats:
        return np.hypot(super().mc_error(z), self.target.mc_error(z))
