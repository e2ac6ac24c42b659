"""Row lengths: the factors xi in rows xi * (Gaussian vector), and rows freed of them.

One long row adds an eigenvalue of about xi**2 * p/n times the noise level, so unequal lengths
both fake components and hide real ones.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.spectrum.decompose import Components, unit_variance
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
    def of(cls, components: Components, p: int) -> "Lengths":
        """Measure the rows about their precision-weighted centre."""
        scores = components.scores
        n, rank = scores.shape
        # A component that is one long row has a small mean absolute score, and stays unscaled.
        spread = np.abs(scores).mean(axis=0) ** 2
        weights = np.minimum(2 * np.sort(spread)[-min(_DIRECTIONS, rank)] / spread, 1)
        norms = squared = np.einsum("ij,ij,j->i", scores, scores, weights)
        for _ in range(10):
            precision = _precision(squared)
            centre = precision @ scores / precision.sum()
            squared = np.maximum(norms - 2 * scores @ (weights * centre) + weights @ centre**2, 0)
        values = weights * components.values
        concentration = (values @ values) / values.sum() ** 2 - 1 / (n - 1)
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


def _precision(squared: Floats) -> Floats:
    # Where many rows sit at the centre, as zeros do in sparse data, a quantile is no floor.
    return 1 / np.maximum(squared, max(np.quantile(squared, _SHORTEST), 1e-4 * squared.mean()))
