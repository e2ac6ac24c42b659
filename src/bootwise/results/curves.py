"""Interval methods as confidence curves.

A curve gives the confidence limit of each component as a non-decreasing function of a normal
score z: the 95% interval is ``limit(-1.96), limit(1.96)``. One-sided and simultaneous intervals
are other scores, and a p-value is the score at which the limit meets the null, so all agree.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from bootwise.arrays import Floats
from bootwise.errors import MethodError, argument
from bootwise.roots import crossing

_LARGEST_SCORE = 37.0  # beyond it the normal tail underflows


def t_quantile(z: Floats, df: Floats | float) -> Floats:
    """The quantile of Student's law with the same tail as the normal score ``z``."""
    if isinstance(df, float) and df == np.inf:
        return z
    return np.copysign(stdtrit(df, ndtr(-np.abs(z))), z)


class Curve(ABC):
    """Scores, nulls and results are all arrays with one entry per component."""

    @abstractmethod
    def limit(self, z: Floats) -> Floats:
        """The limits at scores ``z``; infinite where there are too few replicates to tell."""

    def mc_error(self, z: Floats) -> Floats:
        """The Monte Carlo standard error of ``limit(z)``."""
        return np.zeros_like(z)

    def check(self, z: Floats) -> None:  # noqa: B027
        """Raise if limits as far out as ``z`` cannot be had."""

    def end(self, side: int) -> Floats | float:
        """The open end of a one-sided interval: the edge of the statistic's range."""
        return side * np.inf

    def degrees(self) -> Floats | None:
        """The degrees of freedom, if these are t limits."""
        return None

    def tail(self, null: Floats, side: int) -> Floats:
        """The one-sided p-value for an alternative above (``side=1``) or below (-1) the null."""

        def excess(z: Floats) -> Floats:
            return side * (self.limit(side * z) - null)

        return ndtr(crossing(excess, len(null), _LARGEST_SCORE))

    def smaller_tail(self, null: Floats) -> Floats:
        """The lesser of the two one-sided p-values."""
        if null.size == 1:  # one search is enough
            return self.tail(null, 1 if self.limit(np.zeros(1))[0] > null[0] else -1)
        return np.minimum(self.tail(null, 1), self.tail(null, -1))


@dataclass(frozen=True, eq=False)
class Student(Curve):
    """``centre ± t * se``; with infinite ``df`` it is the normal interval.

    ``se_error`` is the Monte Carlo standard error of ``se``.
    """

    centre: Floats
    se: Floats
    df: Floats | float = np.inf
    se_error: Floats | float = 0.0

    def limit(self, z: Floats) -> Floats:
        return self.centre + t_quantile(z, self.df) * self.se

    def mc_error(self, z: Floats) -> Floats:
        return np.abs(t_quantile(z, self.df)) * self.se_error

    def degrees(self) -> Floats:
        return np.full(len(self.se), self.df, dtype=float)

    def tail(self, null: Floats, side: int) -> Floats:
        gap = side * (null - self.centre)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where((gap == 0) & (self.se == 0), 1.0, stdtr(self.df, gap / self.se))


@dataclass(frozen=True, eq=False)
class Percentile(Curve):
    """Quantiles of ``ordered``, whose columns are sorted with ``count`` values before any NaN."""

    ordered: Floats
    count: np.ndarray

    @classmethod
    def of(cls, draws: Floats) -> "Percentile":
        """From draws in rows, with NaN for the failed ones."""
        ordered = np.sort(draws, axis=0)
        return cls(ordered, np.array([np.searchsorted(own, np.nan) for own in ordered.T]))

    def rank(self, z: Floats) -> Floats:
        """The place among the draws, counting from 1, that a score stands for."""
        # Rounded, so that a rank that is whole in exact arithmetic picks that very replicate.
        return np.rint((self.count + 1) * 1e7 * ndtr(z)) / 1e7

    def at_rank(self, rank: Floats) -> Floats:
        """Order statistics, interpolated, and held at the extremes beyond them."""
        last = np.maximum(self.count - 1, 0)
        position = np.minimum(np.maximum(rank - 1, 0), last)
        below = position.astype(int)
        columns = np.arange(len(last))
        low, high = self.ordered[below, columns], self.ordered[np.minimum(below + 1, last), columns]
        return low + (position - below) * (high - low)

    def limit(self, z: Floats) -> Floats:
        return self.where_resolved(z, self.at_rank(self.rank(z)))

    def _unresolved(self, z: Floats) -> np.ndarray:
        rank = self.rank(z)
        return ((rank < 1) | (rank > self.count)) & (self.count > 0)

    def where_resolved(self, z: Floats, limits: Floats) -> Floats:
        """``limits``, but infinite where ``z`` lies too far out for this many draws."""
        return np.where(self._unresolved(z), np.copysign(np.inf, z), limits)

    def error_at(self, rank: Floats, spread: Floats) -> Floats:
        """The error of an order statistic whose rank is uncertain by ``spread``."""
        low, high = self.at_rank(np.array([rank - spread, rank + spread]))
        return (high - low) / 2

    def mc_error(self, z: Floats) -> Floats:
        return self.error_at(self.rank(z), np.sqrt(self.count * ndtr(z) * ndtr(-z)))

    def check(self, z: Floats) -> None:
        if self._unresolved(z).any():
            tail = ndtr(-np.abs(z).max())
            raise MethodError(
                f"{self.count[self.count > 0].min()} replicates are too few for a limit with "
                f"{tail:.3g} in its tail",
                f"use {argument('n_resamples', int(10 / tail))} or more",
                option="n_resamples",
            )


@dataclass(frozen=True, eq=False)
class Extended(Percentile):
    """Quantiles that go on past the last draw as those of a normal law with the same ``se`` do."""

    se: Floats

    def limit(self, z: Floats) -> Floats:
        last = ndtri(np.maximum(self.count, 1) / (np.maximum(self.count, 1) + 1))
        return self.at_rank(self.rank(z)) + (z - np.clip(z, -last, last)) * self.se

    def check(self, z: Floats) -> None:
        """No limit is too far out."""


class HighestDensity(Percentile):
    """The shortest range that holds the share of the draws that lies between -|z| and |z|."""

    def _shortest(self, z: Floats) -> Floats:
        ends = np.empty_like(z)
        for j, count in enumerate(self.count):
            span = int(np.clip(np.ceil((1 - 2 * ndtr(-abs(z[j]))) * count), 1, count - 1))
            draws = self.ordered[:count, j]
            ends[j] = np.argmin(draws[span:] - draws[:-span]) + 1 + span * (z[j] > 0)
        return ends

    def limit(self, z: Floats) -> Floats:
        return self.where_resolved(z, self.at_rank(self._shortest(z)))

    def mc_error(self, z: Floats) -> Floats:
        # The place of a shortest range settles at the cube-root rate; a quantile, at the square.
        return super().mc_error(z) * (self.count / 100) ** (1 / 6)


def basic(estimate: Floats, replicates: Floats) -> Percentile:
    """The percentile curve reflected about the estimate."""
    return Percentile.of(2 * estimate - replicates)
