"""Row lengths: the factors xi in rows xi * (Gaussian vector), and rows freed of them.

One long row adds an eigenvalue of about xi**2 * p/n times the noise level, so unequal lengths
both fake components and hide real ones.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.decompose import decompose, unit_variance
from bootwise.roots import bisect

# Stronger components are scaled down to twice this one, so that no few decide a length.
_DIRECTIONS = 10
# The shortest rows point at the error of the centre, so they are not stretched to full length.
_SHORTEST = 0.05
# Standard deviations by which the centre's squared distance from the mean may exceed its own mean.
_ASYMMETRY = 5


@dataclass(frozen=True, eq=False)
class Lengths:
    """``squared`` row lengths of mean 1, measured over ``dimension`` effective directions.

    They are taken from the mean under the weights ``centring``. Rows are balanced by the root of
    their ``precision``, which is 1 / ``squared`` except in the shortest. They are ``skewed`` if
    the short ones do not gather around the plain mean.
    """

    squared: Floats
    dimension: float
    centring: Floats
    precision: Floats
    skewed: bool

    @classmethod
    def of(cls, scores: Floats, p: int) -> "Lengths":
        """From the (n, r) scores of rows that have p columns."""
        lengths = cls._along(scores, _scaling(scores), p)
        if not lengths.unequal:
            return lengths
        # A long row tilts the top components toward itself, and scaling those down would hide
        # its length. So measure again along the components of rows of equal Euclidean length.
        euclidean = cls._along(scores, np.ones(scores.shape[1]), p)
        turned = scores @ decompose(euclidean.balance(scores, False), scores.shape[1]).vectors
        return cls._along(turned, _scaling(turned), p)

    @classmethod
    def _along(cls, scores: Floats, scaling: Floats, p: int) -> "Lengths":
        """Measure the rows about their precision-weighted centre, unless they are skewed."""
        n, squares = len(scores), scores**2
        norms = squared = squares @ scaling
        for _ in range(10):
            precision = _precision(squared)
            centring = precision / precision.sum()
            centre = centring @ scores
            offset = scaling @ centre**2
            squared = np.maximum(norms - 2 * (scores @ (scaling * centre)) + offset, 0)
        precision = _precision(squared)
        values = scaling * squares.mean(axis=0)
        skewed = bool(offset * n > values.sum() + _ASYMMETRY * np.sqrt(2 * values @ values))
        if skewed:
            # Counts and sparse data: the short rows crowd in one corner, away from the mean, and
            # would make a component of it if they were stretched.
            squared, centring = norms, np.full(n, 1 / n)
            typical = np.minimum(norms, np.quantile(norms, 1 - _SHORTEST)).mean()
            precision = 1 / np.maximum(norms, typical)
        values = scaling * (np.minimum(precision, np.median(precision)) @ squares)
        concentration = (values @ values) / values.sum() ** 2 - 1 / (n - 1)
        dimension = 1 / max(concentration, 1 / p)
        return cls(squared / squared.mean(), dimension, centring, precision, skewed)

    @property
    def unequal(self) -> bool:
        """Whether the lengths vary clearly more than those of Gaussian rows."""
        allowance = 1.2 + 3 * np.sqrt((2 + 12 / self.dimension) / len(self.squared))
        return bool(self.squared.var() > allowance * 2 / self.dimension)

    def balance(self, rows: Floats, correlation: bool) -> Floats:
        """``rows`` brought to a common length."""
        factors = np.sqrt(self.precision / np.median(self.precision))
        balanced = (rows - self.centring @ rows) * factors[:, None]
        balanced -= balanced.mean(axis=0)
        return unit_variance(balanced) if correlation else balanced

    def factors(self) -> Floats:
        """A sample of xi with mean square 1: the lengths, less the spread of a Gaussian's."""
        if not self.unequal:
            return np.ones(1)
        target = (1 + self.squared.var()) / (1 + 2 / self.dimension)

        def squares(power: Floats) -> Floats:
            raised = self.squared**power
            return raised / raised.mean()

        return np.sqrt(squares(bisect(lambda power: np.mean(squares(power) ** 2) - target, 0, 1)))


def _scaling(scores: Floats) -> Floats:
    # A component that is one long row has a small mean absolute score, and stays unscaled.
    spread = np.abs(scores).mean(axis=0) ** 2
    return np.minimum(2 * np.sort(spread)[-min(_DIRECTIONS, len(spread))] / spread, 1)


def _precision(squared: Floats) -> Floats:
    short, long = np.quantile(squared, [_SHORTEST, 1 - _SHORTEST])
    # Where many rows sit at the centre, as zeros do in sparse data, a low quantile is no floor.
    return 1 / np.maximum(squared, max(short, 1e-4 * long, 1e-14 * squared.mean()))
