"""Where a robust fit is not robust: the directions that one gross error can carry away.

In a group of two rows, or at a row of leverage near 1, too few other rows hold the fit in place.
Scores are bounded, so the sandwich cannot see how far it went. Refitting without the row shows it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.regression.algebra import reach_under, squared_lengths
from bootwise.regression.auto.sandwich import Variance
from bootwise.regression.solvers.fit import Fit
from bootwise.regression.solvers.omitted import Omitted

# A residual, or a move of the fit, is gross past this many of the row's usual predicted errors.
_GROSS = 2.5
# Where no row has this leverage, no fewer than ten rows inform any direction.
_SAFE_LEVERAGE = 0.1
_MOST_REFITS = 250


def exposed_rows(fit: Fit, spread: Floats) -> Ints:
    """The rows of outstanding leverage among those whose residuals are not gross, highest first."""
    design = fit.design
    if design.leverage.max() < _SAFE_LEVERAGE:
        return np.arange(0)
    sound = design.weights * np.where(np.abs(fit.residuals) > _GROSS * spread, 1e-6, 1)
    reach = design.weights * reach_under(design.basis, sound)
    # A gross row is not among the sound ones; this is its leverage if it were.
    leverage = np.where(sound < design.weights, reach / (1 + reach), reach)
    high = (leverage > max(0.6, design.p / design.n + 0.1)) & (design.leverage < 1 - 1e-6)
    return np.flatnonzero(high)[np.argsort(-leverage[high], kind="stable")][:_MOST_REFITS]


@dataclass(frozen=True, eq=False)
class Refits:
    """The ``shifts`` of the solution without each of ``rows``, and the ``moves`` of its own fit."""

    rows: Ints
    shifts: Floats
    moves: Floats

    @classmethod
    def of(cls, fit: Fit, spread: Floats) -> "Refits":
        rows = exposed_rows(fit, spread)
        shifts = fit.omitter(1)(Omitted.singly(rows)) if rows.size else fit.design.basis[:0]
        done = ~np.isnan(shifts[:, 0])
        rows, shifts = rows[done], shifts[done]
        return cls(rows, shifts, np.einsum("ij,ij->i", fit.design.basis[rows], shifts))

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
