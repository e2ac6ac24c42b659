"""Where a robust fit is not robust: the directions that one gross error can carry away.

In a group of two rows, or at a row of leverage near 1, too few other rows hold the fit in place.
Scores are bounded, so the sandwich cannot see how far it went. Refitting without the row shows it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.engine.algebra import reach_under, squared_lengths
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.variance.sandwich import Variance

# A residual, or a move of the fit, is gross past this many of the row's usual predicted errors.
_GROSS = 2.5
# Where no row has this leverage, no fewer than ten rows inform any direction.
_SAFE_LEVERAGE = 0.1
_MOST_REFITS = 250


def _leverage_among_sound(design: Design, gross: Bools) -> Floats:
    """A gross row is not among the sound ones, and gets the leverage that it would have there."""
    reach = design.weights * reach_under(design.basis, design.weights * np.where(gross, 1e-6, 1))
    return np.where(gross, reach / (1 + reach), reach)


@dataclass(frozen=True, eq=False)
class Refits:
    """The ``shifts`` of the solution without each of ``rows``, and the ``moves`` of its own fit."""

    rows: Ints
    shifts: Floats
    moves: Floats

    @classmethod
    def of(cls, fit: Fit, spread: Floats) -> "Refits":
        """For the rows of outstanding leverage among those whose residuals are not gross."""
        design, gross = fit.design, np.abs(fit.residuals) > _GROSS * spread
        leverage = design.leverage
        if leverage.max() >= _SAFE_LEVERAGE:
            leverage = _leverage_among_sound(design, gross)
        high = (leverage > max(0.6, design.p / design.n + 0.1)) & (design.leverage < 1 - 1e-6)
        rows = np.flatnonzero(high)[np.argsort(-leverage[high], kind="stable")][:_MOST_REFITS]
        basis = design.basis[rows]
        shifts = np.nan_to_num(fit.omitter(1)(Omitted.singly(rows))) if rows.size else basis
        moves = np.einsum("ij,ij->i", basis, shifts)

        # Between gross residuals on both sides the objective is flat, and a refit may stay put.
        # Any of those rows could be the sound one.
        for at in np.flatnonzero(1 - leverage[rows] < 1e-2 * (1 - design.leverage[rows])):
            overlap = np.square(design.basis[gross] @ basis[at]) + 1e-300
            doubt = np.sqrt(np.average(fit.residuals[gross] ** 2, weights=overlap))
            if doubt > 2 * abs(moves[at]):
                shifts[at], moves[at] = basis[at] * doubt / (basis[at] @ basis[at]), doubt
        return cls(rows, shifts, moves)

    def gross_shifts(self, spread: Floats) -> Floats:
        """The part of each shift that is beyond what sound errors would give, if any is."""
        sizes = np.abs(self.moves) / (_GROSS * spread[self.rows])
        return self.shifts[sizes > 1] * np.sqrt(1 - sizes[sizes > 1, None] ** -2)


@dataclass(frozen=True, eq=False)
class WithBreakdown:
    """``sound`` plus the squares of the rows of ``shifts``, which are seen and not estimated."""

    sound: Variance
    shifts: Floats

    @property
    def basis(self) -> Floats:
        return self.sound.basis

    @cached_property
    def cov(self) -> Floats:
        return self.sound.cov + self.shifts.T @ self.shifts

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        variance, df = self.sound.each(directions)
        return variance + squared_lengths(directions @ self.shifts.T), df

    def total(self, directions: Floats) -> tuple[float, float]:
        variance, df = self.sound.total(directions)
        return variance + np.square(directions @ self.shifts.T).sum(), df
