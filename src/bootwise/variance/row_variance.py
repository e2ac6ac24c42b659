"""The variance of linear combinations when rows are independent but not equally variable.

With M = I - H and m its diagonal, squared residuals have expectation K @ variances, where
K = M * M. A combination with loadings a on the rows has an unbiased variance estimate q @ e**2
when K @ q = a**2 (Cattaneo, Jansson and Newey 2018). That is noisy, so q is shrunk toward HC2.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import gram_of, squared_lengths
from bootwise.estimators import counted
from bootwise.estimators.hat import EXACT_LEVERAGE, NEGLIGIBLE_LEVERAGE
from bootwise.estimators.linearisation import Linearisation, WorkingModel

_RIDGE = 0.2
# A row with m = 1 - leverage under about this says little of its own variance.
_LEAST_SHARE = 0.03
_LEAST_DF = 2.5
# Rows of some leverage are corrected in a block with others, which share the correction.
_FEWEST_ROWS, _BLOCK_ROWS = 600, 1500


@dataclass(frozen=True, eq=False)
class RowVariance:
    """The working model's variance, plus q @ (the squared scores less their expectations)."""

    linear: Linearisation

    def __getstate__(self) -> dict:
        return {"linear": self.linear}

    @property
    def _model(self) -> WorkingModel:
        assert self.linear.working is not None
        return self.linear.working

    @cached_property
    def _expected(self) -> Floats:
        """K @ the working variances, without forming K."""
        basis, variances, leverage = self.linear.basis, self._model.variances, 1 - self._m
        fitted = variances * leverage
        if np.ptp(variances):
            gram = gram_of(basis, counted.times(variances, self.linear.counts))
            fitted = np.einsum("ij,ij->i", basis @ gram, basis)
        return np.maximum(variances * (1 - 2 * leverage) + fitted, 0)

    @cached_property
    def _m(self) -> Floats:
        """1 - leverage, and 0 for a row that is fitted exactly."""
        m = 1 - self.linear.leverage
        return np.where(m < EXACT_LEVERAGE, 0, m)

    def _per_row(self, squares: Floats) -> Floats:
        """Each row's variance as its own squared residual alone would have it."""
        return np.divide(squares, self._m, out=self._model.variances.copy(), where=self._m > 0)

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Floats, tuple]]:
        """Rows, their block of K scaled by m on both sides, and its factors with the ridge.

        Past `_BLOCK_ROWS` rows of some leverage, interleaved blocks each stand for all of them.
        What a block misses of a row's sum goes on the diagonal, where it leaves HC2 as it is.
        """
        order = np.flatnonzero(self._m)
        if not (needed := np.count_nonzero(self._m[order] < 1 - NEGLIGIBLE_LEVERAGE)):
            return []
        order = order[np.argsort(self._m[order], kind="stable")]
        copies = counted.times(np.ones(len(order)), counted.take(self.linear.counts, order))
        wanted = np.clip(4 * copies[:needed].sum(), _FEWEST_ROWS, _BLOCK_ROWS)
        taken = max(needed, np.searchsorted(copies.cumsum(), wanted) + 1)
        count, blocks = -(-needed // _BLOCK_ROWS), []
        for first in range(count):
            rows, own = order[first:taken:count], copies[first:taken:count]
            m, part = self._m[rows], self.linear.basis[rows]
            square = (part @ part.T) ** 2 * (count * own)
            np.fill_diagonal(square, 0)
            off_diagonal = square.sum(axis=1) + (own - 1) * (1 - m) ** 2
            excess = np.maximum(off_diagonal / (m * (1 - m) + 1e-300), 1)
            square /= np.maximum.outer(excess, excess)
            np.fill_diagonal(square, m - square.sum(axis=1))
            square /= np.outer(m, m)
            ridged = (square + np.diag(_ridge(m))).T  # in Fortran's order
            blocks.append((rows, square, lu_factor(ridged, overwrite_a=True, check_finite=False)))
        return blocks

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of ``basis``: about HC2."""
        borrowed = (1 - self._m) ** 4
        own = np.maximum(self._per_row(self._model.squares), 0)
        variances = (1 - borrowed) * own + borrowed * self._model.variances
        return gram_of(self.linear.basis, counted.times(variances, self.linear.counts))

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        return self._estimate(np.square(self.linear.basis @ directions.T))

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        variance, df = self._estimate(squared_lengths(self.linear.basis @ directions.T)[:, None])
        return variance[0], df[0]

    def _estimate(self, squares: Floats) -> tuple[Floats, Floats]:
        m, model, live, counts = self._m, self._model, self._m > 0, self.linear.counts
        own, usual = self._per_row(model.squares), self._per_row(self._expected)
        expected = counted.times(model.variances, counts) @ squares
        hc2 = counted.times(np.maximum(own, 0), counts) @ squares
        # From here on, squares are the weights q * m on the rows' own variances.
        squares[~live] = 0
        for rows, _, factors in self._blocks:
            target = squares[rows] * (1 / m[rows] + _ridge(m[rows]))[:, None]
            squares[rows] = lu_solve(factors, target, trans=1, check_finite=False)
        departure = counted.times(own - usual, counts) @ squares

        # Satterthwaite: the noise in the departure, apart from that in the overall level.
        squares *= (usual * np.sqrt(model.dispersion))[:, None]
        squares -= np.outer(m, counted.total(squares.T, counts) / counted.total(m, counts))
        noise = np.zeros(len(expected))
        apart = np.divide(1, m, out=np.zeros_like(m), where=live)
        for rows, square, _ in self._blocks:
            noise += counted.total(
                (squares[rows] * (square @ squares[rows])).T, counted.take(counts, rows)
            )
            apart[rows] = 0
        noise += np.einsum("i,ik,ik->k", counted.times(apart, counts), squares, squares)
        noise = np.maximum(noise, 0) / np.maximum(expected, 1e-150) ** 2

        # A combination that rests on a row or two borrows from the model until it has _LEAST_DF.
        room = max(1 / _LEAST_DF - 1 / model.df, 0)
        kept = np.sqrt(np.minimum(room / np.maximum(noise, 1e-300), 1))
        variance = expected + kept * np.maximum(departure, hc2 / 2 - expected)
        df = 1 / (kept**2 * noise + 1 / model.df)
        return np.maximum(variance, model.floor * expected / df), df


def _ridge(m: Floats) -> Floats:
    """How strongly each row's weight is held to that of HC2."""
    return _RIDGE + (_LEAST_SHARE / m) ** 2
