"""Row lengths: the factors xi in rows xi * (Gaussian vector), and rows freed of them.

One long row adds an eigenvalue of about xi**2 * p/n times the noise level, so unequal lengths
both fake components and hide real ones.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.spectrum.decompose import decompose, unit_variance
from bootwise.theory.domain import bisect

# Stronger components are scaled down to twice this one, so that no few decide a length.
_DIRECTIONS = 10
# The shortest rows point at the error of the centre, so they are not stretched to full length.
_SHORTEST = 0.05


@dataclass(frozen=True, eq=False)
class Lengths:
    """``squared`` row lengths of mean 1, measured over ``dimension`` effective directions."""

    squared: Floats
    dimension: float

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
        """Measure the rows about their precision-weighted centre."""
        squares = scores**2
        norms = squared = squares @ scaling
        for _ in range(10):
            precision = _precision(squared)
            centre = precision @ scores / precision.sum()
            squared = np.maximum(norms - 2 * (scores @ (scaling * centre)) + scaling @ centre**2, 0)
        values = scaling * (_precision(np.maximum(squared, np.median(squared))) @ squares)
        concentration = (values @ values) / values.sum() ** 2 - 1 / (len(scores) - 1)
        return cls(squared / squared.mean(), 1 / max(concentration, 1 / p))

    @property
    def unequal(self) -> bool:
        """Whether the lengths vary clearly more than those of Gaussian rows."""
        allowance = 1.2 + 3 * np.sqrt((2 + 12 / self.dimension) / len(self.squared))
        return bool(self.squared.var() > allowance * 2 / self.dimension)

    def balance(self, rows: Floats, correlation: bool) -> Floats:
        """``rows`` brought to a common length."""
        precision = _precision(self.squared)
        balanced = (rows - precision @ rows / precision.sum()) * np.sqrt(precision)[:, None]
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
    # Where many rows sit at the centre, as zeros do in sparse data, a quantile is no floor.
    return 1 / np.maximum(squared, max(np.quantile(squared, _SHORTEST), 1e-4 * squared.mean()))
