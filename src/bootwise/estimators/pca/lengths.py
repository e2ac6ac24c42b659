"""Row lengths: the factors ξ in elliptical rows ξ × (Gaussian vector), and rows freed of them.

One long row adds an eigenvalue of about ξ² p/n times the noise level, so unequal lengths both fake
components and hide real ones. Rows brought to a common length are called balanced.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.tuning import Tuning
from bootwise.estimators.pca.weighting import Weighting


@dataclass(frozen=True, eq=False)
class Lengths:
    """``squared`` row lengths of mean 1, measured over ``dimension`` effective directions.

    They are taken from the mean under the weights ``centring``. Rows are balanced by the root of
    their ``precision``, which is 1 / ``squared`` except in the shortest. They are ``skewed`` if
    the short ones do not gather around the plain mean, and ``unequal`` if they vary clearly more
    than those of Gaussian rows, whose variance is 2 / ``dimension``.
    """

    weighting: Weighting
    squared: Floats
    dimension: float
    centring: Floats
    precision: Floats
    skewed: bool
    unequal: bool

    @classmethod
    def of(cls, sample: Decomposition, p: int, tuning: Tuning) -> "Lengths":
        """Of rows that span ``p`` dimensions in the population."""
        scores, weighting = sample.scores, sample.weighting

        def measured(scores: Floats) -> "Lengths":
            # A component that is one long row has a small mean absolute score, and stays unscaled.
            spread = weighting.mean(np.abs(scores)) ** 2
            most = 2 * np.sort(spread)[-min(tuning.directions, len(spread))]
            return cls._along(scores, np.minimum(most / spread, 1), p, weighting, tuning)

        lengths = measured(scores)
        if not lengths.unequal:
            return lengths
        # A long row tilts the top components toward itself, and scaling those down would hide
        # its length. So measure again along the components of rows of equal Euclidean length.
        euclidean = cls._along(scores, np.ones(sample.rank), p, weighting, tuning)
        axes = Decomposition.of(euclidean.balance(scores), weighting, False, sample.rank)
        return measured(scores @ axes.vectors)

    @classmethod
    def _along(
        cls, scores: Floats, scaling: Floats, p: int, weighting: Weighting, tuning: Tuning
    ) -> "Lengths":
        """Measure the rows about their precision-weighted centre, unless they are skewed."""
        n, squares, mean = weighting.effective_units, scores**2, weighting.mean
        mass = np.ones(len(scores)) if weighting.mass is None else weighting.mass

        def inverse(squared: Floats) -> Floats:
            # Where many rows sit at the centre, as zeros do, a low quantile is no floor.
            short = weighting.quantile(squared, tuning.shortest)
            long = weighting.quantile(squared, 1 - tuning.shortest)
            return 1 / np.maximum(squared, max(short, 1e-4 * long, 1e-14 * float(mean(squared))))

        # A fixed number of steps, not a search: each one's centre is a valid estimate.
        norms = squared = squares @ scaling
        for _ in range(tuning.centring_steps):
            centring = mass * inverse(squared)
            centring /= centring.sum()
            centre = centring @ scores
            offset = scaling @ centre**2
            squared = np.maximum(norms - 2 * (scores @ (scaling * centre)) + offset, 0)
        precision, values = inverse(squared), scaling * mean(squares)
        skewed = bool(offset * n > values.sum() + tuning.asymmetry * np.sqrt(2 * values @ values))
        if skewed:
            # Counts and sparse data: the short rows crowd in one corner, away from the mean, and
            # would make a component of it if they were stretched.
            squared, centring = norms, mass / weighting.n
            typical = mean(np.minimum(norms, weighting.quantile(norms, 1 - tuning.shortest)))
            precision = 1 / np.maximum(norms, typical)
        precision /= weighting.quantile(precision, 0.5)
        values = scaling * ((mass * np.minimum(precision, 1)) @ squares)
        concentration = (values @ values) / values.sum() ** 2 - 1 / (weighting.n - 1)
        dimension, squared = 1 / max(concentration, 1 / p), squared / mean(squared)
        allowance = tuning.length_allowance * np.sqrt((2 + 12 / dimension) / n)
        unequal = mean(squared**2) - 1 > (1 + allowance) * 2 / dimension
        return cls(weighting, squared, dimension, centring, precision, skewed, bool(unequal))

    def balance(self, rows: Floats) -> Floats:
        """``rows`` brought to a common length."""
        return (rows - self.centring @ rows) * np.sqrt(self.precision)[:, None]

    def factors(self) -> Floats:
        """Each row's ξ, of mean square 1: its length, less the spread of a Gaussian's.

        The lengths are raised to the power that gives E ξ⁴ = E length⁴ / (1 + 2 / dimension).
        """
        from scipy.optimize import brentq

        mean = self.weighting.mean
        target = mean(self.squared**2) / (1 + 2 / self.dimension)

        def squares(power: float) -> Floats:
            raised = self.squared**power
            return raised / mean(raised)

        return np.sqrt(squares(brentq(lambda power: mean(squares(power) ** 2) - target, 0, 1)))
