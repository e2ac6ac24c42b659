"""Where a robust fit is not robust: the directions that one gross error can carry away.

In a group of two rows, or at a row of leverage near 1, too few other rows hold the fit in place.
Scores are bounded, so the sandwich cannot see how far it went. Refitting without the row shows it.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.hat import leverage_under
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.estimators.regression.tuning import TUNING

# Where no row has this leverage, no fewer than ten rows inform any direction.
_SAFE_LEVERAGE = 0.1
_MOST_REFITS = 250


def _leverage_among_sound(design: Design, gross: Bools) -> Floats:
    """A gross row is not among the sound ones, and gets the leverage that it would have there."""
    factors = np.where(gross, 1e-6, 1)
    leverage = leverage_under(design.basis, design.weights * factors, design.counts) / factors
    return np.where(gross, leverage / (1 + leverage), leverage)


@dataclass(frozen=True, eq=False)
class Refits:
    """The ``shifts`` of the solution without each of ``rows``, and the ``moves`` of its own fit."""

    rows: Ints
    shifts: Floats
    moves: Floats

    @classmethod
    def of(cls, fit: Fit, rms: Floats) -> "Refits":
        """For the rows of outstanding leverage among those whose residuals are not gross."""
        design, gross = fit.design, np.abs(fit.residuals) > TUNING.gross * rms
        leverage = design.leverage
        if leverage.max() >= _SAFE_LEVERAGE:
            leverage = _leverage_among_sound(design, gross)
        high = (
            leverage > max(TUNING.high_leverage, design.p / design.n + TUNING.above_average)
        ) & (design.leverage < 1 - 1e-6)
        rows = np.flatnonzero(high)[np.argsort(-leverage[high], kind="stable")][:_MOST_REFITS]
        basis = design.basis[rows]
        shifts = np.nan_to_num(fit.omitter(1)(Omitted.singly(rows))) if rows.size else basis
        moves = np.einsum("ij,ij->i", basis, shifts)

        # Between gross residuals on both sides the objective is flat, and a refit may stay put.
        # Any of those rows could be the sound one.
        for at in np.flatnonzero(1 - leverage[rows] < TUNING.flat * (1 - design.leverage[rows])):
            overlap = np.square(design.basis[gross] @ basis[at]) + 1e-300
            overlap = counted.times(overlap, counted.take(design.counts, gross))
            unseen = np.sqrt(np.average(fit.residuals[gross] ** 2, weights=overlap))
            if unseen > 2 * abs(moves[at]):
                shifts[at], moves[at] = basis[at] * unseen / (basis[at] @ basis[at]), unseen
        return cls(rows, shifts, moves)

    def gross_shifts(self, rms: Floats, counts: Counts) -> Floats:
        """The part of each shift that is beyond what sound errors would give, if any is."""
        sizes = np.abs(self.moves) / (TUNING.gross * rms[self.rows])
        rows, shares = self.rows[sizes > 1], 1 - sizes[sizes > 1] ** -2
        return (
            self.shifts[sizes > 1]
            * counted.times(shares, counted.take(counts, rows))[:, None] ** 0.5
        )
